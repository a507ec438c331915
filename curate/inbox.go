// Package curate turns what users keep telling their agents into rules that a
// person has approved.
//
// Package distill finds each candidate. The best go to the inbox, a
// Markdown file in which the user ticks, rewords or rejects them. Promotion
// then writes the ticked ones to their destinations, and can be undone.
//
// Three things hold throughout. Every quote was found in a transcript by code,
// and every count comes from the manifest, whatever a model says. Nothing is
// promoted without a tick. The inbox is the authority on ticks and wording, and
// the manifest on what has happened.
package curate

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// hookLimit is the number of open entries in a project at which hooks stop adding.
const hookLimit = 25

// InboxOptions say where an [Inbox] is and where its entries can go.
type InboxOptions struct {
	Path string
	// Manifest also says whether this is a dry run: no file is written, and no
	// Destination is called, unless it was opened for writing.
	Manifest *manifest.Manifest
	// Here is the project in which the user works.
	Here     project.Project
	Projects *project.Resolver
	// Settings returns a project's settings, or the user's for the zero project.
	Settings func(project.Project) (PromoteSettings, error)
	// OptedOut reports whether a session is known to be opted out. It may be nil.
	OptedOut func(transcripts.Placed) bool
	// NamesSessions reports whether sessions of one agent and directory may differ in that. If it is nil, all may.
	NamesSessions func(transcripts.Placed) bool
	Agents        agent.List
	// Runs reports whether the user runs an agent in a project. If nil, every installed one counts.
	Runs func(context.Context, agent.Agent, project.Project) bool
	// Servers are the destinations that are not files.
	Servers map[inbox.Choice]Destination
	// LogDecisions, if set, is called under the lock, after the manifest is written and before the file is.
	LogDecisions func(context.Context) error
}

// PromoteSettings govern how rules are written in one project.
type PromoteSettings struct {
	// File, if set, takes the project's rules in place of the file that its agents load.
	File string
	// OnlyFile says that File also takes the rules that have a place of their own.
	OnlyFile bool
	// Heading is what new rules go under, and Budget the most bytes that an agent should load.
	Heading  string
	Budget   int
	Redactor *redact.Redactor
}

// Inbox keeps the inbox file and the manifest in step. Each method takes the
// inbox lock, records what the user has done to the file since the last one,
// makes its own change, and writes first the manifest and then the file.
type Inbox struct {
	InboxOptions
	now      func() time.Time
	readOnly bool
	optedOut map[transcripts.Identity]bool
	// manifestCleared says that today's opt-outs and patterns have been applied to it.
	manifestCleared bool
	// betweenWrites is where tests kill the process, or save the file as an editor would.
	betweenWrites func()
}

// NewInbox returns an Inbox. It reads nothing yet.
func NewInbox(options InboxOptions) *Inbox {
	return &Inbox{InboxOptions: options, now: time.Now, optedOut: map[transcripts.Identity]bool{}, betweenWrites: func() {}}
}

// Item is an open entry.
type Item struct {
	manifest.Candidate
	// Line is the line of its heading in the inbox.
	Line int
	// Boxes are the choices on offer, with their ticks.
	Boxes []inbox.Box
	// OldRules are the rules that it would replace or remove.
	OldRules []manifest.OldRule
	// Proposal and Why are set if it proposes a change to existing rules.
	Proposal manifest.ProposalKind
	Why      redact.Text
	// Broken says that one of the listing's Problems stops it.
	Broken bool
}

// Ticks returns the ticked choices.
func (i *Item) Ticks() []inbox.Choice {
	var ticks []inbox.Choice
	for _, box := range i.Boxes {
		if box.Ticked {
			ticks = append(ticks, box.Choice)
		}
	}
	return ticks
}

// Listing is the inbox as a method left it.
type Listing struct {
	// WithdrawalDue tells a reader that withdrawn text is stored, which [Inbox.Append] would take out.
	WithdrawalDue bool

	Path string
	// Items are the open entries of every project, best first.
	Items []Item
	// Problems are what only the user can fix, by line.
	Problems []inbox.Problem
	// Notices say what was inferred from the user's edits.
	Notices []string
}

// For returns the entries of the project at root, and the global ones.
func (l *Listing) For(root string) []Item {
	return slices.DeleteFunc(slices.Clone(l.Items), func(i Item) bool { return !concerns(&i.Candidate, root) })
}

