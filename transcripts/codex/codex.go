// Package codex is the agent OpenAI Codex CLI.
//
// Codex calls a session a thread, and a JSONL file of one a rollout. A rollout is a
// header and then turns, mostly in one of two layouts. In the legacy layout a fork copies
// its parent's lines under new timestamps. In the paginated layout a fork or a rewind
// is a new rollout that names a base, and holds only its own turns.
package codex

import (
	"cmp"
	"os"
	"path/filepath"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
)

// Name is the agent's name in flags and settings.
const Name transcripts.Agent = "codex"

type codex struct{}

// New returns the agent.
func New() agent.Agent { return codex{} }

// Home returns the folder of Codex's settings, sessions and global instructions.
func Home() string { return histfile.Absolute(cmp.Or(os.Getenv("CODEX_HOME"), "~/.codex")) }

func (codex) Agent() transcripts.Agent { return Name }

func (codex) Info() agent.Info {
	return agent.Info{Title: "Codex CLI", Home: Home(), GlobalRules: filepath.Join(Home(), "AGENTS.md")}
}
