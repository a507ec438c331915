package copilot

import (
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/recalled"
)

var _ recalled.Format = source{}

func (source) IsRecord(record jsonl.Value) bool { return isRecord(record) }

// Mark cuts blocks out of the events that hooks write to, and out of Copilot's
// copies of those. No event is removed, so the chain stays as it is.
func (source) Mark(events iter.Seq[jsonl.Value], editor *recalled.Editor) {
	for event := range events {
		kind := event.Get("type").Str()
		switch family, _, _ := strings.Cut(kind, "."); {
		case family == "user", family == "hook", family == "system", family == "model", kind == "tool.execution_complete":
			editor.Cut(event.Get("data"))
		}
	}
}

// Holder reads the session's lock files. One that a killed process left does not count.
// A session resumed with --continue has no lock, so there it has to guess.
func (source) Holder(ref transcripts.Ref, running []recalled.Process) int {
	folder, _ := histfile.ReadFolder(filepath.Dir(ref.Path)) // the log in it has just been read
	for _, path := range folder.Files {
		name, isLock := strings.CutPrefix(filepath.Base(path), "inuse.")
		if id, err := strconv.Atoi(strings.TrimSuffix(name, ".lock")); isLock && err == nil && id > 0 && isRunning(id) {
			return id
		}
	}
	return recalled.AgentNear(ref, running, func(program string) bool {
		return filepath.Base(program) == "copilot" || strings.Contains(program, "@github/copilot")
	})
}

func isRunning(id int) bool {
	process, err := os.FindProcess(id)
	return err == nil && !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
