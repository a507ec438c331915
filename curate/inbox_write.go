package curate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"hmem-import/inbox"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
)

// rewriteAttempts bounds the retries when an editor saves at the same moment.
const rewriteAttempts = 5

func (b *Inbox) writesFiles() bool { return b.Manifest.Mode() == manifest.ReadWrite && !b.readOnly }

// checkWritable is asked first, since a rename would go through all the same.
func (b *Inbox) checkWritable() error {
	if info, err := os.Stat(b.Path); b.writesFiles() && err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only; make it writable (chmod u+w) and run this again", b.Path)
	}
	return nil
}

func (b *Inbox) stateFile(name string) string {
	return filepath.Join(filepath.Dir(b.Manifest.Path()), name)
}

// LockName is the file beside the manifest whose lock guards what a person has decided.
const LockName = "inbox.lock"

func (b *Inbox) lock(ctx context.Context) (unlock func(), err error) {
	if b.Manifest.Mode() != manifest.ReadWrite {
		return func() {}, nil
	}
	if unlock, err = safefile.Lock(ctx, b.stateFile(LockName)); err == nil && b.writesFiles() {
		// Not only before a write: no opt-out would reach the copy that a killed one has left.
		safefile.Sweep(b.Path)
		safefile.Sweep(b.stateFile(memosName))
	}
	return unlock, err
}

// rewrite makes a transaction that may change any line of ours. change must be safe
// to repeat.
func (b *Inbox) rewrite(ctx context.Context, change func(*inboxTx) error) (*Listing, error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return b.rewriteLocked(ctx, change)
}

func (b *Inbox) rewriteLocked(ctx context.Context, change func(*inboxTx) error) (*Listing, error) {
	if err := b.checkWritable(); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		tx, err := b.open(ctx, false)
		if err != nil {
			return nil, err
		}
		if err := change(tx); err != nil {
			return nil, err
		}
		if err = tx.write(ctx); err == nil {
			return tx.listing(), nil
		}
		if !errors.Is(err, safefile.ErrChanged) || attempt == rewriteAttempts {
			return nil, err
		}
	}
}

func (tx *inboxTx) write(ctx context.Context) error {
	for _, t := range tx.all {
		if t.touched && t.State == manifest.CandidateListed {
			t.noteEdit()
		}
		tx.updateEntry(t)
	}
	for _, card := range tx.newCards() {
		tx.file.Insert(card)
	}
	tx.numberEdits()
	if err := tx.save(ctx); err != nil {
		return err
	}
	// What is not written is not read again, so that line numbers fit the file on disk.
	if err := tx.saveMemos(); err != nil || !tx.writesFiles() || (!tx.file.Changed() && !tx.batched) {
		return err
	}
	tx.file.SetBatch(tx.batch)
	data := tx.file.Bytes()
	if err := tx.replaceFile(data); err != nil {
		return err
	}
	return tx.reread(data)
}

// ownBatch returns the number of all that this transaction adds.
func (tx *inboxTx) ownBatch() int {
	if !tx.batched {
		tx.batch, tx.batched = tx.batch+1, true
	}
	return tx.batch
}

// updateEntry edits the lines of an entry that is in the file.
func (tx *inboxTx) updateEntry(t *trackedEntry) {
	switch {
	case t.entry == nil:
	case t.leaving:
		tx.file.Remove(t.entry, t.record.Fingerprints, notesSubject(t))
	case t.State != manifest.CandidateListed:
	case t.moved:
		tx.file.Remove(t.entry, t.record.Fingerprints, notesSubject(t))
		tx.queue = append(tx.queue, t)
	case t.entry.Broken && !t.touched:
		card := tx.card(t)
		if t.boxes = card.Boxes; t.cleared && !tx.file.Ambiguous {
			tx.file.RemoveParagraphs(t.entry, inbox.Fingerprints(t.record.Fingerprints).Without(card.Fingerprints()))
		}
	default:
		card, before := tx.card(t), t.record.Latest
		tx.remember(t, card)
		outdated := !slices.Equal(before, t.record.Latest) || tx.file.Holds(t.entry, inbox.Fingerprints(t.record.Fingerprints).Without(t.record.Latest))
		if t.touched || outdated || t.entry.ID != t.ID {
			tx.file.Update(t.entry, card, t.record.Fingerprints)
		}
		if t.record.Batch == 0 || t.entry.ID == "" {
			t.record.Batch = tx.ownBatch() // hand-written: this rewrite is the first whose batch covers it
		}
	}
}

// notesSubject says what the notes that outlive an entry were about.
func notesSubject(t *trackedEntry) string {
	fate := string(t.State)
	if !t.leaving {
		fate = "moved"
	}
	if t.State == manifest.CandidateRejected || t.State == manifest.CandidateWithdrawn {
		return fmt.Sprintf("%s (%s)", t.ID, fate) // its wording could not be withdrawn from here
	}
	return fmt.Sprintf("%s (%s): %s", t.ID, fate, t.Text.Truncate(cardAfterLength))
}

// newCards returns the cards of the entries to add, as one new batch.
func (tx *inboxTx) newCards() []inbox.Card {
	var cards []inbox.Card
	for _, t := range tx.queue {
		if t.State != manifest.CandidateListed {
			continue
		}
		card := tx.card(t)
		tx.recall(t, t.ID)
		tx.remember(t, card)
		cards, t.record.Batch = append(cards, card), tx.ownBatch()
		// The card has the log's wording, so that edit is now this inbox's own.
		t.record.Edits = slices.Clone(t.record.Edits)
		for i := range t.record.Edits {
			t.record.Edits[i].FromLog = false
		}
	}
	return cards
}

