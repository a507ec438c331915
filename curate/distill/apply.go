package distill

import (
	"cmp"
	"slices"

	"hmem-import/curate/distill/internal/prompt"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// apply carries out a model's answer to one page of a consolidation. The inbox
// may have changed since the page was written: what a person has seen by now is
// neither merged nor reworded.
func (p *candidateSet) apply(pg page, groups []prompt.Group, redactor *redact.Redactor) {
	// candidates follows each item to the candidate that now speaks for it.
	candidates := make([]*candidate, len(pg.items))
	for i, it := range pg.items {
		if c := p.byID[it.candidate]; c != nil && !c.empty() {
			candidates[i] = c
		}
	}
	for _, group := range groups {
		p.dropLooseQuotes(pg, group, candidates)
		for _, head := range mergeGroup(group, candidates) {
			if (pg.last || head.Worth != manifest.Unrated) && head.draft() && head.Project == pg.project {
				p.rate(head, group, redactor)
			}
		}
	}
	texts := func(i int) []string {
		if c := candidates[i]; c != nil {
			return stringsOf(c.wordings())
		}
		return []string{pg.items[i].Text}
	}
	for _, group := range groups {
		p.recordGroup(group, candidates, texts)
	}
	for i, c := range candidates {
		// To leave a proposal out is not to drop it.
		if c != nil && pg.last && c.draft() && c.Worth == manifest.Unrated && i < len(pg.New) {
			p.rate(c, prompt.Group{}, redactor)
		}
		if pg.last || i >= len(pg.New) {
			p.verdicts.MarkJudged(pg.project, texts(i)[0])
		}
	}
}

// recordGroup stores that a group's items repeat each other, and what they contradict.
func (p *candidateSet) recordGroup(group prompt.Group, candidates []*candidate, texts func(item int) []string) {
	for at, i := range group.Items {
		for _, j := range group.Items[:at] {
			if !keptApart(candidates[i], candidates[j]) {
				p.setVerdicts(texts(i), texts(j), manifest.Duplicate)
			}
		}
		for _, j := range group.Contradicts {
			if !slices.Contains(group.Items, j) {
				p.setVerdicts(texts(i)[:1], texts(j)[:1], manifest.Conflict)
			}
		}
	}
}

// dropLooseQuotes takes out of a group's proposals the quotes that the model takes back.
func (p *candidateSet) dropLooseQuotes(pg page, group prompt.Group, candidates []*candidate) {
	for _, i := range group.Items {
		if c := candidates[i]; i < len(pg.New) && c != nil && c.draft() {
			c.Evidence = slices.DeleteFunc(c.Evidence, func(e manifest.Evidence) bool {
				loose := e.Model != "" && slices.Contains(group.Loose, e.Quote.String())
				if loose {
					p.dropped = append(p.dropped, e.ID)
				}
				return loose
			})
		}
	}
}

// mergeGroup moves the evidence of a group's drafts to one candidate, which is
// one that a person has seen if there is any. It returns those that took drafts or are one.
func mergeGroup(group prompt.Group, candidates []*candidate) (heads []*candidate) {
	items := slices.DeleteFunc(slices.Clone(group.Items), func(i int) bool { return candidates[i] == nil })
	// Known items have the higher numbers, and keep their ids.
	slices.SortFunc(items, func(i, j int) int { return cmp.Or(candidates[i].precedence()-candidates[j].precedence(), j-i) })
	for _, i := range items {
		c := candidates[i]
		at := slices.IndexFunc(heads, func(head *candidate) bool { return !keptApart(head, c) && !differInReach(head, c) })
		if at < 0 || !c.draft() {
			heads = append(heads, c)
			continue
		}
		heads[at].absorb(c)
		candidates[i] = heads[at]
	}
	return heads
}

func (c *candidate) precedence() int {
	switch {
	case c.draft():
		return 2
	case c.turnedDown():
		return 1
	}
	return 0
}

// keptApart reports whether two candidates of a group are already one, or must
// stay two: no verdict hides a request to remember behind a rejection.
func keptApart(a, b *candidate) bool {
	return a != nil && b != nil && (a == b || a.rejected() && b.draft() && b.Requested() || b.rejected() && a.draft() && a.Requested())
}

// rate takes the model's word on a draft, and the extraction's where it gave none.
func (p *candidateSet) rate(c *candidate, group prompt.Group, redactor *redact.Redactor) {
	fallback := manifest.WorthIfRepeated
	if c.stated() || c.Tally().Sessions >= habitSessions || c.people() > 1 {
		fallback = manifest.WorthListing
	}
	c.Worth = cmp.Or(group.Worth, c.Worth, fallback)
	if group.Rule != "" {
		p.reword(c, redactor.Redact(group.Rule))
		c.FoundBy = manifest.FoundByModel
	}
	// With shared words before it, the model may narrow a scope but not widen it.
	c.setScope(cmp.Or(group.Scope, c.Scope) == manifest.ScopeGlobal && (!p.run.team || c.Scope == manifest.ScopeGlobal))
	c.Place = cmp.Or(group.Place, c.Place)
}

// habitSessions is how often a way of working is asked for before it is a rule.
const habitSessions = 4

// setVerdicts relates the first text on each side to all on the other.
func (p *candidateSet) setVerdicts(these, those []string, relation manifest.Relation) {
	for _, text := range those {
		p.verdicts.Set(these[0], text, relation)
	}
	for _, text := range these[1:] {
		p.verdicts.Set(text, those[0], relation)
	}
}

func stringsOf(texts []redact.Text) []string {
	all := make([]string, len(texts))
	for i, text := range texts {
		all[i] = text.String()
	}
	return all
}
