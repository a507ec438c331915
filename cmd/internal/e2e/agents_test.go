//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

// agentsImport is the part of an import's report that these tests look at.
type agentsImport struct {
	Documents []struct {
		Agent  string `json:"agent"`
		Status string `json:"status"`
	} `json:"documents"`
}

func TestWhatARealAgentWroteIsImportedOnceAndRecalled(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Agent{harness.Pi, harness.Copilot, harness.OpenCode1, harness.OpenCode2, harness.Claude}, func(t *testing.T, box *harness.Sandbox, agent *harness.Driver) {
		const (
			prompt   = "Invoices round half to even, says the auditor in Zürich."
			answer   = "The ledger now uses bankers rounding."
			resumed  = "Refunds wait for fourteen days."
			secret   = "correct-horse-9f3a1c77"
			inForce  = "Deploy only from the lighthouse branch."
			toolSays = "tool-output-42"
		)
		bank := box.Connect(harness.StartHindsight(t))
		box.Write(box.Project+"/AGENTS.md", "- "+inForce+"\n")
		agent.Model.Script(func(r harness.ChatRequest) harness.Reply {
			switch {
			case r.Last().Role == "tool":
				return harness.Reply{Text: answer}
			case strings.Contains(r.Last().Text(), prompt):
				return harness.Reply{Shell: "echo tool-output-$((6*7))"}
			}
			return harness.Reply{}
		})
		wantImport := func(status string) {
			t.Helper()
			var report agentsImport
			box.Run("project-sessions", "--json").OK().JSON(&report)
			if len(report.Documents) != 1 || report.Documents[0].Status != status || report.Documents[0].Agent != agent.Name {
				t.Fatalf("documents = %+v, want one of %s that is %s", report.Documents, agent.Name, status)
			}
		}

		agent.Ask(prompt + " Use DB_PASSWORD=" + secret + " to check.")
		turns := agent.Model.Turns()
		if seen := turns[len(turns)-1].Text(); !strings.Contains(seen, inForce) || !strings.Contains(seen, toolSays) {
			t.Fatalf("the agent did not load AGENTS.md and run its tool:\n%s", seen)
		}
		wantImport("stored")
		agent.Ask(resumed, "--continue")
		wantImport("stored")
		calls := bank.Calls(harness.Extract)
		wantImport("unchanged")
		if again := bank.Calls(harness.Extract); again != calls {
			t.Errorf("a rerun cost %d calls", again-calls)
		}

		for text, want := range map[string]int{prompt: 1, answer: 1, resumed: 1, "echo tool-output": 1, secret: 0, inForce: 0, toolSays: 0} {
			if got := bank.Count(text); got != want {
				t.Errorf("%q is in the bank %d times, want %d: %+v", text, got, want, bank.Documents())
			}
		}
		for _, text := range []string{prompt, answer, resumed} {
			if !bank.Recalls(text) {
				t.Errorf("the server does not recall %q", text)
			}
		}
		if recalled := box.Run("recall", "refunds fourteen days").OK().Stdout; !strings.Contains(recalled, resumed) {
			t.Errorf("recall printed:\n%s", recalled)
		}
	})
}
