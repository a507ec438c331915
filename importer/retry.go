package importer

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"hmem-import/importer/hindsight"
	"hmem-import/manifest"
)

// Filter chooses among the documents on record.
type Filter func(in Address, document *manifest.Document) bool

// RepairOptions narrow a retry or a verification.
type RepairOptions struct {
	// Wanted chooses among the documents that no selected session leads to.
	Wanted Filter
	// MaxDocuments, if above zero, ends the plan early.
	MaxDocuments int
}

// Retry plans to send again what is pending or failed, from the outbox, so it
// also works when a session's file has gone. Of the selection it reads only
// relatives that have changed, to learn what the user has edited out.
func (i *Importer) Retry(ctx context.Context, selection Selection, options RepairOptions) (*Plan, error) {
	p := i.newPlanner(selection, Options{MaxDocuments: options.MaxDocuments})
	p.plan.replaceStuck = true
	needsRetry := func(in Address, d *manifest.Document) bool {
		return (d.Unfinished() || (d.State == manifest.DocumentEmpty && d.IsNote())) && options.Wanted(in, d)
	}
	return p.run(ctx, func(ctx context.Context) error {
		return p.addRecordedTargets(ctx, func(t manifest.Target, d *manifest.Document) bool {
			return needsRetry(addressOf(t), d) || (t.Deferred != "" && !d.IsNote())
		})
	}, func(ctx context.Context) error {
		ids, err := p.Manifest.TargetsWithUnpublished(ctx)
		if err != nil {
			return err
		}
		return p.addTargets(ctx, ids)
	}, p.openTargets, func(ctx context.Context) error {
		for _, t := range p.plan.targets {
			if err := p.retryTarget(ctx, t, needsRetry); err != nil {
				return err
			}
		}
		return nil
	})
}

// dropForgottenCopies finds what a marker names in the waiting documents of sessions at hand.
func (p *planner) dropForgottenCopies(ctx context.Context, t *target, sessions []*job) error {
	if len(t.markers) == 0 {
		return nil
	}
	if err := p.learnForgottenIn(ctx, t); err != nil {
		return err
	}
	for _, loaded := range p.load(ctx, sessions) {
		if loaded.Err == nil {
			t.index.DropForgottenOf(loaded.Session)
		}
	}
	p.deleteForgottenIn(t)
	return ctx.Err()
}

func (p *planner) retryTarget(ctx context.Context, t *target, needsRetry Filter) error {
	waiting := func() []*manifest.Document {
		return slices.DeleteFunc(slices.Clone(t.documents), func(d *manifest.Document) bool { return !needsRetry(t.address(), d) })
	}
	if !t.notesOnly {
		// Another machine may since have stored more under the same id.
		if p.Contact != Never {
			t.unreachable = p.fetchRemoteState(ctx, t)
		}
		var paths []string
		var sessions []*job
		for _, record := range waiting() {
			if placed, exists := p.sessionOf(record); exists && !slices.Contains(paths, placed.Path) {
				paths, sessions = append(paths, placed.Path), append(sessions, &job{placed: &placed})
			}
		}
		if err := p.dropForgottenCopies(ctx, t, sessions); err != nil {
			return err
		}
		if err := p.learnEdits(ctx, t, paths, nil); err != nil {
			return err
		}
	}
	for _, record := range waiting() {
		if err := p.retryDocument(ctx, t, record); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) retryDocument(ctx context.Context, t *target, record *manifest.Document) error {
	if record.ContentHash == "" {
		p.sessionless = append(p.sessionless, describe(t, record))
		return nil
	}
	if !record.IsNote() {
		placed, _ := p.sessionOf(record)
		if reason := p.OptOut(placed); reason != "" {
			p.plan.skip(record.Session, reason)
			return nil
		}
		if resent, err := p.reredact(ctx, t, record, nil); resent || err != nil {
			return err
		}
	}
	request, err := p.Manifest.Request(ctx, record)
	if err != nil {
		return err
	}
	if request == nil {
		p.plan.skip(record.Session, "its queued copy is gone: an import with --force sends it again")
		return nil
	}
	d := describe(t, record)
	p.sessionless = append(p.sessionless, d)
	return p.refreshRequest(d, request)
}

// refreshRequest applies the redaction of today to a note that has waited, and has
// an empty one stored anew.
func (p *planner) refreshRequest(d *Document, request *manifest.Request) error {
	record, content := d.record, request.Content
	redactor, err := p.redactorOf(record)
	if err != nil {
		return err
	}
	if record.IsNote() {
		content = redactor.Redact(content.String())
	}
	if content == request.Content && record.State != manifest.DocumentEmpty {
		return nil
	}
	var envelope hindsight.Envelope
	if err := json.Unmarshal([]byte(request.Envelope), &envelope); err != nil {
		return err
	}
	d.cost = d.target.pricing("").forRecord(record)
	d.queue(record.OperationID != "")
	return d.setRequest(envelope, content)
}