// Undecided returns the ids of the items that have no tick, and whose wording holds text in any case.
func Undecided(items []Item, text string) (ids []string) {
	for i := range items {
		if item := &items[i]; !item.Broken && len(item.Ticks()) == 0 && strings.Contains(strings.ToLower(item.Text.String()), strings.ToLower(text)) {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

// Find returns the entry with an id, or nil.
func (l *Listing) Find(id string) *Item {
	if i := slices.IndexFunc(l.Items, func(i Item) bool { return i.ID == id }); i >= 0 {
		return &l.Items[i]
	}
	return nil
}

func concerns(c *manifest.Candidate, root string) bool {
	return c.Scope == manifest.ScopeGlobal || c.Project == root
}

// Sync records rewordings, deletions and hand-written entries, lists again what
// a stale save dropped, and writes new evidence into its entries.
func (b *Inbox) Sync(ctx context.Context) (*Listing, error) { return b.Add(ctx) }

// Look returns what [Inbox.Sync] would, and changes nothing. It is for the times
// when the user may be typing in the file.
func (b *Inbox) Look(ctx context.Context) (*Listing, error) {
	reader := *b
	reader.readOnly = true
	return reader.Sync(ctx)
}

// Add is [Inbox.Sync] that also lists stored candidates, in the order given.
// One that was rejected, promoted or undone is passed over.
func (b *Inbox) Add(ctx context.Context, ids ...string) (*Listing, error) {
	if len(ids) == 0 && b.checkWritable() != nil {
		return b.Look(ctx)
	}
	return b.rewrite(ctx, func(tx *inboxTx) error {
		if err := tx.load(ctx, ids...); err != nil {
			return err
		}
		for _, id := range ids {
			if t := tx.byID[id]; t != nil && !decided(t.State) {
				tx.list(t)
			}
		}
		return nil
	})
}

func decided(state manifest.CandidateState) bool {
	return slices.Contains([]manifest.CandidateState{
		manifest.CandidateRejected, manifest.CandidatePromoted, manifest.CandidateUndone, manifest.CandidateWithdrawn,
	}, state)
}

// Append is [Inbox.Add] for background work. Unless text has been withdrawn,
// it only appends to the file. It stops at 25 open entries for a project, but for requests to remember. It
// returns the ids that it listed.
func (b *Inbox) Append(ctx context.Context, ids ...string) (added []string, err error) {
	unlock, err := b.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	tx, err := b.open(ctx, true)
	if err == nil && tx.withdrawalDue {
		if _, err := b.rewriteLocked(ctx, func(*inboxTx) error { return nil }); err != nil {
			return nil, err
		}
		tx, err = b.open(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	if err := tx.load(ctx, ids...); err != nil {
		return nil, err
	}
	open := map[inbox.Place]int{}
	for _, t := range tx.all {
		if t.State == manifest.CandidateListed {
			open[placeOf(&t.Candidate)]++
		}
	}
	for _, id := range ids {
		t := tx.byID[id]
		if t == nil || decided(t.State) || t.State == manifest.CandidateListed || open[placeOf(&t.Candidate)] >= hookLimit && !t.Requested() {
			continue
		}
		open[placeOf(&t.Candidate)]++
		tx.list(t)
		added = append(added, id)
	}
	return added, tx.appendNew(ctx)
}

// Prepare is [Inbox.Sync] before a person opens the file: it makes sure that
// there is a heading under which to write this project's entries.
func (b *Inbox) Prepare(ctx context.Context) (*Listing, error) {
	return b.rewrite(ctx, func(tx *inboxTx) error {
		tx.file.AddPlace(placeOf(&manifest.Candidate{Project: b.Here.Root}))
		return nil
	})
}

// Approve ticks choices in entries, and unticks Reject. A candidate that is not
// in the inbox is listed first, unless it was rejected.
func (b *Inbox) Approve(ctx context.Context, ids []string, choices ...inbox.Choice) (*Listing, error) {
	return b.change(ctx, ids, func(tx *inboxTx, t *trackedEntry) error {
		ticks := slices.DeleteFunc(slices.Clone(t.ticks), func(c inbox.Choice) bool { return c == inbox.Reject })
		return tx.tick(t, append(ticks, choices...))
	})
}

// SetTicks gives an entry exactly these ticks, which may be none or Reject.
func (b *Inbox) SetTicks(ctx context.Context, id string, choices ...inbox.Choice) (*Listing, error) {
	return b.change(ctx, []string{id}, func(tx *inboxTx, t *trackedEntry) error { return tx.tick(t, choices) })
}

// Reword gives an entry new text, a new scope, or both. An empty value keeps the old.
func (b *Inbox) Reword(ctx context.Context, id, text string, scope manifest.Scope) (*Listing, error) {
	return b.change(ctx, []string{id}, func(tx *inboxTx, t *trackedEntry) error {
		if err := tx.reopen(t); err != nil {
			return err
		}
		if scope != "" && scope != t.Scope {
			t.Scope, t.moved = scope, true
			tx.assignToThisProject(t)
		}
		if text != "" {
			tx.setText(t, text)
			t.heading = t.Text.String()
		}
		if t.heading == "" {
			return errors.New("the new wording is empty")
		}
		return nil
	})
}

// Reject takes entries out of the inbox for good. Only [Inbox.Undo] brings one back.
func (b *Inbox) Reject(ctx context.Context, ids ...string) (*Listing, error) {
	return b.change(ctx, ids, func(tx *inboxTx, t *trackedEntry) error {
		if t.State == manifest.CandidatePromoted {
			return tx.rejectPromoted(ctx, t)
		}
		tx.closeEntry(t, manifest.CandidateRejected)
		return nil
	})
}

// change edits each of the candidates, or none if one of them fails.
func (b *Inbox) change(ctx context.Context, ids []string, edit func(*inboxTx, *trackedEntry) error) (*Listing, error) {
	return b.rewrite(ctx, func(tx *inboxTx) error {
		chosen, err := tx.find(ctx, ids)
		if err != nil {
			return err
		}
		for _, t := range chosen {
			if err := tx.checkReadable(t); err != nil {
				return err
			}
			if err := edit(tx, t); err != nil {
				return err
			}
			t.touched = true
		}
		return nil
	})
}
