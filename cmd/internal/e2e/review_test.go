//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func demoSandbox(t *testing.T) *harness.Sandbox {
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
	return box
}

func TestThreeCommandsLeadToAPullRequestText(t *testing.T) {
	t.Parallel()
	box := demoSandbox(t)
	if first := box.Run().OK().Stdout; !strings.Contains(first, "Next: hmem-import distill\n") {
		t.Fatalf("the first command printed %q", first)
	}
	box.Run("distill").OK()
	term := box.Terminal(harness.Binary(t), "review")
	term.WaitFor("0 ticked")
	term.Press("a", "R")
	term.WaitFor("enter rejects")
	term.Press("Enter")
	term.WaitFor("u takes one back")
	term.Press("p")
	term.WaitForExit()
	if text := box.Run("describe").OK().Stdout; !strings.HasPrefix(text, "Add 1 rule to AGENTS.md\n") || !strings.Contains(text, "\n  > ") {
		t.Errorf("describe printed %q", text)
	}
}

func TestReviewInARealTerminal(t *testing.T) {
	t.Parallel()
	box := demoSandbox(t)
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

func TestReviewAfterAMove(t *testing.T) {
	t.Parallel()
	box := demoSandbox(t)
	box.Run("distill").OK()
	moved := box.Project + "-moved"
	if err := os.Rename(box.Project, moved); err != nil {
		t.Fatal(err)
	}
	box.Project = moved

	term := box.Terminal(harness.Binary(t), "review")
	term.WaitFor("0 ticked")
	term.WaitFor("Added the field, and the tests pass.")
	term.Press("a")
	term.WaitFor("1 ticked")
	term.Press("p")
	term.WaitForExit()
	if text := box.Read(filepath.Join(moved, "AGENTS.md")); !strings.Contains(text, "pnpm") {
		t.Errorf("AGENTS.md is %q", text)
	}
}
