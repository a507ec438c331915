package relate

import "testing"

func TestRewordingsMeetAndAReversalDoesNot(t *testing.T) {
	said := []string{"use pnpm", "no, pnpm here", "stop running npm install"}
	for _, a := range said {
		for _, b := range said {
			if !SameIdea(Parse(a), Parse(b)) {
				t.Errorf("%q and %q are not one idea", a, b)
			}
		}
		if got := Match(Parse(a), Parse("Use npm, not pnpm")); got != Conflict {
			t.Errorf("%q against its reversal: %s", a, got)
		}
	}
}
