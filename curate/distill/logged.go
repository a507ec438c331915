package distill

import (
	"context"
	"slices"

	"hmem-import/curate/internal/compare"
	"hmem-import/decisions"
	"hmem-import/manifest"
)

// A decision also covers wordings of which only hashes are left: those of findings on
// another machine or in a lost manifest, and those that have been withdrawn.

type loggedCandidate struct {
	*candidate
	state manifest.CandidateState
}

// loggedForUnattached returns the records that cover the words of a new sighting.
func (p *candidateSet) loggedForUnattached(ctx context.Context) ([]manifest.Logged, error) {
	if len(p.unattached) == 0 {
		return nil, nil
	}
	all, err := p.run.Manifest.Logged(ctx)
	if len(all) == 0 {
		return nil, err
	}
	said := map[string]bool{}
	for _, e := range p.unattached {
		said[compare.WordsHash(e.Wording.String())] = true
	}
	return slices.DeleteFunc(all, func(logged manifest.Logged) bool {
		return !slices.ContainsFunc(logged.Words, func(words string) bool { return said[words] })
	}), err
}

func (p *candidateSet) indexLogged(all []manifest.Logged) {
	p.logged = map[string][]loggedCandidate{}
	for i := range all {
		logged := &all[i]
		c := p.byID[logged.Local]
		if logged.Kind != decisions.KindCandidate || c == nil || c.FoundBy == manifest.FoundByAudit {
			continue
		}
		state := c.State
		if state == manifest.CandidateWithdrawn {
			if logged.State != decisions.Rejected && logged.State != decisions.Undone {
				continue
			}
			state = manifest.CandidateState(logged.State)
		}
		var stored []string
		for _, text := range c.wordings() {
			stored = append(stored, compare.WordsHash(text.String()))
		}
		for _, words := range logged.Words {
			if !slices.Contains(stored, words) {
				p.logged[words] = append(p.logged[words], loggedCandidate{c, state})
			}
		}
	}
}

// withLoggedWords returns the candidate whose record covers the sighting's words.
// A rejection that has lost its wording takes the sighting's.
func (a attacher) withLoggedWords(e *manifest.Evidence) *candidate {
	if len(a.logged) == 0 {
		return nil
	}
	for _, logged := range a.logged[compare.WordsHash(e.Wording.String())] {
		c := logged.candidate
		if !c.bearsOn(e.Project) || a.overturned(c, e.Project) {
			continue
		}
		if c.State == manifest.CandidateWithdrawn {
			c.State, c.Text, c.FirstText, a.all = logged.state, e.Wording, e.Wording, append(a.all, c)
		}
		return c
	}
	return nil
}
