package cli

import (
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
	Fix         bool     `help:"Repair what is missing, partial, withdrawn, or redacted by older rules."`
	Limit       quantity `aliases:"max-documents" placeholder:"N" help:"Repair at most N documents. 0 is no limit."`
	CheckServer bool     `help:"Ask the server what it holds, even in a dry run."`
}

func (*verifyCmd) Help() string {
	return `Without --fix it changes nothing, and shows what the repairs would cost. The exit code is 3 while something can be repaired. A session whose file has gone, one that is now excluded, and one that a plugin has since stored too are only reported.

Example:

  hmem-import verify
  hmem-import verify --fix`
}

func (c *verifyCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Verify(ctx, app.PlanOptions{
		Selection: c.selection(), Routing: app.Routing(c.routeFlags), DryRun: c.DryRun, CheckServer: c.CheckServer, Wait: c.Wait, MaxDocuments: int(c.Limit),
	}, c.Fix)
	return present(a, report, err, writeVerified, nil)
}

func writeVerified(w io.Writer, r *app.VerifyReport) {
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
		fmt.Fprintln(w, describePrice(r.ImportReport))
	default:
		fmt.Fprintln(w, "\nRepairs:")
		writeDocuments(w, repairs)
	}
}
