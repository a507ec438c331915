package manifest

import (
	"context"
	"database/sql"

	"hmem-import/transcripts"
)

// ModelAnswer is the checked result of one call.
type ModelAnswer struct {
	// Options stands for the model and the prompt.
	Options string
	// Read lists the messages for which the answer is final.
	Read []transcripts.Key
	// Found holds the quotes that were verified.
	Found []Evidence
}

// ModelReads returns the messages that need no further call under these options.
func (m *Manifest) ModelReads(ctx context.Context, options string) (map[transcripts.Key]bool, error) {
	keys, err := queryAll(ctx, m, keyField, `SELECT key FROM model_reads WHERE options = ?`, options)
	return setOf(keys), err
}

// SaveModelAnswer commits what a call found together with what it covered.
func (m *Manifest) SaveModelAnswer(ctx context.Context, answer ModelAnswer) error {
	return m.write(ctx, func(tx *sql.Tx) error {
		// The agent's messages are recorded only once they are quoted.
		if err := execEach(ctx, tx, `
			INSERT OR IGNORE INTO distilled_messages (session, key, at, by_agent, standing)
			SELECT id, ?, ?, ?, 0 FROM distilled_sessions WHERE agent = ? AND session = ? AND dir = ?`,
			answer.Found, func(e Evidence) []any {
				return []any{e.Key[:], millis{&e.Time}, e.ByAgent, e.Session.Agent, e.Session.ID, e.Session.Dir}
			}); err != nil {
			return err
		}
		sightings := make([]Sighting, len(answer.Found))
		for i := range answer.Found {
			sightings[i] = answer.Found[i].Sighting
		}
		if err := insertSightings(ctx, tx, sightings); err != nil {
			return err
		}
		return execEach(ctx, tx, `INSERT OR IGNORE INTO model_reads (options, key) VALUES (?, ?)`,
			answer.Read, func(k transcripts.Key) []any { return []any{answer.Options, k[:]} })
	})
}

// SaveModelCheckpoints stores each session's ModelCheckpoint.
func (m *Manifest) SaveModelCheckpoints(ctx context.Context, sessions []DistilledSession) error {
	return m.write(ctx, func(tx *sql.Tx) error {
		return execEach(ctx, tx, `UPDATE distilled_sessions SET model_checkpoint = ? WHERE agent = ? AND session = ? AND dir = ?`,
			sessions, func(s DistilledSession) []any { return []any{s.ModelCheckpoint, s.Agent, s.ID, s.Dir} })
	})
}
