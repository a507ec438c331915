package relate

import (
	"strings"
	"testing"
)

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

func TestMatchOnUtterances(t *testing.T) {
	for _, p := range readPairs(t, "testdata/utterances.txt") {
		a, b := Parse(p.A), Parse(p.B)
		if got, back := Match(a, b), Match(b, a); got != p.Relation || back != p.Relation {
			t.Errorf("%q and %q: %s, and %s the other way round; want %s", p.A, p.B, got, back, p.Relation)
		}
	}
}

func TestACandidateThatSaysMoreIsNoDuplicate(t *testing.T) {
	less, more := Parse("Don't use moment."), Parse("Use date-fns instead of moment.")
	if got := Compare(less, more).Relation; got != Distinct {
		t.Errorf("the fuller candidate is a %s", got)
	}
	if got := Compare(more, less).Relation; got != Duplicate {
		t.Errorf("the lesser candidate is %s", got)
	}
}

func TestEveryRuleDuplicatesItself(t *testing.T) {
	texts := []string{"Keep it working.", "Use the default style.", "всё в порядке", "Use pnpm, not npm; npm is slow."}
	for _, p := range readPairs(t, "testdata/tuning.txt") {
		texts = append(texts, p.A, p.B)
	}
	for _, text := range texts {
		if got := Compare(Parse(text), Parse(" "+text)); got != (Verdict{Relation: Duplicate}) {
			t.Errorf("%q against itself: %+v", text, got)
		}
	}
}

func FuzzMatchIsSymmetric(f *testing.F) {
	f.Add("don't use `npm`, v1.2s", "不要 ./a/../b `")
	f.Add("\xff\x00 3. you ran", strings.Repeat("a and b, not ", 200))
	f.Fuzz(func(t *testing.T, x, y string) {
		a, b := Parse(x), Parse(y)
		if Match(a, b) != Match(b, a) {
			t.Errorf("Match depends on the order of %q and %q", x, y)
		}
		Compare(a, b)
	})
}
