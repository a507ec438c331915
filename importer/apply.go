package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/delivery"
	"hmem-import/manifest"
)

// ApplyOptions say how a plan is delivered.
type ApplyOptions struct {
	// DeferConsolidation holds each bank's consolidation back until its documents are in.
	DeferConsolidation bool
	// Done, if set, is told of each document that has had its turn, one at a time.
	Done func(*Document)
}

// Apply queues the plan's documents and delivers them, updating their statuses.
// After an error or an interrupt the rest are pending, and any later import or
// retry takes them up.
func (i *Importer) Apply(ctx context.Context, plan *Plan, options ApplyOptions) error {
	byTarget := map[*target][]*Document{}
	for _, d := range plan.Documents {
		byTarget[d.target] = append(byTarget[d.target], d)
	}
	var failures []error
	for _, t := range plan.targets {
		if !t.inUse {
			continue
		}
		if err := i.record(ctx, t, byTarget[t]); err != nil {
			return err
		}
	}
	for _, t := range plan.targets {
		err := i.deliver(ctx, plan, t, byTarget[t], options)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil && t.notesOnly {
			err = errors.Join(err, i.noteFailure(ctx, byTarget[t], err))
		}
		failures = appendNewError(failures, err)
	}
	return errors.Join(failures...)
}

// record writes the intent: documents, their requests and the checkpoints together.
func (i *Importer) record(ctx context.Context, t *target, documents []*Document) error {
	batch := t.batch
	batch.Requests = map[string]manifest.Request{}
	for _, d := range documents {
		if d.modified {
			batch.Documents = append(batch.Documents, d.record)
		}
		if d.request != nil {
			batch.Requests[d.ID] = *d.request
		}
	}
	changes := len(batch.Documents) + len(batch.Imports) + len(batch.Exclusions) + len(batch.Removed) + len(batch.Lifted) + len(batch.Markers)
	if changes == 0 && (batch.Revision == "" || t.ID == 0) {
		return nil
	}
	if err := i.Manifest.SaveTarget(ctx, &t.Target); err != nil {
		return err
	}
	batch.TargetID, batch.Reread = t.ID, t.reread || t.unsettled
	for _, document := range batch.Documents {
		document.TargetID = t.ID
	}
	for _, d := range documents {
		d.record.TargetID = t.ID
	}
	for n := range batch.Imports {
		batch.Imports[n].TargetID = t.ID
	}
	for n := range batch.Exclusions {
		batch.Exclusions[n].TargetID = t.ID
	}
	if err := i.Manifest.SaveImportBatch(ctx, batch); err != nil {
		return err
	}
	for _, d := range documents {
		if d.request = nil; d.queued {
			d.Status = Status(d.record.State)
		}
	}
	return nil
}

func (i *Importer) deliver(ctx context.Context, plan *Plan, t *target, documents []*Document, options ApplyOptions) (err error) {
	var records []*manifest.Document
	listed := map[*manifest.Document]*Document{}
	for _, d := range documents {
		if d.queued {
			records, listed[d.record] = append(records, d.record), d
		}
	}
	publishes := t.inUse && len(t.unpublished()) > 0
	if len(records) == 0 && !publishes && (t.Deferred == "" || t.notesOnly) {
		return nil
	}
	remote, err := i.connect(t)
	if err != nil && publishes {
		return errors.Join(err, unpublishedError(t))
	} else if err != nil {
		return err
	}
	if err := t.prepare(ctx, remote, records); err != nil {
		return err
	}
	requests := &delivery.StoredRequests{Bank: remote}
	defer func() {
		if requests.Refused {
			i.Warn(fmt.Sprintf("the text that was deleted from %s stays in its operations, since %v: "+
				"its operator can delete them, or set HINDSIGHT_API_OPERATION_RETENTION_DAYS", t.address(), hindsight.ErrRequestsStay))
		}
	}()
	// A key that may not write markers can still delete and import.
	unpublished := i.publish(ctx, t, remote)
	switch {
	case errors.Is(unpublished, hindsight.ErrNoDirectives):
		i.Warn(fmt.Sprintf("other machines learn what was forgotten in %s only through sync.dir, since %v", t.address(), hindsight.ErrNoDirectives))
		unpublished = nil
	case errors.Is(unpublished, hindsight.ErrMarkersForbidden) && !plan.marks:
		i.Warn(unpublished.Error())
		unpublished = nil
	case unpublished == nil && publishes:
		unpublished = t.deleteForgottenRequests(ctx, requests)
	}
	defer func() { err = errors.Join(unpublished, err) }()
	if !t.notesOnly {
		defer func() { err = errors.Join(err, i.resumeConsolidation(ctx, t, remote)) }()
	}
	if options.DeferConsolidation && !t.notesOnly {
		if err := i.deferConsolidation(ctx, t, remote); err != nil {
			return err
		}
	}
	var planned map[string]hindsight.Document
	if t.remote != nil {
		planned = t.remote.documents
	}
	err = delivery.Sender{
		Manifest: i.Manifest, Bank: remote, Requests: requests, Listed: planned, InFlight: i.InFlight, Wait: i.Wait, ReplaceStuck: plan.replaceStuck,
		Done: func(record *manifest.Document) {
			d := listed[record]
			if d.Status = Status(record.State); !d.Retagged() {
				d.Detail = record.Error
			}
			if options.Done != nil {
				options.Done(d)
			}
		},
	}.Deliver(ctx, records)
	if err != nil || unpublished != nil || t.remote == nil || slices.ContainsFunc(records, (*manifest.Document).Unfinished) {
		return err
	}
	return i.lookAgain(ctx, t, remote)
}

