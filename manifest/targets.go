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
}

// Targets lists every target that something was queued for.
func (m *Manifest) Targets(ctx context.Context) ([]Target, error) {
	return queryAll(ctx, m, func(t *Target) []any {
		return []any{&t.ID, &t.Server, &t.Bank, &t.Project, &t.ProjectIdentity, &t.Deferred}
	}, `SELECT id, server, bank, project, project_identity, deferred FROM targets ORDER BY id`)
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
}

const importColumns = `target_id, agent, session, dir, project, fingerprint, options, remark`

func (i *Import) fields() []any {
	return []any{&i.TargetID, &i.Session.Agent, &i.Session.ID, &i.Session.Dir, &i.Project, &i.Fingerprint, &i.Options, &i.Remark}
}

// Imports lists the checkpoints of all targets.
func (m *Manifest) Imports(ctx context.Context) ([]Import, error) {
	return queryAll(ctx, m, (*Import).fields, `SELECT `+importColumns+` FROM imports`)
}

// ImportedSessionIDs lists the ids of the sessions that have a checkpoint or a document.
func (m *Manifest) ImportedSessionIDs(ctx context.Context) ([]string, error) {
	return queryAll(ctx, m, oneField[string], `SELECT session FROM imports UNION SELECT session FROM documents WHERE session != ''`)
}
