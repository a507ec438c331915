package manifest

import (
	"context"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// Target is a bank on a server. Its ID is 0 until it is saved.
type Target struct {
	ID           int64
	Server, Bank string
	// Project and ProjectIdentity name the repository after which the bank is named.
	Project         string
	ProjectIdentity project.ID
	// Deferred is set while consolidation is held back, and says what to restore.
	Deferred string
	// Revision is the bank's when the manifest last took in all that it holds.
	Revision string
}

// Targets lists every target that something was queued for.
func (m *Manifest) Targets(ctx context.Context) ([]Target, error) {
	return queryAll(ctx, m, func(t *Target) []any {
		return []any{&t.ID, &t.Server, &t.Bank, &t.Project, &t.ProjectIdentity, &t.Deferred, &t.Revision}
	}, `SELECT id, server, bank, project, project_identity, deferred, revision FROM targets ORDER BY id`)
}

// SaveTarget adds a target, or notes its project, and sets its ID.
func (m *Manifest) SaveTarget(ctx context.Context, t *Target) error {
	return m.write(ctx, func(w *writer) {
		w.scanRow(`INSERT INTO targets (server, bank, project, project_identity) VALUES (?, ?, ?, ?)
			ON CONFLICT (server, bank) DO UPDATE SET
				project = iif(excluded.project = '', project, excluded.project),
				project_identity = iif(excluded.project = '', project_identity, excluded.project_identity)
			RETURNING id`, []any{t.Server, t.Bank, t.Project, t.ProjectIdentity}, &t.ID)
	})
}

// SetDeferred records [Target.Deferred].
func (m *Manifest) SetDeferred(ctx context.Context, targetID int64, deferred string) error {
	return m.exec(ctx, `UPDATE targets SET deferred = ? WHERE id = ?`, deferred, targetID)
}

// Import is a session's checkpoint for one target. While fingerprint and
// options stay the same, the session need not be read again.
type Import struct {
	TargetID    int64
	Session     transcripts.Identity
	Project     string
	Fingerprint string
	Options     string
	// Remark says why the session has no document.
	Remark string
	// Shared says that it came with a repository.
	Shared bool
}

const importColumns = `target_id, agent, session, dir, project, fingerprint, options, remark, shared`

func (i *Import) fields() []any {
	return []any{&i.TargetID, &i.Session.Agent, &i.Session.ID, &i.Session.Dir, &i.Project, &i.Fingerprint, &i.Options, &i.Remark, &i.Shared}
}

// Imports lists the checkpoints of all targets.
func (m *Manifest) Imports(ctx context.Context) ([]Import, error) {
	return queryAll(ctx, m, (*Import).fields, `SELECT `+importColumns+` FROM imports`)
}

func (m *Manifest) saveImports(w *writer, imports []Import) {
	if len(imports) == 0 {
		return
	}
	var before, after int
	w.scanRow(`SELECT count(*) FROM imports`, nil, &before)
	execEach(w, `INSERT OR REPLACE INTO imports (`+importColumns+`) VALUES `+marksFor(importColumns), imports, func(i Import) []any { return i.fields() })
	if w.scanRow(`SELECT count(*) FROM imports`, nil, &after); after != before {
		m.writeProjectsFile(w)
	}
}

// ImportedSessionIDs lists the ids of the sessions that have a checkpoint or a document.
func (m *Manifest) ImportedSessionIDs(ctx context.Context) ([]string, error) {
	return queryAll(ctx, m, oneField[string], `SELECT session FROM imports UNION SELECT session FROM documents WHERE session != ''`)
}

// OriginOf returns a session that went to the target, or else its project, by which its key is found.
func (m *Manifest) OriginOf(ctx context.Context, t Target) (transcripts.Identity, error) {
	origin, err := queryOne(ctx, m, func(s *transcripts.Identity) []any { return []any{&s.Agent, &s.Dir} },
		`SELECT agent, dir FROM exclusions WHERE target_id = ?1 AND dir != '' UNION ALL SELECT agent, dir FROM imports WHERE target_id = ?1
		UNION ALL SELECT content ->> 'agent', ?2 FROM markers WHERE target_id = ?1 LIMIT 1`, t.ID, t.Project)
	if origin == nil {
		return transcripts.Identity{Dir: t.Project}, err
	}
	return *origin, err
}
