package importer

import (
	"cmp"
	"slices"

	"hmem-import/importer/internal/cut"
)

// assemble lists the documents in the order of their sessions, up to the caps.
func (p *planner) assemble() {
	for _, j := range p.active() {
		if !j.read {
			j.documents = j.knownDocuments()
			j.checkpoint.Remark = cmp.Or(j.checkpoint.Remark, remarkOn(cut.Result{}, j.documents))
		}
	}
	postponed := p.beyondCaps()
	list := func(documents []*Document) (whole bool) {
		before := p.plan.Remaining
		for _, d := range documents {
			if postponed[d] {
				p.plan.Remaining++
			} else if !d.record.Forgotten || d.queued {
				p.plan.add(d)
			}
		}
		return p.plan.Remaining == before
	}
	for _, j := range p.jobs {
		if j.dropped != "" {
			p.plan.skip(j.placed.Identity(), j.dropped)
			continue
		}
		j.target.inUse = true
		switch {
		case !list(j.documents):
			p.plan.skip(j.placed.Identity(), "wholly or partly left for a later run by --max-documents or --max-tokens")
		case j.checkpoint.Remark != "":
			p.plan.skip(j.placed.Identity(), j.checkpoint.Remark)
		}
		// A later fork was cut as if the postponed documents held its copied turns.
		if p.plan.Remaining > 0 {
			j.checkpoint.Fingerprint = ""
		}
		if j.read && p.examine == nil {
			j.target.batch.Imports = append(j.target.batch.Imports, j.checkpoint)
		}
	}
	list(p.loose)
	p.plan.describeBanks()
}

func (j *job) knownDocuments() []*Document {
	var documents []*Document
	for _, record := range j.target.ledger.DocumentsOf(j.placed.Identity()) {
		documents = append(documents, describe(j.target, record))
	}
	return documents
}

// beyondCaps returns the queued documents from the first that does not fit. Taking
// a later, smaller one could give a fork the messages of its parent.
func (p *planner) beyondCaps() map[*Document]bool {
	if p.MaxDocuments == 0 && p.MaxTokens == 0 {
		return nil
	}
	var all []*Document
	for _, j := range p.active() {
		all = append(all, j.documents...)
	}
	// One that failed before comes last, or it could use up the cap of every run.
	var fresh, failed []*Document
	for _, d := range slices.Concat(all, p.loose) {
		if d.queued && d.Status == StatusFailed {
			failed = append(failed, d)
		} else if d.queued {
			fresh = append(fresh, d)
		}
	}
	postponed, tokens := map[*Document]bool{}, 0
	for n, d := range slices.Concat(fresh, failed) {
		tokens += d.cost.InputTokens
		postponed[d] = (p.MaxDocuments > 0 && n >= p.MaxDocuments) || (p.MaxTokens > 0 && tokens > p.MaxTokens)
	}
	return postponed
}
