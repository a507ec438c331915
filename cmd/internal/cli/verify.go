package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer"
)

type verifyCmd struct {
	dryRunFlag
	selectionFlags
	routeFlags
	waitFlag
	Fix         bool     `help:"Repair what is missing, partial, empty, withdrawn, or redacted by older rules."`
	Limit       quantity `aliases:"max-documents" placeholder:"N" help:"Repair at most N documents. 0 is no limit."`
	CheckServer bool     `help:"Ask the server what it holds, even in a dry run."`
}

func (*verifyCmd) Help() string {
	return `Without --fix it changes nothing, and shows what the repairs would cost. The exit code is 3 while something can be repaired. A session whose file has gone, one that is now excluded, and one that a plugin has since stored too are only reported.

Example:

  hmem-import verify
  hmem-import verify --fix`
}

type verifyReport struct {
	Checked  int                `json:"checked"`
	Findings []importer.Finding `json:"findings"`
	// NotImported counts the sessions that have messages yet to be imported.
	NotImported int `json:"not_imported"`
	// The documents are those that --fix sends, or would send.
	*importReport
}

func (c *verifyCmd) Run(ctx context.Context, a *env) error {
	settings, err := a.Settings()
	if err != nil {
		return err
	}
	preview := c.DryRun || !c.Fix
	imp, err := a.Importer(ctx, preview, c.Wait)
	if err != nil {
		return err
	}
	h, filter, err := a.HistoryOnRecord(ctx, imp.Manifest, c.selection(), app.Routing(c.routeFlags))
	if err != nil {
		return err
	}
	selection, _, err := a.ImportSelection(ctx, h, imp.Manifest, app.Routing(c.routeFlags), true)
	if err != nil {
		return err
	}
	selection.Contact = contactFor(c.DryRun, c.CheckServer, importer.Always)
	result, err := imp.Verify(ctx, selection, importer.VerifyOptions{Wanted: filter.Admits, MaxDocuments: int(c.Limit)})
	if err != nil {
		return err
	}
	defer result.Close()
	report := verifyReport{Checked: result.Checked, Findings: result.Findings, NotImported: result.Behind, importReport: newImportReport(result.Plan, imp.Manifest, settings.Import, preview)}
	stopped := a.apply(ctx, imp, report.importReport, importer.ApplyOptions{})
	if err := a.report(report, report.write); err != nil {
		return err
	}
	var unrepaired error
	if n := result.Queued(); preview && n > 0 {
		unrepaired = app.PartialErrorf("`hmem-import verify --fix` would repair %s", count(n, "document"))
	}
	return cmp.Or(report.outcome(stopped), unrepaired, h.Outcome())
}

func (r verifyReport) write(w io.Writer) {
	for _, finding := range r.Findings {
		fmt.Fprintf(w, "%s: %s\n  %s\n", finding.Kind, finding.Document, finding.Detail)
	}
	for _, b := range r.Banks {
		if b.Asked {
			fmt.Fprintf(w, "Asked %s.\n", b.Address)
		} else {
			fmt.Fprintf(w, "Did not ask %s; a dry run does so only with --check-server.\n", b.Address)
		}
	}
	fmt.Fprintf(w, "Checked %s: %s.\n", count(r.Checked, "document"), count(len(r.Findings), "finding"))
	if r.NotImported > 0 {
		fmt.Fprintf(w, "Not imported yet: messages of %s. `hmem-import project-sessions` sends them.\n", count(r.NotImported, "session"))
	}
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
