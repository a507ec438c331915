package gather

import (
	"regexp"
	"slices"

	"hmem-import/curate/internal/relate"
	"hmem-import/manifest"
)

// local matches wording that ties a rule to its repository: a path, a file, "here".
var local = regexp.MustCompile(`(?i)\w/\w|\w/(\s|$)|\w\.[a-z]{1,5}\b|\bhere\b|\bthis (repo|project|codebase|app|service|package|team)`)

// projectsToWiden says in how many projects an idea must be said to lean global.
func projectsToWiden(idea *Idea) int {
	if local.MatchString(idea.Text.String()) {
		return 3
	}
	return 2
}

// speaksForAll reports whether a decision on the idea, made or awaited, covers
// every project.
func (b *Board) speaksForAll(idea *Idea) bool {
	if idea.State == manifest.CandidatePromoted {
		return b.options.PromotedWidely[idea.ID]
	}
	return !idea.open() && idea.Scope == manifest.ScopeGlobal
}

// unlinkProjects undoes the links between projects that no person has seen, or
// that a person declined by promoting to one project alone.
func (b *Board) unlinkProjects() {
	for _, idea := range b.ideas {
		if head := idea.head; head != nil && head.Project != idea.Project && !b.speaksForAll(head) {
			idea.leave()
		}
	}
}

// widen makes one global idea of what is said in several projects.
func (b *Board) widen(judged []*Idea) {
	if len(b.byProject) < 2 {
		return
	}
	everywhere := newShelf()
	for _, open := range []bool{false, true} {
		for _, idea := range b.ideas {
			if idea.open() == open && idea.head == nil && !idea.retired && (!open || len(idea.own) > 0) {
				b.shelveEverywhere(everywhere, idea)
			}
		}
	}
	seeds := slices.DeleteFunc(slices.Clone(judged), func(i *Idea) bool {
		return !i.open() || i.support.sessions == 0 || i.Relation == manifest.Duplicate
	})
	for _, seed := range seeds {
		seed.Rank = seed.rank()
	}
	sortBestFirst(seeds)
	for _, seed := range seeds {
		if seed.head == nil {
			b.widenFrom(seed, everywhere)
		}
	}
}

// shelveEverywhere indexes each wording once, however many projects share it.
func (b *Board) shelveEverywhere(s *shelf, idea *Idea) {
	for _, text := range []string{idea.Text.String(), idea.FirstText.String()} {
		if s.note(idea, text) && len(s.exact[Plain(text)]) == 1 {
			s.put(idea, b.parse(text))
		}
	}
}

func (b *Board) widenFrom(seed *Idea, everywhere *shelf) {
	same, opposed := b.elsewhere(seed, everywhere)
	// A project that has a rule to the contrary needs its own entry, which shows it.
	if at := slices.IndexFunc(same, b.speaksForAll); at >= 0 && seed.Relation != manifest.Conflict {
		seed.eachEvidence(same[at].reviveWith)
		seed.join(same[at])
		return
	}
	same = slices.DeleteFunc(same, func(i *Idea) bool {
		return i.turnedDown() || len(i.parts) > 0 && i.Scope == manifest.ScopeGlobal || i.open() && i.Relation == manifest.Conflict && i.Related.File != ""
	})
	projects := map[string]bool{seed.Project: true}
	for _, other := range same {
		projects[other.Project] = true
	}
	if seed.Scope != manifest.ScopeGlobal && (opposed || seed.Relation == manifest.Conflict || len(projects) < projectsToWiden(seed)) {
		return
	}
	seed.Scope = manifest.ScopeGlobal
	for _, other := range same {
		other.join(seed)
	}
}

// elsewhere finds the seed in other projects, and whether any says the opposite.
func (b *Board) elsewhere(seed *Idea, everywhere *shelf) (same []*Idea, opposed bool) {
	rule := b.ruleOf(seed)
	take := func(text string, relation relate.Relation) {
		for _, other := range everywhere.exact[Plain(text)] {
			if other.Project == seed.Project || other.head != nil || other.open() && !other.Any((*manifest.Evidence).Votes) {
				continue
			}
			if relation == relate.Conflict {
				opposed = opposed || !other.turnedDown()
			} else if !slices.Contains(same, other) {
				same = append(same, other)
			}
		}
	}
	take(seed.Text.String(), relate.Duplicate)
	for _, id := range everywhere.index.Near(rule) {
		wording := everywhere.index.Rule(id)
		if relation := relate.Match(wording, rule); relation != relate.Distinct {
			take(wording.Text(), relation)
		}
	}
	return same, opposed
}
