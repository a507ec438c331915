package curate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Destination is a memory server that takes approved rules word for word.
type Destination interface {
	// Describe says where a project's notes, or the user's, would go, as in
	// "bank", "shop". It opens no connection, so name may be unknown and empty.
	// A server that is not offered gets no box in new entries.
	Describe(p project.Project, global bool) (noun, name string, offered bool)
	// Store writes a note, in place of any with its ID, and puts the one that it
	// Replaces out of use. It may be repeated after a crash. If the server cannot
	// be reached it may queue the note and say so in the receipt.
	Store(ctx context.Context, note Note) (Receipt, error)
	// Withdraw removes a note. It may be repeated, and a note that is not there
	// is no error. The caller has first stored again the note that it replaced.
	Withdraw(ctx context.Context, note Note) (Receipt, error)
}

// noteChecker is a [Destination] that can tell, with no connection, that its
// settings would not let a note through. A plan then says so.
type noteChecker interface {
	Check(ctx context.Context, note Note) error
}

// Note is an approved rule on its way to or from a [Destination].
type Note struct {
	// ID is the candidate's.
	ID      string
	Text    redact.Text
	Project project.Project
	// Global sends it to the user's memory rather than the project's.
	Global bool
	// Kind is the candidate's, such as "decision".
	Kind string
	// Stored is its receipt, if it has been stored before.
	Stored Receipt
	// Replaces is an earlier note that the user chose to replace with this one.
	Replaces *Note
}

// Receipt says where a note is.
type Receipt struct {
	// Place is the bank or namespace, and Document the note's id in it.
	Place, Document string
	// Queued says that the request waits in the manifest.
	Queued bool
}

// NotStored marks an error of [Destination.Store] after which the server is
// known not to have the note, so that there is nothing to undo.
func NotStored(err error) error { return notStoredError{err} }

type notStoredError struct{ error }

func (e notStoredError) Unwrap() error { return e.error }

func (r *promoter) noteOf(p *manifest.Promotion) Note {
	note := Note{ID: p.Candidate, Text: p.Text, Project: r.projectAt(p.Project).project, Global: p.Global}
	if t := r.byID[p.Candidate]; t != nil {
		note.Kind = t.Kind
	}
	if p.Document != "" {
		note.Stored = Receipt{Place: p.Place, Document: p.Document}
	}
	return note
}

// contradictedNote returns the stored note that an entry contradicts, on one server or on any.
func (tx *inboxTx) contradictedNote(t *trackedEntry, server inbox.Choice) *manifest.Promotion {
	if t.Relation != manifest.Conflict {
		return nil
	}
	for _, p := range slices.Backward(tx.journal) {
		isContradicted := p.Candidate == t.Related.Candidate || (p.Text == t.Related.Text && (p.Project == t.Project || p.Global))
		if !isContradicted || p.Action != manifest.StoreNote || !p.InForce() || p.Candidate == t.ID || (server != "" && p.Destination != string(server)) {
			continue
		}
		if later := tx.replacerOf(p); later == nil || later.Candidate == t.ID {
			return p
		}
	}
	return nil
}

// warnOfContradictedNote names a contradicted note that the entry's ticks leave on a server.
func (r *promoter) warnOfContradictedNote(t *trackedEntry, server inbox.Choice, entry *PlannedEntry) {
	replaces := slices.Contains(t.ticks, server) && slices.Contains(t.ticks, inbox.Replace)
	if contradicted := r.contradictedNote(t, server); contradicted != nil && !replaces {
		entry.warnf("this contradicts %q, which stays in %s; `hmem-import undo %s --from %s` takes that out",
			contradicted.Text.Truncate(60), server.Label(), contradicted.Candidate, server)
	}
}

func (r *promoter) server(choice inbox.Choice) (Destination, error) {
	if server := r.Servers[choice]; server != nil {
		return server, nil
	}
	return nil, fmt.Errorf("%s is not available as a destination; untick it", choice.Label())
}

