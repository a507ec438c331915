// Package hooks distills a session when its agent quits, and adds /memory-review.
//
// [State.Install] puts a few files into an agent's folder. On quit they call
// `hook run`, which is [State.Accept] and then [State.StartWorker]: the job goes to
// disk, a detached process starts, and the agent is free. That process calls
// [State.Work], which waits for the transcript to be flushed and passes each job to a
// [Handler]. A job's file is removed only after its handler has succeeded, and handlers
// are safe to repeat, so a kill at any point loses nothing and doubles nothing.
// [State.Health] tells the user what nobody was there to see.
package hooks

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts/agent"
)

// State is the hook's folder inside the user's state folder:
//
//	jobs/           one file for each session that waits
//	log.jsonl       what became of each job; the older half is in log.jsonl.1
//	tokens.json     what was spent today
//	installs.json   what was installed where, and the chosen models
//	hmem-import     a link to the program, for agents that lack it on PATH
type State struct {
	dir    string
	agents agent.List
}

// In returns the hook's state within a state folder. It touches no file.
func In(stateDir string, agents agent.List) State {
	return State{dir: filepath.Join(stateDir, "hook"), agents: agents}
}

func (s State) path(elem ...string) string { return filepath.Join(s.dir, filepath.Join(elem...)) }

// InsideWorker reports whether the calling agent was itself started to distill, by us
// or by pi-memories. Its hooks must do nothing.
func InsideWorker() bool {
	return os.Getenv("HMEM_WORKER") != "" || os.Getenv("PI_MEMORIES_CHILD") != ""
}

// readJSON leaves value alone if the file does not exist.
func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), safefile.PrivateDir); err != nil {
		return err
	}
	return safefile.Replace(path, append(data, '\n'), safefile.PrivateFile)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
