package curate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hmem-import/inbox"
	"hmem-import/manifest"
)

// StatusRestored is the status of a rejected or deleted entry that is open again.
const StatusRestored = "restored"

// Undo takes back a candidate's promotions: all of them, or those to one
// destination. name may also be a receipt, which stands for its candidate and
// destination. A rejected or deleted entry is listed again instead.
//
// A line that has since been reworded or replaced is left, and the entry of the
// result says so.
func (b *Inbox) Undo(ctx context.Context, name string, from inbox.Choice) (*Plan, error) {
	var result *Plan
	listing, err := b.rewrite(ctx, func(v *visit) (err error) {
		if result == nil {
			result, err = v.newRun(b.isReal()).undo(ctx, name, from)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	result.Problems, result.Notices = listing.Problems, listing.Notices
	return result, nil
}

func (r *run) undo(ctx context.Context, name string, from inbox.Choice) (*Plan, error) {
	interrupted := slices.DeleteFunc(slices.Clone(r.journal), func(p *manifest.Promotion) bool { return p.State != manifest.Undoing })
	if err := r.settleIntents(ctx); err != nil {
		return nil, err
	}
	if digits, isReceipt := strings.CutPrefix(strings.ToLower(strings.TrimSpace(name)), "p-"); isReceipt {
		id, _ := strconv.ParseInt(digits, 10, 64)
		i := slices.IndexFunc(r.journal, func(p *manifest.Promotion) bool { return p.ID == id })
		if i < 0 {
			return nil, fmt.Errorf("there is no receipt %s; `hmem-import promotions` lists them", name)
		}
		row := r.journal[i]
		if later := r.standing(row.Candidate, inbox.Choice(row.Destination)); row.State == manifest.PromotionUndone &&
			len(later) > 0 && later[0].ID > row.ID && !later[0].Created.Before(row.Undone) {
			return nil, fmt.Errorf("%s has been undone already; %s has since been promoted again, as %s", row.Receipt(), row.Candidate, later[0].Receipt())
		}
		name, from = row.Candidate, inbox.Choice(row.Destination)
	}
	found, err := r.find(ctx, []string{name})
	if err != nil {
		return nil, err
	}
	t := found[0]
	entry := PlannedEntry{ID: t.ID, Text: t.Text, Status: string(manifest.CandidateUndone)}
	rows := r.standing(t.ID, from)
	finishing := slices.ContainsFunc(interrupted, func(p *manifest.Promotion) bool { return p.Candidate == t.ID }) ||
		(t.State == manifest.CandidatePromoted && len(r.standing(t.ID, "")) == 0)
	switch {
	case from == "" && len(rows) == 0 && (t.State == manifest.CandidateRejected || t.State == manifest.CandidateDismissed):
		r.restore(t)
		entry.Status = StatusRestored
	case len(rows) == 0 && !finishing:
		return nil, r.nothingToUndo(t, from)
	default:
		r.undoRows(ctx, t, rows, &entry)
		if t.entry != nil && len(entry.Steps) > 0 {
			t.untick(from)
		}
		r.followWrittenRules()
	}
	return &Plan{Entries: []PlannedEntry{entry}, Files: r.fileChanges()}, nil
}

// untick keeps an entry that is still in the inbox from being promoted straight
// back: to one destination, or with from empty to any.
func (t *tracked) untick(from inbox.Choice) {
	t.ticks, t.touched = slices.DeleteFunc(t.ticks, func(c inbox.Choice) bool { return c == from || (from == "" && c != inbox.Reject) }), true
	if slices.Equal(t.ticks, []inbox.Choice{inbox.Replace}) {
		t.ticks = nil
	}
}

// standing returns the rows that an undo has to deal with, the latest first.
func (r *run) standing(id string, from inbox.Choice) []*manifest.Promotion {
	var rows []*manifest.Promotion
	for _, p := range slices.Backward(r.journal) {
		if p.Candidate == id && p.State != manifest.PromotionUndone && (from == "" || p.Destination == string(from)) {
			rows = append(rows, p)
		}
	}
	return rows
}

func (r *run) restore(t *tracked) {
	t.ticks = slices.DeleteFunc(t.ticks, func(c inbox.Choice) bool { return c == inbox.Reject })
	if t.touched = true; t.entry != nil {
		r.setHeading(t, t.entry.Text)
	}
	r.list(t)
}

func (r *run) nothingToUndo(t *tracked, from inbox.Choice) error {
	switch others := r.standing(t.ID, ""); {
	case len(others) > 0:
		return fmt.Errorf("%s is not in %s, but in %s", t.ID, from, others[0].Destination)
	case t.State == manifest.CandidateUndone:
		return fmt.Errorf("%s has been undone already; `hmem-import inbox approve %s --to DEST` lists it again", t.ID, t.ID)
	}
	return fmt.Errorf("%s has not been promoted, so there is nothing to undo", t.ID)
}

func (r *run) undoRows(ctx context.Context, t *tracked, rows []*manifest.Promotion, entry *PlannedEntry) {
	// Where the new wording has to stay, the rule that it displaced stays out too.
	stuck := map[string]bool{}
	for _, row := range rows {
		if !row.TakesOut() && row.Action != manifest.StoreNote && r.isLatestInFile(row, rows) && r.heirOf(row) == nil {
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
	if t.State == manifest.CandidatePromoted && len(r.standing(t.ID, "")) == 0 {
		t.State = manifest.CandidateUndone
	}
}

func (r *run) isLatestInFile(row *manifest.Promotion, rows []*manifest.Promotion) bool {
	return !slices.ContainsFunc(rows, func(p *manifest.Promotion) bool {
		return p.Place == row.Place && p.ID > row.ID && !p.TakesOut()
	})
}

func (r *run) undoRow(ctx context.Context, row *manifest.Promotion, entry *PlannedEntry) (Step, error) {
	step := StepOf(row)
	if row.Action == manifest.StoreNote {
		var err error
		step.Queued, err = r.withdrawNote(ctx, row)
		return step, err
	}
	if heir := r.heirOf(row); heir != nil {
		step.Action, step.Replaced = manifest.MergeRule, row.Text
		entry.warnf("the line stays for %s, which says the same; `hmem-import undo %s` takes it out", heir.Candidate, heir.Candidate)
		return step, r.handOver(ctx, row, heir)
	}
	draft, err := r.revert(ctx, row)
	if err != nil {
		return step, err
	}
	return step, r.commit(ctx, fileEdit{row, draft})
}
