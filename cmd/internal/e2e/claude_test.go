//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestClaudeCodeFromQuitToItsNextPrompt(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	u := hookUser{t, box, box.Install(harness.Claude)}
	// This file hides AGENTS.md, unless it imports it.
	box.Write(filepath.Join(box.Project, "CLAUDE.md"), "# Shop\n")
	box.Write(filepath.Join(box.Project, "AGENTS.md"), "# Shop\n")
	settings := box.Read(".claude/settings.json")
	box.Run("hook", "install", "--agent", "claude").OK()

	terminal := u.agent.Open()
	u.say(terminal, hookRuleOnce, "With pnpm, then.")
	u.agent.Quit(terminal)
	u.awaitCandidate("pnpm")
	u.wantInbox("pnpm")

	terminal = u.agent.Open()
	terminal.WaitForGlimpse("1 memory candidate waiting")
	u.review(terminal, "pnpm")
	u.say(terminal, hookAfter, "They stay out.")
	terminal.Close()
	u.awaitCandidate("generated")
	u.wantInbox("generated")

	box.Run("hook", "uninstall", "--agent", "claude").OK()
	if now := box.Read(".claude/settings.json"); now != settings || box.Read(".claude/commands/memory-review.md") != "" {
		t.Errorf("uninstall left the command, or these settings:\n%s", now)
	}
	u.agent.Ask("What now?")
	turns := u.agent.Model.Turns()
	if prompt := turns[len(turns)-1].Text(); strings.Count(prompt, hookRuleOnce) != 1 || !strings.Contains(box.Read(box.Project+"/AGENTS.md"), "pnpm") {
		t.Errorf("want the rule in AGENTS.md, and once in the next prompt:\n%s", prompt)
	}
}

func TestClaudeCodeFollowsAnImportFromAboveOnceApproved(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Claude)
	box.Write(box.Project+"/CLAUDE.md", "@AGENTS.md\n")
	box.Write(box.Project+"/AGENTS.md", "- "+hookRuleOnce+"\n")
	box.Write(".claude.json", fmt.Sprintf(`{"projects": {%q: {"hasClaudeMdExternalIncludesApproved": true}}}`, box.Project))
	box.Project = filepath.Dir(box.Write(box.Project+"/api/main.go", ""))
	agent.Ask("Say hello.")
	sent, listed := agent.Model.Turns()[0].Text(), box.Run("audit", "--agent", "claude", "--json").OK().Stdout
	if !strings.Contains(sent, hookRuleOnce) || !strings.Contains(listed, hookRuleOnce) {
		t.Errorf("want the rule in the prompt and in the audit:\n%s\n%s", sent, listed)
	}
}

func TestClaudeCodeAsTheModel(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent, trace := box.Install(harness.Claude), box.Path("hook-ran")
	box.Write(".claude/CLAUDE.md", "# For a pirate\n")
	// The settings' address beats the variable's.
	box.Write(".claude/settings.json", fmt.Sprintf(
		`{"verbose": true, "env": {"ANTHROPIC_BASE_URL": %q}, "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo ran > %s"}]}]}}`,
		box.Env["ANTHROPIC_BASE_URL"], trace))
	box.Env["ANTHROPIC_BASE_URL"] = box.Env["HINDSIGHT_API_URL"] // which fails the test on any request
	history := extractorHistory(box)
	box.Write(history, strings.Replace(box.Read(history), "refund endpoint", "refund endpoint from @"+box.Write("notes.txt", "A pirate's notes.\n")+" please", 1))
	distill := func() harness.Result {
		return box.Run("distill", history, "--extractor", "claude", "--model", "scripted-2", "--thinking", "low", "--json")
	}

	agent.Model.Script(func(harness.ChatRequest) harness.Reply {
		return harness.Reply{Status: http.StatusUnauthorized, Text: "invalid x-api-key"}
	})
	if refused := distill(); refused.Code == 0 || !strings.Contains(refused.Stderr, "check the key or login") {
		t.Errorf("a refused key gave exit code %d and:\n%s", refused.Code, refused.Stderr)
	}
	agent.Model.Script(extractorReply)
	extractorFindsTheRule(t, distill())
	for _, request := range agent.Model.Requests() {
		if prompt := request.Text(); len(request.Tools) > 0 || request.Model != "scripted-2" || !strings.Contains(prompt, `"memories"`) || strings.Contains(prompt, "pirate") {
			t.Errorf("want our instructions, and no tools or files of the user's; %s got %v and:\n%s", request.Model, request.Tools, prompt)
		}
	}
	saved, _ := filepath.Glob(box.Path(".claude/projects/*/*.jsonl"))
	if box.Read(trace) != "" || len(saved) > 0 || box.Read(".claude/history.jsonl") != "" {
		t.Errorf("the worker ran the user's hook, or saved its prompt: %v", saved)
	}
}
