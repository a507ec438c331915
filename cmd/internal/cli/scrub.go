package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts"
	"hmem-import/transcripts/scrub"
)

type scrubCmd struct {
	File  string `arg:"" help:"A JSONL transcript of Pi or Copilot CLI."`
	Prune bool   `help:"Remove the blocks, after making a backup beside the file."`
	dryRunFlag
}

func (*scrubCmd) Help() string {
	return `Memory plugins save what they recall into the transcript, where the agent reads it again on every resume. An import leaves it out in any case; this takes it out of the file. A session that is open is refused.

Examples:
  hmem-import scrub session.jsonl
  hmem-import scrub session.jsonl --prune`
}

type scrubReport struct {
	*scrub.Report
	Pruned bool   `json:"pruned"`
	Backup string `json:"backup,omitempty"`
}

func (c *scrubCmd) Run(ctx context.Context, a *env) error {
	if c.File == transcripts.StandardInput {
		return app.UsageErrorf("scrub needs a file, not standard input")
	}
	found, err := scrub.Scan(ctx, app.Sources(), a.ResolvePaths([]string{c.File})[0])
	if err != nil {
		return err
	}
	a.WarnOfDamage(found.Problems)
	report := scrubReport{Report: found}
	if c.Prune && len(found.Blocks) > 0 {
		if report.Backup, err = c.prune(ctx, a, found); err != nil {
			return err
		}
		report.Pruned = report.Backup != ""
	}
	if err := a.report(report, report.write); err != nil {
		return err
	}
	switch {
	case report.Pruned || len(found.Blocks) == 0:
	case c.Prune:
		a.hintf("Nothing was changed.")
	default:
		a.hintf("Nothing was changed. Add --prune to remove them, after a backup.")
	}
	return nil
}

// prune returns the backup's path, or nothing if the file was left alone.
func (c *scrubCmd) prune(ctx context.Context, a *env, found *scrub.Report) (string, error) {
	if err := found.CheckPrunable(); err != nil || c.DryRun {
		return "", err
	}
	question := fmt.Sprintf("Remove %s of recalled memory from %s?", count(len(found.Blocks), "block"), tilde(found.File))
	if yes, err := a.confirmLoss(ctx, question); !yes || err != nil {
		return "", err
	}
	return found.Prune()
}

func (r scrubReport) write(w io.Writer) {
	if len(r.Blocks) == 0 {
		fmt.Fprintf(w, "No recalled memory in %s.\n", tilde(r.File))
		return
	}
	fmt.Fprintf(w, "%s of recalled memory in %s:\n", count(len(r.Blocks), "block"), tilde(r.File))
	table(w, func(w io.Writer) {
		for _, block := range r.Blocks {
			fmt.Fprintf(w, "  line %d\t%s\t%s\n", block.Line, block.Kind, byteSize(block.Bytes))
		}
	})
	if r.Pruned {
		fmt.Fprintf(w, "Removed. The file as it was is %s.\n", tilde(r.Backup))
	}
}