func (r *promoter) storeNote(ctx context.Context, t *trackedEntry, choice inbox.Choice, entry *PlannedEntry) error {
	server, err := r.server(choice)
	if err != nil {
		return err
	}
	row := r.newRow(t, choice, "")
	row.Action = manifest.StoreNote
	noun, place, _ := server.Describe(r.projectAt(t.Project).project, row.Global)
	row.Place = place
	// A candidate has one note on a server, so an earlier row goes on, with the new wording.
	for _, p := range r.journal {
		if p.Candidate != t.ID || p.Destination != row.Destination || p.Action != manifest.StoreNote || p.State == manifest.PromotionUndone {
			continue
		}
		if p.State == manifest.PromotionDone && p.Text == t.Text && p.ID > t.record.Since {
			return nil
		}
		row = p
	}
	contradicted := r.contradictedNote(t, choice)
	if !slices.Contains(t.ticks, inbox.Replace) {
		contradicted = nil
	}
	if checker, ok := server.(noteChecker); ok {
		if err := checker.Check(ctx, r.noteOf(row)); err != nil {
			return fmt.Errorf("%s: %w", choice.Label(), err)
		}
	}
	if !r.apply {
		step := StepOf(row)
		if step.Receipt, step.PlaceNoun = "", noun; contradicted != nil {
			step.Replaced = contradicted.Text
		}
		entry.Steps = append(entry.Steps, step)
		return nil
	}
	receipt, err := r.deliver(ctx, server, row, t.Text, contradicted)
	if err != nil {
		return fmt.Errorf("%s: %w", choice.Label(), err)
	}
	step := StepOf(row)
	step.Queued, step.PlaceNoun = receipt.Queued, noun
	entry.Steps = append(entry.Steps, step)
	return nil
}

// deliver leaves the intent in the journal if the outcome is unknown: the server
// may have the note all the same, and undo must be able to withdraw it.
func (r *promoter) deliver(ctx context.Context, server Destination, row *manifest.Promotion, text redact.Text, contradicted *manifest.Promotion) (Receipt, error) {
	before := *row
	row.State, row.Text = manifest.Promoting, text
	if contradicted != nil {
		row.Supersedes, row.Replaced = contradicted.ID, contradicted.Text
	}
	if err := r.recordIntent(ctx, row); err != nil {
		return Receipt{}, err
	}
	note := r.noteOf(row)
	if contradicted != nil {
		replaced := r.noteOf(contradicted)
		note.Replaces = &replaced
	}
	receipt, err := server.Store(ctx, note)
	if _, certain := errors.AsType[notStoredError](err); certain && before.ID == 0 {
		return receipt, errors.Join(err, r.recordNotDone(ctx, row))
	} else if certain {
		*row = before
		return receipt, errors.Join(err, r.record(ctx, row))
	}
	if err != nil {
		return receipt, err
	}
	row.Place, row.Document = receipt.Place, receipt.Document
	return receipt, r.recordDone(context.WithoutCancel(ctx), row)
}

// withdrawNote undoes a note, and stores again the one that it replaced.
func (r *promoter) withdrawNote(ctx context.Context, row *manifest.Promotion) (queued bool, err error) {
	if later := r.replacerOf(row); later != nil {
		return false, replacedSince(later)
	}
	server, err := r.server(inbox.Choice(row.Destination))
	if err != nil || !r.apply {
		return false, err
	}
	row.State = manifest.Undoing
	if err := r.record(ctx, row); err != nil {
		return false, err
	}
	var restored Receipt
	for _, p := range r.journal {
		if p.ID == row.Supersedes {
			if err := r.load(ctx, p.Candidate); err != nil {
				return false, err
			}
			if restored, err = server.Store(ctx, r.noteOf(p)); err != nil {
				return false, errors.Join(errors.New("the note that it replaced could not be stored again"), err)
			}
		}
	}
	receipt, err := server.Withdraw(ctx, r.noteOf(row))
	if err != nil {
		return false, err
	}
	return receipt.Queued || restored.Queued, r.recordDone(context.WithoutCancel(ctx), row)
}
