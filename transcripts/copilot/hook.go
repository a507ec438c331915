package copilot

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/agent"
)

var (
	//go:embed assets/copilot.json
	hooksFile string
	//go:embed assets/copilot.md
	reviewSkill string
)

func (source) Hook(repo string) agent.Hook {
	hook := agent.Hook{Folder: Home(), Files: []agent.HookFile{
		{Path: "hooks/hmem-import.json", Content: hooksFile},
		{Path: "skills/memory-review/SKILL.md", Content: reviewSkill},
	}}
	if repo != "" {
		hook.Folder, hook.Note = filepath.Join(repo, ".github"), "Copilot CLI loads a repository's files only once you trust it."
	}
	return hook
}

// ParseHook takes any reason for a quit: Copilot CLI gives one only when a session ends.
func (source) ParseHook(payload agent.Payload) ([]agent.Event, error) {
	var kind agent.EventKind
	if payload.Reason != "" {
		kind = agent.Quit
	}
	events := payload.Events(kind)
	for i, event := range events {
		events[i].Path = filepath.Join(Home(), sessionsFolder, event.Session, eventsFile)
	}
	return events, nil
}

func (source) FormatNotice(line string) string {
	return agent.JSONLine(map[string]any{"type": "progress", "message": line})
}

func (source) FormatCandidates(text string) string {
	return agent.JSONLine(map[string]any{"additionalContext": text})
}

const (
	// A Copilot CLI that has gone without writing its shutdown is read after quietTime,
	// and watched for late writes until watchTime.
	quietTime = 2 * time.Second
	watchTime = 15 * time.Second
	// One that still runs is waited for this long.
	longestWait = 2 * time.Minute
)

func (source) FlushState(quit agent.Event, age time.Duration) agent.FlushState {
	switch {
	case quit.Path == "" || age > longestWait || endsInShutdown(quit.Path, quit.Time):
		return agent.Flushed
	case age < quietTime || isInUse(filepath.Dir(quit.Path)):
		return agent.Writing
	case age < watchTime:
		return agent.Readable
	}
	return agent.Flushed
}

// endsInShutdown tells this run's last event from that of the run before a resume.
func endsInShutdown(path string, since time.Time) bool {
	tail := bytes.TrimSpace(agent.ReadTail(path, 256<<10))
	var last struct {
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
	}
	err := json.Unmarshal(tail[bytes.LastIndexByte(tail, '\n')+1:], &last)
	return err == nil && last.Type == "session.shutdown" && !last.Timestamp.Before(since)
}

// isInUse reads Copilot CLI's own lock, which names the process that has the session open.
func isInUse(sessionDir string) bool {
	entries, _ := os.ReadDir(sessionDir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		var pid int
		_, err := fmt.Sscanf(entry.Name(), "inuse.%d.lock", &pid)
		return err == nil && isRunning(pid)
	})
}
