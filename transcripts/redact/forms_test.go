package redact_test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func forms(t testing.TB) []string {
	t.Helper()
	file, err := os.ReadFile("testdata/forms.txt")
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(string(file), "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "# ") })
}

func filled(form, secret string) string {
	return strings.NewReplacer("※", "«"+secret+"»", "⏎", "\n").Replace(form)
}

func TestFormsOfCodeCommandsAndProse(t *testing.T) {
	for _, form := range forms(t) {
		for _, secret := range []string{"hunter2", "swordfish", "Tr0ub4dor!x", "Zx81Kq0pLm92Vb73Nc64Xd55", "9fceb02d0ae598e95dc970b74767f193"} {
			checkMarked(t, filled(form, secret))
			checkMarked(t, "Try this:\n```\n"+filled(form, secret)+"\n```\nDoes it work?")
		}
	}
}

// A rule that looks around its keyword must cope with the text ending anywhere.
func TestFormsCutAnywhereStayRedacted(t *testing.T) {
	for _, form := range forms(t) {
		text := unmarked(filled(form, "hunter2"))
		for i := range len(text) {
			for _, piece := range []string{text[:i], text[i:]} {
				if once := redacted(piece); redacted(once) != once {
					t.Errorf("%q became %q, then %q", piece, once, redacted(once))
				}
			}
		}
	}
}
