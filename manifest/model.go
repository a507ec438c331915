package manifest

import (
	"context"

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
	return m.write(ctx, func(w *writer) {
		// The agent's messages are recorded only once they are quoted.
		execEach(w, `
			INSERT OR IGNORE INTO distilled_messages (session, key, at, by_agent, standing)
			SELECT id, ?, ?, ?, 0 FROM distilled_sessions WHERE agent = ? AND session = ? AND dir = ?`,
			answer.Found, func(e Evidence) []any {
				return []any{e.Key[:], millis{&e.Time}, e.ByAgent, e.Session.Agent, e.Session.ID, e.Session.Dir}
			})
		sightings := make([]Sighting, len(answer.Found))
		for i := range answer.Found {
			sightings[i] = answer.Found[i].Sighting
		}
		insertSightings(w, sightings)
		execEach(w, `INSERT OR IGNORE INTO model_reads (options, key) VALUES (?, ?)`,
			answer.Read, func(k transcripts.Key) []any { return []any{answer.Options, k[:]} })
	})
}

// SaveModelCheckpoints stores each session's ModelCheckpoint.
func (m *Manifest) SaveModelCheckpoints(ctx context.Context, sessions []DistilledSession) error {
	return m.write(ctx, func(w *writer) {
		execEach(w, `UPDATE distilled_sessions SET model_checkpoint = ? WHERE agent = ? AND session = ? AND dir = ?`,
			sessions, func(s DistilledSession) []any { return []any{s.ModelCheckpoint, s.Agent, s.ID, s.Dir} })
	})
}

// Verdicts is what a model has said about texts, which are known only by their hashes.
type Verdicts struct {
	Pairs  []PairVerdict
	Judged []JudgedText
}

// PairVerdict is how two texts bear on each other. A sorts before B.
type PairVerdict struct {
	A, B     string
	Relation Relation
}

// JudgedText is a text that a model has compared with a project's other rules.
type JudgedText struct{ Project, Text string }

// Verdicts returns all that are stored.
func (m *Manifest) Verdicts(ctx context.Context) (Verdicts, error) {
	pairs, err := queryAll(ctx, m, func(p *PairVerdict) []any { return []any{&p.A, &p.B, &p.Relation} }, `SELECT a, b, relation FROM verdicts`)
	if err != nil {
		return Verdicts{}, err
	}
	judged, err := queryAll(ctx, m, func(j *JudgedText) []any { return []any{&j.Project, &j.Text} }, `SELECT project, text FROM judged_texts`)
	return Verdicts{pairs, judged}, err
}

// SaveVerdicts adds verdicts. A later one on a pair replaces the earlier.
func (m *Manifest) SaveVerdicts(ctx context.Context, v Verdicts) error {
	return m.write(ctx, func(w *writer) {
		execEach(w, `INSERT OR REPLACE INTO verdicts (a, b, relation) VALUES (?, ?, ?)`,
			v.Pairs, func(p PairVerdict) []any { return []any{p.A, p.B, p.Relation} })
		execEach(w, `INSERT OR IGNORE INTO judged_texts (project, text) VALUES (?, ?)`,
			v.Judged, func(j JudgedText) []any { return []any{j.Project, j.Text} })
	})
}
