package curate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
)

// revert returns the file as it would be without one promotion.
func (r *run) revert(ctx context.Context, row *manifest.Promotion) (*agentsmd.Draft, error) {
	draft, err := r.draft(ctx, r.home(row.Project), row.Place, "")
	if err != nil || row.Action == manifest.MergeRule {
		return draft, err
	}
	if row.Action == manifest.RemoveRule {
		draft.Restore(gapKey(row), row.Replaced.String(), row.OldLines)
		return draft, nil
	}
	if later := r.displacerOf(row); later != nil {
		return nil, replacedSince(later)
	}
	rule, ok := r.lineOf(row, draft)
	if !ok {
		return nil, fmt.Errorf("%s no longer has the line as it was promoted: it has been reworded or deleted since, so the file is left as it is",
			agentsmd.ShortPath(row.Place))
	}
	if row.Action != manifest.AddRule {
		draft.Revert(rule, row.OldLines)
		return draft, nil
	}
	return draft, draft.Withdraw(rule)
}

// lineOf finds the line that a promotion left, among others of the same wording.
func (r *run) lineOf(row *manifest.Promotion, draft *agentsmd.Draft) (agentsmd.Rule, bool) {
	copies, claimed := draft.Copies(leftBy(row)), 0
	for _, later := range r.journal {
		if follows(later, row) && writesLine(later) && says(later.Text.String(), leftBy(row)) && r.displacerOf(later) == nil {
			claimed++
		}
	}
	if len(copies) <= claimed {
		return agentsmd.Rule{}, false
	}
	// An undo may since have put the user's own copy back, elsewhere in the file.
	heading, added := r.home(row.Project).settings.Heading, r.isOnAddedLine(row)
	misplaced := func(rule agentsmd.Rule) bool { return strings.EqualFold(rule.Section, heading) != added }
	if likely := slices.DeleteFunc(slices.Clone(copies), misplaced); len(likely) > 0 {
		copies = likely
	}
	return agentsmd.Nearest(copies, row.Line)
}

// isOnAddedLine reports whether a promotion added its line, or reworded one that another had added.
func (r *run) isOnAddedLine(row *manifest.Promotion) bool {
	return row.Action == manifest.AddRule || slices.ContainsFunc(r.journal, func(earlier *manifest.Promotion) bool {
		return earlier.InForce() && Displaces(row, earlier) && r.isOnAddedLine(earlier)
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

// Displaces reports whether a later promotion, which stands, has replaced or
// removed what an earlier one wrote.
func Displaces(later, row *manifest.Promotion) bool {
	switch row.Action {
	case manifest.StoreNote:
		return later.Supersedes == row.ID && later.InForce()
	case manifest.MergeRule, manifest.RemoveRule:
		return false
	}
	return follows(later, row) && (later.Action == manifest.ReplaceRule || later.TakesOut()) && says(later.Replaced.String(), leftBy(row))
}

func (v *visit) displacerOf(row *manifest.Promotion) *manifest.Promotion {
	if i := slices.IndexFunc(v.journal, func(later *manifest.Promotion) bool { return Displaces(later, row) }); i >= 0 {
		return v.journal[i]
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

// heirOf returns a later promotion that was merged into the line that row wrote.
func (r *run) heirOf(row *manifest.Promotion) *manifest.Promotion {
	for _, p := range r.journal {
		if writesLine(row) && p.Action == manifest.MergeRule && follows(p, row) && says(p.Replaced.String(), row.Text.String()) {
			return p
		}
	}
	return nil
}

// handOver leaves a line in its file for the promotion that still needs it.
func (r *run) handOver(ctx context.Context, row, heir *manifest.Promotion) error {
	if !r.apply {
		return nil
	}
	heir.Action, heir.Text, heir.Replaced, heir.OldLines = row.Action, row.Text, row.Replaced, row.OldLines
	row.Action, row.Replaced, row.OldLines = manifest.MergeRule, row.Text, nil
	row.State, row.Undone = manifest.PromotionUndone, r.now()
	return r.Manifest.SavePromotions(ctx, heir, row)
}
