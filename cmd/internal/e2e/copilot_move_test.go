//go:build e2e

package e2e

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

// A listing reads a log only up to the last write of workspace.yaml. This holds
// the real program to rewriting that file on every move, also on the way back.
func TestCopilotSessionThatMovesAndComesBack(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Copilot)
	agent.Model.Script(func(r harness.ChatRequest) harness.Reply {
		return harness.Reply{Text: "Reply " + strconv.Itoa(strings.Count(r.Text("user"), "A prompt"))}
	})
	other := filepath.Dir(box.Write("vendor/other/README", ""))
	box.Exec("git", "init", "--quiet", other).OK()

	terminal := agent.Open()
	for i, dir := range []string{"", other, box.Project} {
		if dir != "" {
			terminal.Submit("/cwd " + dir)
			terminal.WaitFor("Changed working directory to: " + dir)
		}
		if dir == other {
			terminal.WaitFor("Do you trust the files")
			terminal.Press("Enter")
		}
		terminal.Submit("A prompt")
		terminal.WaitFor("Reply " + strconv.Itoa(i+1))
	}
	agent.Quit(terminal)

	for _, dir := range []string{box.Project, other} {
		var listed struct {
			Sessions []struct {
				Cwd string `json:"cwd"`
			} `json:"sessions"`
		}
		result := box.Run("-C", dir, "sessions", "--json").OK()
		if result.JSON(&listed); len(listed.Sessions) != 1 || strings.Contains(result.Stderr, "warning") {
			t.Errorf("in %s: %+v\n%s", dir, listed, result.Stderr)
		}
	}
}
