//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

const recalledFact = "the team deploys on Tuesdays"

func onlyFile(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %v, want one file", pattern, paths)
	}
	return paths[0]
}

// lastHistory is the conversation that the agent last sent to its model.
func lastHistory(agent *harness.Driver) string {
	turns := agent.Model.Turns()
	last := turns[len(turns)-1]
	return last.Text("user") + "\n" + last.Text("assistant")
}

// checkScrub has an agent save recalled memory over two runs, and resume the
// pruned session. plugin is the file that makes it recall.
func checkScrub(t *testing.T, box *harness.Sandbox, agent *harness.Driver, plugin, transcripts string) {
	t.Helper()
	agent.Ask("Money is stored in cents.")
	agent.Ask("Dates are stored in UTC.", "--continue")
	if strings.Count(lastHistory(agent), recalledFact) < 2 {
		t.Fatalf("the agent does not replay what was recalled:\n%s", lastHistory(agent))
	}
	if err := os.Remove(plugin); err != nil {
		t.Fatal(err)
	}
	session := onlyFile(t, box.Path(transcripts))

	terminal := agent.Open("--continue")
	terminal.WaitFor("stored in UTC")
	if refusal := box.Run("scrub", session, "--prune", "--yes").Exits(1); !strings.Contains(refusal.Stderr, "may be open in process") {
		t.Errorf("refused with %q", refusal.Stderr)
	}
	agent.Quit(terminal)
	box.Run("scrub", session, "--prune", "--yes").OK()

	agent.Ask("What did I tell you?", "--continue")
	history := lastHistory(agent)
	if strings.Contains(history+box.Read(session), recalledFact) || strings.Count(history, harness.DefaultReply) != 2 ||
		!strings.Contains(history, "stored in cents") || !strings.Contains(history, "stored in UTC") {
		t.Errorf("after pruning, the model was sent:\n%s", history)
	}
}

func TestPiResumesAPrunedSession(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Pi)
	plugin := box.Write(".pi/agent/extensions/recall.js", `export default (pi) => pi.on("before_agent_start", () => ({
		message: {customType: "hindsight-recall", display: false, content: "<hindsight-memory>`+recalledFact+`</hindsight-memory>"}}))`)
	checkScrub(t, box, agent, plugin, ".pi/agent/sessions/*/*.jsonl")
}

func TestCopilotResumesAPrunedSession(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Copilot)
	box.Write("recall.json", `{"additionalContext": "<hindsight_memories>`+recalledFact+`</hindsight_memories>"}`)
	plugin := box.Write(".copilot/hooks/recall.json",
		`{"version": 1, "hooks": {"userPromptSubmitted": [{"type": "command", "bash": "cat ~/recall.json"}]}}`)
	checkScrub(t, box, agent, plugin, ".copilot/session-state/*/events.jsonl")
}
