package manifest

import (
	"context"
	"database/sql"
)

// Attached is evidence with the candidate that it belongs to, if any.
type Attached struct {
	Evidence
	Candidate string
}

func (a *Attached) fields() []any { return append(a.Evidence.fields(), &a.Candidate) }

// BareCandidates lists every candidate, oldest first, without evidence.
func (m *Manifest) BareCandidates(ctx context.Context) ([]Candidate, error) {
	return queryAll(ctx, m, (*Candidate).fields, `SELECT `+candidateColumns+` FROM candidates ORDER BY rowid`)
}

// EvidenceInPlay lists what belongs to a candidate or needs one. A finding that
// was attached on a guess needs one.
func (m *Manifest) EvidenceInPlay(ctx context.Context) ([]Attached, error) {
	return queryAll(context.WithoutCancel(ctx), m, (*Attached).fields, `
		SELECT `+evidenceColumns+`, iif(e.guessed AND e.score > 0, '', e.candidate) FROM evidence e WHERE e.candidate IS NOT NULL
		UNION ALL SELECT `+evidenceColumns+`, '' FROM evidence e WHERE e.candidate IS NULL AND e.score > 0`)
}

// CandidateUpdate is what one step of distilling changes.
type CandidateUpdate struct {
	Added   []Candidate
	Changed []CandidateChange
	// Removed names unseen candidates that have no evidence left.
	Removed []string
	// Attached gives sightings to candidates. Only their ids are read.
	Attached []Attached
	// Dropped names sightings that a model has taken back.
	Dropped []int64
}

// CandidateChange is a candidate's new form, and the state it was read in.
type CandidateChange struct {
	Candidate
	Was CandidateState
}

// UpdateCandidates commits an update. The inbox may have moved on meanwhile, and
// wins: a candidate whose state has changed is left as it is, and one that a
// person has seen keeps its wording and scope.
func (m *Manifest) UpdateCandidates(ctx context.Context, u CandidateUpdate) error {
	if len(u.Added)+len(u.Changed)+len(u.Removed)+len(u.Attached)+len(u.Dropped) == 0 {
		return nil
	}
	return m.write(ctx, func(tx *sql.Tx) error {
		// They are detached first, or deleting them would void their candidate's rating.
		for _, statement := range []string{`UPDATE sightings SET candidate = NULL WHERE id = ?`, `DELETE FROM sightings WHERE id = ?`} {
			if err := execEach(ctx, tx, statement, u.Dropped, func(id int64) []any { return []any{id} }); err != nil {
				return err
			}
		}
		if err := insertCandidates(ctx, tx, u.Added); err != nil {
			return err
		}
		if err := changeCandidates(ctx, tx, u.Changed); err != nil {
			return err
		}
		if err := execEach(ctx, tx, `UPDATE sightings SET candidate = ?, guessed = 0 WHERE id = ?`,
			u.Attached, func(a Attached) []any { return []any{a.Candidate, a.ID} }); err != nil {
			return err
		}
		return execEach(ctx, tx, `DELETE FROM candidates WHERE id = ? AND state IN ('weak', 'waiting')`,
			u.Removed, func(id string) []any { return []any{id} })
	})
}

func changeCandidates(ctx context.Context, tx *sql.Tx, changes []CandidateChange) error {
	return execEach(ctx, tx, `
		UPDATE candidates SET
			scope = iif(?1, ?2, scope), first_text = iif(?1, ?3, first_text), text = iif(?1, ?4, text), project = iif(state = 'listed', project, ?5),
			kind = ?6, found_by = ?7, state = ?8, worth = ?9, relation = ?10, related_text = ?11, related_file = ?12,
			related_line = ?13, related_candidate = ?14, superseded = ?15, rank = ?16
		WHERE id = ?17 AND state = ?18`,
		changes, func(c CandidateChange) []any {
			return []any{
				c.Was.Unseen(), c.Scope, c.FirstText, c.Text, c.Project,
				c.Kind, c.FoundBy, c.State, c.Worth, c.Relation, c.Related.Text, c.Related.File,
				c.Related.Line, c.Related.Candidate, c.Superseded, c.Rank, c.ID, c.Was,
			}
		})
}
