package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"hmem-import/importer"
	"hmem-import/transcripts"
)

type verifyCmd struct {
	dryRunFlag
	selectionFlags
	routeFlags
	waitFlag
	Fix         bool `help:"Repair what is missing, partial, empty, withdrawn, or redacted by older rules."`
	CheckServer bool `hidden:"" help:"Verify always asks the server."`
}

func (*verifyCmd) Help() string {
	return `Always asks the server, and without --fix changes nothing. The exit code is 3 while something can be repaired. A session whose file has gone, and one that a plugin has since stored too, are only reported.

Example:

  hmem-import verify
  hmem-import verify --fix`
}

type verifyReport struct {
	Checked  int                `json:"checked"`
	Findings []importer.Finding `json:"findings"`
	// The documents are those that --fix sends, or would send.
	*importReport
}

func (c *verifyCmd) Run(ctx context.Context, a *app) error {
	settings, err := a.settings()
	if err != nil {
		return err
	}
	preview := c.DryRun || !c.Fix
	imp, err := a.importer(ctx, preview, c.waitFlag)
	if err != nil {
		return err
	}
	h, filter, err := a.historyOnRecord(ctx, imp.Manifest, c.selectionFlags, c.routeFlags)
	if err != nil {
		return err
	}
	selection, _, err := a.selection(ctx, h, imp.Manifest, c.routeFlags, true)
	if err != nil {
		return err
	}
	known := h.byIdentity()
	result, err := imp.Verify(ctx, selection, importer.VerifyOptions{
		Wanted: filter.admits,
		Exists: func(session transcripts.Identity) bool { _, found := known[session]; return found },
	})
	if err != nil {
		return err
	}
	defer result.Close()
	report := verifyReport{Checked: result.Checked, Findings: result.Findings, importReport: newImportReport(result.Plan, imp.Manifest, settings.Import, preview)}
	stopped := a.apply(ctx, imp, report.importReport, importer.ApplyOptions{})
	if err := a.report(report, report.write); err != nil {
		return err
	}
	var unrepaired error
	if n := result.Queued(); preview && n > 0 {
		unrepaired = partialErrorf("`hmem-import verify --fix` would repair %s", count(n, "document"))
	}
	return cmp.Or(report.outcome(stopped), unrepaired, h.outcome())
}

func (r verifyReport) write(w io.Writer) {
	for _, finding := range r.Findings {
		fmt.Fprintf(w, "%s: %s\n  %s\n", finding.Kind, finding.Document, finding.Detail)
	}
	for _, b := range r.Banks {
		fmt.Fprintf(w, "Asked %s.\n", b.Address)
	}
	fmt.Fprintf(w, "Checked %s: %s.\n", count(r.Checked, "document"), count(len(r.Findings), "finding"))
	repairs := slices.DeleteFunc(slices.Clone(r.Documents), func(d *importer.Document) bool { return !d.Queued() })
	switch {
	case len(repairs) == 0:
	case r.DryRun:
		fmt.Fprintln(w, r.price())
	default:
		fmt.Fprintln(w, "\nRepairs:")
		writeDocuments(w, repairs)
	}
}
