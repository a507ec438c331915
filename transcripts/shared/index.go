package shared

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
)

// version is part of every fingerprint. Raise it when this package finds other words in the same copies.
const version = transcripts.ReaderVersion + ".2"

// An Index remembers which session each blob holds, so that a later run need not unpack it.
// It has no words of a transcript, and losing it costs only time.
type Index struct {
	path        string
	known, used map[string]description
	changed     bool
}

// OpenIndex reads the project's index in the folder, if there is one.
func OpenIndex(folder, root string) *Index {
	index := &Index{path: filepath.Join(folder, digest(root)+".json"), used: map[string]description{}}
	if data, err := os.ReadFile(index.path); err != nil || json.Unmarshal(data, &index.known) != nil {
		index.known = nil
	}
	return index
}

func (x *Index) get(content string) (description, bool) {
	key := digest(version, content)
	if about, ok := x.known[key]; ok {
		x.used[key] = about
	}
	about, ok := x.used[key]
	return about, ok
}

func (x *Index) put(content string, about description) {
	x.used[digest(version, content)], x.changed = about, true
}

// Save keeps what this run has used.
func (x *Index) Save() error {
	if x == nil || !x.changed {
		return nil
	}
	data, err := json.Marshal(x.used)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(x.path), safefile.PrivateDir)
	}
	if err != nil {
		return err
	}
	x.changed = false
	return safefile.Replace(x.path, data, safefile.PrivateFile)
}
