package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer"
	"hmem-import/manifest"
	"hmem-import/transcripts"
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
	return `Deletes only documents that hmem-import sent, with the facts drawn from them. No later import brings them back, not even through a fork. Off a terminal it needs --yes. To take back a promoted note, use "undo".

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
	imp, err := a.Importer(ctx, c.DryRun, c.Wait)
	if err != nil {
		return err
	}
	h, filter, err := a.HistoryOnRecord(ctx, imp.Manifest, app.Selection{Agents: c.Agents, AllProjects: c.AllProjects, Sessions: c.Sessions}, app.Routing(c.routeFlags))
	if err != nil {
		return err
	}
	if c.Lift {
		return c.lift(ctx, a, imp, filter)
	}
	plan, err := c.plan(ctx, a, imp, h, filter)
	if err != nil {
		return err
	}
	defer plan.Close()
	for _, id := range c.Documents {
		if !slices.ContainsFunc(plan.Documents, func(d *importer.Document) bool { return d.ID == id }) {
			return fmt.Errorf("there is no document %q of ours to delete: `hmem-import project-sessions --dry-run` lists this project's", id)
		}
	}
	if !c.DryRun {
		if a.interactive() && !a.Yes {
			writeDocuments(inert{a.stderr}, plan.Documents)
		}
		if agreed, err := a.confirmLoss(ctx, fmt.Sprintf("Delete %s from the server, for good?", count(plan.Deletions(), "document"))); !agreed {
			return err
		}
	}
	report := &importReport{Plan: plan, DryRun: c.DryRun, Manifest: imp.Manifest.Path()}
	stopped := a.apply(ctx, imp, report, importer.ApplyOptions{})
	if err := a.report(report, func(w io.Writer) { c.write(w, report) }); err != nil {
		return err
	}
	if report.Summary[importer.StatusPending] > 0 {
		a.hintf("The wish is on record, and `hmem-import retry` deletes the rest.")
	}
	return cmp.Or(report.outcome(stopped), h.Outcome())
}

func (c *forgetCmd) plan(ctx context.Context, a *env, imp *importer.Importer, h *app.History, filter app.RecordFilter) (*importer.Plan, error) {
	router, err := a.Router(app.Routing(c.routeFlags))
	if err != nil {
		return nil, err
	}
	// Opt-outs do not apply: what a user opts out of is what they would forget.
	selection := importer.Selection{
		Sessions: h.Sessions, Relatives: h.Relatives(), Loader: a.Loader(), Route: router.Route,
		Contact: contactFor(c.DryRun, c.CheckServer, importer.Always),
	}
	selection.Loader.Subagents, selection.Loader.ToolOutput = true, true
	if len(c.Documents) == 0 {
		return imp.Forget(ctx, selection, importer.ForgetOptions{Wanted: filter.Admits, WholeSessions: true, WholeProjects: len(c.Sessions) == 0})
	}
	filter.Root = ""
	return imp.Forget(ctx, selection, importer.ForgetOptions{Wanted: func(in importer.Address, d *manifest.Document) bool {
		return slices.Contains(c.Documents, d.ID) && filter.Admits(in, d)
	}})
}

func (c *forgetCmd) write(w io.Writer, report *importReport) {
	for _, b := range report.Banks {
		fmt.Fprintf(w, "Bank %q on %s\n", b.Bank, b.Server)
		writeDocuments(w, slices.DeleteFunc(slices.Clone(report.Documents), func(d *importer.Document) bool { return d.Address != b.Address }))
	}
	if c.DryRun {
		fmt.Fprintf(w, "Dry run: %s would be deleted.\n", count(report.Deletions(), "document"))
		return
	}
	fmt.Fprintf(w, "Deleted %s. Later imports leave what was forgotten out; `hmem-import forget --lift --session ID` allows a session again.\n",
		count(report.Summary[importer.StatusDeleted], "document"))
}

// lift takes back the forgetting of sessions, so that the next import sends them.
func (c *forgetCmd) lift(ctx context.Context, a *env, imp *importer.Importer, filter app.RecordFilter) error {
	lifted, err := imp.Lift(ctx, func(in importer.Address, session transcripts.Identity) bool {
		return filter.Admits(in, &manifest.Document{Session: session, Project: a.Resolver.Resolve(session.Dir).Root})
	})
	if err != nil {
		return err
	}
	return a.report(map[string]any{"lifted": lifted, "dry_run": c.DryRun}, func(w io.Writer) {
		if c.DryRun {
			fmt.Fprint(w, "Dry run: ")
		}
		fmt.Fprintf(w, "%s may be imported again.\n", count(len(lifted), "session"))
	})
}
