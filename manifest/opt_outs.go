package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/safefile"
)

// An opt-out outlasts the session and the settings file that it came from: a fork may still have
// the messages. So a file beside the manifest has a copy of each, which is never shared.

type storedOptOut struct {
	Agent   string `json:"agent"`
	Session string `json:"session"`
	Dir     string `json:"dir"`
	// Keys are the hashes of its messages, end to end.
	Keys []byte `json:"keys"`
}

func (s *storedOptOut) fields() []any { return []any{&s.Agent, &s.Session, &s.Dir, &s.Keys} }

func optOutsPath(manifest string) string {
	return filepath.Join(filepath.Dir(manifest), "opt-outs.json")
}

// SaveOptOuts records some, in place of those for the same sessions, and removes the lifted ones.
// With neither, it writes only the copy, if that is missing.
func (m *Manifest) SaveOptOuts(ctx context.Context, changed, lifted []Exclusion) error {
	if _, err := os.Stat(optOutsPath(m.path)); err == nil && len(changed)+len(lifted) == 0 {
		return nil
	}
	return m.write(ctx, func(w *writer) {
		for _, e := range changed {
			saveExclusion(w, e)
		}
		for _, e := range lifted {
			w.exec(deleteExclusion, e.TargetID, e.Cause, e.Session.Agent, e.Session.ID, e.Session.Dir)
		}
		m.writeOptOutsFile(w)
	})
}

// writeOptOutsFile is a transaction's last step, as writeProjectsFile is.
func (m *Manifest) writeOptOutsFile(w *writer) {
	m.writeCopy(w, optOutsPath(m.path), queryIn(w, (*storedOptOut).fields,
		`SELECT agent, session, dir, keys FROM exclusions WHERE target_id = ? AND cause = ? ORDER BY 1, 2, 3`, EveryTarget, OptedOut))
}

func (m *Manifest) writeCopy(w *writer, path string, content any) {
	data, err := json.Marshal(content, jsontext.AllowInvalidUTF8(true))
	if w.fail(err); w.err == nil && m.mode == ReadWrite {
		safefile.Sweep(path)
		w.fail(safefile.Replace(path, append(data, '\n'), safefile.PrivateFile))
	}
}

// readCopy leaves content as it is if there is no file. loss says what follows from doing without it.
func readCopy(path string, content any, loss string) error {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read %s: %w. Restore it, or move it away: %s", path, err, loss)
	}
	return nil
}
