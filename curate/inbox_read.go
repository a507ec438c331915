package curate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/curate/internal/compare"
	"hmem-import/inbox"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// open reads file and manifest, and works out what the user has done.
func (b *Inbox) open(ctx context.Context, appendOnly bool) (*inboxTx, error) {
	tx := &inboxTx{
		Inbox: b, appendOnly: appendOnly,
		byID: map[string]*trackedEntry{}, records: map[string]manifest.InboxEntry{}, projects: map[string]*projectInfo{},
	}
	// A large inbox takes about as long to parse as its candidates take to load.
	parsed := make(chan error, 1)
	go func() {
		tx.readMemos()
		parsed <- tx.readFile()
	}()
	if err := errors.Join(tx.readManifest(ctx), <-parsed); err != nil {
		return nil, err
	}
	if !appendOnly || tx.batch > tx.file.Batch || slices.ContainsFunc(tx.all, func(t *trackedEntry) bool { return !tx.file.Mentions(t.ID) }) {
		if err := tx.loadEvidence(ctx); err != nil {
			return nil, err
		}
	}
	if err := tx.finishTornAppend(); err != nil {
		return nil, err
	}
	// Only now, since a torn append may end in half a character.
	if err := tx.file.CheckUnicode(); err != nil {
		return nil, fmt.Errorf("read %s: %w", tx.Path, err)
	}
	tx.batch, tx.problems = max(tx.batch, tx.file.Batch), slices.Clone(tx.file.Problems)
	for _, record := range tx.records {
		for _, edit := range record.Edits {
			tx.batch = max(tx.batch, edit.Batch)
		}
	}
	ids := make([]string, len(tx.file.Entries))
	for i, entry := range tx.file.Entries {
		ids[i] = entry.ID
	}
	if err := tx.load(ctx, ids...); err != nil {
		return nil, err
	}
	for _, entry := range tx.file.Entries {
		if err := tx.readEntry(ctx, entry); err != nil {
			return nil, err
		}
	}
	tx.explainMissing()
	if err := errors.Join(tx.withdrawFromManifest(ctx), tx.withdrawAdopted(ctx), tx.withdraw(ctx)); err != nil {
		return nil, err
	}
	if !appendOnly {
		if err := tx.mergeDuplicates(ctx); err != nil {
			return nil, err
		}
		tx.followMoves()
		tx.followEditedRules()
	}
	if len(tx.replayed) > 0 {
		tx.noticef("The inbox was saved from an older copy. Ticks and wordings that you gave since are kept in %s.", shortList(tx.replayed))
	}
	for _, t := range tx.all {
		t.readText, t.readTicks = t.Text, slices.Clone(t.ticks)
	}
	return tx, nil
}

func (tx *inboxTx) readFile() (err error) {
	if tx.data, err = safefile.Read(tx.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the inbox: %w", err)
	}
	return tx.parse(tx.data)
}

func (tx *inboxTx) parse(data []byte) (err error) {
	if tx.file, err = inbox.Parse(data); err != nil {
		return fmt.Errorf("read %s: %w", tx.Path, err)
	}
	return nil
}

func (tx *inboxTx) readManifest(ctx context.Context) error {
	records, err := tx.Manifest.InboxEntries(ctx)
	if err != nil {
		return err
	}
	for _, record := range records {
		tx.records[record.Candidate], tx.batch = record, max(tx.batch, record.Batch)
	}
	if tx.bare, err = tx.Manifest.BareCandidates(ctx, manifest.CandidateListed); err != nil {
		return err
	}
	for _, c := range tx.bare {
		tx.track(c, true)
	}
	if tx.verdicts, err = compare.Load(ctx, tx.Manifest); err != nil {
		return err
	}
	journal, err := tx.Manifest.Promotions(ctx)
	for i := range journal {
		tx.journal = append(tx.journal, &journal[i])
	}
	return err
}

// finishTornAppend completes the entry in which a crash or a full disk ended
// the file. Entries that were to follow it are then listed again like any other.
func (tx *inboxTx) finishTornAppend() error {
	var cards []inbox.Card
	for _, t := range tx.all {
		if t.record.Batch == tx.batch && tx.batch > tx.file.Batch && len(cards) < 2*hookLimit {
			cards = append(cards, tx.card(t))
		}
	}
	if len(cards) == 0 {
		return nil
	}
	rest := tx.file.Completion(cards, tx.batch)
	if rest == nil {
		return nil
	}
	if err := tx.appendToFile(rest); err != nil {
		return err
	}
	tx.data = append(tx.data, rest...)
	return tx.parse(tx.data)
}

