package opencode

import (
	_ "embed"
	"path/filepath"
	"strings"
	"time"

	"hmem-import/transcripts/agent"
)

var (
	//go:embed assets/opencode.ts
	plugin string
	//go:embed assets/opencode-tui.ts
	terminalPlugin string
	//go:embed assets/opencode.md
	reviewCommand string
)

func (source) Hook(repo string) agent.Hook {
	hook := agent.Hook{Folder: ConfigDir(), Files: []agent.HookFile{
		// Version 1 loads no folders, and version 2 finds a terminal plugin only in one.
		{Path: "plugins/hmem-import.ts", Content: plugin},
		{Path: "plugins/hmem-import-tui/tui.ts", Content: terminalPlugin},
		{Path: "commands/memory-review.md", Content: reviewCommand},
	}}
	if repo != "" {
		hook.Folder = filepath.Join(repo, ".opencode")
	}
	return hook
}

func (source) ParseHook(payload agent.Payload) ([]agent.Event, error) {
	return payload.PluginEvents(store())
}

// FlushState waits a moment: OpenCode tells its plugins of a quit just before it closes the last reply.
func (source) FlushState(_ agent.Event, age time.Duration) agent.FlushState {
	if age < time.Second {
		return agent.Writing
	}
	return agent.Flushed
}

func (source) FormatNotice(line string) string { return line + "\n" }

// FormatCandidates uses JSON's escapes to keep a quote from attaching a file or running a command.
func (source) FormatCandidates(text string) string {
	return strings.NewReplacer("@", `\u0040`, "!`", "\\u0021`").Replace(text)
}
