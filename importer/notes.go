package importer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/importer/internal/cut"
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

const (
	notePrefix = cut.IDPrefix + "note:"
	// verbatimStrategy is the retain strategy that we define in a bank for notes.
	verbatimStrategy = "hmem-verbatim"
	// giveUpAfter is how many runs may fail to deliver a note before it counts as
	// failed. It stays in the outbox, and retry still sends it.
	giveUpAfter = 5
	// noteWait is short because a note needs no model, and a person is waiting.
	noteWait = 30 * time.Second
)

// Note is an approved memory, stored word for word with no call to a model.
type Note struct {
	// ID is of letters, digits and "-". A second note with the same ID replaces the first.
	ID   string
	Text redact.Text
	// Project is the root of the project whose settings route it.
	Project string
}

// NoteDocumentID returns the id under which a note is stored.
func NoteDocumentID(id string) string { return notePrefix + id }

// CheckNoteBank asks the server whether a note could be stored word for word and
// then recalled. A server that is down passes, so that the note is queued, unless
// delivering it later would change settings that must stay.
func (i *Importer) CheckNoteBank(ctx context.Context, route bank.Route, project string) error {
	reserved := hindsight.CheckNewBank(route.Bank)
	if reserved == nil && !route.KeepBankConfig && !route.NeedsObservations() {
		return nil
	}
	t := &target{Target: manifest.Target{Server: route.Server, Bank: route.Bank}, route: route, origin: transcripts.Identity{Dir: project}}
	remote, err := i.connect(t)
	if err != nil {
		return err
	}
	var config hindsight.Config
	exists, err := remote.Exists(ctx)
	if exists {
		config, err = remote.Config(ctx)
	}
	switch observations := config.Effective.Observations; {
	case err != nil && route.KeepBankConfig:
		return err
	case err != nil:
		return nil
	case !exists && reserved != nil:
		return reserved
	case route.KeepBankConfig && !config.Effective.IsVerbatim(verbatimStrategy):
		return fmt.Errorf("%s has manageBankConfig off, so %s is left as it is: to store notes word for word, give it the retain strategy %q with retain_extraction_mode %q",
			route.Plugin, t.address(), verbatimStrategy, hindsight.ModeChunks)
	case route.NeedsObservations() && observations != nil && !*observations:
		return fmt.Errorf("%s recalls only observations, and %s makes none: turn on its enable_observations, or have the plugin recall the type \"world\"",
			route.Plugin, t.address())
	}
	return nil
}

// SendNote queues a note and tries to deliver it. An error means that it was not
// even queued; otherwise the document's status says whether it still waits.
func (i *Importer) SendNote(ctx context.Context, route bank.Route, note Note) (*Document, error) {
	t := &target{Target: manifest.Target{Server: route.Server, Bank: route.Bank}, route: route}
	return i.changeNote(ctx, t, note, func(d *Document) error {
		record := d.record
		if record.ContentHash == turns.Hash(note.Text) && record.State != manifest.DocumentEmpty && (record.Unfinished() || i.stillHas(ctx, t, record)) {
			return nil
		}
		record.Tags, record.Messages, record.Bytes, record.Chunks = route.Tags, 1, note.Text.Len(), 1
		d.queue(record.OperationID != "")
		envelope := envelopeFor(route, time.Now())
		envelope.Strategy = verbatimStrategy
		return d.setRequest(envelope, note.Text)
	})
}

// stillHas reports whether the server has a note as it was stored, since another machine may have withdrawn it.
func (i *Importer) stillHas(ctx context.Context, t *target, note *manifest.Document) bool {
	remote, err := i.connect(t)
	if err != nil {
		return false
	}
	stored, found, _ := remote.Document(ctx, note.ID) // The delivery reports a server that is down.
	return found && (stored.Hash == "" || stored.Hash == note.ServerHash)
}

// WithdrawNote takes a note out of a bank, or out of the queue. Only the note's
// ID and Project are used. While the server is down, the deletion waits for a retry.
func (i *Importer) WithdrawNote(ctx context.Context, from Address, note Note) (*Document, error) {
	t := &target{Target: manifest.Target{Server: from.Server, Bank: from.Bank}}
	return i.changeNote(ctx, t, note, func(d *Document) error {
		neverSent := d.record.State != "" && d.record.OperationID == ""
		d.queue(!neverSent)
		return nil
	})
}

func (i *Importer) changeNote(ctx context.Context, t *target, note Note, change func(*Document) error) (*Document, error) {
	t.notesOnly, t.inUse, t.origin = true, true, transcripts.Identity{Dir: note.Project}
	plan := &Plan{targets: []*target{t}}
	defer plan.Close()
	if err := i.open(ctx, plan.targets); err != nil {
		return nil, err
	}
	record := t.index.Document(NoteDocumentID(note.ID))
	if record == nil {
		record = &manifest.Document{ID: NoteDocumentID(note.ID), Project: note.Project}
	}
	d := describe(t, record)
	if err := change(d); err != nil {
		return nil, err
	}
	if err := i.record(ctx, t, []*Document{d}); err != nil {
		return nil, err
	}
	brief := *i
	brief.Wait = min(i.Wait, noteWait)
	err := brief.deliver(ctx, plan, t, []*Document{d}, ApplyOptions{})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		err = i.noteFailure(ctx, []*Document{d}, err)
	}
	d.Status = Status(record.State)
	return d, err
}

// noteFailure records why notes could not be delivered, for status to show.
func (i *Importer) noteFailure(ctx context.Context, notes []*Document, cause error) error {
	var failures []error
	for _, d := range notes {
		record := d.record
		if !d.queued || !record.Unfinished() {
			continue
		}
		record.Error = cause.Error()
		if record.Failures++; record.Failures >= giveUpAfter {
			record.State = manifest.DocumentFailed
		}
		d.Status, d.Detail = Status(record.State), record.Error
		failures = append(failures, i.Manifest.SaveDelivery(ctx, record))
	}
	return errors.Join(failures...)
}