func (tx *inboxTx) readEntry(ctx context.Context, entry *inbox.Entry) error {
	t := tx.byID[entry.ID]
	if t == nil {
		var err error
		if t, err = tx.adopt(ctx, entry); t == nil {
			return err
		}
	}
	if t.entry != nil {
		return nil // a second entry with this id, which the parser has reported
	}
	t.entry, t.ticks = entry, entry.Ticks()
	tx.recallEdits(t, entry.ID)
	if tx.recall(t, entry.ID); t.isWithdrawnHeading(entry.Text) {
		if t.State == "" {
			t.State, t.FirstText = manifest.CandidateWithdrawn, redact.Text{}
		}
		t.ticks, t.cleared, t.touched, t.leaving = nil, true, true, t.State != manifest.CandidateListed
		return nil
	}
	if entry.Broken {
		// A command may still put its ticks right, and must then keep its wording.
		if t.State == manifest.CandidateListed && entry.Text != "" {
			tx.setHeading(t, entry.Text)
		}
		return nil
	}
	heading := tx.replayEdits(t, entry.Text)
	// With no id, in a copy that has seen the id given, it has been typed anew.
	retyped := entry.ID == "" && t.record.Batch <= tx.file.Batch
	if decided(t.State) && !retyped && !tx.asksForMore(t, heading) {
		if t.State == manifest.CandidateRejected && !t.leaving {
			return tx.refuseRejected(ctx, t)
		}
		return nil
	}
	if retyped {
		tx.list(t)
	}
	t.State = manifest.CandidateListed
	// It takes a look at each project's files, and what was typed stays there until a rewrite.
	if !tx.appendOnly {
		tx.readPlace(t)
	}
	tx.setHeading(t, heading)
	return nil
}

func (tx *inboxTx) setHeading(t *trackedEntry, heading string) {
	if heading != t.heading {
		t.heading = heading
		tx.setText(t, heading)
	}
}

// asksForMore judges an entry that had left the inbox and is back, usually
// because an editor saved an old copy. Unless it asks for something new, it
// leaves again.
func (tx *inboxTx) asksForMore(t *trackedEntry, heading string) bool {
	wordings := []string{t.heading, t.FirstText.String()}
	answered := []inbox.Choice{inbox.Replace, inbox.Retire}
	for _, p := range tx.journal {
		if p.Candidate == t.ID {
			wordings, answered = append(wordings, p.Text.String()), append(answered, inbox.Choice(p.Destination))
		}
	}
	if t.State != manifest.CandidatePromoted {
		answered = append(answered, inbox.Reject)
	}
	// A rewording that a command has seen is in the log, which has weighed it against the decision.
	reworded := !slices.Contains(wordings, heading) && tx.memos[t.entry.ID].Heading != inbox.HeadingFingerprint(heading)
	asks := reworded || slices.ContainsFunc(t.ticks, func(c inbox.Choice) bool { return !slices.Contains(answered, c) })
	switch {
	case !asks || (t.State == manifest.CandidateRejected && slices.Contains(t.ticks, inbox.Reject)):
		t.leaving = true
		tx.noticef("%s was already %s, so its entry has been taken out again. `hmem-import %s` reopens it.", t.ID, t.State, reopenCommand(t))
	case t.State == manifest.CandidateRejected:
		// It stays, for the user to settle.
	case !reworded:
		// The old copy has an older wording too, and the one that was promoted stands.
		t.State, t.touched = manifest.CandidateListed, true
	default:
		return true
	}
	return false
}

func reopenCommand(t *trackedEntry) string {
	if t.State == manifest.CandidateRejected {
		return "undo " + t.ID
	}
	return "inbox approve " + t.ID + " --to DEST"
}

func (tx *inboxTx) refuse(entry *inbox.Entry, format string, args ...any) {
	entry.Broken = true
	tx.problems = append(tx.problems, inbox.Problem{Line: entry.Line, ID: entry.ID, Message: fmt.Sprintf(format, args...)})
}

