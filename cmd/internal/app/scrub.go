package app

import (
	"context"

	"hmem-import/transcripts"
	"hmem-import/transcripts/scrub"
)

// ScrubReport lists the recalled memory in a transcript.
type ScrubReport struct {
	*scrub.Report
	Pruned bool   `json:"pruned"`
	Backup string `json:"backup,omitempty"`
}

// Scrub finds recalled memory in a transcript. With prune it checks that the file
// can be rewritten and, if confirm agrees, removes what it found.
func (a *App) Scrub(ctx context.Context, file string, prune bool, confirm func(*scrub.Report) (bool, error)) (*ScrubReport, error) {
	if file == transcripts.StandardInput {
		return nil, UsageErrorf("scrub needs a file, not standard input")
	}
	found, err := scrub.Scan(ctx, Agents, a.resolvePaths([]string{file})[0])
	if err != nil {
		return nil, err
	}
	a.warnOfDamage(found.Problems)
	report := &ScrubReport{Report: found}
	if !prune || len(found.Blocks) == 0 {
		return report, nil
	}
	if err := found.CheckPrunable(); err != nil {
		return nil, err
	}
	if report.Pruned, err = confirm(found); report.Pruned {
		report.Backup, err = found.Prune()
	}
	if err != nil {
		return nil, err
	}
	return report, nil
}
