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

func (b *Inbox) isReal() bool { return b.Manifest.Mode() == manifest.ReadWrite && !b.looking }

// checkWritable is asked first, since a rename would go through all the same.
func (b *Inbox) checkWritable() error {
	if info, err := os.Stat(b.Path); b.isReal() && err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only; make it writable (chmod u+w) and run this again", b.Path)
	}
	return nil
}

func (b *Inbox) stateFile(name string) string {
	return filepath.Join(filepath.Dir(b.Manifest.Path()), name)
}

func (b *Inbox) lock(ctx context.Context) (unlock func(), err error) {
	if b.Manifest.Mode() != manifest.ReadWrite {
		return func() {}, nil
	}
	return safefile.Lock(ctx, b.stateFile("inbox.lock"))
}

// rewrite makes a visit that may change any line of ours. change must be safe
// to repeat.
func (b *Inbox) rewrite(ctx context.Context, change func(*visit) error) (*Listing, error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return b.rewriteLocked(ctx, change)
}

func (b *Inbox) rewriteLocked(ctx context.Context, change func(*visit) error) (*Listing, error) {
	if err := b.checkWritable(); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		v, err := b.open(ctx, false)
		if err != nil {
			return nil, err
		}
		if err := change(v); err != nil {
			return nil, err
		}
		if err = v.write(ctx); err == nil {
			return v.listing(), nil
		}
		if !errors.Is(err, safefile.ErrChanged) || attempt == rewriteAttempts {
			return nil, err
		}
	}
}

func (v *visit) write(ctx context.Context) error {
	for _, t := range v.all {
		if t.touched && t.State == manifest.CandidateListed {
			t.noteEdit()
		}
		v.updateEntry(t)
	}
	for _, card := range v.newCards() {
		v.file.Insert(card)
	}
	v.numberEdits()
	// What is not written is not read again, so that line numbers fit the file on disk.
	if err := v.save(ctx); err != nil || !v.isReal() || (!v.file.Changed() && !v.batched) {
		return err
	}
	v.file.SetBatch(v.batch)
	data := v.file.Bytes()
	if err := v.replaceFile(data); err != nil {
		return err
	}
	return v.reread(data)
}

// ownBatch returns the number of all that this visit adds.
func (v *visit) ownBatch() int {
	if !v.batched {
		v.batch, v.batched = v.batch+1, true
	}
	return v.batch
}

// updateEntry edits the lines of an entry that is in the file.
func (v *visit) updateEntry(t *tracked) {
	switch {
	case t.entry == nil:
	case t.leaving:
		v.file.Remove(t.entry, t.record.Prints, notesSubject(t))
	case t.State != manifest.CandidateListed:
	case t.moved:
		v.file.Remove(t.entry, t.record.Prints, notesSubject(t))
		v.queue = append(v.queue, t)
	case t.entry.Broken && !t.touched:
		card := v.card(t)
		if t.boxes = card.Boxes; t.cleared && !v.file.Doubtful {
			v.file.RemoveParagraphs(t.entry, inbox.Prints(t.record.Prints).Without(card.Prints()))
		}
	default:
		card, before := v.card(t), t.record.Latest
		v.remember(t, card)
		outdated := !slices.Equal(before, t.record.Latest) || v.file.Holds(t.entry, inbox.Prints(t.record.Prints).Without(t.record.Latest))
		if t.touched || outdated || t.entry.ID != t.ID {
			v.file.Update(t.entry, card, t.record.Prints)
		}
		if t.record.Batch == 0 || t.entry.ID == "" {
			t.record.Batch = v.ownBatch() // hand-written: this rewrite is the first to vouch for it
		}
	}
}

