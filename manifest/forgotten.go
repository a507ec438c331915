package manifest

import (
	"context"
	"database/sql"

	"hmem-import/transcripts"
)

// ForgottenSession is a session that was wholly or partly forgotten on a target.
type ForgottenSession struct {
	TargetID     int64
	Server, Bank string
	Session      transcripts.Identity
}

// ForgottenSessions lists them for all targets.
func (m *Manifest) ForgottenSessions(ctx context.Context) ([]ForgottenSession, error) {
	return queryAll(ctx, m, func(f *ForgottenSession) []any {
		return []any{&f.TargetID, &f.Server, &f.Bank, &f.Session.Agent, &f.Session.ID, &f.Session.Dir}
	}, `SELECT id, server, bank, agent, session, dir FROM targets JOIN (
			SELECT target_id, agent, session, dir FROM documents WHERE forgotten
			UNION SELECT target_id, agent, session, dir FROM exclusions WHERE cause = 'forgotten'
		) ON target_id = id ORDER BY 1, 4, 5`)
}

// Unforget lets a session's forgotten documents be imported again.
func (m *Manifest) Unforget(ctx context.Context, targetID int64, session transcripts.Identity) error {
	const ofSession = ` WHERE target_id = ? AND agent = ? AND session = ? AND dir IN (?, '')`
	return m.write(ctx, func(tx *sql.Tx) error {
		for _, statement := range []string{
			`DELETE FROM documents` + ofSession + ` AND forgotten AND state = 'deleted'`,
			`DELETE FROM exclusions` + ofSession + ` AND cause = 'forgotten'`,
		} {
			if _, err := tx.ExecContext(ctx, statement, targetID, session.Agent, session.ID, session.Dir); err != nil {
				return err
			}
		}
		// It was kept out of its forks too, and out of every other bank.
		_, err := tx.ExecContext(ctx, `UPDATE imports SET fingerprint = ''`)
		return err
	})
}
