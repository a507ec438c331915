package curate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// StatusRestored is the status of a rejected or deleted entry that is open again.
const StatusRestored = "restored"

// Undo takes back candidates' promotions: all of them, or those to one
// destination. A name may also be a receipt, which stands for its candidate and
// destination. A rejected or deleted entry is listed again instead. If a name
// has nothing to undo, nothing is done.
//
// A line that has since been reworded or replaced is left, and the entry of the
// result says so.
func (b *Inbox) Undo(ctx context.Context, from inbox.Choice, names ...string) (*Plan, error) {
	return b.runPromoter(ctx, b.writesFiles(), func(r *promoter) (*Plan, error) { return r.undoAll(ctx, names, from) })
}

// undoTarget is a candidate to take back from one destination or, with from empty, from all.
type undoTarget struct {
	*trackedEntry
	from inbox.Choice
}

func (r *promoter) undoAll(ctx context.Context, names []string, from inbox.Choice) (*Plan, error) {
	interrupted := slices.DeleteFunc(slices.Clone(r.journal), func(p *manifest.Promotion) bool { return p.State != manifest.Undoing })
	if err := r.recoverIntents(ctx); err != nil {
		return nil, err
	}
	var targets []undoTarget
	latest := map[undoTarget]int64{}
	for _, name := range names {
		t, err := r.undoTargetNamed(ctx, name, from)
		if err != nil {
			return nil, err
		}
		finishing := slices.ContainsFunc(interrupted, func(p *manifest.Promotion) bool { return p.Candidate == t.ID }) ||
			(t.State == manifest.CandidatePromoted && len(r.undoable(t.ID, "")) == 0)
		if rows := r.undoable(t.ID, t.from); len(rows) > 0 {
			latest[t] = rows[0].ID
		} else if !finishing && !t.isTurnedDown() {
			return nil, r.nothingToUndo(t.trackedEntry, t.from)
		}
		if !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	// The latest goes first, since it may have replaced an earlier one.
	slices.SortStableFunc(targets, func(a, b undoTarget) int { return cmp.Compare(latest[b], latest[a]) })
	plan := &Plan{}
	for _, t := range targets {
		if t.from == "" || !slices.Contains(targets, undoTarget{trackedEntry: t.trackedEntry}) {
			plan.Entries = append(plan.Entries, r.undo(ctx, t))
		}
	}
	plan.Files = r.fileChanges()
	return plan, nil
}

func (t undoTarget) isTurnedDown() bool {
	return t.from == "" && (t.State == manifest.CandidateRejected || t.State == manifest.CandidateDismissed)
}

func (r *promoter) undoTargetNamed(ctx context.Context, name string, from inbox.Choice) (undoTarget, error) {
	if digits, isReceipt := strings.CutPrefix(strings.ToLower(strings.TrimSpace(name)), "p-"); isReceipt {
		id, _ := strconv.ParseInt(digits, 10, 64)
		i := slices.IndexFunc(r.journal, func(p *manifest.Promotion) bool { return p.ID == id })
		if i < 0 {
			return undoTarget{}, fmt.Errorf("there is no receipt %s; `hmem-import promotions` lists them", name)
		}
		row := r.journal[i]
		if later := r.undoable(row.Candidate, inbox.Choice(row.Destination)); row.State == manifest.PromotionUndone &&
			len(later) > 0 && later[0].ID > row.ID && !later[0].Created.Before(row.Undone) {
			return undoTarget{}, fmt.Errorf("%s has been undone already; %s has since been promoted again, as %s", row.Receipt(), row.Candidate, later[0].Receipt())
		}
		name, from = row.Candidate, inbox.Choice(row.Destination)
	}
	found, err := r.find(ctx, []string{name})
	if err != nil {
		return undoTarget{}, err
	}
	return undoTarget{found[0], from}, nil
}

func (r *promoter) undo(ctx context.Context, target undoTarget) PlannedEntry {
	t, from := target.trackedEntry, target.from
	entry := PlannedEntry{ID: t.ID, Text: t.Text, Status: string(manifest.CandidateUndone)}
	if rows := r.undoable(t.ID, from); len(rows) == 0 && target.isTurnedDown() {
		r.restore(t)
		entry.Status = StatusRestored
	} else if err := r.bringHere(rows, &entry); err != nil {
		entry.fail(err)
	} else {
		r.undoRows(ctx, t, rows, &entry)
		if entry.Status != StatusFailed {
			if err := r.undoBridges(ctx, rows, &entry); err != nil {
				entry.fail(err)
			}
		}
		if t.entry != nil && len(entry.Steps) > 0 {
			t.untick(from)
		}
		r.followWrittenRules()
		r.withdrawUndone(t, rows)
	}
	return entry
}

// untick keeps an entry that is still in the inbox from being promoted straight
// back: to one destination, or with from empty to any.
func (t *trackedEntry) untick(from inbox.Choice) {
	t.ticks, t.touched = slices.DeleteFunc(t.ticks, func(c inbox.Choice) bool { return c == from || (from == "" && c != inbox.Reject) }), true
	if slices.Equal(t.ticks, []inbox.Choice{inbox.Replace}) {
		t.ticks = nil
	}
}

// undoable returns the rows that an undo has to deal with, the latest first.
func (r *promoter) undoable(id string, from inbox.Choice) []*manifest.Promotion {
	var rows []*manifest.Promotion
	for _, p := range slices.Backward(r.journal) {
		if p.Candidate == id && p.State != manifest.PromotionUndone && (from == "" || p.Destination == string(from)) {
			rows = append(rows, p)
		}
	}
	return rows
}

func (r *promoter) restore(t *trackedEntry) {
	t.ticks = slices.DeleteFunc(t.ticks, func(c inbox.Choice) bool { return c == inbox.Reject })
	// An entry with the first wording that asks for nothing is an old copy, from before a rewording.
	if t.touched = true; t.entry != nil && (!t.leaving || t.entry.Text != markdown.Printable(t.FirstText.String())) {
		r.setHeading(t, t.entry.Text)
	}
	r.relist(t)
}

func (r *promoter) nothingToUndo(t *trackedEntry, from inbox.Choice) error {
	switch others := r.undoable(t.ID, ""); {
	case len(others) > 0:
		return fmt.Errorf("%s is not in %s, but in %s", t.ID, from, others[0].Destination)
	case t.State == manifest.CandidateUndone:
		return fmt.Errorf("%s has been undone already; `hmem-import inbox approve %s --to DEST` lists it again", t.ID, t.ID)
	}
	return fmt.Errorf("%s has not been promoted, so there is nothing to undo", t.ID)
}

func (r *promoter) undoRows(ctx context.Context, t *trackedEntry, rows []*manifest.Promotion, entry *PlannedEntry) {
	// Where the new wording has to stay, the rule that it displaced stays out too.
	stuck := map[string]bool{}
	for _, row := range rows {
		if !row.TakesOut() && row.Action != manifest.StoreNote && r.isLatestInFile(row, rows) && r.mergedInto(row) == nil {
			if _, err := r.revert(ctx, row); err != nil {
				stuck[row.Destination] = true
			}
		}
	}
	failed := map[string]bool{}
	for _, row := range rows {
		if failed[row.Place] || (row.TakesOut() && stuck[row.Destination]) {
			continue
		}
		step, err := r.undoRow(ctx, row, entry)
		if err != nil {
			entry.fail(err)
			failed[row.Place] = true
			continue
		}
		entry.Steps = append(entry.Steps, step)
	}
	if t.State == manifest.CandidatePromoted && len(r.undoable(t.ID, "")) == 0 {
		t.State = manifest.CandidateUndone
	}
}

func (r *promoter) isLatestInFile(row *manifest.Promotion, rows []*manifest.Promotion) bool {
	return !slices.ContainsFunc(rows, func(p *manifest.Promotion) bool {
		return p.Place == row.Place && p.ID > row.ID && !p.TakesOut()
	})
}

func (r *promoter) undoRow(ctx context.Context, row *manifest.Promotion, entry *PlannedEntry) (Step, error) {
	step := StepOf(row)
	if row.Action == manifest.StoreNote {
		if server := r.Servers[inbox.Choice(row.Destination)]; server != nil {
			step.PlaceNoun, _, _ = server.Describe(r.projectAt(row.Project).project, row.Global)
		}
		var err error
		step.Queued, err = r.withdrawNote(ctx, row)
		return step, err
	}
	if merged := r.mergedInto(row); merged != nil {
		step.Action, step.Replaced = manifest.MergeRule, row.Text
		entry.warnf("the line stays for %s, which says the same; `hmem-import undo %s` takes it out", merged.Candidate, merged.Candidate)
		return step, r.transferLine(ctx, row, merged)
	}
	draft, err := r.revert(ctx, row)
	if err != nil {
		return step, err
	}
	for _, target := range r.projectAt(row.Project).filesFor(r.byID[row.Candidate], inbox.Choice(row.Destination)) {
		if source, why := agentsmd.MadeFrom(target.Path); why == agentsmd.Generated && source != "" && agentsmd.SameFile(source, row.Place) && row.Action != manifest.MergeRule {
			entry.warnOfSource(target.Path, source, why)
		}
	}
	return step, r.commit(ctx, fileEdit{row, draft})
}

// revert returns the file as it would be without one promotion.
func (r *promoter) revert(ctx context.Context, row *manifest.Promotion) (*agentsmd.Draft, error) {
	if err := r.checkLogged(row); err != nil {
		return nil, err
	}
	draft, err := r.draft(ctx, r.projectAt(row.Project), row.Place, "")
	if err != nil || row.Action == manifest.MergeRule {
		return draft, err
	}
	if row.Action == manifest.RemoveRule {
		draft.Restore(gapKey(row), row.Replaced.String(), row.OldLines)
		return draft, nil
	}
	if later := r.replacerOf(row); later != nil {
		return nil, replacedSince(later)
	}
	rule, ok := r.lineOf(row, draft)
	putBack := slices.ContainsFunc(r.journal, func(later *manifest.Promotion) bool { return putsBack(later, row) })
	if !ok && (putBack || r.wentWithTwin(row)) && isGone(row, draft.Rules()) {
		return draft, nil
	}
	if !ok && r.Projects.Resolve(row.Project).Gone && project.Within(row.Place, row.Project) {
		return nil, fmt.Errorf("%s is not on this machine. If it has moved, run this in its new place with\n  --assign %s",
			agentsmd.ShortPath(row.Project), project.AssignmentWord(row.Project, "."))
	}
	if !ok {
		return nil, fmt.Errorf("%s no longer has the line as it was promoted: it has been reworded or deleted since, so the file is left as it is%s",
			agentsmd.ShortPath(row.Place), r.adviceIfMissing(row))
	}
	if row.Action != manifest.AddRule {
		draft.Revert(rule, row.OldLines)
		return draft, nil
	}
	return draft, draft.Withdraw(rule)
}

// lineOf finds the line that a promotion left, among others of the same wording.
func (r *promoter) lineOf(row *manifest.Promotion, draft *agentsmd.Draft) (agentsmd.Rule, bool) {
	copies, claimed := draft.Copies(leftBy(row)), 0
	for _, later := range r.journal {
		if follows(later, row) && writesLine(later) && says(later.Text.String(), leftBy(row)) && r.replacerOf(later) == nil {
			claimed++
		}
	}
	if len(copies) <= claimed {
		return agentsmd.Rule{}, false
	}
	// An undo may since have put the user's own copy back, elsewhere in the file.
	heading, added := r.projectAt(row.Project).settings.Heading, r.isOnAddedLine(row)
	if t := r.byID[row.Candidate]; t != nil && !row.Global {
		_, section := agentsmd.SplitPlace(t.Place)
		heading = cmp.Or(section, heading)
	}
	misplaced := func(rule agentsmd.Rule) bool { return strings.EqualFold(rule.Section, heading) != added }
	if likely := slices.DeleteFunc(slices.Clone(copies), misplaced); len(likely) > 0 {
		copies = likely
	}
	return agentsmd.Nearest(copies, row.Line)
}

// isOnAddedLine reports whether a promotion added its line, or reworded one that another had added.
func (r *promoter) isOnAddedLine(row *manifest.Promotion) bool {
	return row.Action == manifest.AddRule || slices.ContainsFunc(r.journal, func(earlier *manifest.Promotion) bool {
		return earlier.InForce() && Replaces(row, earlier) && r.isOnAddedLine(earlier)
	})
}

func writesLine(p *manifest.Promotion) bool {
	return p.Action == manifest.AddRule || p.Action == manifest.ReplaceRule
}

func says(a, b string) bool { return agentsmd.Rule{Text: a}.Says(b) }

// follows reports whether later stands, and is another candidate's in row's place.
func follows(later, row *manifest.Promotion) bool {
	return later.ID > row.ID && later.InForce() && later.Place == row.Place && later.Candidate != row.Candidate
}

// Replaces reports whether a later promotion, which stands, has replaced or
// removed what an earlier one wrote.
func Replaces(later, row *manifest.Promotion) bool {
	switch row.Action {
	case manifest.StoreNote:
		return later.Supersedes == row.ID && later.InForce()
	case manifest.MergeRule, manifest.RemoveRule:
		return false
	}
	return follows(later, row) && (later.Action == manifest.ReplaceRule || later.TakesOut()) && says(later.Replaced.String(), leftBy(row))
}

func (tx *inboxTx) replacerOf(row *manifest.Promotion) *manifest.Promotion {
	if i := slices.IndexFunc(tx.journal, func(later *manifest.Promotion) bool { return Replaces(later, row) }); i >= 0 {
		return tx.journal[i]
	}
	return nil
}

// leftBy returns the wording that a promotion left in its file.
func leftBy(row *manifest.Promotion) string {
	if row.Action == manifest.TrimRule {
		return row.Kept.String()
	}
	return row.Text.String()
}

func replacedSince(later *manifest.Promotion) error {
	return fmt.Errorf("in %s it has since been replaced by %s, so it is left as it is; `hmem-import undo %s` comes first",
		agentsmd.ShortPath(later.Place), later.Candidate, later.Candidate)
}

// mergedInto returns a later promotion that was merged into the line that row wrote.
func (r *promoter) mergedInto(row *manifest.Promotion) *manifest.Promotion {
	for _, p := range r.journal {
		if writesLine(row) && p.Action == manifest.MergeRule && follows(p, row) && says(p.Replaced.String(), row.Text.String()) {
			return p
		}
	}
	return nil
}

// transferLine leaves a line in its file for the promotion that still needs it.
func (r *promoter) transferLine(ctx context.Context, row, merged *manifest.Promotion) error {
	if !r.apply {
		return nil
	}
	merged.Action, merged.Text, merged.Replaced, merged.OldLines = row.Action, row.Text, row.Replaced, row.OldLines
	row.Action, row.Replaced, row.OldLines = manifest.MergeRule, row.Text, nil
	row.State, row.Undone = manifest.PromotionUndone, r.now()
	return r.Manifest.SavePromotions(ctx, merged, row)
}
