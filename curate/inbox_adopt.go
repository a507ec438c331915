package curate

import (
	"context"
	"slices"
	"time"

	"hmem-import/curate/internal/compare"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// Adopted is the outcome of [Distiller.Adopt].
type Adopted struct {
	// Candidates are ready for the inbox.
	Candidates []Candidate
	// Skipped counts the other filings, by reason.
	Skipped  map[string]int
	Warnings []error
}

// Adopt stores another tool's suggestions as candidates. Unlike [Distiller.File]
// it passes over what is in force or was seen before, so it can be repeated.
func (d *Distiller) Adopt(ctx context.Context, filings []Filing) (*Adopted, error) {
	unlock, err := d.lock(ctx, gatherLock)
	if err != nil {
		return nil, err
	}
	defer unlock()
	projects := make([]project.Project, len(filings))
	for i, filing := range filings {
		projects[i] = filing.Project
	}
	run := d.newRun(DistilRequest{Projects: projects})
	board, _, err := run.board(ctx)
	if err != nil {
		return nil, err
	}
	known, err := d.Manifest.BareCandidates(ctx)
	if err != nil {
		return nil, err
	}
	adopted := &Adopted{Skipped: map[string]int{}, Warnings: run.report.Warnings}
	for _, filing := range filings {
		redactor, err := d.Loader.Redactor(filing.Project)
		if err != nil {
			return nil, err
		}
		text := redactor.Redact(filing.Text).OneLine()
		c, twin := board.Consider(Candidate{
			Project: filing.Project.Root, Scope: filing.Scope, FirstText: text, Text: text,
			FoundBy: manifest.FoundByAdopted, State: manifest.CandidateWaiting, Created: time.Now(),
		})
		same := slices.IndexFunc(known, func(k Candidate) bool { return k.FirstText == text && sharePlace(&k, &c) })
		switch {
		case (same >= 0 && !known[same].State.Unseen()) || (twin != nil && !twin.State.Unseen()):
			adopted.Skipped["in the inbox now or before"]++
		case c.Relation == manifest.Duplicate:
			adopted.Skipped["already in force"]++
		case slices.ContainsFunc(adopted.Candidates, func(other Candidate) bool { return repeats(&other, &c) }):
			adopted.Skipped["repeats"]++
		case same >= 0:
			adopted.Candidates = append(adopted.Candidates, known[same]) // a killed run had stored it
		default:
			adopted.Candidates = append(adopted.Candidates, c)
		}
	}
	return adopted, d.Manifest.AddCandidates(ctx, adopted.Candidates...)
}

func sharePlace(a, b *Candidate) bool {
	return a.Project == b.Project || (a.Scope == manifest.ScopeGlobal && b.Scope == manifest.ScopeGlobal)
}

func repeats(earlier, later *Candidate) bool {
	if !sharePlace(earlier, later) {
		return false
	}
	if earlier.ID == later.ID || earlier.Text == later.Text {
		return true
	}
	return compare.Words(earlier.Text.String(), later.Text.String()) == manifest.Duplicate
}
