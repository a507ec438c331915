package manifest

import (
	"context"
	"database/sql"
	"maps"
	"slices"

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

// SettledPairs returns a model's verdicts on doubtful pairs of rules.
func (m *Manifest) SettledPairs(ctx context.Context) (map[string]Relation, error) {
	type verdict struct {
		pair     string
		relation Relation
	}
	rows, err := queryAll(ctx, m, func(v *verdict) []any { return []any{&v.pair, &v.relation} }, `SELECT pair, relation FROM settled_pairs`)
	verdicts := make(map[string]Relation, len(rows))
	for _, row := range rows {
		verdicts[row.pair] = row.relation
	}
	return verdicts, err
}

// SettlePairs stores verdicts, so that no pair is paid for twice.
func (m *Manifest) SettlePairs(ctx context.Context, verdicts map[string]Relation) error {
	return m.write(ctx, func(tx *sql.Tx) error {
		return execEach(ctx, tx, `INSERT OR REPLACE INTO settled_pairs (pair, relation) VALUES (?, ?)`,
			slices.Sorted(maps.Keys(verdicts)), func(pair string) []any { return []any{pair, verdicts[pair]} })
	})
}
