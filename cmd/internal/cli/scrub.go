package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts/scrub"
)

type scrubCmd struct {
	File  string `arg:"" help:"A JSONL transcript of ${scrubbed}."`
	Prune bool   `help:"Remove the blocks, after making a backup beside the file."`
	dryRunFlag
}

func (*scrubCmd) Help() string {
	return `Memory plugins save what they recall into the transcript, where the agent reads it again on every resume. An import leaves it out in any case; this takes it out of the file. A session that is open is refused.

Examples:
  hmem-import scrub session.jsonl
  hmem-import scrub session.jsonl --prune`
}

func (c *scrubCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Scrub(ctx, c.File, c.Prune, func(found *scrub.Report) (bool, error) {
		if c.DryRun {
			return false, nil
		}
		return a.confirmLoss(ctx, fmt.Sprintf("Remove %s of recalled memory from %s?", count(len(found.Blocks), "block"), tilde(found.File)))
	})
	return present(a, report, err, writeScrubbed, func(r *app.ScrubReport) {
		switch {
		case r.Pruned || len(r.Blocks) == 0:
		case c.Prune:
			a.hint("Nothing was changed.")
		default:
			a.hint("Nothing was changed. Add --prune to remove them, after a backup.")
		}
	})
}

func writeScrubbed(w io.Writer, r *app.ScrubReport) {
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