// adopt finds or makes the candidate for an entry that the manifest does not
// know: a hand-written one, or any entry once the manifest has been lost.
func (tx *inboxTx) adopt(ctx context.Context, entry *inbox.Entry) (*trackedEntry, error) {
	if entry.Broken {
		return nil, nil
	}
	if err := tx.loadWordings(ctx); err != nil {
		return nil, err
	}
	root, scope := tx.locate(entry)
	if scope == "" && entry.ID == "" && !entry.HasBoxes() {
		return nil, nil // a bare heading among the user's own notes
	}
	if scope == "" {
		tx.refuse(entry, "which project is this entry for? Put it under a first-level heading such as \"# %s\", or under \"# Global\"",
			agentsmd.ShortPath(tx.Here.Root))
		return nil, nil
	}
	text := tx.projectAt(root).settings.Redactor.Redact(entry.Text)
	for _, w := range tx.wordings[text] {
		same := w.Scope == scope && (w.Project == root || scope == manifest.ScopeGlobal)
		if t := tx.byID[w.ID]; same && (entry.ID == "" || w.Logged) && !tx.file.Mentions(w.ID) && (t == nil || t.entry == nil) {
			err := tx.load(ctx, w.ID)
			return tx.byID[w.ID], err
		}
	}
	if tx.appendOnly && entry.ID == "" {
		return nil, nil // its id could not be written
	}
	id, origin := entry.ID, manifest.FoundInInbox
	if id == "" {
		origin = manifest.FoundByHand
		id = manifest.CandidateID(root, text.String(), func(id string) bool { return tx.taken[id] || tx.file.Mentions(id) })
	}
	tx.taken[id] = true
	c := manifest.Candidate{ID: id, Project: root, Scope: scope, FoundBy: origin, Relation: manifest.Distinct}
	if m, known := tx.memos[entry.ID]; known {
		c.FirstText, m.Adopted = cmp.Or(tx.projectAt(root).settings.Redactor.Redact(m.Found), text), true
		tx.memos[entry.ID] = m
	}
	return tx.track(c, false), nil
}

func (tx *inboxTx) loadWordings(ctx context.Context) error {
	if tx.taken != nil {
		return nil
	}
	wordings, err := tx.Manifest.Wordings(ctx)
	if err != nil {
		return err
	}
	tx.wordings, tx.roots = map[redact.Text][]manifest.Wording{}, map[string]bool{tx.Here.Root: true}
	for _, w := range wordings {
		tx.wordings[w.Text], tx.roots[w.Project] = append(tx.wordings[w.Text], w), true
		if w.FirstText != w.Text {
			tx.wordings[w.FirstText] = append(tx.wordings[w.FirstText], w)
		}
	}
	tx.taken, err = tx.Manifest.CandidateIDs(ctx)
	return err
}

// locate places an entry by the heading above it. The scope is empty if that
// names no project, or several.
func (tx *inboxTx) locate(entry *inbox.Entry) (root string, scope manifest.Scope) {
	place := entry.Place
	if place.Global {
		return "", manifest.ScopeGlobal
	}
	if place.Path != "" {
		return tx.Projects.Resolve(project.ExpandHome(place.Path)).Root, manifest.ScopeProject
	}
	roots := slices.DeleteFunc(slices.Collect(maps.Keys(tx.roots)), func(root string) bool {
		return !strings.EqualFold(filepath.Base(root), place.Name)
	})
	if len(roots) == 1 {
		return roots[0], manifest.ScopeProject
	}
	if slices.Equal(entry.Ticks(), []inbox.Choice{inbox.Global}) {
		return "", manifest.ScopeGlobal
	}
	return "", ""
}

// explainMissing decides what became of each listed candidate that the file lacks.
func (tx *inboxTx) explainMissing() {
	var lost, deleted []string
	for _, t := range tx.all {
		switch {
		case t.State != manifest.CandidateListed || t.entry != nil || tx.file.Mentions(t.ID):
		case t.record.Batch == 0 || t.record.Batch > tx.file.Batch:
			tx.setHeading(t, tx.replayEdits(t, t.heading))
			tx.list(t)
			lost = append(lost, t.ID)
		case tx.file.Ambiguous:
		case t.record.Rejecting:
			t.State = manifest.CandidateRejected
		case len(tx.inForce(t.ID)) > 0:
			t.State = manifest.CandidatePromoted
		default:
			t.State = manifest.CandidateDismissed
			deleted = append(deleted, t.ID)
		}
	}
	if len(lost) > 0 {
		tx.noticef("Listed again, since the inbox was saved from an older copy or emptied: %s. To be rid of an entry, reject it.", shortList(lost))
	}
	if len(deleted) > 0 {
		tx.noticef("Deleted from the inbox, and dismissed until there is new evidence: %s.", shortList(deleted))
	}
}

func shortList(ids []string) string {
	const shown = 5
	if len(ids) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:shown], ", "), len(ids)-shown)
	}
	return strings.Join(ids, ", ")
}