// deleteForgottenRequests is for the documents that an earlier release deleted without them.
func (t *target) deleteForgottenRequests(ctx context.Context, requests *delivery.StoredRequests) error {
	for _, record := range t.documents {
		if record.Forgotten && record.State == manifest.DocumentDeleted {
			if err := requests.Delete(ctx, record.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare creates the bank if something is to be stored in it. A retain would
// create it too, but without missions.
func (t *target) prepare(ctx context.Context, remote hindsight.Bank, records []*manifest.Document) error {
	if !slices.ContainsFunc(records, func(d *manifest.Document) bool { return d.ContentHash != "" }) {
		return nil
	}
	if t.remote == nil || !t.remote.exists {
		if err := remote.Ensure(ctx, hindsight.Missions(t.route.Missions)); err != nil {
			return err
		}
	}
	if t.notesOnly {
		return remote.EnsureVerbatimStrategy(ctx, verbatimStrategy)
	}
	return nil
}

// What [manifest.Target.Deferred] says to restore.
const (
	restoreOn      = "on"
	restoreDefault = "default"
)

func (i *Importer) deferConsolidation(ctx context.Context, t *target, remote hindsight.Bank) error {
	if t.Deferred == "" {
		config, err := remote.Config(ctx)
		if err != nil {
			return err
		}
		if enabled := config.Effective.AutoConsolidation; enabled != nil && !*enabled {
			return nil
		}
		t.Deferred = restoreDefault
		if config.Overrides.AutoConsolidation != nil {
			t.Deferred = restoreOn
		}
		// First the record, so that the next run restores the bank if this one is killed.
		if err := i.Manifest.SetDeferred(ctx, t.ID, t.Deferred); err != nil {
			return err
		}
	}
	err := remote.SetAutoConsolidation(ctx, new(false))
	if errors.Is(err, hindsight.ErrRefused) || errors.Is(err, hindsight.ErrNotFound) {
		t.Deferred = ""
		return errors.Join(fmt.Errorf("defer consolidation: %w: leave out --defer-consolidation", err), i.Manifest.SetDeferred(ctx, t.ID, ""))
	}
	return err
}

// resumeConsolidation also runs after an interrupt: the bank is the live
// plugin's too, and must not stay without consolidation.
func (i *Importer) resumeConsolidation(ctx context.Context, t *target, remote hindsight.Bank) error {
	if t.Deferred == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	var setting *bool
	if t.Deferred == restoreOn {
		setting = new(true)
	}
	err := remote.SetAutoConsolidation(ctx, setting)
	if err == nil {
		err = remote.Consolidate(ctx)
	}
	if err != nil {
		return fmt.Errorf("consolidation of %s is still held back, and the next import or retry turns it on again: %w", t.address(), err)
	}
	return i.Manifest.SetDeferred(ctx, t.ID, "")
}
