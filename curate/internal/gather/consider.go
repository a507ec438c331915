package gather

import (
	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
)

// Consider relates a candidate that a person wrote to the rules in force and to
// the other candidates of its project, without putting it on the board. It also
// returns the candidate that already says it, if there is one.
func (b *Board) Consider(candidate manifest.Candidate) (related manifest.Candidate, twin *Idea) {
	idea := &Idea{Candidate: candidate}
	idea.ID = manifest.CandidateID(idea.Project, idea.Text.String(), func(id string) bool { return b.byID[id] != nil })
	b.relateToRules(idea)

	others, standing := newShelf(), newShelf()
	for _, other := range b.ideas {
		inReach := other.Project == idea.Project || b.speaksForAll(other)
		if !inReach || other.open() {
			continue
		}
		b.weigh(other)
		others.note(other, other.Text.String())
		others.put(other, b.ruleOf(other))
		if other.retired = b.overturned(other); other.stands() {
			standing.put(other, b.ruleOf(other))
		}
	}
	for _, other := range others.near(idea.Text.String(), b.ruleOf(idea)) {
		if b.saysTheSame(other, idea) && (twin == nil || other.pending() && !twin.pending()) {
			twin = other
		}
	}
	if idea.Relation == manifest.Distinct {
		if rival := b.rivalOf(standing, idea); rival != nil {
			idea.Relation, idea.Related = manifest.Conflict, manifest.Related{Text: rival.Text, Candidate: rival.ID}
		}
	}
	return idea.Candidate, twin
}

// saysTheSame is stricter than the test for sightings: a person chose these
// words, and any difference in them may be the point.
func (b *Board) saysTheSame(x, y *Idea) bool {
	if Plain(x.Text.String()) == Plain(y.Text.String()) {
		return true
	}
	certain := relate.Verdict{Relation: relate.Duplicate}
	return relate.Compare(b.ruleOf(x), b.ruleOf(y)) == certain && relate.Compare(b.ruleOf(y), b.ruleOf(x)) == certain
}
