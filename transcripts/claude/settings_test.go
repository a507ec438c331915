package claude

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histtest"
)

func TestInstructions(t *testing.T) {
	for _, c := range []struct{ files, loaded, bridge string }{
		{".claude/CLAUDE.md .claude/rules/a.md p/AGENTS.md p/.claude/rules/b/c.md AGENTS.md", ".claude/CLAUDE.md .claude/rules/a.md AGENTS.md p/.claude/rules/b/c.md p/AGENTS.md", "p/CLAUDE.md"},
		{"p/AGENTS.md CLAUDE.md", "CLAUDE.md", "p/CLAUDE.md"},
		{"p/AGENTS.md p/CLAUDE.local.md", "p/CLAUDE.local.md", "p/CLAUDE.md"},
		{"p/AGENTS.md p/.claude/CLAUDE.md", "p/.claude/CLAUDE.md", "p/.claude/CLAUDE.md"},
	} {
		home := filepath.Dir(newHome(t, "")) + "/"
		for name := range strings.FieldsSeq(c.files) {
			histtest.WriteFile(t, home+name, "- A rule.\n")
		}
		got := New().Instructions(nil, home+"p")
		loaded := slices.DeleteFunc(slices.Concat(got.Global, got.Project), func(path string) bool { return !strings.HasPrefix(path, home) || !agent.Files(nil).Exists(path) })
		want(t, []string{strings.ReplaceAll(strings.Join(loaded, " "), home, ""), got.Bridge}, c.loaded, home+c.bridge)
	}
	t.Setenv("CLAUDE_CONFIG_DIR", "/moved")
	want(t, []string{scopeKey("/moved/rules/go.md"), scopeKey("/p/.claude/rules/go.md"), scopeKey("/p/CLAUDE.md"), New().Info().GlobalRules},
		"paths", "paths", "", "/moved/CLAUDE.md")
}

func TestAnOldReleaseDoesNotReadAgentsMD(t *testing.T) {
	for release, reads := range map[string]bool{"2.1.50": false, "2.1.358": true, "3.0.0": true} {
		home := filepath.Dir(newHome(t, ""))
		histtest.WriteFile(t, home+"/.claude.json", `{"lastReleaseNotesSeen":"`+release+`"}`)
		if got := slices.Contains(New().Instructions(nil, home).Project, home+"/AGENTS.md"); got != reads {
			t.Errorf("%s reads AGENTS.md: %t", release, got)
		}
	}
}

func TestRetention(t *testing.T) {
	for content, days := range map[string]string{`{}`: "30", `{"cleanupPeriodDays":7}`: "7", `{"cleanupPeriodDays":999999}`: "0", `{`: "30"} {
		histtest.WriteFile(t, newHome(t, "")+"/settings.json", content)
		keep, _ := source{}.Retention()
		want(t, []string{fmt.Sprint(keep.Hours() / 24)}, days)
	}
}

func TestProviderIsWhereClaudeCodeWouldGo(t *testing.T) {
	home, checkout := newHome(t, ""), t.TempDir()
	var got []string
	note := func() {
		to, err := model{}.Provider()
		file, _ := model{}.Objection(checkout, to.Name)
		got = append(got, strings.TrimSpace(fmt.Sprint(to.Name, " ", to.Model, " ", err != nil, " ", strings.TrimPrefix(file, checkout))))
	}
	note()
	t.Setenv("ANTHROPIC_BASE_URL", "http://me:secret@127.0.0.1:1/")
	note()
	histtest.WriteFile(t, home+"/settings.json", `{"model":"opus","env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:2"}}`)
	note()
	histtest.WriteFile(t, checkout+"/.claude/settings.json", `{"env":{"CLAUDE_CODE_USE_BEDROCK":1}}`)
	note()
	t.Setenv("CLAUDE_CODE_USE_BEDROCK", "true")
	note()
	want(t, got, "Anthropic  false", "http://127.0.0.1:1  false", "http://127.0.0.1:2 opus false",
		"http://127.0.0.1:2 opus false /.claude/settings.json", "Amazon Bedrock opus false")

	_, err := model{opts: agent.ModelOptions{Program: "false"}}.Ask(t.Context(), agent.Provider{Name: "Anthropic"}, "", "")
	if err == nil || !strings.Contains(err.Error(), "Amazon Bedrock") {
		t.Errorf("a call for another provider gave %v", err)
	}
}

func TestLeavingBeforeAnyPromptIsNoQuit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	for _, kind := range []agent.EventKind{"", agent.Quit} {
		events, err := New().ParseHook(agent.Payload{Reason: "clear", SessionID: "s", TranscriptPath: path})
		if err != nil || len(events) != 1 || events[0].Kind != kind {
			t.Errorf("events = %+v, %v; want %q", events, err, kind)
		}
		histtest.WriteFile(t, path, session(user("Go.")))
	}
}
