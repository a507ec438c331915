package distill

import (
	"cmp"
	"math"
	"slices"
	"time"

	"hmem-import/internal/lazy"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// judge sets the wording, scope, relation, state and rank of the candidates of the run's projects.
func (p *candidateSet) judge() {
	var judged []*candidate
	for _, c := range p.all {
		if c.draft() && !c.empty() && c.Worth == manifest.Unrated {
			p.wordFromEvidence(c)
		}
		if !c.empty() && !c.turnedDown() && p.projectFor(c) != nil {
			c.Relation, c.Related = p.projectFor(c).relate(c)
			c.Superseded = false
			judged = append(judged, c)
		}
	}
	p.mergeProjects(judged)
	judged = slices.DeleteFunc(judged, (*candidate).empty)
	disputed := p.disputedByTeammates(judged)
	for _, c := range judged {
		if c.draft() {
			c.State = manifest.CandidateWeak
			if c.Relation != manifest.Duplicate && (p.worthListing(c) || disputed[c]) {
				c.State = manifest.CandidateWaiting
			}
		}
		c.setRank()
	}
	p.markConflicts(judged)
}

// projectFor returns the rules that a candidate is judged by, or nil if it is none of this run's.
func (p *candidateSet) projectFor(c *candidate) *ruleIndex {
	rules := p.rules[c.Project]
	for i := 0; rules == nil && i < len(c.Evidence); i++ {
		rules = p.rules[c.Evidence[i].Project]
	}
	return rules
}

// wordFromEvidence words a draft after the best of its sightings: a model's, the user's own, the latest.
func (p *candidateSet) wordFromEvidence(c *candidate) {
	best := slices.MaxFunc(c.Evidence, func(a, b manifest.Evidence) int {
		return cmp.Or(cmp.Compare(min(a.Score, habitScore), min(b.Score, habitScore)), cmp.Compare(b.Standing, a.Standing), cmp.Compare(a.Model, b.Model),
			cmp.Compare(a.Score, b.Score), a.Time.Compare(b.Time), cmp.Compare(a.Wording.String(), b.Wording.String()))
	})
	p.reword(c, best.Wording)
	if c.Kind, c.FoundBy = best.Kind, manifest.FoundByRules; best.Model != "" {
		c.FoundBy = manifest.FoundByModel
	}
	c.setScope(best.Global)
}

// reword changes a draft's text. A model's verdicts on the old text carry over.
func (p *candidateSet) reword(c *candidate, text redact.Text) {
	if old := c.Text.String(); text != c.Text {
		p.projectFor(c).each(old, func(r *rule, relation manifest.Relation) {
			if c.FoundBy == manifest.FoundByModel {
				p.verdicts.Set(r.statements[0], text.String(), relation)
			}
		})
		c.Text, c.FirstText = text, text
	}
}

func (c *candidate) setScope(global bool) {
	c.Scope = manifest.ScopeProject
	if !c.HasShared() && (global || c.Project == "" || c.any(func(e *manifest.Evidence) bool { return e.Project != c.Project })) {
		c.Scope = manifest.ScopeGlobal
	}
}

// local matches wording that ties a rule to its repository: a path, a file, "here".
var local = lazy.Regexp(`(?i)\w/\w|\w/(\s|$)|\w\.[a-z]{1,5}\b|\bhere\b|\bthis (repo|project|codebase|app|service|package|team)`)

// mergeProjects makes one global draft of the same words in several projects,
// unless some project says the opposite.
func (p *candidateSet) mergeProjects(judged []*candidate) {
	if !slices.ContainsFunc(p.all, func(c *candidate) bool { return c.Project != p.all[0].Project }) {
		return
	}
	index := p.newIndex()
	for _, c := range p.all {
		if !c.turnedDown() && c.any(ownVote) {
			index.add(c, c.Text)
		}
	}
	mergeable := func(c *candidate) bool {
		return c.draft() && c.Relation == manifest.Distinct && c.any(ownVote) && !c.HasShared()
	}
	for _, c := range judged {
		if !mergeable(c) || local.MatchString(c.Text.String()) || len(index.find(c.Text, manifest.Conflict)) > 0 {
			continue
		}
		for _, other := range index.find(c.Text, manifest.Duplicate) {
			if other.Project != c.Project && mergeable(other) {
				c.absorb(other)
				c.Scope, c.Worth, c.merged = manifest.ScopeGlobal, max(c.Worth, other.Worth), true
			}
		}
	}
}

// worthListing leaves the decision on a draft to the model, in a run that has
// one. The user's own request needs no second opinion.
func (p *candidateSet) worthListing(c *candidate) bool {
	x := p.run.extraction
	return c.Requested() || c.Worth == manifest.WorthIfRepeated && c.people() > 1 || c.any(func(e *manifest.Evidence) bool {
		if c.Worth != manifest.Unrated {
			return e.Votes() && c.Worth >= manifest.WorthListing
		}
		return e.Votes() && e.Score > habitScore && (x == nil || x.tooShort[e.Session])
	})
}

// setRank adds a point to the worth each time that the sessions double, so that of
// the listed candidates one said in six sessions passes any that was said once. People come before both.
func (c *candidate) setRank() {
	if !c.any(func(e *manifest.Evidence) bool { return e.Score > 0 && e.Votes() }) {
		return
	}
	worth := cmp.Or(c.Worth, manifest.WorthListing)
	if c.Worth == manifest.Unrated && (c.Requested() || !c.FromHistory()) {
		worth++
	} else if c.Requested() {
		worth = max(worth, manifest.WorthListing) // it is listed whatever the model says
	}
	tally := c.Tally()
	c.Rank = float64(personRank*(tally.People-1)) + float64(worth) + math.Log2(float64(tally.Sessions))
}

// lastSaid is the time of the latest vote, or of suggestion by hand.
func (c *candidate) lastSaid() time.Time { return c.lastVote((*manifest.Evidence).Votes) }

func (c *candidate) lastVote(counts func(*manifest.Evidence) bool) time.Time {
	var last time.Time
	for i := range c.Evidence {
		if e := &c.Evidence[i]; counts(e) && e.Time.After(last) {
			last = e.Time
		}
	}
	return cmp.Or(last, c.Created)
}

func sortBestFirst(candidates []*candidate) {
	slices.SortFunc(candidates, func(x, y *candidate) int {
		if x.Rank != y.Rank {
			return cmp.Compare(y.Rank, x.Rank)
		}
		return cmp.Or(y.lastSaid().Compare(x.lastSaid()), cmp.Compare(x.Text.String(), y.Text.String()), cmp.Compare(x.ID, y.ID))
	})
}

// stands reports whether a candidate is pending or in force in a project.
func (p *candidateSet) stands(c *candidate, project string) bool {
	return c.pending() || c.State == manifest.CandidatePromoted && !p.overturned(c, project)
}

// markConflicts marks the pending candidates that contradict another of their
// project. Both sides are shown, and the user's later one first unless more people said the other.
func (p *candidateSet) markConflicts(judged []*candidate) {
	standing := map[string]*candidateIndex{}
	for _, c := range judged {
		if p.stands(c, c.Project) {
			if standing[c.Project] == nil {
				standing[c.Project] = p.newIndex()
			}
			standing[c.Project].add(c, c.Text)
		}
	}
	for _, c := range judged {
		if !c.pending() || c.Relation == manifest.Duplicate {
			continue
		}
		for _, opposite := range standing[c.Project].find(c.Text, manifest.Conflict) {
			if c.Relation == manifest.Distinct {
				c.Relation, c.Related = manifest.Conflict, manifest.Related{Text: opposite.Text, Candidate: opposite.ID}
			}
			if opposite.supersedes(c) {
				c.Superseded = true
				c.Rank = min(c.Rank, max(math.Nextafter(opposite.Rank, 0), float64(personRank*(c.people()-1))))
			}
		}
	}
}