// notesSubject says what the notes that outlive an entry were about.
func notesSubject(t *tracked) string {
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
func (v *visit) newCards() []inbox.Card {
	var cards []inbox.Card
	for _, t := range v.queue {
		if t.State != manifest.CandidateListed {
			continue
		}
		card := v.card(t)
		v.remember(t, card)
		cards, t.record.Batch = append(cards, card), v.ownBatch()
	}
	return cards
}

// remember notes what is about to be written into an entry.
func (v *visit) remember(t *tracked, card inbox.Card) {
	latest := card.Prints()
	t.boxes, t.record.Latest, t.record.OldRules = card.Boxes, latest, v.oldRules(t)
	t.record.Prints = slices.Concat(t.record.Prints, latest.Without(t.record.Prints))
	t.record.Rejecting = slices.Contains(t.ticks, inbox.Reject)
}

func (v *visit) save(ctx context.Context) error {
	if v.Manifest.Mode() == manifest.ReadOnly || v.looking {
		return nil
	}
	var changes manifest.InboxChanges
	for _, t := range v.all {
		if t.Text != t.stored.Text || t.State != t.stored.State || t.Scope != t.stored.Scope || t.Project != t.stored.Project {
			changes.Candidates = append(changes.Candidates, t.Candidate)
		}
		if t.cleared && !v.appendOnly {
			changes.Cleared = append(changes.Cleared, t.Candidate)
		}
		if t.related {
			changes.Related = append(changes.Related, t.Candidate)
		}
		if t.record.Batch > 0 && !sameRecord(t.record, v.records[t.ID]) {
			changes.Entries = append(changes.Entries, t.record)
		}
	}
	v.betweenWrites()
	defer v.betweenWrites()
	return v.Manifest.SaveInbox(ctx, changes)
}

func sameRecord(a, b manifest.InboxEntry) bool {
	if len(a.OldRules)+len(b.OldRules) == 0 {
		a.OldRules = b.OldRules
	}
	return reflect.DeepEqual(a, b)
}

func (v *visit) replaceFile(data []byte) error {
	// The first release kept a copy here, in which withdrawn text would stay.
	_ = os.Remove(v.stateFile("inbox.previous.md"))
	if err := os.MkdirAll(filepath.Dir(v.Path), safefile.PrivateDir); err != nil {
		return err
	}
	safefile.Sweep(v.Path)
	v.betweenWrites()
	return safefile.ReplaceIf(v.Path, v.data, data, safefile.PrivateFile)
}

// reread parses what was written, since every line number may have changed.
func (v *visit) reread(data []byte) error {
	before := v.file
	if err := v.parse(data); err != nil {
		return err
	}
	ours := v.problems[len(before.Problems):]
	v.problems = slices.Clone(v.file.Problems)
	for _, t := range v.all {
		t.entry, t.queued = nil, false
	}
	refused := map[[2]string]string{}
	for _, entry := range before.Entries {
		if i := slices.IndexFunc(ours, func(p inbox.Problem) bool { return p.Line == entry.Line }); i >= 0 {
			refused[[2]string{entry.ID, entry.Text}] = ours[i].Message
		}
	}
	for _, entry := range v.file.Entries {
		t := v.byID[entry.ID]
		if t != nil && t.entry == nil {
			t.entry = entry
		}
		if message := refused[[2]string{entry.ID, entry.Text}]; message != "" && (t == nil || t.State != manifest.CandidateListed) {
			v.refuse(entry, "%s", message)
		}
	}
	return nil
}

// appendNew is write for hooks.
func (v *visit) appendNew(ctx context.Context) error {
	cards := v.newCards()
	v.numberEdits()
	if err := v.save(ctx); err != nil || len(cards) == 0 {
		return err
	}
	return v.appendToFile(v.file.Appendix(cards, v.batch))
}

func (v *visit) appendToFile(data []byte) error {
	if !v.isReal() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(v.Path), safefile.PrivateDir); err != nil {
		return err
	}
	return safefile.Append(v.Path, data, safefile.PrivateFile)
}

func (v *visit) listing() *Listing {
	listing := &Listing{Path: v.Path, Problems: v.problems, Notices: v.notices}
	slices.SortStableFunc(listing.Problems, func(a, b inbox.Problem) int { return a.Line - b.Line })
	open := slices.DeleteFunc(slices.Clone(v.all), func(t *tracked) bool { return t.State != manifest.CandidateListed })
	slices.SortStableFunc(open, func(a, b *tracked) int { return cmp.Compare(b.Rank, a.Rank) })
	listing.Items = make([]Item, len(open))
	for i, t := range open {
		item := Item{
			Candidate: t.Candidate, Boxes: t.boxes, OldRules: v.oldRules(t),
			Proposal: ProposalKind(t.record.Proposal), Why: t.record.Why, Broken: !t.queued,
		}
		if t.entry != nil {
			item.Line, item.Broken = t.entry.Line, t.entry.Broken
		}
		listing.Items[i] = item
	}
	return listing
}
