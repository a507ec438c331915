package curate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hmem-import/curate/internal/compare"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// inboxTx is one locked read-modify-write of the inbox file and the manifest.
type inboxTx struct {
	*Inbox
	appendOnly bool
	data       []byte // the file as read
	file       *inbox.File

	memos    map[string]memo
	memoData []byte // their file as read

	all      []*trackedEntry
	byID     map[string]*trackedEntry
	records  map[string]manifest.InboxEntry
	batch    int  // the highest so far
	batched  bool // batch is this transaction's own
	queue    []*trackedEntry
	journal  []*manifest.Promotion
	projects map[string]*projectInfo

	verdicts *compare.Verdicts

	// These are loaded for the first entry that the manifest does not know.
	wordings     map[redact.Text][]manifest.Wording
	taken, roots map[string]bool

	// intentsRestored says that the manifest has all that the intents file says.
	intentsRestored bool

	withdrawalDue bool // withdrawn text is still stored
	// bare are the listed candidates whose evidence is not loaded: see loadEvidence.
	bare []manifest.Candidate

	replayed []string // ids of the entries whose edits were made again
	merged   []manifest.DuplicateEntry
	notices  []string
	problems []inbox.Problem
}

// trackedEntry is a candidate with its entry, as the transaction has changed them.
type trackedEntry struct {
	manifest.Candidate
	record manifest.InboxEntry
	stored manifest.Candidate // as in the manifest; zero if new

	entry *inbox.Entry // nil if not in the file
	// heading is the wording in the file, which unlike Text is not redacted.
	heading string
	ticks   []inbox.Choice
	boxes   []inbox.Box
	// readText and readTicks are what the command found.
	readText  redact.Text
	readTicks []inbox.Choice

	touched, moved, leaving, queued, related bool
	// cleared says that withdrawn text may have been taken out of it.
	cleared bool
}

func (tx *inboxTx) track(c manifest.Candidate, stored bool) *trackedEntry {
	t := &trackedEntry{Candidate: c, record: tx.records[c.ID], heading: markdown.Printable(c.Text.String()), readText: c.Text}
	if t.record.Candidate = c.ID; stored {
		t.stored = c
	}
	tx.all, tx.byID[c.ID] = append(tx.all, t), t
	return t
}

// load tracks those of the candidates that exist.
func (tx *inboxTx) load(ctx context.Context, ids ...string) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" || tx.byID[id] != nil })
	if len(ids) == 0 {
		return nil
	}
	candidates, err := tx.Manifest.CandidatesByID(ctx, ids...)
	for _, c := range candidates {
		tx.track(c, true)
	}
	return err
}

// loadEvidence completes the listed candidates. A transaction that only appends
// needs that only to write one of them anew, or to withdraw text.
func (tx *inboxTx) loadEvidence(ctx context.Context) error {
	if len(tx.bare) == 0 {
		return nil
	}
	err := tx.Manifest.LoadEvidence(ctx, tx.bare)
	for i := range tx.bare {
		tx.byID[tx.bare[i].ID].Evidence = tx.bare[i].Evidence
	}
	tx.bare = nil
	return err
}

// find returns the candidates that a user named, with or without "c-".
func (tx *inboxTx) find(ctx context.Context, names []string) ([]*trackedEntry, error) {
	var found []*trackedEntry
	for _, name := range names {
		id, err := tx.loadNamed(ctx, name)
		if err != nil {
			return nil, err
		}
		t := tx.byID[id]
		if t == nil || t.State == manifest.CandidateWithdrawn {
			return nil, fmt.Errorf("no candidate has the id %s; `hmem-import inbox list` shows the ids", name)
		}
		if !slices.Contains(found, t) {
			found = append(found, t)
		}
	}
	return found, nil
}

// CandidateNamed returns the id that a user means, who may leave out "c-".
func CandidateNamed(name string) string {
	return "c-" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "c-")
}

// checkReadable refuses to edit an entry whose lines cannot be told apart.
func (tx *inboxTx) checkReadable(t *trackedEntry) error {
	hidden := t.entry == nil && tx.file.Mentions(t.ID)
	if !hidden && (t.entry == nil || !t.entry.Broken || !tx.file.Ambiguous) {
		return nil
	}
	problem := tx.problems[max(0, slices.IndexFunc(tx.problems, func(p inbox.Problem) bool { return p.ID == t.ID }))]
	return fmt.Errorf("%s:%d: %s", tx.Path, problem.Line, problem.Message)
}

