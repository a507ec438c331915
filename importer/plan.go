package importer

import (
	"cmp"
	"slices"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Plan is what an import will do and, once applied, what came of it. Close it
// to release its banks for other processes.
type Plan struct {
	Banks     []*Bank               `json:"banks"`
	Documents []*Document           `json:"documents"`
	Skipped   []transcripts.Skipped `json:"skipped"`
	// LeftOut counts, by reason, what was left out of the sessions that were read.
	LeftOut  map[string]int `json:"left_out"`
	Estimate Estimate       `json:"estimate"`
	// Remaining counts the documents that a cap leaves for a later run.
	Remaining int `json:"remaining"`
	// Errors say why some sessions could not be planned, each with its remedy.
	Errors []error `json:"-"`

	targets []*target
	spill   *manifest.SpillFile
	// replaceStuck is set for a retry.
	replaceStuck bool
	// marks is set for a forget or a lift, which fails if its markers are not published.
	marks bool
	// forgetsSessions is set for a forget that has sessions at hand to keep out.
	forgetsSessions bool
}

// Bank describes one destination of a plan.
type Bank struct {
	Address
	Plugin string `json:"plugin"`
	Reason string `json:"reason"`
	// Asked says whether the server was asked what it already holds.
	Asked bool `json:"server_asked"`
}

// Status is where a document stands.
type Status string

// A plan has the first three, or the state in which an earlier run left the
// document. Applying it turns each document that is sent into one of the rest.
const (
	StatusNew       Status = "new"
	StatusChanged   Status = "changed"
	StatusUnchanged Status = "unchanged"
	StatusStored    Status = Status(manifest.DocumentStored)
	StatusEmpty     Status = Status(manifest.DocumentEmpty)
	StatusPending   Status = Status(manifest.DocumentPending)
	StatusFailed    Status = Status(manifest.DocumentFailed)
	StatusDeleted   Status = Status(manifest.DocumentDeleted)
)

// Document is one document of a plan.
type Document struct {
	ID      string            `json:"id"`
	Agent   transcripts.Agent `json:"agent"`
	Session string            `json:"session"`
	Address
	Tags       []string `json:"tags"`
	UpdateMode string   `json:"update_mode"`
	// Messages counts the user's and the agent's prose, not tool calls.
	Messages int    `json:"messages"`
	Bytes    int    `json:"bytes"`
	Status   Status `json:"status"`
	// Detail says why it is sent again, or why it was not stored.
	Detail  string      `json:"detail,omitempty"`
	Content redact.Text `json:"content,omitzero"`

	target *target
	record *manifest.Document
	// queued says that this plan delivers it, and modified that its record must be saved.
	queued, modified bool
	request          *manifest.Request
	cost             Estimate
}

// Queued reports whether applying the plan sends, awaits or deletes the document.
func (d *Document) Queued() bool { return d.queued }

// Retagged reports whether the server had the document already, and has only taken new tags.
func (d *Document) Retagged() bool { return d.Status == StatusStored && d.Detail == onlyRetagged }

// describe lists a record as it stands; one that is unfinished is taken up again.
func describe(t *target, record *manifest.Document) *Document {
	d := &Document{
		ID: record.ID, Agent: record.Session.Agent, Session: record.Session.ID, Address: t.address(), Tags: record.Tags,
		UpdateMode: hindsight.UpdateMode, Messages: record.Messages, Bytes: record.Bytes,
		Status: Status(record.State), Detail: record.Error,
		target: t, record: record, queued: record.Unfinished(),
	}
	if record.State == manifest.DocumentStored {
		d.Status = StatusUnchanged
	}
	if d.queued && (!record.OperationOpen || !record.OperationCurrent) {
		d.cost = t.pricing("").forRecord(record)
	}
	return d
}

// Queued counts the documents that applying the plan would send, await or delete.
func (p *Plan) Queued() int { return count(p.Documents, (*Document).Queued) }

// Deletions counts the documents that are forgotten.
func (p *Plan) Deletions() int {
	return count(p.Documents, func(d *Document) bool { return d.record.Forgotten })
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

// Close releases the plan's banks.
func (p *Plan) Close() {
	p.spill.Close()
	for _, t := range p.targets {
		t.release()
	}
}

func (p *Plan) add(d *Document) {
	p.Documents = append(p.Documents, d)
	p.Estimate.add(d.cost)
}

func (p *Plan) skip(session transcripts.Identity, reason string) {
	p.Skipped = append(p.Skipped, transcripts.Skipped{Agent: session.Agent, Session: session.ID, Reason: reason})
}

// fail notes an error once, however many sessions it stops.
func (p *Plan) fail(err error) { p.Errors = appendNewError(p.Errors, err) }

// appendNewError appends err unless it is nil or the list has its message.
func appendNewError(list []error, err error) []error {
	if err == nil || slices.ContainsFunc(list, func(known error) bool { return known.Error() == err.Error() }) {
		return list
	}
	return append(list, err)
}

// describeBanks lists the targets that the plan has documents or sessions for.
func (p *Plan) describeBanks() {
	for _, t := range p.targets {
		if t.inUse {
			p.Banks = append(p.Banks, &Bank{Address: t.address(), Plugin: t.route.Plugin, Reason: t.route.Reason, Asked: t.remote != nil})
		}
	}
}

// assemble lists the documents in the order of their sessions, up to the caps.
func (p *planner) assemble() {
	for _, j := range p.active() {
		if !j.read {
			j.documents = j.knownDocuments()
			j.checkpoint.Remark = cmp.Or(j.checkpoint.Remark, remarkOn(cut.Result{}, j.documents))
		}
	}
	p.dropRepeats()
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
		if p.plan.Remaining > 0 || j.target.unsettled {
			j.checkpoint.Fingerprint = ""
		}
		if j.read && p.examine == nil {
			j.target.batch.Imports = append(j.target.batch.Imports, j.checkpoint)
		}
	}
	list(p.sessionless)
	p.plan.describeBanks()
}

// dropRepeats lists each document once. Of two entries, that which changes it stays.
func (p *planner) dropRepeats() {
	if len(p.sessionless) == 0 {
		return
	}
	chosen := map[*manifest.Document]*Document{}
	for _, d := range p.sessionless {
		if earlier := chosen[d.record]; earlier == nil || d.modified {
			chosen[d.record] = d
		}
	}
	isRepeat := func(d *Document) bool { return chosen[d.record] != nil && chosen[d.record] != d }
	for _, j := range p.jobs {
		for _, d := range j.documents {
			if d.queued && d.modified {
				chosen[d.record] = d
			}
		}
		j.documents = slices.DeleteFunc(j.documents, isRepeat)
	}
	p.sessionless = slices.DeleteFunc(p.sessionless, isRepeat)
}

func (j *job) knownDocuments() []*Document {
	var documents []*Document
	for _, record := range j.target.index.DocumentsOf(j.placed.Identity()) {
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
	for _, d := range slices.Concat(all, p.sessionless) {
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
