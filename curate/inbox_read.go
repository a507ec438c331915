package curate

import (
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
func (b *Inbox) open(ctx context.Context, appendOnly bool) (*visit, error) {
	v := &visit{
		Inbox: b, appendOnly: appendOnly,
		byID: map[string]*tracked{}, records: map[string]manifest.InboxEntry{}, homes: map[string]*home{},
	}
	// A large inbox takes about as long to parse as its candidates take to load.
	parsed := make(chan error, 1)
	go func() { parsed <- v.readFile() }()
	if err := errors.Join(v.readManifest(ctx), <-parsed); err != nil {
		return nil, err
	}
	if err := v.finishTornAppend(); err != nil {
		return nil, err
	}
	// Only now, since a torn append may end in half a character.
	if err := v.file.CheckUnicode(); err != nil {
		return nil, fmt.Errorf("read %s: %w", v.Path, err)
	}
	v.batch, v.problems = max(v.batch, v.file.Batch), slices.Clone(v.file.Problems)
	for _, record := range v.records {
		for _, edit := range record.Edits {
			v.batch = max(v.batch, edit.Batch)
		}
	}
	ids := make([]string, len(v.file.Entries))
	for i, entry := range v.file.Entries {
		ids[i] = entry.ID
	}
	if err := v.load(ctx, ids...); err != nil {
		return nil, err
	}
	for _, entry := range v.file.Entries {
		if err := v.readEntry(ctx, entry); err != nil {
			return nil, err
		}
	}
	v.explainMissing()
	if err := errors.Join(v.withdrawFromManifest(ctx), v.withdraw(ctx)); err != nil {
		return nil, err
	}
	if !appendOnly {
		v.followEditedRules()
	}
	if len(v.replayed) > 0 {
		v.noticef("The inbox was saved from an older copy. Ticks and wordings that you gave since are kept in %s.", someOf(v.replayed))
	}
	for _, t := range v.all {
		t.readText, t.readTicks = t.Text, slices.Clone(t.ticks)
	}
	return v, nil
}

func (v *visit) readFile() (err error) {
	if v.data, err = safefile.Read(v.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the inbox: %w", err)
	}
	return v.parse(v.data)
}

func (v *visit) parse(data []byte) (err error) {
	if v.file, err = inbox.Parse(data); err != nil {
		return fmt.Errorf("read %s: %w", v.Path, err)
	}
	return nil
}

func (v *visit) readManifest(ctx context.Context) error {
	// These reads are short, and the driver pays for each row that can be cancelled.
	ctx = context.WithoutCancel(ctx)
	records, err := v.Manifest.InboxEntries(ctx)
	if err != nil {
		return err
	}
	for _, record := range records {
		v.records[record.Candidate], v.batch = record, max(v.batch, record.Batch)
	}
	listed, err := v.Manifest.Candidates(ctx, manifest.CandidateListed)
	if err != nil {
		return err
	}
	for _, c := range listed {
		v.track(c, true)
	}
	if v.verdicts, err = compare.Load(ctx, v.Manifest); err != nil {
		return err
	}
	journal, err := v.Manifest.Promotions(ctx)
	for i := range journal {
		v.journal = append(v.journal, &journal[i])
	}
	return err
}

// finishTornAppend completes the entry in which a crash or a full disk ended
// the file. Entries that were to follow it are then listed again like any other.
func (v *visit) finishTornAppend() error {
	var cards []inbox.Card
	for _, t := range v.all {
		if t.record.Batch == v.batch && v.batch > v.file.Batch && len(cards) < 2*hookLimit {
			cards = append(cards, v.card(t))
		}
	}
	if len(cards) == 0 {
		return nil
	}
	rest := v.file.Completion(cards, v.batch)
	if rest == nil {
		return nil
	}
	if err := v.appendToFile(rest); err != nil {
		return err
	}
	v.data = append(v.data, rest...)
	return v.parse(v.data)
}

func (v *visit) readEntry(ctx context.Context, entry *inbox.Entry) error {
	t := v.byID[entry.ID]
	if t == nil {
		var err error
		if t, err = v.adopt(ctx, entry); t == nil {
			return err
		}
	}
	if t.entry != nil {
		return nil // a second entry with this id, which the parser has reported
	}
	t.entry, t.ticks = entry, entry.Ticks()
	if t.isWithdrawnHeading(entry.Text) {
		t.ticks, t.cleared, t.touched, t.leaving = nil, true, true, t.State != manifest.CandidateListed
		return nil
	}
	if entry.Broken {
		// A command may still put its ticks right, and must then keep its wording.
		if t.State == manifest.CandidateListed && entry.Text != "" {
			v.setHeading(t, entry.Text)
		}
		return nil
	}
	heading := v.replayEdits(t, entry.Text)
	// With no id, in a copy that has seen the id given, it has been typed anew.
	retyped := entry.ID == "" && t.record.Batch <= v.file.Batch
	if decided(t.State) && !retyped && !v.isWantedAgain(t, heading) {
		return nil
	}
	if retyped {
		v.list(t)
	}
	t.State = manifest.CandidateListed
	v.setHeading(t, heading)
	return nil
}

func (v *visit) setHeading(t *tracked, heading string) {
	if heading != t.heading {
		t.heading = heading
		v.setText(t, heading)
	}
}

// isWantedAgain judges an entry that had left the inbox and is back, usually
// because an editor saved an old copy. Unless it asks for something new, it
// leaves again.
func (v *visit) isWantedAgain(t *tracked, heading string) bool {
	wordings := []string{t.heading, t.FirstText.String()}
	answered := []inbox.Choice{inbox.Replace, inbox.Retire}
	for _, p := range v.journal {
		if p.Candidate == t.ID {
			wordings, answered = append(wordings, p.Text.String()), append(answered, inbox.Choice(p.Destination))
		}
	}
	if t.State != manifest.CandidatePromoted {
		answered = append(answered, inbox.Reject)
	}
	reworded := !slices.Contains(wordings, heading)
	asks := reworded || slices.ContainsFunc(t.ticks, func(c inbox.Choice) bool { return !slices.Contains(answered, c) })
	switch {
	case !asks || (t.State == manifest.CandidateRejected && slices.Contains(t.ticks, inbox.Reject)):
		t.leaving = true
		v.noticef("%s was already %s, so its entry has been taken out again. `hmem-import %s` reopens it.", t.ID, t.State, reopening(t))
	case t.State == manifest.CandidateRejected:
		v.refuse(t.entry, "%s was rejected, but has been changed here; `hmem-import undo %s` opens it again", t.ID, t.ID)
	case !reworded:
		// The old copy has an older wording too, and the one that was promoted stands.
		t.State, t.touched = manifest.CandidateListed, true
	default:
		return true
	}
	return false
}

func reopening(t *tracked) string {
	if t.State == manifest.CandidateRejected {
		return "undo " + t.ID
	}
	return "inbox approve " + t.ID + " --to DEST"
}

func (v *visit) refuse(entry *inbox.Entry, format string, args ...any) {
	entry.Broken = true
	v.problems = append(v.problems, inbox.Problem{Line: entry.Line, ID: entry.ID, Message: fmt.Sprintf(format, args...)})
}

// adopt finds or makes the candidate for an entry that the manifest does not
// know: a hand-written one, or any entry once the manifest has been lost.
func (v *visit) adopt(ctx context.Context, entry *inbox.Entry) (*tracked, error) {
	if entry.Broken {
		return nil, nil
	}
	if err := v.loadWordings(ctx); err != nil {
		return nil, err
	}
	root, scope := v.locate(entry)
	if scope == "" && entry.ID == "" && !entry.HasBoxes() {
		return nil, nil // a bare heading among the user's own notes
	}
	if scope == "" {
		v.refuse(entry, "which project is this entry for? Put it under a first-level heading such as \"# %s\", or under \"# Global\"",
			agentsmd.ShortPath(v.Here.Root))
		return nil, nil
	}
	text := v.home(root).settings.Redactor.Redact(entry.Text)
	for _, w := range v.wordings[text] {
		same := w.Scope == scope && (w.Project == root || scope == manifest.ScopeGlobal)
		if t := v.byID[w.ID]; same && entry.ID == "" && !v.file.Mentions(w.ID) && (t == nil || t.entry == nil) {
			err := v.load(ctx, w.ID)
			return v.byID[w.ID], err
		}
	}
	if v.appendOnly {
		return nil, nil // its id could not be written
	}
	id, origin := entry.ID, manifest.FoundInInbox
	if id == "" {
		origin = manifest.FoundByHand
		id = manifest.CandidateID(root, text.String(), func(id string) bool { return v.taken[id] || v.file.Mentions(id) })
	}
	v.taken[id] = true
	return v.track(Candidate{ID: id, Project: root, Scope: scope, FoundBy: origin, Relation: manifest.Distinct}, false), nil
}

func (v *visit) loadWordings(ctx context.Context) error {
	if v.taken != nil {
		return nil
	}
	wordings, err := v.Manifest.Wordings(ctx)
	if err != nil {
		return err
	}
	v.wordings, v.roots = map[redact.Text][]manifest.Wording{}, map[string]bool{v.Here.Root: true}
	for _, w := range wordings {
		v.wordings[w.Text], v.roots[w.Project] = append(v.wordings[w.Text], w), true
		if w.FirstText != w.Text {
			v.wordings[w.FirstText] = append(v.wordings[w.FirstText], w)
		}
	}
	v.taken, err = v.Manifest.CandidateIDs(ctx)
	return err
}

// locate places an entry by the heading above it. The scope is empty if that
// names no project, or several.
func (v *visit) locate(entry *inbox.Entry) (root string, scope Scope) {
	place := entry.Place
	if place.Global {
		return "", manifest.ScopeGlobal
	}
	if place.Path != "" {
		return v.Projects.Resolve(project.ExpandHome(place.Path)).Root, manifest.ScopeProject
	}
	roots := slices.DeleteFunc(slices.Collect(maps.Keys(v.roots)), func(root string) bool {
		return !strings.EqualFold(filepath.Base(root), place.Name)
	})
	if len(roots) == 1 {
		return roots[0], manifest.ScopeProject
	}
	if slices.Equal(entry.Ticks(), []inbox.Choice{DestGlobal}) {
		return "", manifest.ScopeGlobal
	}
	return "", ""
}

// explainMissing decides what became of each listed candidate that the file lacks.
func (v *visit) explainMissing() {
	var lost, deleted []string
	for _, t := range v.all {
		switch {
		case t.State != manifest.CandidateListed || t.entry != nil || v.file.Mentions(t.ID):
		case t.record.Batch == 0 || t.record.Batch > v.file.Batch:
			v.setHeading(t, v.replayEdits(t, t.heading))
			v.list(t)
			lost = append(lost, t.ID)
		case v.file.Doubtful:
		case t.record.Rejecting:
			t.State = manifest.CandidateRejected
		case len(v.inForce(t.ID)) > 0:
			t.State = manifest.CandidatePromoted
		default:
			t.State = manifest.CandidateDismissed
			deleted = append(deleted, t.ID)
		}
	}
	if len(lost) > 0 {
		v.noticef("Listed again, since the inbox was saved from an older copy or emptied: %s. To be rid of an entry, reject it.", someOf(lost))
	}
	if len(deleted) > 0 {
		v.noticef("Deleted from the inbox, and dismissed until there is new evidence: %s.", someOf(deleted))
	}
}

func someOf(ids []string) string {
	const shown = 5
	if len(ids) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:shown], ", "), len(ids)-shown)
	}
	return strings.Join(ids, ", ")
}
