package manifest

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"hmem-import/transcripts"
)

const candidateColumns = `id, project, scope, first_text, text, kind, found_by, state, worth, relation,
	related_text, related_file, related_line, related_candidate, superseded, rank, created`

func (c *Candidate) fields() []any {
	return []any{
		&c.ID, &c.Project, &c.Scope, &c.FirstText, &c.Text, &c.Kind, &c.FoundBy, &c.State, &c.Worth, &c.Relation,
		&c.Related.Text, &c.Related.File, &c.Related.Line, &c.Related.Candidate, &c.Superseded, &c.Rank, millis{&c.Created},
	}
}

const evidenceColumns = `e.id, e.message_key, e.model, e.quote, e.wording, e.score, e.kind, e.global, e.explicit, e.after, e.interrupted,
	e.agent, e.session, e.dir, e.project, e.path, e.at, e.by_agent, e.standing, e.gone`

func (e *Evidence) fields() []any {
	return []any{
		&e.ID, oneKey{&e.Key}, &e.Model, &e.Quote, &e.Wording, &e.Score, &e.Kind, &e.Global, &e.Explicit, &e.After, &e.Interrupted,
		&e.Session.Agent, &e.Session.ID, &e.Session.Dir, &e.Project, &e.Path, millis{&e.Time}, &e.ByAgent, &e.Standing, &e.Gone,
	}
}

// Candidates lists those in any of the states, best first, with their evidence.
func (m *Manifest) Candidates(ctx context.Context, states ...CandidateState) ([]Candidate, error) {
	return m.candidatesWhere(ctx, "state", asJSON{&states})
}

// CandidatesByID is [Manifest.Candidates] for the given ids. Unknown ones are left out.
func (m *Manifest) CandidatesByID(ctx context.Context, ids ...string) ([]Candidate, error) {
	return m.candidatesWhere(ctx, "id", asJSON{&ids})
}

func (m *Manifest) candidatesWhere(ctx context.Context, column string, values asJSON) ([]Candidate, error) {
	chosen := ` FROM candidates WHERE ` + column + ` IN (SELECT value FROM json_each(?1))`
	candidates, err := queryAll(ctx, m, (*Candidate).fields, `SELECT `+candidateColumns+chosen+` ORDER BY rank DESC, created, rowid`, values)
	if err != nil {
		return nil, err
	}
	rows, err := queryAll(ctx, m, (*Attached).fields,
		`SELECT `+evidenceColumns+`, c.id FROM (SELECT id`+chosen+`) c CROSS JOIN evidence e ON e.candidate = c.id`, values)
	if err != nil {
		return nil, err
	}
	byOwner := make(map[string][]Evidence, len(candidates))
	for i := range rows {
		byOwner[rows[i].Candidate] = append(byOwner[rows[i].Candidate], rows[i].Evidence)
	}
	for i := range candidates {
		candidates[i].SetEvidence(byOwner[candidates[i].ID])
	}
	return candidates, nil
}

// CandidateIDs returns every id in use.
func (m *Manifest) CandidateIDs(ctx context.Context) (map[string]bool, error) {
	ids, err := queryAll(ctx, m, func(id *string) []any { return []any{id} }, `SELECT id FROM candidates`)
	return setOf(ids), err
}

// AddCandidates stores new candidates, without their evidence, and leaves any
// whose id is known as it is. FirstText, Relation and Created may be left out.
func (m *Manifest) AddCandidates(ctx context.Context, candidates ...Candidate) error {
	return m.write(ctx, func(tx *sql.Tx) error { return insertCandidates(ctx, tx, candidates) })
}

func insertCandidates(ctx context.Context, tx *sql.Tx, candidates []Candidate) error {
	now := time.Now()
	return execEach(ctx, tx, `INSERT INTO candidates (`+candidateColumns+`)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		candidates, func(c Candidate) []any {
			if c.FirstText.IsEmpty() {
				c.FirstText = c.Text
			}
			if c.Relation == "" {
				c.Relation = Distinct
			}
			if c.Created.IsZero() {
				c.Created = now
			}
			return c.fields()
		})
}

// execEach prepares a statement once and runs it for each item.
func execEach[T any](ctx context.Context, tx *sql.Tx, statement string, items []T, args func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	prepared, err := tx.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	// The driver starts a goroutine for each call that can be cancelled. The
	// transaction itself still ends with ctx.
	ctx = context.WithoutCancel(ctx)
	for _, item := range items {
		if _, err := prepared.ExecContext(ctx, args(item)...); err != nil {
			return err
		}
	}
	return nil
}

// oneKey stores a message key.
type oneKey struct{ key *transcripts.Key }

func (k oneKey) Value() (driver.Value, error) { return k.key[:], nil }

func (k oneKey) Scan(column any) error {
	stored, _ := column.([]byte)
	if len(stored) != keySize {
		return errors.New("a message key is cut short")
	}
	*k.key = transcripts.Key(stored)
	return nil
}
