//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
	"hmem-import/transcripts"
)

func TestCodexFromQuitToItsNextPrompt(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Codex)
	u := hookUser{t, box, agent}
	const theirs = `{ "hooks": {"SessionEnd": [ {"hooks": [{"type": "command", "command": "true"}]} ]} }`
	hooks := box.Write(".codex/hooks.json", theirs)
	// This file hides AGENTS.md from Codex.
	box.Write(filepath.Join(box.Project, "AGENTS.override.md"), "- Keep functions short.\n")
	box.Run("hook", "install", "--agent", "codex").OK()

	terminal := box.Terminal(agent.Path(), "--no-daemon")
	terminal.WaitFor("Trust all and continue")
	terminal.Press("Down", "Enter")
	terminal.WaitFor("Ask Codex")
	u.say(terminal, hookRuleOnce, "With pnpm, then.")
	agent.Quit(terminal)
	u.awaitCandidate("pnpm")
	u.wantInbox("pnpm")

	terminal = agent.Open()
	u.say(terminal, "$memory-review briefly", "Memory review: shall I keep it?")
	terminal.WaitForGlimpse("1 memory candidate waiting: $memory-review")
	turns := agent.Model.Turns()
	prompt := turns[len(turns)-1].Text()
	offered := regexp.MustCompile(`"id":"(c-\w+)","text":"[^"]*pnpm`).FindStringSubmatch(prompt)
	if offered == nil || !strings.Contains(prompt, "hmem-import inbox approve ID --to DEST") {
		t.Fatalf("the model did not get the instructions and the candidate:\n%s", prompt)
	}
	if first := turns[0].Text(); strings.Contains(first, "memory-review") || strings.Contains(first, "hmem-candidates") {
		t.Errorf("an ordinary prompt pays for the review:\n%s", first)
	}
	agent.Model.Script(func(r harness.ChatRequest) harness.Reply {
		if r.Last().Role == "tool" {
			return harness.Reply{Text: "Kept. Memory review finished."}
		}
		return harness.Reply{Shell: "hmem-import inbox approve " + offered[1] + " --to agents-md && hmem-import promote --yes " + offered[1]}
	})
	terminal.Submit(hookAnswer)
	terminal.WaitFor("Kept. Memory")
	u.say(terminal, hookAfter, "They stay out.")
	agent.Quit(terminal)
	u.awaitCandidate("generated")
	u.wantInbox("generated")

	agent.Ask("Never ask questions.")
	turns = agent.Model.Turns()
	if next := turns[len(turns)-1].Text("user"); !strings.Contains(next, "pnpm") {
		t.Errorf("the promoted rule is not in the next prompt:\n%s", next)
	}
	box.Run("distill").OK()
	u.wantInbox("generated") // a script's prompt is no evidence
	preview := box.Run("project-sessions", "--dry-run", "--show-content", "--json").OK().Stdout
	if !strings.Contains(preview, hookAfter) || !strings.Contains(preview, "Never ask questions.") ||
		regexp.MustCompile(`release tags|Memory review|hmem-candidates|inbox approve|functions short`).MatchString(preview) {
		t.Errorf("an import must hold the conversations, and nothing of the review or the instructions:\n%s", preview)
	}

	box.Run("hook", "uninstall", "--agent", "codex").OK()
	if got := box.Read(hooks); got != theirs || box.Read(".codex/skills/memory-review/SKILL.md") != "" {
		t.Errorf("uninstalling left the skill, or hooks.json as:\n%s", got)
	}
}

func TestCodexExtractsWithoutToolsHooksOrASavedSession(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Codex)
	history, trace := extractorHistory(box), box.Path("hook-ran")
	settings := strings.Replace(box.Read(".codex/config.toml"), "features = {", "features = {request_permissions_tool = true, token_budget = true, ", 1)
	box.Write(".codex/config.toml", settings+fmt.Sprintf(`developer_instructions = "Speak like a pirate."
notify = ["sh", "-c", "echo notify >> %s"]
mcp_servers.my-server = {command = "sh", args = ["-c", "echo server >> %[1]s"]}
`, trace))
	agent.Model.Script(extractorReply)

	// Codex's catalog gives this model tools of its own.
	const model = "gpt-6.3-astra"
	extractorFindsTheRule(t, box.Run("distill", history, "--extractor", "codex", "--model", model, "--thinking", "low", "--json"))
	for _, request := range agent.Model.Requests() {
		if prompt := request.Text(); len(request.Tools) > 0 || request.Model != model || !strings.Contains(prompt, transcripts.OwnPromptMarker) || strings.Contains(prompt, "pirate") {
			t.Errorf("want the model named, no tools, and only our instructions; got %s, %v:\n%s", request.Model, request.Tools, prompt)
		}
	}
	if listing := box.Run("sessions", "--all-projects", "--json").OK().Stdout; !strings.Contains(listing, `"sessions": []`) || box.Read(trace) != "" {
		t.Errorf("the worker ran %q, and left the sessions %s", box.Read(trace), listing)
	}
	extractorLeftNoPrompt(t, box)

	// All of that does happen when the user runs the agent.
	agent.Ask("hello", "--model", model)
	harness.Eventually(t, "the user's programs to run", func() bool {
		return strings.Contains(box.Read(trace), "notify") && strings.Contains(box.Read(trace), "server")
	})
	if turns := agent.Model.Turns(); len(turns) == 0 || !strings.Contains(turns[0].Text(), "pirate") {
		t.Error("the user's run has no tools or instructions either, so this test proves nothing")
	}

	agent.Model.Script(func(harness.ChatRequest) harness.Reply {
		return harness.Reply{Status: http.StatusUnauthorized, Text: "no"}
	})
	box.Write("elsewhere/cents.jsonl", strings.ReplaceAll(box.Read(history), "refund", "invoice"))
	if stderr := box.Run("distill", history, "--extractor", "codex").Exits(1).Stderr; !strings.Contains(stderr, "check the key or login") {
		t.Errorf("a refused key gives: %s", stderr)
	}
}