// list opens a candidate, and adds it to the file unless it is there.
func (tx *inboxTx) list(t *trackedEntry) {
	if t.State != manifest.CandidateListed {
		t.State, t.leaving, t.record.Rejecting = manifest.CandidateListed, false, false
		if n := len(tx.journal); n > 0 {
			t.record.Since = tx.journal[n-1].ID
		}
	}
	if t.entry == nil && !t.queued && !tx.file.Mentions(t.ID) {
		t.queued, tx.queue = true, append(tx.queue, t)
	}
}

// reopen is list at a user's request.
func (tx *inboxTx) reopen(t *trackedEntry) error {
	if t.State == manifest.CandidateRejected {
		return fmt.Errorf("%s was rejected; `hmem-import undo %s` brings it back", t.ID, t.ID)
	}
	tx.relist(t)
	return nil
}

// relist is list for a candidate whose rule may have moved or gone while it was out of the inbox.
func (tx *inboxTx) relist(t *trackedEntry) {
	stale := t.State != manifest.CandidateListed && t.Related.File != ""
	if tx.list(t); stale {
		tx.followEditedRules()
	}
}

// closeEntry gives a candidate its last state, and takes its entry out of the file.
func (tx *inboxTx) closeEntry(t *trackedEntry, state manifest.CandidateState) {
	t.State, t.leaving = state, true
}

func (tx *inboxTx) tick(t *trackedEntry, choices []inbox.Choice) error {
	if err := tx.reopen(t); err != nil {
		return err
	}
	if slices.Contains(choices, inbox.Replace) && t.followsRules() && len(tx.oldRules(t)) == 0 {
		tx.relateIfInForce(t) // the old rule may have been written by hand since
	}
	t.ticks = nil
	for _, choice := range choices {
		if t.record.Proposal == manifest.ProposeRetire && isFile(choice) {
			choice = inbox.Retire
		}
		if err := tx.checkOffered(t, choice); err != nil {
			return err
		}
		if !slices.Contains(t.ticks, choice) {
			t.ticks = append(t.ticks, choice)
		}
	}
	if slices.Contains(t.ticks, inbox.AgentsMD) {
		tx.assignToThisProject(t)
	}
	return nil
}

func (tx *inboxTx) checkOffered(t *trackedEntry, choice inbox.Choice) error {
	retiring := t.record.Proposal == manifest.ProposeRetire
	switch {
	case choice == inbox.Reject:
	case choice.Label() == "":
		return fmt.Errorf("%q is not a destination", choice)
	case retiring != (choice == inbox.Retire):
		return fmt.Errorf("%s cannot be ticked in %s: an entry either retires a rule or adds one", choice.Label(), t.ID)
	case choice == inbox.Replace && len(tx.oldRules(t)) == 0 && tx.contradictedNote(t, "") == nil:
		return fmt.Errorf("%s contradicts no rule in force, so there is nothing for it to replace", t.ID)
	}
	return nil
}

func isFile(choice inbox.Choice) bool { return choice == inbox.AgentsMD || choice == inbox.Global }

// assignToThisProject makes a global candidate's project the one in which the user works.
func (tx *inboxTx) assignToThisProject(t *trackedEntry) {
	wasGlobal := t.Scope == manifest.ScopeGlobal || t.stored.Scope == manifest.ScopeGlobal
	if t.Project == "" || (wasGlobal && tx.Here.CommonDir != "" && t.Project != tx.Here.Root) {
		t.Project, t.Place = tx.Here.Root, ""
	}
}

// setText records a wording, and works out again how it bears on the rules in force.
func (tx *inboxTx) setText(t *trackedEntry, text string) {
	redacted := tx.projectAt(t.Project).settings.Redactor.Redact(markdown.Printable(text))
	if redacted == t.Text {
		return
	}
	if t.Text = redacted; t.followsRules() {
		tx.relate(t)
	}
}

// oldRules returns the rules that an entry would remove. While Replace is
// ticked they stay the ones that the user was shown.
func (tx *inboxTx) oldRules(t *trackedEntry) []manifest.OldRule {
	agreed := t.entry != nil && slices.Contains(t.entry.Ticks(), inbox.Replace) && len(t.record.OldRules) > 0
	switch {
	case t.record.Proposal != "" || agreed:
		return t.record.OldRules
	case t.Relation == manifest.Conflict && t.Related.File != "":
		return []manifest.OldRule{{File: t.Related.File, Line: t.Related.Line, Text: t.Related.Text.String()}}
	}
	return nil
}

// inForce returns a candidate's promotions that stand, oldest first.
func (tx *inboxTx) inForce(id string) []*manifest.Promotion {
	var rows []*manifest.Promotion
	for _, p := range tx.journal {
		if p.Candidate == id && p.InForce() {
			rows = append(rows, p)
		}
	}
	return rows
}

func (tx *inboxTx) noticef(format string, args ...any) {
	tx.notices = append(tx.notices, fmt.Sprintf(format, args...))
}
