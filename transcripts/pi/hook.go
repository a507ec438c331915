package pi

import (
	_ "embed"
	"path/filepath"

	"hmem-import/transcripts/agent"
)

var (
	//go:embed assets/pi.ts
	extension string
	//go:embed assets/pi.md
	reviewPrompt string
)

func (source) Hook(repo string) agent.Hook {
	hook := agent.Hook{Folder: AgentDir(), Files: []agent.HookFile{
		{Path: "extensions/hmem-import.ts", Content: extension},
		{Path: "prompts/memory-review.md", Content: reviewPrompt},
	}}
	if repo != "" {
		hook.Folder, hook.Note = filepath.Join(repo, ".pi"), "Pi loads a repository's files only once you trust it."
	}
	return hook
}

func (source) ParseHook(payload agent.Payload) ([]agent.Event, error) {
	return payload.PluginEvents("")
}
