package cli

import (
	"context"
	"fmt"
	"slices"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer"
)

type projectSessionsCmd struct{ importFlags }

func (*projectSessionsCmd) Help() string {
	return `Each message reaches the bank once, however often this runs. Ctrl-C stops cleanly, and the same command resumes.

Example:

  hmem-import project-sessions --dry-run
  hmem-import project-sessions --max-tokens 2M`
}

func (c *projectSessionsCmd) Run(ctx context.Context, a *env) error {
	return c.run(ctx, a, nil, false)
}

type currentCmd struct{ importFlags }

func (*currentCmd) Help() string {
	return `The session is the one in which something was said last, whatever the dates of the files.

Example:

  hmem-import current --agent ` + exampleAgent + ` --dry-run`
}

func (c *currentCmd) Run(ctx context.Context, a *env) error {
	return c.run(ctx, a, nil, true)
}

type fileCmd struct {
	Paths []string `arg:"" name:"path" help:"A transcript, export, database or folder; - is standard input."`
	importFlags
}

func (*fileCmd) Help() string {
	return `Files are recognised by their content, also when gzipped. Each session goes to the bank of the project in which it ran; one that recorded no directory needs --bank or --assign.

What a repository shares can be named too: Entire's checkpoints by their ref, checkout or folder, and SpecStory's files or folder. Those sessions go to the bank of the project that shares them. A loose file, or a repository with nothing but checkpoints, counts as the current project's.

Examples:

  hmem-import file ~/backup/sessions export.json --dry-run
  hmem-import file entire/checkpoints/v1 .specstory/history --dry-run`
}

func (c *fileCmd) Run(ctx context.Context, a *env) error {
	return c.run(ctx, a, c.Paths, false)
}

// importFlags are shared by project-sessions, current and file.
type importFlags struct {
	dryRunFlag
	selectionFlags
	routeFlags
	waitFlag
	AllLeaves          bool     `help:"Import abandoned branches too."`
	Subagents          bool     `help:"Import subagents' threads too, as documents of their own."`
	CheckServer        bool     `help:"Ask the server what it holds, even in a dry run."`
	ShowContent        bool     `help:"Print each document's content, exactly as it is sent."`
	MaxDocuments       quantity `aliases:"limit" placeholder:"N" help:"Send at most N documents; the next run goes on from there. 0 is no limit."`
	MaxTokens          quantity `placeholder:"N" help:"Stop before extraction would pass N input tokens, such as 500k or 5M."`
	DeferConsolidation bool     `help:"Hold the bank's consolidation back until the import ends."`
	Force              bool     `help:"Delete and import again what is already stored, at the full price."`
}

func (f importFlags) run(ctx context.Context, a *env, paths []string, latest bool) error {
	report, err := a.Import(ctx, app.ImportOptions{
		PlanOptions: app.PlanOptions{
			Selection: f.selection(), Routing: app.Routing(f.routeFlags),
			DryRun: f.DryRun, CheckServer: f.CheckServer, Wait: f.Wait, MaxDocuments: int(f.MaxDocuments),
		},
		Paths: paths, Latest: latest, AllLeaves: f.AllLeaves, Subagents: f.Subagents, Force: f.Force,
		ShowContent: f.ShowContent, DeferConsolidation: f.DeferConsolidation, MaxTokens: int(f.MaxTokens),
		ConfirmCost: func(r *app.ImportReport) (bool, error) {
			return a.confirm(ctx, fmt.Sprintf("This sends %s.\n%s\nImport?", count(r.Queued(), "document"), describePrice(r)))
		},
		ConfirmMove: func(move importer.Move) (bool, error) {
			if f.DryRun || !a.interactive() {
				return a.Yes, nil
			}
			return a.confirm(ctx, fmt.Sprintf("The sessions of %s went to %s.\nImport them into %s too?", move.Project, move.From, move.To))
		},
	})
	return present(a, report, err, writeImport, func(r *app.ImportReport) { a.hint(importHint(r, f.Force)) })
}

// importHint names the next step.
func importHint(r *app.ImportReport, forced bool) string {
	switch {
	case r.DryRun:
	case r.Remaining > 0 && r.Queued() == 0:
		return "The next document alone would pass --max-tokens: raise it."
	case r.Remaining > 0 && forced:
		return "--force starts from the first document each time: choose the rest with --session, --since or --until."
	case r.Remaining > 0:
		return "Run the same command to go on."
	case slices.ContainsFunc(r.Documents, func(d *importer.Document) bool { return d.Queued() && d.Status == importer.StatusEmpty }):
		return "In an empty document the server's model found nothing to remember. An import with --force and --session has it look again."
	}
	return ""
}

type retryCmd struct {
	dryRunFlag
	agentFlag
	waitFlag
	Sessions    []string `name:"session" placeholder:"ID" help:"Only these sessions: an id, or a unique part of one."`
	Server      string   `placeholder:"URL" help:"Only what waits for this server."`
	Bank        string   `placeholder:"ID" help:"Only what waits for this bank."`
	Limit       quantity `aliases:"max-documents" placeholder:"N" help:"Take up at most N documents. 0 is no limit."`
	AllProjects bool     `hidden:"" help:"Retry takes every project anyway."`
}

func (*retryCmd) Help() string {
	return `Takes up the documents and promoted notes of every project, from the manifest, each to the bank that it was meant for.

Example:

  hmem-import retry --dry-run`
}

func (c *retryCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Retry(ctx, app.PlanOptions{
		Selection: app.Selection{Agents: c.Agents, AllProjects: true, Sessions: c.Sessions}, Routing: app.Routing{Server: c.Server, Bank: c.Bank},
		DryRun: c.DryRun, Wait: c.Wait, MaxDocuments: int(c.Limit),
	})
	return present(a, report, err, writeImport, func(r *app.ImportReport) { a.hint(importHint(r, false)) })
}
