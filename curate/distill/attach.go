package distill

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// candidateIndex finds candidates by their wordings.
type candidateIndex struct {
	index  *compare.Index
	owners []*candidate
}

func (p *candidateSet) newIndex() *candidateIndex {
	return &candidateIndex{index: compare.NewIndex(p.verdicts)}
}

func (x *candidateIndex) add(c *candidate, text redact.Text) {
	x.index.Add(text.String())
	x.owners = append(x.owners, c)
}

// find returns the candidates that stand in the relation to a text, in the order in which they were added.
func (x *candidateIndex) find(text redact.Text, relation manifest.Relation) []*candidate {
	var found []*candidate
	for _, match := range x.index.Related(text.String()) {
		if c := x.owners[match.ID]; match.Relation == relation && !slices.Contains(found, c) {
			found = append(found, c)
		}
	}
	return found
}

// wordings lists the candidate's own, and those of its findings.
func (c *candidate) wordings() []redact.Text {
	texts := []redact.Text{c.Text, c.FirstText}
	for i := range c.Evidence {
		if e := &c.Evidence[i]; e.Score > 0 && !slices.Contains(texts, e.Wording) {
			texts = append(texts, e.Wording)
		}
	}
	return slices.Compact(texts)
}

func (c *candidate) hasWords(text redact.Text) bool {
	key := compare.Key(text.String())
	return key == compare.Key(c.Text.String()) || key == compare.Key(c.FirstText.String())
}

// overturned reports whether a decision on a candidate has lapsed in a project:
// the rule has left the file it was promoted to, or one there says the opposite.
// To say it again is then news.
func (p *candidateSet) overturned(c *candidate, project string) bool {
	promoted := c.State == manifest.CandidatePromoted
	if !promoted && (c.home() == project || !c.everywhere()) || p.rules[project] == nil {
		return false
	}
	relation, _ := p.rules[project].relate(c)
	if promoted && c.promotion != nil && (c.promotion.Arrival == manifest.Awaited || c.promotion.State == manifest.Undoing) {
		return false // the files here do not show it yet, or an undo was cut short
	}
	inFile := promoted && c.promotion != nil && filepath.IsAbs(c.promotion.Place) && (c.promotion.Global || filepath.Dir(c.promotion.Place) == project)
	return relation == manifest.Conflict || inFile && relation != manifest.Duplicate
}

// attacher gives sightings to candidates.
type attacher struct {
	*candidateSet
	byProject map[string]*candidateIndex
	byMessage map[transcripts.Key][]*candidate
	promoted  []*candidate
}

// attachAll gives each new sighting to the candidate that has its passage or its
// words, or starts one with it.
func (p *candidateSet) attachAll() {
	for _, c := range p.all {
		p.releaseOtherProjects(c)
	}
	if len(p.unattached) == 0 {
		return
	}
	a := attacher{p, map[string]*candidateIndex{}, map[transcripts.Key][]*candidate{}, nil}
	for _, c := range p.all {
		if p.run.SharesDecisions && c.promotion != nil && p.overturned(c, c.home()) {
			a.promoted = append(a.promoted, c)
		}
		for i := range c.Evidence {
			a.byMessage[c.Evidence[i].Key] = append(a.byMessage[c.Evidence[i].Key], c)
		}
	}
	// A model's findings go first, so that plain ones in the same passage follow them.
	slices.SortFunc(p.unattached, func(x, y *manifest.Evidence) int {
		return cmp.Or(cmp.Compare(y.Model, x.Model), x.Time.Compare(y.Time), cmp.Compare(x.Wording.String(), y.Wording.String()), cmp.Compare(x.ID, y.ID))
	})
	for i, e := range p.unattached {
		a.attach(e)
		p.unattached[i] = nil
	}
	p.unattached = nil
}

// releaseOtherProjects frees what other projects said, once a person has kept a global candidate to one.
func (p *candidateSet) releaseOtherProjects(c *candidate) {
	if c.draft() || c.everywhere() || !c.saidIn(c.home()) {
		return
	}
	c.Evidence = slices.DeleteFunc(c.Evidence, func(e manifest.Evidence) bool {
		foreign := e.Project != c.home() && e.Score > 0
		if foreign {
			p.unattached = append(p.unattached, new(e))
		}
		return foreign
	})
}

