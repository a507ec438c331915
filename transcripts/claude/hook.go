package claude

import (
	_ "embed"
	"os"
	"path/filepath"

	"hmem-import/transcripts/agent"
)

var (
	//go:embed assets/settings.json
	hookSettings string
	//go:embed assets/memory-review.md
	reviewPrompt string
)

func (source) Hook(repo string) agent.Hook {
	hook := agent.Hook{Folder: Home(), Files: []agent.HookFile{
		{Path: "settings.json", Content: hookSettings, Shared: true},
		{Path: "commands/memory-review.md", Content: reviewPrompt},
	}}
	if repo != "" {
		hook.Folder, hook.Note = filepath.Join(repo, ".claude"), "Claude Code runs a repository's hooks only once you trust it."
	}
	return hook
}

// ParseHook takes any reason for a quit, /clear and /resume included. A session that
// was left before its first prompt has no file, and is none.
func (source) ParseHook(payload agent.Payload) ([]agent.Event, error) {
	if _, err := os.Stat(payload.TranscriptPath); payload.Reason == "" || os.IsNotExist(err) && filepath.IsAbs(payload.TranscriptPath) {
		return payload.Events(""), nil
	}
	return payload.Events(agent.Quit), nil
}

// FormatNotice keeps the line from the model, which is given any plain output.
func (source) FormatNotice(line string) string {
	return agent.JSONLine(map[string]any{"systemMessage": line})
}

func (source) FormatCandidates(text string) string { return text }
