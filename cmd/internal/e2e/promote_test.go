//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

// promoteApproved files a rule, ticks one destination, and returns its id.
func promoteApproved(box *harness.Sandbox, text, destination string) string {
	var candidate struct {
		ID string `json:"id"`
	}
	box.Run("inbox", "add", text, "--json").OK().JSON(&candidate)
	box.Run("inbox", "approve", candidate.ID, "--to", destination).OK()
	return candidate.ID
}

func TestPromotedRulesReachEachAgentsModel(t *testing.T) {
	const (
		projectRule = "Name every migration after a river."
		globalRule  = "Answer in short numbered paragraphs."
		claudeRule  = "Prices are stored in whole cents."
	)
	harness.Each(t, harness.All, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		expectSent := func(rules ...string) {
			t.Helper()
			agent.Ask("Say hello.")
			turns := agent.Model.Turns()
			request := turns[len(turns)-1]
			for _, rule := range rules {
				if n := strings.Count(request.Text(), rule); n != 1 {
					t.Errorf("the request holds %q %d times", rule, n)
				}
			}
		}
		first := promoteApproved(box, projectRule, "agents-md")
		promoteApproved(box, globalRule, "global")
		box.Run("promote").OK()
		expectSent(projectRule, globalRule)

		// Beside a lone CLAUDE.md the rule must be seen too, and hide nothing.
		box.Run("undo", first).OK()
		box.Write(filepath.Join(box.Project, "CLAUDE.md"), "- "+claudeRule+"\n")
		box.Run("inbox", "approve", first, "--to", "agents-md").OK()
		box.Run("promote").OK()
		expectSent(projectRule, globalRule, claudeRule)
	})
}

func TestPromotedNoteIsRecalledWordForWordUntilUndone(t *testing.T) {
	t.Parallel()
	const rule, other = "Never edit *.gen.ts or <Schema> files by hand; run `make gen` — always.", "Deploy only on Tuesdays."
	box := harness.NewSandbox(t)
	bank := box.Connect(harness.StartHindsight(t))
	id := promoteApproved(box, rule, "hindsight")
	promoteApproved(box, other, "hindsight")

	if receipt := box.Run("promote").OK().Stdout; !strings.Contains(receipt, "document hmem:note:"+id) || strings.Contains(receipt, "queued") {
		t.Errorf("receipt: %s", receipt)
	}
	if !bank.Recalls(rule) || bank.Calls(harness.Extract) > 0 {
		t.Errorf("recalled: %v, extraction calls: %d", bank.Recalls(rule), bank.Calls(harness.Extract))
	}
	bank.WaitUntilIdle()
	box.Run("undo", id).OK()
	if bank.Recalls(rule) || bank.Count(rule) > 0 || !bank.Recalls(other) {
		t.Errorf("after undo the bank holds %+v", bank.Documents())
	}
}

func TestAPromotedMentionLoadsNoFile(t *testing.T) {
	harness.EachAgent(t, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		rules := map[string]string{
			"one.md": "Never edit @one.md", "two.md": "@two.md", "three.md": "Lint **@three.md** (@three.md) first.",
			"four.md": "Run `cat @four.md` and `@four.md` last.", ".env": "Keep @./.env and @.env private.", "five.md": "Mail a@five.md daily.",
			"six.md": "Type ` before @six.md", "seven.md": `Quote \@seven.md`, "eight.md": "Type `` or \\` before @eight.md", "nine.md": "Sort x_@nine.md or é@nine.md or a@./nine.md",
		}
		for file, rule := range rules {
			box.Write(filepath.Join(box.Project, file), "Content of "+file+".\n")
			promoteApproved(box, rule, "agents-md")
		}
		box.Write(filepath.Join(box.Project, "meant.md"), "Content of meant.md.\n")
		box.Write(filepath.Join(box.Project, "AGENTS.md"), "- See @meant.md\n")
		box.Run("promote").OK()
		agent.Ask("Say hello.")
		turns := agent.Model.Turns()
		request := turns[len(turns)-1].Text()
		if imports := strings.Contains(request, "Content of meant.md"); imports != (agent.Label == "copilot") {
			t.Errorf("the user's own import was followed: %v; only Copilot follows imports", imports)
		}
		for file, rule := range rules {
			if strings.Contains(request, "Content of "+file) || !strings.Contains(request, file) {
				t.Errorf("%q loaded its file, or did not reach the model", rule)
			}
		}
	})
}
