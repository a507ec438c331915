package gemini

import (
	_ "embed"
	"path/filepath"

	"hmem-import/transcripts/agent"
)

var (
	// hookSettings also sends the review's instructions when /memory-review arrives as plain
	// text, as it does once a skill of that name has made Gemini CLI rename the command.
	//
	//go:embed assets/settings.json
	hookSettings string
	//go:embed assets/memory-review.toml
	reviewCommand string
)

func (source) Hook(repo string) agent.Hook {
	hook := agent.Hook{Folder: home(), Files: []agent.HookFile{
		{Path: settingsFile, Content: hookSettings, Shared: true},
		{Path: "commands/memory-review.toml", Content: reviewCommand},
	}, Note: "Gemini CLI runs hooks only in folders that you trust."}
	if repo != "" {
		hook.Folder = filepath.Join(repo, folderName)
	}
	return hook
}

// ParseHook takes any reason for a quit: Gemini CLI gives one only when a session ends.
func (source) ParseHook(payload agent.Payload) ([]agent.Event, error) {
	var kind agent.EventKind
	if payload.Reason != "" {
		kind = agent.Quit
	}
	return payload.Events(kind), nil
}

func (source) FormatNotice(line string) string {
	return agent.JSONLine(map[string]any{"systemMessage": line})
}

func (source) FormatCandidates(text string) string {
	return agent.JSONLine(map[string]any{"hookSpecificOutput": map[string]any{"hookEventName": "BeforeAgent", "additionalContext": text}})
}
