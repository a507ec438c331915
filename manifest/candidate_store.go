package manifest

import (
	"context"
	"time"
)

const candidateColumns = `id, project, scope, first_text, text, kind, found_by, state, worth, relation,
	related_text, related_file, related_line, related_candidate, superseded, rank, created, place`

func (c *Candidate) fields() []any {
	return []any{
		&c.ID, &c.Project, &c.Scope, &c.FirstText, &c.Text, &c.Kind, &c.FoundBy, &c.State, &c.Worth, &c.Relation,
		&c.Related.Text, &c.Related.File, &c.Related.Line, &c.Related.Candidate, &c.Superseded, &c.Rank, millis{&c.Created}, &c.Place,
	}
}

const evidenceColumns = `e.id, e.message_key, e.model, e.quote, e.wording, e.score, e.kind, e.global AND NOT e.shared, e.explicit AND NOT e.shared,
	e.after, e.interrupted, e.agent, e.session, e.dir, e.project, e.path, e.at, e.by_agent, e.standing, e.gone,
	e.surroundings, e.shared, e.teammate, e.person, e.person_name`

func (e *Evidence) fields() []any {
	return []any{
		&e.ID, oneKey{&e.Key}, &e.Model, &e.Quote, &e.Wording, &e.Score, &e.Kind, &e.Global, &e.Explicit, &e.After, &e.Interrupted,
		&e.Session.Agent, &e.Session.ID, &e.Session.Dir, &e.Project, &e.Path, millis{&e.Time}, &e.ByAgent, &e.Standing, &e.Gone,
		&e.Surroundings, &e.Shared, &e.Teammate, &e.Person, &e.Name,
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
	candidates, err := m.bareCandidatesWhere(ctx, column, values)
	if err != nil {
		return nil, err
	}
	return candidates, m.LoadEvidence(ctx, candidates)
}

// BareCandidates is [Manifest.Candidates] without the evidence, which grows with the history.
func (m *Manifest) BareCandidates(ctx context.Context, states ...CandidateState) ([]Candidate, error) {
	return m.bareCandidatesWhere(ctx, "state", asJSON{&states})
}

// AllBareCandidates is [Manifest.BareCandidates] for every state.
func (m *Manifest) AllBareCandidates(ctx context.Context) ([]Candidate, error) {
	return queryAll(ctx, m, (*Candidate).fields, `SELECT `+candidateColumns+` FROM candidates ORDER BY rank DESC, created, rowid`)
}

func (m *Manifest) bareCandidatesWhere(ctx context.Context, column string, values asJSON) ([]Candidate, error) {
	return queryAll(ctx, m, (*Candidate).fields,
		`SELECT `+candidateColumns+` FROM candidates WHERE `+column+` IN (SELECT value FROM json_each(?)) ORDER BY rank DESC, created, rowid`, values)
}

// LoadEvidence gives bare candidates their evidence.
func (m *Manifest) LoadEvidence(ctx context.Context, candidates []Candidate) error {
	err := m.addEvidence(ctx, candidates, "true")
	for i := range candidates {
		candidates[i].SetEvidence(candidates[i].Evidence)
	}
	return err
}

// CandidateIDs returns every id in use.
func (m *Manifest) CandidateIDs(ctx context.Context) (map[string]bool, error) {
	ids, err := queryAll(ctx, m, oneField[string], `SELECT id FROM candidates`)
	return setOf(ids), err
}

// AddCandidates stores new candidates, without their evidence, and leaves any
// whose id is known as it is. FirstText, Relation and Created may be left out.
func (m *Manifest) AddCandidates(ctx context.Context, candidates ...Candidate) error {
	return m.write(ctx, func(w *writer) { insertCandidates(w, candidates) })
}

func insertCandidates(w *writer, candidates []Candidate) {
	now := time.Now()
	execEach(w, `INSERT INTO candidates (`+candidateColumns+`)
		VALUES `+marksFor(candidateColumns)+` ON CONFLICT DO NOTHING`,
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

// Attached is a sighting with the candidate that it now belongs to.
type Attached struct {
	Sighting  int64
	Candidate string
}

// CandidateUpdate is what one step of distilling changes.
type CandidateUpdate struct {
	Added   []Candidate
	Changed []CandidateChange
	// Removed names unseen candidates that have no evidence left.
	Removed  []string
	Attached []Attached
	// Dropped names sightings that a model has taken back.
	Dropped   []int64
	Judgement Judgement
}

// CandidateChange is a candidate's new form, and the state it was read in.
type CandidateChange struct {
	Candidate
	Was CandidateState
}

// UpdateCandidates commits an update. The inbox may have moved on meanwhile, and
// wins: a candidate whose state has changed is left as it is, and one that a
// person has seen keeps its wording and scope, unless new evidence makes it a draft again.
func (m *Manifest) UpdateCandidates(ctx context.Context, u CandidateUpdate) error {
	return m.write(ctx, func(w *writer) {
		saveJudgement(w, &u.Judgement, func() {
			discardSightings(w, u.Dropped)
			insertCandidates(w, u.Added)
			changeCandidates(w, u.Changed)
			execEach(w, `UPDATE sightings SET candidate = ?, guessed = 0 WHERE id = ?`,
				u.Attached, func(a Attached) []any { return []any{a.Candidate, a.Sighting} })
			execEach(w, `DELETE FROM candidates WHERE id = ? AND state IN ('weak', 'waiting')`, u.Removed, oneArg)
		})
	})
}

func changeCandidates(w *writer, changes []CandidateChange) {
	execEach(w, `
		UPDATE candidates SET
			scope = iif(?1, ?2, scope), first_text = iif(?1, ?3, first_text), text = iif(?1, ?4, text), project = iif(state = 'listed', project, ?5),
			kind = ?6, found_by = ?7, state = ?8, worth = ?9, relation = ?10, related_text = ?11, related_file = ?12,
			related_line = ?13, related_candidate = ?14, superseded = ?15, rank = ?16, place = iif(?1, ?19, place)
		WHERE id = ?17 AND state = ?18`,
		changes, func(c CandidateChange) []any {
			return []any{
				c.Was.Unseen() || c.State.Unseen() || c.Was == CandidateWithdrawn, c.Scope, c.FirstText, c.Text, c.Project,
				c.Kind, c.FoundBy, c.State, c.Worth, c.Relation, c.Related.Text, c.Related.File,
				c.Related.Line, c.Related.Candidate, c.Superseded, c.Rank, c.ID, c.Was, c.Place,
			}
		})
}
