package hooks

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/hooks/internal/system"
	"hmem-import/transcripts"
)

// How long a transcript is given, counted from the quit.
const (
	// OpenCode tells its plugins of a quit just before it closes the last reply.
	openCodeLag = time.Second
	// A Copilot CLI that has gone without writing its shutdown is read after
	// copilotQuiet, and watched for late writes until copilotWatch.
	copilotQuiet = 2 * time.Second
	copilotWatch = 15 * time.Second
	// One that still runs is waited for this long.
	copilotDeadline = 2 * time.Minute
)

// settledness says how far a transcript can be trusted.
type settledness int

const (
	stillWriting settledness = iota
	readable                 // but more may come
	complete
)

func (j Job) settled(now time.Time) settledness {
	age := now.Sub(j.Queued).Abs() // A clock that was set back must not mean a long wait.
	switch {
	case j.Agent == transcripts.OpenCode && age < openCodeLag:
		return stillWriting
	case j.Agent != transcripts.Copilot || j.Path == "" || age > copilotDeadline || endsInShutdown(j.Path, j.Ended):
		return complete
	case age < copilotQuiet || isInUse(filepath.Dir(j.Path)):
		return stillWriting
	case age < copilotWatch:
		return readable
	}
	return complete
}

// endsInShutdown tells this run's last event from that of the run before a resume.
func endsInShutdown(path string, since time.Time) bool {
	tail := bytes.TrimSpace(readTail(path, 256<<10))
	var last struct {
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
	}
	err := json.Unmarshal(tail[bytes.LastIndexByte(tail, '\n')+1:], &last)
	return err == nil && last.Type == "session.shutdown" && !last.Timestamp.Before(since)
}

// readTail returns nothing for a file that cannot be read. The handler says why.
func readTail(path string, size int64) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-size), size))
	return tail
}

// isInUse reads Copilot CLI's own lock, which names the process that has the session open.
func isInUse(sessionDir string) bool {
	entries, _ := os.ReadDir(sessionDir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		var pid int
		_, err := fmt.Sscanf(entry.Name(), "inuse.%d.lock", &pid)
		return err == nil && system.IsRunning(pid)
	})
}

// fileVersion changes whenever a transcript is written to.
func fileVersion(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "missing"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