func (a attacher) attach(e *manifest.Evidence) {
	index := a.indexOf(e.Project)
	worded := a.withWords(index, e)
	c := cmp.Or(a.withPassage(e), worded)
	if c == nil {
		c = a.withLoggedWords(e)
	}
	if c == nil {
		c = a.promotedSince(e)
	}
	// After a lost manifest, only its id ties a reworded entry to the words that it came from.
	first := a.byID[a.shortestID(e)]
	if c == nil && first != nil && first.FoundBy == manifest.FoundInInbox && first.Project == e.Project && first.admits(e) {
		c = first
	}
	if c == nil {
		c = &candidate{Candidate: manifest.Candidate{
			ID: a.newID(e.Project, e.Wording.String()), Project: e.Project, Scope: manifest.ScopeProject, FirstText: e.Wording, Text: e.Wording,
			FoundBy: manifest.FoundByRules, State: manifest.CandidateWeak, Relation: manifest.Distinct, Created: a.now,
		}}
		a.all, a.byID[c.ID] = append(a.all, c), c
	}
	if c != worded {
		index.add(c, e.Wording)
	}
	if c.draft() && c.Worth < manifest.WorthListing && (e.Model != "" || e.Explicit) {
		c.Worth = manifest.Unrated
	}
	c.take(*e)
	a.byMessage[e.Key] = append(a.byMessage[e.Key], c)
}

// promotedSince returns the candidate with the sighting's words that was promoted after they were
// said. They are no news, even if the rule has left its file: another machine may have undone it.
func (a attacher) promotedSince(e *manifest.Evidence) *candidate {
	for _, c := range a.promoted {
		if c.bearsOn(e.Project) && e.Time.Before(c.promotion.Created) && c.hasWords(e.Wording) {
			return c
		}
	}
	return nil
}

func (p *candidateSet) shortestID(e *manifest.Evidence) string {
	return p.idFor(e.Project, e.Wording.String(), func(string) bool { return false })
}

func (a attacher) indexOf(project string) *candidateIndex {
	if a.byProject[project] == nil {
		index := a.newIndex()
		// What a person has seen comes first, so that a rejection holds.
		for _, drafts := range []bool{false, true} {
			for _, c := range a.all {
				if c.draft() != drafts || c.empty() || !c.bearsOn(project) || a.overturned(c, project) {
					continue
				}
				for _, text := range c.wordings() {
					index.add(c, text)
				}
			}
		}
		a.byProject[project] = index
	}
	return a.byProject[project]
}

// withWords returns the candidate that has the sighting's words. Only a
// rejection's own words hide a request to remember.
func (a attacher) withWords(index *candidateIndex, e *manifest.Evidence) *candidate {
	for _, c := range index.find(e.Wording, manifest.Duplicate) {
		if c.admits(e) && (!e.Explicit || !c.rejected() || c.hasWords(e.Wording)) {
			return c
		}
	}
	return nil
}

// withPassage returns, for a plain finding, the candidate that already quotes
// it: one that a person saw in an earlier wording or, unless it is a request to
// remember, one that a model proposed. A sentence may hold two rules, so all else
// is left to the model.
func (a attacher) withPassage(e *manifest.Evidence) *candidate {
	quote := e.Quote.String()
	for _, c := range a.byMessage[e.Key] {
		if e.Model == "" && c.bearsOn(e.Project) && c.admits(e) && c.any(func(other *manifest.Evidence) bool {
			eligible := other.Model == "" && !c.draft() || other.Model != "" && !e.Explicit
			return eligible && other.Key == e.Key && (strings.Contains(other.Quote.String(), quote) || strings.Contains(quote, other.Quote.String()))
		}) {
			return c
		}
	}
	return nil
}

// take adds evidence. A message of the user's that is new to a dismissed candidate brings it back.
func (c *candidate) take(e manifest.Evidence) {
	if c.State == manifest.CandidateDismissed && ownVote(&e) && !c.any(func(old *manifest.Evidence) bool { return old.Key == e.Key }) {
		c.State = manifest.CandidateWaiting
	}
	c.Evidence = append(c.Evidence, e)
}

// absorb takes over the evidence of a draft, which is then removed.
func (c *candidate) absorb(draft *candidate) {
	for _, e := range draft.Evidence {
		c.take(e)
	}
	draft.Evidence = nil
}
