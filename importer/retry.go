package importer

import (
	"context"

	"github.com/go-json-experiment/json"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Filter chooses among the documents on record.
type Filter func(in Address, document *manifest.Document) bool

// RetryOptions narrow a retry.
type RetryOptions struct {
	Wanted Filter
	// OptOut says why a session must no longer be sent, or "".
	OptOut func(transcripts.Identity) string
}

// Retry plans to send again what is pending, failed or empty, from the outbox.
// It reads no history, so it also works when a session's file has gone.
func (i *Importer) Retry(ctx context.Context, options RetryOptions) (*Plan, error) {
	needsRetry := func(in Address, d *manifest.Document) bool {
		return (d.Unfinished() || d.State == manifest.DocumentEmpty) && options.Wanted(in, d)
	}
	targets, err := i.recordedTargets(ctx, func(t manifest.Target, d *manifest.Document) bool {
		return needsRetry(Address{Server: t.Server, Bank: t.Bank}, d) || (t.Deferred != "" && !d.IsNote())
	})
	if err != nil {
		return nil, err
	}
	plan := &Plan{targets: targets, replaceStuck: true}
	if err := i.open(ctx, targets); err != nil {
		plan.Close()
		return nil, err
	}
	for _, t := range targets {
		for _, record := range t.documents {
			if !needsRetry(t.address(), record) {
				continue
			}
			if err := i.planRetry(ctx, plan, describe(t, record), options); err != nil {
				plan.Close()
				return nil, err
			}
		}
	}
	plan.describeBanks()
	return plan, nil
}

// recordedTargets returns, unopened, the targets that have a matching document.
func (i *Importer) recordedTargets(ctx context.Context, matches func(manifest.Target, *manifest.Document) bool) ([]*target, error) {
	known, err := i.Manifest.Targets(ctx)
	if err != nil {
		return nil, err
	}
	var targets []*target
	for _, record := range known {
		documents, err := i.Manifest.Documents(ctx, record.ID)
		if err != nil {
			return nil, err
		}
		listed := map[bool]bool{}
		for n := range documents {
			if d := &documents[n]; !listed[d.IsNote()] && matches(record, d) {
				listed[d.IsNote()] = true
				targets = append(targets, &target{Target: record, notesOnly: d.IsNote(), origin: originOf(d), inUse: true})
			}
		}
	}
	return targets, nil
}

func (i *Importer) planRetry(ctx context.Context, plan *Plan, d *Document, options RetryOptions) error {
	record := d.record
	if record.ContentHash == "" {
		plan.add(d)
		return nil
	}
	if !record.IsNote() {
		if reason := options.OptOut(record.Session); reason != "" {
			plan.skip(record.Session, reason)
			return nil
		}
	}
	request, err := i.Manifest.Request(ctx, record)
	if err != nil {
		return err
	}
	if request == nil {
		plan.skip(record.Session, "an empty document that was found on the server: `hmem-import verify --fix` sends it again")
		return nil
	}
	if err := i.refreshRequest(d, request); err != nil {
		return err
	}
	plan.add(d)
	return nil
}

// refreshRequest applies the redaction of today to a request that has waited,
// and has an empty document extracted anew.
func (i *Importer) refreshRequest(d *Document, request *manifest.Request) error {
	record := d.record
	redactor, err := i.Redactor(originOf(record).Dir)
	if err != nil {
		return err
	}
	content := redactor.Redact(request.Content.String())
	if !record.IsNote() {
		list, err := turns.Parse(request.Content.String(), redactor)
		if err != nil {
			return err
		}
		content = turns.Join(list)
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