// remember notes what is about to be written into an entry.
func (tx *inboxTx) remember(t *trackedEntry, card inbox.Card) {
	latest := card.Fingerprints()
	t.boxes, t.record.Latest, t.record.OldRules = card.Boxes, latest, tx.oldRules(t)
	t.record.Fingerprints = slices.Concat(t.record.Fingerprints, latest.Without(t.record.Fingerprints))
	t.record.Rejecting = slices.Contains(t.ticks, inbox.Reject)
}

func (tx *inboxTx) save(ctx context.Context) error {
	if tx.Manifest.Mode() == manifest.ReadOnly || tx.readOnly {
		return nil
	}
	changes := manifest.InboxChanges{Merged: tx.merged}
	for _, t := range tx.all {
		if t.Text != t.stored.Text || t.State != t.stored.State || t.Scope != t.stored.Scope || t.Project != t.stored.Project || t.Place != t.stored.Place {
			changes.Candidates = append(changes.Candidates, t.Candidate)
		}
		if t.cleared && !tx.appendOnly {
			changes.Cleared = append(changes.Cleared, t.Candidate)
		}
		if t.related {
			changes.Related = append(changes.Related, t.Candidate)
		}
		if (t.record.Batch > 0 || tx.records[t.ID].Candidate != "") && !sameRecord(t.record, tx.records[t.ID]) {
			changes.Entries = append(changes.Entries, t.record)
		}
	}
	tx.betweenWrites()
	defer tx.betweenWrites()
	if err := tx.Manifest.SaveInbox(ctx, changes); err != nil || tx.LogDecisions == nil {
		return err
	}
	if err := tx.LogDecisions(ctx); err != nil {
		return err
	}
	return tx.dropIntents(ctx)
}

func sameRecord(a, b manifest.InboxEntry) bool {
	if len(a.OldRules)+len(b.OldRules) == 0 {
		a.OldRules = b.OldRules
	}
	return reflect.DeepEqual(a, b)
}

func (tx *inboxTx) replaceFile(data []byte) error {
	// The first release kept a copy here, in which withdrawn text would stay.
	_ = os.Remove(tx.stateFile("inbox.previous.md"))
	if err := os.MkdirAll(filepath.Dir(tx.Path), safefile.PrivateDir); err != nil {
		return err
	}
	tx.betweenWrites()
	return safefile.ReplaceIf(tx.Path, tx.data, data, safefile.PrivateFile)
}

// reread parses what was written, since every line number may have changed.
func (tx *inboxTx) reread(data []byte) error {
	before := tx.file
	if err := tx.parse(data); err != nil {
		return err
	}
	ours := tx.problems[len(before.Problems):]
	tx.problems = slices.Clone(tx.file.Problems)
	for _, t := range tx.all {
		t.entry, t.queued = nil, false
	}
	refused := map[[2]string]string{}
	for _, entry := range before.Entries {
		if i := slices.IndexFunc(ours, func(p inbox.Problem) bool { return p.Line == entry.Line }); i >= 0 {
			refused[[2]string{entry.ID, entry.Text}] = ours[i].Message
		}
	}
	for _, entry := range tx.file.Entries {
		t := tx.byID[entry.ID]
		if t != nil && t.entry == nil {
			t.entry = entry
		}
		if message := refused[[2]string{entry.ID, entry.Text}]; message != "" && (t == nil || t.State != manifest.CandidateListed) {
			tx.refuse(entry, "%s", message)
		}
	}
	return nil
}

// appendNew is write for hooks.
func (tx *inboxTx) appendNew(ctx context.Context) error {
	cards := tx.newCards()
	tx.numberEdits()
	if err := tx.save(ctx); err != nil {
		return err
	}
	if err := tx.saveMemos(); err != nil || len(cards) == 0 {
		return err
	}
	return tx.appendToFile(tx.file.Appendix(cards, tx.batch))
}

func (tx *inboxTx) appendToFile(data []byte) error {
	if !tx.writesFiles() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(tx.Path), safefile.PrivateDir); err != nil {
		return err
	}
	return safefile.Append(tx.Path, data, safefile.PrivateFile)
}

func (tx *inboxTx) listing() *Listing {
	listing := &Listing{WithdrawalDue: tx.withdrawalDue, Path: tx.Path, Problems: tx.problems, Notices: tx.notices}
	slices.SortStableFunc(listing.Problems, func(a, b inbox.Problem) int { return a.Line - b.Line })
	open := slices.DeleteFunc(slices.Clone(tx.all), func(t *trackedEntry) bool { return t.State != manifest.CandidateListed })
	slices.SortStableFunc(open, func(a, b *trackedEntry) int { return cmp.Compare(b.Rank, a.Rank) })
	listing.Items = make([]Item, len(open))
	for i, t := range open {
		item := Item{
			Candidate: t.Candidate, Boxes: t.boxes, OldRules: tx.oldRules(t),
			Proposal: t.record.Proposal, Why: t.record.Why, Broken: !t.queued,
		}
		if t.entry != nil {
			item.Line, item.Broken = t.entry.Line, t.entry.Broken
		}
		listing.Items[i] = item
	}
	return listing
}
