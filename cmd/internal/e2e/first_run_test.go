//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestAFirstRunEndsWithTheRuleInAgentsMD(t *testing.T) {
	t.Parallel()
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		agent.Ask("a float? amounts are integer cents")
		agent.Ask("again, no floats for money")
		agent.Model.Script(extractorReply)
		before := len(agent.Model.Requests())

		term := box.Terminal(harness.Binary(t), "distill")
		term.WaitFor("Send it through " + agent.Name)
		for _, named := range []string{agent.Model.URL, "model scripted-1", "2 messages of your " + agent.Name + " history", "2 calls"} {
			if screen := term.Screen(); !strings.Contains(screen, named) {
				t.Errorf("the question does not name %q:\n%s", named, screen)
			}
		}
		for _, request := range agent.Model.Requests()[before:] {
			if strings.Contains(request.Text(), `"memories"`) {
				t.Error("the model was asked before the user was")
			}
		}
		term.Press("y", "Enter")
		term.WaitFor("Added 1 candidate")
		term.WaitForExit()

		term = box.Terminal(harness.Binary(t), "review")
		term.WaitFor(extractorRule)
		term.Press("a")
		term.WaitFor("1 ticked")
		term.Press("p")
		term.WaitForExit()
		if text := box.Read(filepath.Join(box.Project, "AGENTS.md")); !strings.Contains(text, "- "+extractorRule+"\n") {
			t.Errorf("AGENTS.md is %q", text)
		}
	})
}

func TestTheQuestionNamesTheModelThatPiWouldPick(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	box.Install(harness.Pi)
	box.Write(".pi/agent/settings.json", "{}")
	box.Terminal(harness.Binary(t), "distill", extractorHistory(box)).WaitFor("pi, with provider local at")

	// A provider that only an extension has is not offered.
	box.Write(".pi/agent/settings.json", `{"defaultProvider": "mine", "defaultModel": "small"}`)
	// The first line scrolls away when the program ends.
	box.Terminal("sh", "-c", `echo; exec hmem-import distill "$0"`, extractorHistory(box)).WaitFor(`Unknown provider "mine"`)
}
