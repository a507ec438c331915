package gather

import (
	"cmp"
	"maps"
	"slices"

	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
)

// Judge settles the wording, scope, relation, state and rank of the ideas of
// the projects in [Options.InForce]. It returns the ideas that speak for them,
// best first.
func (b *Board) Judge() []*Idea {
	b.unlinkProjects()
	var judged []*Idea
	for _, project := range slices.Sorted(maps.Keys(b.options.InForce)) {
		judged = append(judged, b.judgeProject(project)...)
	}
	b.widen(judged)

	var heads []*Idea
	seen := map[*Idea]bool{}
	for _, idea := range judged {
		if head := idea.root(); !seen[head] {
			heads, seen[head] = append(heads, head), true
			b.weigh(head)
		}
	}
	for _, idea := range heads {
		idea.Rank = idea.rank()
		if idea.open() {
			idea.State = manifest.CandidateWeak
			if idea.worthListing() && idea.Relation != manifest.Duplicate {
				idea.State = manifest.CandidateWaiting
			}
		}
	}
	b.findRivals(judged)
	sortBestFirst(heads)
	return heads
}

func sortBestFirst(ideas []*Idea) {
	slices.SortFunc(ideas, func(x, y *Idea) int {
		return cmp.Or(cmp.Compare(y.Rank, x.Rank), y.support.last.Compare(x.support.last), cmp.Compare(x.ID, y.ID))
	})
}

// judgeProject merges the project's twins and relates what is left to its rules.
func (b *Board) judgeProject(project string) []*Idea {
	s := b.shelfOf(project)
	var ideas []*Idea
	for _, idea := range b.byProject[project] {
		if idea.open() {
			if len(idea.own) == 0 {
				continue
			}
			idea.adoptBestWording()
		}
		b.weigh(idea)
		ideas = append(ideas, idea)
	}
	for _, idea := range ideas {
		// A new idea that was said once has just been tried against all the others.
		if idea.open() && idea.head == nil && (idea.worthListing() || idea.touched && len(idea.own) > 1) {
			b.mergeTwins(s, idea)
		}
	}
	ideas = slices.DeleteFunc(ideas, func(i *Idea) bool { return i.head != nil && i.head.Project == project })
	for _, idea := range ideas {
		if !idea.turnedDown() {
			b.relateToRules(idea)
		}
	}
	return ideas
}

func (b *Board) relateToRules(idea *Idea) {
	m := b.meet(idea)
	idea.Relation, idea.Related, idea.Superseded = manifest.Relation(m.Relation), m.rule, false
}

// mergeTwins joins an open idea with those that have turned out to say the same.
// One that a person has seen always becomes the head, so a rejection holds.
func (b *Board) mergeTwins(s *shelf, idea *Idea) {
	for _, other := range s.near(idea.Text.String(), b.ruleOf(idea)) {
		twin := other
		for twin.head != nil && twin.head.Project == idea.Project {
			twin = twin.head
		}
		if twin == idea || twin.retired || !b.same(other, idea) {
			continue
		}
		if !twin.open() || twin.head != nil || twin.support.best > idea.support.best {
			b.merge(idea, twin)
			return
		}
		b.merge(twin, idea)
	}
}

// wellSupported is the number of sessions from which one more twin hardly moves an idea.
const wellSupported = 32

// merge joins a part to its head. To count a large head's votes again for each part would
// take quadratic time, so it only gets the part's best score until [Board.Judge] weighs it.
func (b *Board) merge(part, head *Idea) {
	part.join(head)
	if head.support.sessions < wellSupported {
		b.weigh(head)
		return
	}
	head.support.best = max(head.support.best, part.support.best)
}

// same reports whether the idea adds nothing to one that exists.
func (b *Board) same(existing, idea *Idea) bool {
	if Plain(existing.Text.String()) == Plain(idea.Text.String()) {
		return true
	}
	rule := b.ruleOf(idea)
	matched := false
	for _, wording := range b.wordingsOf(existing) {
		switch relate.Match(wording, rule) {
		case relate.Conflict:
			return false
		case relate.Duplicate:
			matched = true
		case relate.Distinct:
		}
	}
	if matched || !idea.worthListing() || !existing.worthListing() {
		return matched
	}
	verdict := b.referee.compare(b.ruleOf(existing), rule, idea)
	return verdict.Relation == relate.Duplicate && !verdict.Doubtful
}

// wordingsOf also serves ideas whose project's shelf was never needed.
func (b *Board) wordingsOf(idea *Idea) []relate.Rule {
	if len(idea.wordings) > 0 {
		return idea.wordings
	}
	if idea.Text == idea.FirstText {
		return []relate.Rule{b.ruleOf(idea)}
	}
	return []relate.Rule{b.ruleOf(idea), b.parse(idea.FirstText.String())}
}
