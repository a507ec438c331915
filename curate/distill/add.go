package distill

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"hmem-import/curate/distill/internal/plain"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// byHandRank puts what a person wrote level with a request to remember.
const byHandRank = float64(manifest.WorthListing + 1)

// ErrNoText means that there is nothing to add.
var ErrNoText = errors.New("the text has no words")

// Suggestion is a candidate that a person or another tool wrote.
type Suggestion struct {
	Project project.Project
	Text    string
	// Scope is suggested from the wording when it is empty.
	Scope manifest.Scope
}

// Added is the outcome of [Distiller.Add].
type Added struct {
	manifest.Candidate
	// Was is the state of the candidate that already said it; empty for a new one.
	Was      manifest.CandidateState
	Warnings []error
}

// Add stores a candidate that is ready for the inbox, related to the rules in
// force. It keeps the words as they are, and is stored even if it is a duplicate:
// a person asked. If an entry in the inbox says the same, that is returned.
func (d *Distiller) Add(ctx context.Context, suggestion Suggestion) (*Added, error) {
	p, unlock, err := d.loadFor(ctx, suggestion)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c, twin, err := p.consider(suggestion, manifest.FoundByHand)
	if err != nil {
		return nil, err
	}
	if !strings.ContainsFunc(c.Text.String(), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return nil, ErrNoText
	}
	c.Rank = byHandRank
	added := &Added{Candidate: c.Candidate, Warnings: p.run.report.Warnings}
	if twin != nil {
		added.Was = twin.State
	}
	if twin == nil || !twin.pending() || suggestion.Scope != "" && suggestion.Scope != twin.Scope {
		return added, d.Manifest.AddCandidates(ctx, c.Candidate)
	}
	added.Candidate = twin.export()
	added.Relation, added.Related = c.Relation, c.Related
	if added.Relation == manifest.Distinct {
		added.Relation, added.Related = manifest.Duplicate, manifest.Related{Text: twin.Text, Candidate: twin.ID}
	}
	return added, nil
}

// Adopted is the outcome of [Distiller.Adopt].
type Adopted struct {
	// Candidates are ready for the inbox.
	Candidates []manifest.Candidate
	// Skipped counts the other suggestions, by reason.
	Skipped  map[string]int
	Warnings []error
}

// Adopt stores another tool's suggestions as candidates. Unlike [Distiller.Add]
// it passes over what is in force or was seen before, so it can be repeated.
func (d *Distiller) Adopt(ctx context.Context, suggestions []Suggestion) (*Adopted, error) {
	p, unlock, err := d.loadFor(ctx, suggestions...)
	if err != nil {
		return nil, err
	}
	defer unlock()
	adopted := &Adopted{Skipped: map[string]int{}, Warnings: p.run.report.Warnings}
	taken := map[*candidate]bool{}
	for _, suggestion := range suggestions {
		c, twin, err := p.consider(suggestion, manifest.FoundByAdopted)
		switch {
		case err != nil:
			return nil, err
		case twin != nil && !twin.State.Unseen():
			adopted.Skipped["in the inbox now or before"]++
		case c.Relation == manifest.Duplicate:
			adopted.Skipped["already in force"]++
		case taken[twin]:
			adopted.Skipped["repeats"]++
		case twin != nil: // a killed run had stored it
			adopted.Candidates, taken[twin] = append(adopted.Candidates, twin.export()), true
		default:
			p.all, p.byID[c.ID] = append(p.all, c), c
			adopted.Candidates, taken[c] = append(adopted.Candidates, c.Candidate), true
		}
	}
	return adopted, d.Manifest.AddCandidates(ctx, adopted.Candidates...)
}

func (d *Distiller) loadFor(ctx context.Context, suggestions ...Suggestion) (p *candidateSet, unlock func(), err error) {
	if unlock, err = d.lock(ctx, candidatesLock); err != nil {
		return nil, nil, err
	}
	var request Request
	var texts []string
	for _, suggestion := range suggestions {
		redactor, err := d.Loader.Redactor(suggestion.Project)
		if err != nil {
			unlock()
			return nil, nil, err
		}
		request.Projects, texts = append(request.Projects, suggestion.Project), append(texts, redactor.Redact(suggestion.Text).OneLine().String())
	}
	if p, err = d.newRun(request).load(ctx, texts...); err != nil {
		unlock()
	}
	return p, unlock, err
}

// consider makes a candidate of a suggestion, related to the rules in force and the
// other candidates. It also returns the one that already says it, if any.
func (p *candidateSet) consider(suggestion Suggestion, origin manifest.Origin) (c, twin *candidate, err error) {
	redactor, err := p.run.Loader.Redactor(suggestion.Project)
	if err != nil {
		return nil, nil, err
	}
	root, text := suggestion.Project.Root, redactor.Redact(suggestion.Text).OneLine()
	suggested := manifest.ScopeProject
	if plain.IsGlobal(text.String()) {
		suggested = manifest.ScopeGlobal
	}
	c = &candidate{Candidate: manifest.Candidate{
		ID: p.newID(root, text.String()), Project: root, Scope: cmp.Or(suggestion.Scope, suggested), FirstText: text, Text: text,
		FoundBy: origin, State: manifest.CandidateWaiting, Created: p.now,
	}}
	c.Relation, c.Related = p.rules[root].relate(c)
	others := p.newIndex()
	for _, other := range p.all {
		if !other.draft() && other.bearsOn(root) {
			others.add(other, other.Text)
			// A suggestion that the user has reworded must not be adopted again.
			if origin == manifest.FoundByAdopted {
				others.add(other, other.FirstText)
			}
		}
	}
	for _, other := range others.find(text, manifest.Duplicate) {
		if twin == nil || other.pending() && !twin.pending() {
			twin = other
		}
	}
	opposites := others.find(text, manifest.Conflict)
	if at := slices.IndexFunc(opposites, func(opposite *candidate) bool { return p.stands(opposite, root) }); at >= 0 && c.Relation == manifest.Distinct {
		c.Relation, c.Related = manifest.Conflict, manifest.Related{Text: opposites[at].Text, Candidate: opposites[at].ID}
	}
	return c, twin, p.err
}
