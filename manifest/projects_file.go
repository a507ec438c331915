package manifest

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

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
	m.writeCopy(w, projectsPath(m.path), file)
}

// startFromCopies gives an empty database its tables, and what the files beside the manifest have.
func startFromCopies(ctx context.Context, db *sql.DB, manifest string) error {
	var file projectsFile
	var optOuts []storedOptOut
	if err := errors.Join(
		readCopy(projectsPath(manifest), &file, "sessions from before a checkout moved then need --assign"),
		readCopy(optOutsPath(manifest), &optOuts, "forks of opted-out sessions that have expired may then be imported whole"),
	); err != nil {
		return err
	}
	if err := migrate(ctx, db, 0); err != nil {
		return err
	}
	return transact(ctx, db, func(w *writer) {
		saveRecords(w, file.Checkouts, file.Moves)
		execEach(w, `INSERT OR IGNORE INTO exclusions (target_id, cause, agent, session, dir, keys, fingerprint) VALUES (?, ?, ?, ?, ?, coalesce(?, x''), '')`,
			optOuts, func(s storedOptOut) []any { return []any{EveryTarget, OptedOut, s.Agent, s.Session, s.Dir, s.Keys} })
		execEach(w, `INSERT INTO targets (id, server, bank, project, project_identity) VALUES (?, ?, ?, ?, ?)`,
			file.Banks, func(b usedBank) []any { return b.fields() })
		// With no fingerprint, each session is read again and compared with the server.
		execEach(w, `INSERT OR IGNORE INTO imports (`+importColumns+`) SELECT ?, ?, value, ?, ?, '', '', '', 0 FROM json_each(?)`,
			file.Sessions, func(s importedSessions) []any { return []any{s.Bank, s.Agent, s.Dir, s.Project, string(s.IDs)} })
	})
}
