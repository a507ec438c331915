//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestWhatAnAgentRecordedFollowsAnUnseenMove(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Agent{harness.Codex, harness.OpenCode1, harness.OpenCode2}, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		box.Exec("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "--quiet", "--allow-empty", "-m", "Start").OK()
		box.Exec("git", "remote", "add", "origin", "git@example.com:Example-Org/Shop.git").OK()
		agent.Model.Script(func(harness.ChatRequest) harness.Reply { return harness.Reply{Text: "Noted."} })
		agent.Ask("Release on Tuesdays.")

		// The agent may have a service to stop where it ran.
		was := box.Project
		rename := func(to string) {
			if err := os.Rename(box.Project, to); err != nil {
				t.Fatal(err)
			}
			box.Project = to
		}
		rename(box.Path("src/store"))
		defer rename(was)
		if listed := box.Run("sessions", "--json").OK().Stdout; strings.Count(listed, `"id":`) != 1 {
			t.Errorf("after the move: %s", listed)
		}
	})
}
