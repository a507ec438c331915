package gather

import (
	"crypto/sha256"
	"encoding/hex"

	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
)

// Rules are the rules in force in one project. The zero value has none.
type Rules struct {
	index  relate.Index
	places []manifest.Related // by id in the index
	exact  map[string]manifest.Related
}

// Add takes in a rule. Each of its sentences is also a rule by itself.
func (r *Rules) Add(rule manifest.Related, sentences []string) {
	if len(sentences) < 2 {
		sentences = nil
	}
	if r.exact == nil {
		r.exact = map[string]manifest.Related{}
	}
	for _, text := range append([]string{rule.Text.String()}, sentences...) {
		r.index.Add(relate.Parse(text))
		r.places = append(r.places, rule)
		r.exact[Plain(text)] = rule
	}
}

// Pair is two rules whose relation is a close call.
type Pair struct {
	Project             string
	Existing, Candidate string
}

// Key names the pair without holding its words.
func (p Pair) Key() string {
	sum := sha256.Sum256([]byte(Plain(p.Existing) + "\x00" + Plain(p.Candidate)))
	return hex.EncodeToString(sum[:12])
}

// referee compares rules, taking a model's word on the close calls.
type referee struct {
	settled map[string]manifest.Relation
	doubts  []Pair
	noted   map[string]bool
}

// compare relates a rule to the idea's. A close call is noted only if the idea
// matters enough to pay for an answer.
func (r *referee) compare(existing, candidate relate.Rule, idea *Idea) relate.Verdict {
	verdict := relate.Compare(existing, candidate)
	if !verdict.Doubtful {
		return verdict
	}
	pair := Pair{Project: idea.Project, Existing: existing.Text(), Candidate: candidate.Text()}
	key := pair.Key()
	settled, known := r.settled[key]
	switch {
	case !known:
		if idea.State.Unseen() && idea.worthListing() && !r.noted[key] {
			if r.noted == nil {
				r.noted = map[string]bool{}
			}
			r.doubts, r.noted[key] = append(r.doubts, pair), true
		}
		return verdict
	case verdict.Relation == relate.Conflict && settled == manifest.Duplicate:
		return verdict // no model may hide what looks like a contradiction
	}
	return relate.Verdict{Relation: relate.Relation(settled)}
}

// meeting is how an idea bears on one rule.
type meeting struct {
	relate.Verdict
	rule manifest.Related
}

// weight orders meetings. A clear duplicate comes first: where the files
// disagree among themselves, saying one of them again is no news.
func (m meeting) weight() int {
	switch {
	case m.Relation == relate.Duplicate && !m.Doubtful:
		return 4
	case m.Relation == relate.Conflict && !m.Doubtful:
		return 3
	case m.Relation == relate.Conflict:
		return 2
	case m.Relation == relate.Duplicate:
		return 1
	}
	return 0
}

// meet finds the rule in force on which the idea bears most.
func (b *Board) meet(idea *Idea) meeting {
	best := meeting{Verdict: relate.Verdict{Relation: relate.Distinct}}
	rules := b.options.InForce[idea.Project]
	if rules == nil || len(rules.places) == 0 {
		return best
	}
	if same, found := rules.exact[Plain(idea.Text.String())]; found {
		return meeting{relate.Verdict{Relation: relate.Duplicate}, same}
	}
	candidate := b.ruleOf(idea)
	for _, id := range rules.index.Near(candidate) {
		existing := rules.index.Rule(id)
		m := meeting{b.referee.compare(existing, candidate, idea), rules.places[id]}
		// What was typed in anger says more than the rule, and still adds nothing.
		if m.Relation == relate.Distinct && m.Doubtful && len(idea.own) > 0 && relate.SameIdea(existing, candidate) {
			m.Relation = relate.Duplicate
		}
		if m.weight() > best.weight() {
			best = m
		}
	}
	return best
}

// overturned reports whether a promoted idea has been replaced by its opposite.
// To say it again is then a new conflict, and not a repeat.
func (b *Board) overturned(idea *Idea) bool {
	if idea.State != manifest.CandidatePromoted {
		return false
	}
	m := b.meet(idea)
	return m.Relation == relate.Conflict && !m.Doubtful
}
