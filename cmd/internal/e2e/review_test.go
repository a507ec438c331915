//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestReviewInARealTerminal(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	samples, err := filepath.Glob(harness.Checkout("testdata", "demo", "*.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		text, err := os.ReadFile(sample)
		if err != nil {
			t.Fatal(err)
		}
		box.Write(".pi/agent/sessions/shop/"+filepath.Base(sample), strings.ReplaceAll(string(text), "/home/dev/src/shop", box.Project))
	}
	instructions := box.Write(filepath.Join(box.Project, "AGENTS.md"), "- Use npm.\n")
	box.Run("distill").OK()

	term := box.Terminal(harness.Binary(t), "review")
	term.WaitFor("Contradicts")
	// This reply is in the history, but not in the inbox.
	term.WaitFor("Added the field, and the tests pass.")
	term.Press("x")
	term.WaitFor("-- Use npm.")
	term.Press("a", "r")
	term.WaitFor("2 ticked")
	term.Press("p")
	term.WaitFor("Apply?")
	term.Submit("y")
	term.WaitForExit()
	if text := box.Read(instructions); !strings.Contains(text, "pnpm") || strings.Count(text, "\n") != 1 {
		t.Errorf("AGENTS.md is %q", text)
	}
}
