// Package claude is Claude Code as an agent: its sessions, prompt history, hook,
// instruction files and use as a model.
//
// A session is one JSONL file without a header. Most of its "user" records are not
// the user's, and some of the user's words are in other records; words.go, tools.go
// and queue.go tell them apart.
package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
)

// Name is what flags and settings call Claude Code.
const Name transcripts.Agent = "claude"

type source struct{}

var (
	_ agent.Expirer        = source{}
	_ agent.PromptKeeper   = source{}
	_ agent.HookFormatter  = source{}
	_ agent.ProjectChecker = model{}
)

// New returns Claude Code as an agent.
func New() agent.Agent { return source{} }

// Home returns the folder of Claude Code's settings and sessions.
func Home() string {
	return histfile.Absolute(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), "~/.claude"))
}

func (source) Agent() transcripts.Agent { return Name }

func (source) Info() agent.Info {
	return agent.Info{Title: "Claude Code", Home: Home(), GlobalRules: filepath.Join(Home(), "CLAUDE.md")}
}

func (source) Retention() (time.Duration, string) {
	const usualDays, forever = 30, 36500
	found, _ := readSettings("") // Claude Code ignores a broken file too
	setting := "cleanupPeriodDays in " + filepath.Join(Home(), "settings.json")
	switch days := found.CleanupDays; {
	case days >= forever:
		return 0, setting
	case days > 0:
		return time.Duration(days * float64(24*time.Hour)), setting
	}
	return usualDays * 24 * time.Hour, setting
}
