package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer"
)

type forgetCmd struct {
	IDs []string `arg:"" optional:"" name:"id" help:"Documents (their ids start with hmem:) or sessions."`
	dryRunFlag
	agentFlag
	routeFlags
	waitFlag
	Sessions    []string `name:"session" placeholder:"ID" help:"Forget these sessions, and whatever they go on to say."`
	Documents   []string `name:"document" placeholder:"ID" help:"Forget these documents."`
	Project     bool     `help:"Forget every session that this project has now."`
	AllProjects bool     `help:"Forget every session of every project."`
	CheckServer bool     `help:"In a dry run, ask the server for documents that the manifest lacks."`
	Lift        bool     `help:"Let the chosen sessions be imported again."`
}

func (*forgetCmd) Help() string {
	return `Deletes only documents that hmem-import sent, with the facts drawn from them. No later import brings them back, on any machine or through a fork. Off a terminal it needs --yes. To take back a promoted note, use "undo".

Example:

  hmem-import forget --session 41bc9e02 --dry-run`
}

func (c *forgetCmd) checkChoice() error {
	for _, id := range c.IDs {
		if strings.HasPrefix(id, "hmem:") {
			c.Documents = append(c.Documents, id)
		} else {
			c.Sessions = append(c.Sessions, id)
		}
	}
	switch whole := len(c.Sessions) > 0 || c.Project || c.AllProjects; {
	case c.Lift && (!whole || len(c.Documents) > 0):
		return app.UsageErrorf("--lift takes --session ID or --project, and covers their documents")
	case len(c.Documents) == 0 && !whole:
		return app.UsageErrorf("say what to forget: --document ID, --session ID or --project")
	case len(c.Documents) > 0 && (len(c.Sessions) > 0 || c.Project):
		return app.UsageErrorf("forget documents and whole sessions in separate commands")
	}
	return nil
}

func (c *forgetCmd) Run(ctx context.Context, a *env) error {
	if err := c.checkChoice(); err != nil {
		return err
	}
	options := app.PlanOptions{
		Selection: app.Selection{Agents: c.Agents, AllProjects: c.AllProjects, Sessions: c.Sessions},
		Routing:   app.Routing(c.routeFlags), DryRun: c.DryRun, CheckServer: c.CheckServer, Wait: c.Wait,
	}
	if c.Lift {
		report, err := a.Lift(ctx, options)
		return present(a, report, err, writeLifted, nil)
	}
	report, err := a.Forget(ctx, options, c.Documents, func(r *app.ImportReport) (bool, error) {
		if r.Deletions() == 0 {
			return a.confirmLoss(ctx, "There is nothing to delete. Keep these sessions out of later imports?")
		}
		if a.interactive() && !a.Yes {
			writeDocuments(inert{a.stderr}, r.Documents)
		}
		return a.confirmLoss(ctx, fmt.Sprintf("Delete %s from the server, for good?", count(r.Deletions(), "document")))
	})
	write := func(w io.Writer, r *app.ImportReport) { writeForgotten(w, r, err == nil) }
	return present(a, report, err, write, func(r *app.ImportReport) {
		if r.Summary[importer.StatusPending] > 0 {
			a.hint("The wish is on record, and `hmem-import retry` deletes the rest.")
		}
		if r.Summary[importer.StatusDeleted] > 0 {
			a.hint("The server's log of model requests has the text until it expires, after a day by default. So has its audit log, if that is on. Only its operator can clear them.")
		}
	})
}

func writeLifted(w io.Writer, r *app.LiftReport) {
	if r.DryRun {
		fmt.Fprint(w, "Dry run: ")
	}
	fmt.Fprintf(w, "%s may be imported again.\n", count(len(r.Lifted), "session"))
	if len(r.Lifted) == 0 {
		fmt.Fprintln(w, "None of those is known here to be forgotten. Name a session that only another machine has by its whole id, or run this there.")
	}
}

func writeForgotten(w io.Writer, report *app.ImportReport, finished bool) {
	for _, b := range report.Banks {
		fmt.Fprintf(w, "Bank %q on %s\n", b.Bank, b.Server)
		writeDocuments(w, slices.DeleteFunc(slices.Clone(report.Documents), func(d *importer.Document) bool { return d.Address != b.Address }))
	}
	if report.DryRun {
		fmt.Fprintf(w, "Dry run: %s would be deleted.\n", count(report.Deletions(), "document"))
		if slices.ContainsFunc(report.Banks, func(b *importer.Bank) bool { return !b.Asked }) {
			fmt.Fprintln(w, "The server was not asked for what other machines have sent; --check-server asks.")
		}
		return
	}
	if report.ForgetsNothing() {
		fmt.Fprintln(w, "Found nothing to forget, so nothing was deleted or marked.")
		return
	}
	outlook := "Later imports leave what was forgotten out; `hmem-import forget --lift --session ID` allows a session again."
	if !finished {
		outlook = "Not all is done, so run this again." // it may not even be on record
	}
	fmt.Fprintf(w, "Deleted %s. %s\n", count(report.Summary[importer.StatusDeleted], "document"), outlook)
}
