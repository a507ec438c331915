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
	read        bool
	known, used map[string]description
	changed     bool
}

// OpenIndex returns the project's index in the folder. Its file is read on first use.
func OpenIndex(folder, root string) *Index {
	return &Index{path: filepath.Join(folder, digest(root)+".json"), used: map[string]description{}}
}

func (x *Index) get(content string) (description, bool) {
	if !x.read {
		x.read = true
		if data, err := os.ReadFile(x.path); err != nil || json.Unmarshal(data, &x.known) != nil {
			x.known = nil
		}
	}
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

func (x *Index) knownMetadata(blobs []string) map[string]metadata {
	about := map[string]metadata{}
	for _, blob := range blobs {
		if known, ok := x.get(metadataFile + blob); ok {
			about[blob] = metadata{session: known.ID, agent: string(known.Agent), created: known.Started}
		}
	}
	return about
}

// putMetadata leaves out what looks like a secret, which is then read each time.
func (x *Index) putMetadata(blob string, about metadata) {
	if (about.session == "" || about.session == safeID(about.session)) && about.agent == builtInRules().Redact(label(about.agent, 40)).String() {
		x.put(metadataFile+blob, description{Agent: transcripts.Agent(about.agent), ID: about.session, Started: about.created})
	}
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
