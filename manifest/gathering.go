package manifest

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Gathered is evidence with the candidate that it was matched to, if any.
type Gathered struct {
	Evidence
	Candidate string
}

func (g *Gathered) fields() []any { return append(g.Evidence.fields(), optional{&g.Candidate}) }

// BareCandidates lists every candidate, oldest first, without evidence.
func (m *Manifest) BareCandidates(ctx context.Context) ([]Candidate, error) {
	return queryAll(ctx, m, (*Candidate).fields, `SELECT `+candidateColumns+` FROM candidates ORDER BY rowid`)
}

// EvidenceInPlay lists what belongs to a candidate, or has yet to be tried against them.
func (m *Manifest) EvidenceInPlay(ctx context.Context) ([]Gathered, error) {
	return queryAll(context.WithoutCancel(ctx), m, (*Gathered).fields,
		`SELECT `+evidenceColumns+`, e.candidate FROM evidence e WHERE e.candidate IS NOT NULL OR NOT e.tried`)
}

// LeftoverEvidence lists the projects' sightings that were too faint to start a
// candidate, and matched none when they were tried.
func (m *Manifest) LeftoverEvidence(ctx context.Context, projects []string) ([]Evidence, error) {
	return queryAll(ctx, m, (*Evidence).fields, `SELECT `+evidenceColumns+` FROM evidence e
		WHERE e.candidate IS NULL AND e.tried AND e.project IN (SELECT value FROM json_each(?))`, asJSON{&projects})
}

// Gathering is what one round of matching changes.
type Gathering struct {
	Added   []Candidate
	Changed []CandidateChange
	// Removed names unseen candidates that have no evidence left.
	Removed []string
	Tried   []Match
}

// CandidateChange is a candidate's new form, and the state it was read in.
type CandidateChange struct {
	Candidate
	Was CandidateState
}

// Match gives a sighting to a candidate, or to none.
type Match struct {
	Sighting  int64
	Candidate string
}

// SaveGathering commits a round of matching. The inbox may have moved on
// meanwhile, and wins: a candidate whose state has changed is left as it is,
// and one that a person has seen keeps its wording and scope.
func (m *Manifest) SaveGathering(ctx context.Context, g Gathering) error {
	if len(g.Added)+len(g.Changed)+len(g.Removed)+len(g.Tried) == 0 {
		return nil
	}
	return m.write(ctx, func(tx *sql.Tx) error {
		// A new candidate may be part of one that is inserted after it.
		if _, err := tx.ExecContext(ctx, `PRAGMA defer_foreign_keys = on`); err != nil {
			return err
		}
		if err := insertCandidates(ctx, tx, g.Added); err != nil {
			return err
		}
		if err := updateCandidates(ctx, tx, g.Changed); err != nil {
			return err
		}
		if err := saveMatches(ctx, tx, g.Tried); err != nil {
			return err
		}
		return execEach(ctx, tx, `DELETE FROM candidates WHERE id = ? AND state IN ('weak', 'waiting', 'merged')`,
			g.Removed, func(id string) []any { return []any{id} })
	})
}

// saveMatches takes one statement, and walks the table in order: a first run has
// a match for nearly every message of a history.
func saveMatches(ctx context.Context, tx *sql.Tx, matches []Match) error {
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.Sighting, b.Sighting) })
	bySighting := []byte{'{'}
	for i, match := range matches {
		if i > 0 {
			bySighting = append(bySighting, ',')
		}
		bySighting = append(strconv.AppendInt(append(bySighting, '"'), match.Sighting, 10), '"', ':')
		bySighting, _ = jsontext.AppendQuote(bySighting, match.Candidate) // an id is ASCII
	}
	_, err := tx.ExecContext(ctx, `UPDATE sightings SET candidate = nullif(j.value, ''), tried = 1
		FROM json_each(?) j WHERE sightings.id = CAST(j.key AS INTEGER)`, string(append(bySighting, '}')))
	return err
}

func updateCandidates(ctx context.Context, tx *sql.Tx, changes []CandidateChange) error {
	return execEach(ctx, tx, `
		UPDATE candidates SET
			scope = iif(?1, ?2, scope), first_text = iif(?1, ?3, first_text), text = iif(?1, ?4, text), project = iif(state = 'listed', project, ?5),
			kind = ?6, found_by = ?7, state = ?8, part_of = ?9, relation = ?10, related_text = ?11, related_file = ?12,
			related_line = ?13, related_candidate = ?14, superseded = ?15, rank = ?16
		WHERE id = ?17 AND state = ?18`,
		changes, func(c CandidateChange) []any {
			return []any{
				c.Was.Unseen(), c.Scope, c.FirstText, c.Text, c.Project,
				c.Kind, c.FoundBy, c.State, optional{&c.PartOf}, c.Relation, c.Related.Text, c.Related.File,
				c.Related.Line, c.Related.Candidate, c.Superseded, c.Rank, c.ID, c.Was,
			}
		})
}
