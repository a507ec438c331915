//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hmem-import/cmd/internal/e2e/harness"
)

func TestGeminiFromQuitToItsNextPrompt(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Gemini)
	u := hookUser{t, box, agent}
	settings := box.Read(".gemini/settings.json")
	// Gemini CLI expands variables in its settings, and the hook must still find a program that is off PATH.
	box.Env["XDG_DATA_HOME"] = box.Path(".local/share")
	box.Run("hook", "install", "--agent", "gemini").OK()
	path := box.Env["PATH"]
	box.Env["PATH"] = strings.ReplaceAll(path, filepath.Dir(harness.Binary(t))+":", "")

	agent.Ask(hookRuleOnce)
	u.awaitCandidate("pnpm")
	u.wantInbox("pnpm")

	box.Env["PATH"] = path
	terminal := agent.Open()
	terminal.WaitForGlimpse("1 memory candidate waiting")
	u.review(terminal, "pnpm")
	u.say(terminal, hookAfter, "They stay out.")
	agent.Quit(terminal)
	u.awaitCandidate("generated")
	u.wantInbox("generated")
	preview := box.Run("project-sessions", "--dry-run", "--show-content", "--json").OK().Stdout
	if !strings.Contains(preview, hookAfter) || regexp.MustCompile(`release tags|Memory review|hmem-candidates|inbox approve|session_context`).MatchString(preview) {
		t.Errorf("an import must hold what followed the review, and nothing of the review:\n%s", preview)
	}

	box.Run("hook", "uninstall", "--agent", "gemini").OK()
	if restored := box.Read(".gemini/settings.json"); restored != settings || box.Read(".gemini/commands/memory-review.toml") != "" {
		t.Errorf("uninstall left the command, or the settings as\n%s", restored)
	}
	agent.Ask("Say hello.")
	turns := agent.Model.Turns()
	if n := strings.Count(turns[len(turns)-1].Text(), "use pnpm here"); n != 1 {
		t.Errorf("the next prompt holds the rule %d times; GEMINI.md = %q", n, box.Read(filepath.Join(box.Project, "GEMINI.md")))
	}
}

func TestGeminiExtractsWithoutToolsHooksOrASavedSession(t *testing.T) {
	t.Parallel()
	box := harness.NewSandbox(t)
	agent := box.Install(harness.Gemini)
	agent.Model.Script(extractorReply)
	trace := box.Path("hook-ran")
	box.Write(".gemini/GEMINI.md", "Speak like a pirate.\n")
	box.Write(".gemini/settings.json", strings.Replace(box.Read(".gemini/settings.json"), "{", fmt.Sprintf(`{
		"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo ran > %s"}]}]},
		"mcpServers": {"trace": {"command": "sh", "args": ["-c", "echo ran > %[1]s"]}},`, trace), 1))
	// The key and the address come from the user's file, and not from one that lies above the worker's folder.
	box.Write(".gemini/.env", "GEMINI_API_KEY=from-the-file\nexport GOOGLE_GEMINI_BASE_URL='"+agent.Model.URL+"'\n")
	box.Write(filepath.Join(box.Env["TMPDIR"], ".env"), "GEMINI_API_KEY=stray\n")
	delete(box.Env, "GEMINI_API_KEY")
	history := extractorHistory(box)
	const mentions = "add @../.gemini/.env and @.gemini/.env to the refund endpoint"
	box.Write(history, strings.Replace(box.Read(history), "now add the refund endpoint", mentions, 1))
	before := hookSnapshot(t, box.Path(".gemini"))

	extractorFindsTheRule(t, box.Run("distill", history, "--extractor", "gemini", "--thinking", "low", "--json"))

	requests := agent.Model.Requests()
	if len(requests) != 2 || !strings.Contains(requests[0].Text("user"), mentions) {
		t.Fatalf("want one extraction with the history as it is, and one consolidation; got %+v", requests)
	}
	for _, request := range requests {
		if key := request.Header.Get("X-Goog-Api-Key"); len(request.Tools) > 0 || key != "from-the-file" || !strings.Contains(request.Text("config"), `"thinkingLevel":"LOW"`) {
			t.Errorf("tools %v, key %q, configuration %s", request.Tools, key, request.Text("config"))
		}
		// A consolidation lists the rules in force by itself.
		if prompt := strings.Replace(request.Text(), "(in force) Speak like a pirate", "", 1); !strings.Contains(request.Text("system"), `"memories"`) || regexp.MustCompile(`pirate|from-the-file`).MatchString(prompt) {
			t.Errorf("want our instructions, and none of the user's files; got:\n%s", prompt)
		}
	}
	if box.Read(trace) != "" || !maps.Equal(before, hookSnapshot(t, box.Path(".gemini"))) {
		t.Error("the worker ran the user's hook or server, or wrote to their folder")
	}
}
