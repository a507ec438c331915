package curate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/agent"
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
	if row.State != manifest.PromotionDone || row.Arrival == manifest.Awaited || !writesLine(row) || slices.ContainsFunc(journal, superseded) {
		return false
	}
	rules, err := agentsmd.ReadRules(row.Place)
	return (err == nil || errors.Is(err, fs.ErrNotExist)) && isGone(row, append(rules, inForce...))
}

// GlobalRulesToAdd returns a row for each global rule that was promoted only on other machines,
// and that no global file here has. No pull brings those.
func GlobalRulesToAdd(journal []manifest.Promotion, agents agent.List) (rows []*manifest.Promotion) {
	for i := range slices.Backward(journal) {
		row := &journal[i]
		if row.Destination != string(inbox.Global) || row.Arrival == manifest.MadeHere || row.State != manifest.PromotionDone ||
			!writesLine(row) && row.Action != manifest.MergeRule {
			continue
		}
		// What has been here is reported as missing, or was taken back on purpose.
		settles := func(other manifest.Promotion) bool {
			wasHere := other.Arrival == manifest.MadeHere || other.Arrival == manifest.Arrived && writesLine(&other)
			return Replaces(&other, row) ||
				wasHere && other.Candidate == row.Candidate && other.Destination == row.Destination && (other.InForce() || !other.Undone.Before(row.Created))
		}
		if !slices.ContainsFunc(journal, settles) && !slices.ContainsFunc(rows, func(p *manifest.Promotion) bool { return p.Candidate == row.Candidate }) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 || len(agentsmd.GlobalTargets(agents)) == 0 {
		return nil
	}
	inForce, _ := agentsmd.InForce(agents, "") // audit reports a file that cannot be read
	return slices.DeleteFunc(rows, func(row *manifest.Promotion) bool { return !isGone(row, inForce) })
}

// putsBack reports whether later wrote row's candidate into the same file again.
func putsBack(later, row *manifest.Promotion) bool {
	return later.ID > row.ID && later.Candidate == row.Candidate && later.Place == row.Place && writesLine(later) && writesLine(row)
}

// PutBack returns the command that lists a missing rule again.
func PutBack(candidate, destination string) string {
	return fmt.Sprintf("hmem-import inbox approve %s --to %s", candidate, destination)
}

// MissingAdvice says what can be done about a missing rule.
func MissingAdvice(candidate, destination string) string {
	return fmt.Sprintf("`%s` and `promote` put it back; `inbox reject %s` lets it go", PutBack(candidate, destination), candidate)
}

// adviceIfMissing returns a sentence to add to a message about rows, or "".
func (tx *inboxTx) adviceIfMissing(rows ...*manifest.Promotion) string {
	for _, row := range rows {
		inForce, _ := agentsmd.InForce(tx.Agents, tx.projectAt(row.Project).dir) // audit reports a file that cannot be read
		if IsMissing(row, nil, inForce) && tx.replacerOf(row) == nil {
			return ". It is missing: " + MissingAdvice(row.Candidate, row.Destination)
		}
	}
	return ""
}

// closeRedone closes the receipts whose change was lost, and which edits make again.
// It comes before the edits, so that no crash leaves two receipts for one line.
func (r *promoter) closeRedone(ctx context.Context, t *trackedEntry, edits []fileEdit) error {
	for _, row := range r.inForce(t.ID) {
		redoes := func(e fileEdit) bool {
			same := e.row.Place == row.Place && e.row.Action == row.Action && e.row.Text == row.Text && e.row.Replaced == row.Replaced
			return same && (writesLine(row) || row.TakesOut() && t.record.Proposal == "") ||
				e.row.Destination == row.Destination && !e.row.Text.IsEmpty() && IsMissing(row, nil, nil)
		}
		if r.apply && row.Arrival != manifest.Awaited && r.replacerOf(row) == nil && slices.ContainsFunc(edits, redoes) {
			row.State, row.Undone = manifest.PromotionUndone, r.now()
			if err := r.record(ctx, row); err != nil {
				return err
			}
		}
	}
	return nil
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
