package distill

import (
	"reflect"
	"slices"
	"strings"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// A lapse in the bookkeeping of working_set.go seldom changes a result within a short
// history. So each step also checks by brute force what that bookkeeping promises.

// judgedBy is all that is stored of one candidate.
type judgedBy struct {
	manifest.Candidate
	promotions []manifest.Promotion
}

func (w *world) snapshot() map[string]judgedBy {
	journal, err := w.distiller.Manifest.Promotions(w.t.Context())
	w.must(err)
	all := map[string]judgedBy{}
	for _, c := range w.candidates() {
		for i := range c.Evidence {
			c.Evidence[i].Gone, c.Evidence[i].Path = false, "" // they are only shown
		}
		all[c.ID] = judgedBy{Candidate: c}
	}
	for _, p := range journal {
		all[p.Candidate] = judgedBy{all[p.Candidate].Candidate, append(all[p.Candidate].promotions, p)}
	}
	return all
}

// expectLogged wants each candidate that has changed since a snapshot in the change log.
func (w *world) expectLogged(before map[string]judgedBy) {
	log, err := w.distiller.Manifest.ChangeLog(w.t.Context())
	w.must(err)
	for id, now := range w.snapshot() {
		if !reflect.DeepEqual(now, before[id]) && !slices.Contains(log.Candidates, id) {
			w.t.Fatalf("this change is not in the log:\nfrom %+v\n  to %+v", before[id], now)
		}
	}
}

// expectIndexed wants each candidate that is not in the change log found by each of its wordings and projects.
func (w *world) expectIndexed() {
	log, err := w.distiller.Manifest.ChangeLog(w.t.Context())
	w.must(err)
	for _, stored := range w.candidates() {
		if slices.Contains(log.Candidates, stored.ID) || stored.State == manifest.CandidateWithdrawn {
			continue
		}
		c := &candidate{Candidate: stored}
		var all []manifest.Seeds
		for _, text := range c.wordings() {
			all = append(all, manifest.Seeds{Links: compare.Links(text.String())})
		}
		for _, root := range c.projects() {
			all = append(all, manifest.Seeds{Projects: []string{root}})
		}
		for _, seeds := range all {
			ids, err := w.distiller.Manifest.LinkedCandidates(w.t.Context(), seeds)
			if w.must(err); !slices.Contains(ids, c.ID) {
				w.t.Fatalf("%+v does not find %+v", seeds, stored)
			}
		}
	}
}

// expectNothingLeftOut wants no candidate outside a step's working set to bear on anything in it.
func (w *world) expectNothingLeftOut(request Request, text string) {
	r := w.distiller.newRun(request)
	p, err := r.load(w.t.Context(), text)
	w.must(err)
	texts := []string{text}
	for _, c := range p.all {
		texts = append(texts, stringsOf(c.wordings())...)
	}
	for _, e := range p.unattached {
		texts = append(texts, e.Wording.String())
	}
	index := compare.NewIndex(p.verdicts)
	for _, text := range texts {
		index.Add(text)
	}
	for id, stored := range w.snapshot() {
		c := &candidate{Candidate: stored.Candidate}
		if p.byID[id] != nil || c.State == manifest.CandidateWithdrawn {
			continue
		}
		everywhere := c.everywhere() || slices.ContainsFunc(stored.promotions, func(p manifest.Promotion) bool { return p.InForce() && p.Global })
		for reason, holds := range map[string]bool{
			"has changed":     slices.Contains(p.log.Candidates, id),
			"has such words":  slices.ContainsFunc(stringsOf(c.wordings()), func(text string) bool { return len(index.Related(text)) > 0 }),
			"is for a prompt": r.Model != nil && (everywhere || p.projectFor(c) != nil),
			"quotes the same message": slices.ContainsFunc(p.unattached, func(e *manifest.Evidence) bool {
				return c.any(func(other *manifest.Evidence) bool { return other.Key == e.Key })
			}),
		} {
			if holds {
				w.t.Fatalf("left out of %s, though it %s: %+v", strings.Join(texts, " | "), reason, stored)
			}
		}
	}
}

// expectNothingOverdue wants judging what is due in a project to change the same as judging all of it. It stores nothing.
func (w *world) expectNothingOverdue(projects ...project.Project) {
	plain := *w.distiller
	plain.Model = nil
	var updates [2]manifest.CandidateUpdate
	for i, alone := range []bool{false, true} {
		p, err := plain.newRun(Request{Projects: projects, Alone: alone}).load(w.t.Context())
		w.must(err)
		p.now = w.clock
		p.attachAll()
		p.judge()
		updates[i] = p.changes()
	}
	if !reflect.DeepEqual(updates[1], updates[0]) {
		w.t.Fatalf("judging what is due gives\n%+v, and judging all\n%+v", updates[1], updates[0])
	}
}
