//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

// OpenCode gives a fork's copies new ids, so we rely on their keeping their
// times; and on an export holding what the database holds.
func TestOpenCodeForksAndExportsCountOnce(t *testing.T) {
	t.Parallel()
	for _, version := range []struct {
		agent  harness.Agent
		export []string
	}{{harness.OpenCode1, []string{"export"}}, {harness.OpenCode2, []string{"session", "export"}}} {
		t.Run(version.agent.Label, func(t *testing.T) {
			t.Parallel()
			box := harness.NewSandbox(t)
			agent := box.Install(version.agent)
			agent.Model.Script(func(harness.ChatRequest) harness.Reply { return harness.Reply{Text: "Noted."} })
			agent.Ask("Release on Tuesdays.")
			agent.Ask("Or on Mondays.", "--continue", "--fork")

			var listed struct {
				Sessions []struct {
					ID string `json:"id"`
				} `json:"sessions"`
			}
			if box.Run("sessions", "--json").OK().JSON(&listed); len(listed.Sessions) != 2 {
				t.Fatalf("sessions: %+v", listed)
			}
			var exports []string
			for _, session := range listed.Sessions {
				export := box.Wait(agent.Command(append(version.export, session.ID)...)).OK()
				exports = append(exports, box.Write(session.ID+".json", export.Stdout))
			}

			preview := func(args ...string) string {
				return box.Run(append(args, "--dry-run", "--json", "--show-content")...).OK().Stdout
			}
			stored, exported := preview("project-sessions"), preview(append([]string{"file"}, exports...)...)
			if strings.Count(stored, "Tuesdays") != 1 || strings.Count(stored, "Mondays") != 1 || strings.Count(stored, "Noted.") != 2 || exported != stored {
				t.Errorf("from the database:\n%s\nfrom exports:\n%s", stored, exported)
			}
		})
	}
}
