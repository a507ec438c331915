package curate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// isGone reports whether no rule has a promotion's wording, or one like it.
func isGone(row *manifest.Promotion, rules []agentsmd.Rule) bool {
	text := row.Text.String()
	if slices.ContainsFunc(rules, func(rule agentsmd.Rule) bool { return rule.Says(text) || strings.Contains(rule.Text, text) }) {
		return false
	}
	set := newRuleSet(rules, nil, &redact.Redactor{})
	_, similar := set.similar(text)
	relation, _ := set.relate(text)
	return relation == manifest.Conflict || relation == manifest.Distinct && !similar
}

// IsMissing reports whether a promoted rule has left its file by other means than ours,
// and is not among the rules in force either. A file that cannot be read may still have it.
func IsMissing(row *manifest.Promotion, journal []manifest.Promotion, inForce []agentsmd.Rule) bool {
	superseded := func(later manifest.Promotion) bool {
		return Replaces(&later, row) || putsBack(&later, row) && later.InForce()
	}
	if row.State != manifest.PromotionDone || !writesLine(row) || slices.ContainsFunc(journal, superseded) {
		return false
	}
	rules, err := agentsmd.ReadRules(row.Place)
	return (err == nil || errors.Is(err, fs.ErrNotExist)) && isGone(row, append(rules, inForce...))
}

// putsBack reports whether later wrote row's candidate into the same file again.
func putsBack(later, row *manifest.Promotion) bool {
	return later.ID > row.ID && later.Candidate == row.Candidate && later.Place == row.Place && writesLine(later) && writesLine(row)
}

// rejectPromoted closes the receipts of a candidate's missing lines, which are not to be put back.
func (tx *inboxTx) rejectPromoted(ctx context.Context, t *trackedEntry) error {
	var gone []*manifest.Promotion
	for _, row := range tx.inForce(t.ID) {
		if IsMissing(row, nil, nil) && tx.replacerOf(row) == nil {
			row.State, row.Undone, gone = manifest.PromotionUndone, tx.now(), append(gone, row)
		}
	}
	if len(gone) == 0 {
		return fmt.Errorf("%s has been promoted; `hmem-import undo %s` takes that back", t.ID, t.ID)
	}
	if len(tx.inForce(t.ID)) == 0 {
		tx.closeEntry(t, manifest.CandidateRejected)
	}
	return tx.Manifest.SavePromotions(ctx, gone...)
}
