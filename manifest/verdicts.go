package manifest

import (
	"context"
	"database/sql"
)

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
	return m.write(ctx, func(tx *sql.Tx) error {
		if err := execEach(ctx, tx, `INSERT OR REPLACE INTO verdicts (a, b, relation) VALUES (?, ?, ?)`,
			v.Pairs, func(p PairVerdict) []any { return []any{p.A, p.B, p.Relation} }); err != nil {
			return err
		}
		return execEach(ctx, tx, `INSERT OR IGNORE INTO judged_texts (project, text) VALUES (?, ?)`,
			v.Judged, func(j JudgedText) []any { return []any{j.Project, j.Text} })
	})
}
