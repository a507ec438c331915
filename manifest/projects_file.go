package manifest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts/project"
)

// projectsFile is a copy, beside the manifest, of what neither histories, servers nor
// decision logs could tell a new one: where checkouts were, and so which bank has a session.
// It holds this machine's paths, and is never shared.
type projectsFile struct {
	Checkouts []project.Checkout `json:"checkouts"`
	Moves     []project.Move     `json:"moves"`
	Banks     []usedBank         `json:"banks"`
	Sessions  []importedSessions `json:"sessions"`
}

type usedBank struct {
	Number    int64      `json:"number"`
	Server    string     `json:"server"`
	Bank      string     `json:"bank"`
	Project   string     `json:"project"`
	ProjectID project.ID `json:"project_id"`
}

func (b *usedBank) fields() []any {
	return []any{&b.Number, &b.Server, &b.Bank, &b.Project, &b.ProjectID}
}

// importedSessions are those of one agent and directory that went to the bank with a number.
type importedSessions struct {
	Bank    int64          `json:"bank"`
	Agent   string         `json:"agent"`
	Dir     string         `json:"dir"`
	Project string         `json:"project"`
	IDs     jsontext.Value `json:"ids"`
}

func projectsPath(manifest string) string {
	return filepath.Join(filepath.Dir(manifest), "projects.json")
}

// writeProjectsFile is a transaction's last step, since the transaction keeps other writers out.
func (m *Manifest) writeProjectsFile(w *writer) {
	if m.mode != ReadWrite {
		return
	}
	file := projectsFile{
		Checkouts: queryIn(w, checkoutFields, selectCheckouts),
		Moves:     queryIn(w, moveFields, selectMoves),
		Banks:     queryIn(w, (*usedBank).fields, `SELECT id, server, bank, project, project_identity FROM targets ORDER BY id`),
		Sessions: queryIn(w, func(s *importedSessions) []any {
			return []any{&s.Bank, &s.Agent, &s.Dir, &s.Project, (*[]byte)(&s.IDs)}
		},
			`SELECT target_id, agent, dir, project, json_group_array(session) FROM imports GROUP BY 1, 2, 3, 4`),
	}
	data, err := json.Marshal(file, jsontext.AllowInvalidUTF8(true))
	if w.fail(err); w.err == nil {
		safefile.Sweep(projectsPath(m.path))
		w.fail(safefile.Replace(projectsPath(m.path), append(data, '\n'), safefile.PrivateFile))
	}
}

// startFromProjectsFile gives an empty database its tables, and what the file has.
func startFromProjectsFile(ctx context.Context, db *sql.DB, manifest string) error {
	data, err := os.ReadFile(projectsPath(manifest))
	if errors.Is(err, fs.ErrNotExist) {
		return migrate(ctx, db, 0)
	}
	var file projectsFile
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w. Restore it, or move it away: sessions from before a checkout moved then need --assign", projectsPath(manifest), err)
	}
	if err := migrate(ctx, db, 0); err != nil {
		return err
	}
	return transact(ctx, db, func(w *writer) {
		saveRecords(w, file.Checkouts, file.Moves)
		execEach(w, `INSERT INTO targets (id, server, bank, project, project_identity) VALUES (?, ?, ?, ?, ?)`,
			file.Banks, func(b usedBank) []any { return b.fields() })
		// With no fingerprint, each session is read again and compared with the server.
		execEach(w, `INSERT OR IGNORE INTO imports (`+importColumns+`) SELECT ?, ?, value, ?, ?, '', '', '' FROM json_each(?)`,
			file.Sessions, func(s importedSessions) []any { return []any{s.Bank, s.Agent, s.Dir, s.Project, string(s.IDs)} })
	})
}
