package distill

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
)

// A step loads the candidates that have changed or are due, and all that bear on those.
// Judging the others again would change nothing. That holds only while a candidate is
// judged by nothing but its own row and evidence, the rules in force, and the candidates
// that a [candidateIndex] finds for it. TestAStepGivesWhatJudgingEveryCandidateGives checks it.

// loadWorkingSet fills p with those candidates, and with all that bear on the texts.
func (p *candidateSet) loadWorkingSet(ctx context.Context, texts []string) (err error) {
	m := p.run.Manifest
	if p.log, err = m.ChangeLog(ctx); err != nil {
		return err
	}
	if p.unattached, err = m.Unattached(ctx, p.log); err != nil {
		return err
	}
	seeds, err := p.seeds(ctx, texts)
	if err != nil {
		return err
	}
	logged, err := p.loggedForUnattached(ctx)
	if err != nil {
		return err
	}
	for i := range logged {
		seeds.IDs = append(seeds.IDs, logged[i].Local)
	}
	ids, err := m.LinkedCandidates(ctx, seeds)
	if err != nil {
		return err
	}
	stored, err := m.CandidatesInPlay(ctx, ids)
	for i := range stored {
		c := &candidate{Candidate: stored[i], stored: &stored[i]}
		c.stored.Evidence, c.storedEvidence, p.byID[c.ID] = nil, len(c.Evidence), c
		for j := range c.Evidence {
			p.owners[c.Evidence[j].ID] = c.ID
		}
		// To reject "retire this rule" is not to reject the rule.
		if c.FoundBy != manifest.FoundByAudit && c.State != manifest.CandidateWithdrawn {
			p.all = append(p.all, c)
		}
	}
	p.indexLogged(logged)
	return err
}

func (p *candidateSet) seeds(ctx context.Context, texts []string) (manifest.Seeds, error) {
	r := p.run
	seeds := manifest.Seeds{IDs: slices.Clone(p.log.Candidates), Decided: r.Model != nil}
	changed, err := r.Manifest.CandidatesInPlay(ctx, p.log.Candidates)
	if err != nil {
		return seeds, err
	}
	for i := range changed {
		texts = append(texts, stringsOf((&candidate{Candidate: changed[i]}).wordings())...)
	}
	for _, e := range p.unattached {
		texts, seeds.Sightings = append(texts, e.Wording.String()), append(seeds.Sightings, e.ID)
		seeds.IDs = append(seeds.IDs, p.shortestID(e))
	}
	seeds.Links = r.linksOf(texts)
	for root, rules := range p.rules {
		judged, err := r.Manifest.JudgedRules(ctx, root)
		if err != nil {
			return seeds, err
		}
		if now := digest(fmt.Sprint(rules.rules)); now != judged {
			p.newRules[root] = now
		}
	}
	// A model is shown a project's other candidates, and any other report counts them all.
	if roots := slices.Collect(maps.Keys(p.rules)); !r.Alone || r.Model != nil || len(roots) > 1 || len(p.newRules) > 0 {
		seeds.Projects = roots
	} else {
		seeds.DueIn = roots
	}
	if r.Alone {
		seeds.Sessions = slices.Collect(maps.Keys(r.selected))
	}
	return seeds, nil
}

// linksOf works out the links of each text once in a run.
func (r *run) linksOf(texts []string) (links []string) {
	for _, text := range texts {
		if _, known := r.links[text]; !known {
			r.links[text] = compare.Links(text)
		}
		links = append(links, r.links[text]...)
	}
	slices.Sort(links)
	return slices.Compact(links)
}

// judgement says what the next step need not load again.
func (p *candidateSet) judgement(attached []manifest.Attached) manifest.Judgement {
	j := manifest.Judgement{Log: p.log, Settled: map[string][]string{}}
	relinked := map[string]bool{}
	for _, id := range p.log.Candidates {
		relinked[id] = true
	}
	for _, a := range attached {
		relinked[a.Candidate] = true
	}
	for _, c := range p.all {
		if relinked[c.ID] || c.stored == nil || c.empty() || c.changed() || len(c.Evidence) != c.storedEvidence {
			j.Relinked = append(j.Relinked, manifest.LinkedCandidate{ID: c.ID, Links: p.run.linksOf(stringsOf(c.wordings())), Projects: c.projects()})
			delete(relinked, c.ID)
		}
		if c.empty() || c.merged {
			j.Unsettled = append(j.Unsettled, c.ID)
		}
		for root := range p.rules {
			if root == c.Project || len(p.rules) == 1 {
				j.Settled[root] = append(j.Settled[root], c.ID)
			}
		}
	}
	for id := range relinked {
		j.Relinked = append(j.Relinked, manifest.LinkedCandidate{ID: id})
	}
	// With a model, a draft that it has not rated is judged otherwise.
	if j.Rules = p.newRules; p.run.Model != nil {
		j.Rules, j.Settled = nil, nil
	}
	return j
}

// projects lists its own, and those in which it was said.
func (c *candidate) projects() []string {
	roots := []string{c.Project}
	for i := range c.Evidence {
		if root := c.Evidence[i].Project; !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}
