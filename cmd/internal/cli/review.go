package cli

import (
	"context"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/review"
	"hmem-import/curate"
	"hmem-import/manifest"
)

type reviewCmd struct {
	AllProjects bool `help:"Review the entries of every project."`
	routeFlags
	dryRunFlag
}

func (*reviewCmd) Help() string {
	return `Shows each candidate with its evidence and the change that promoting it would make. One key approves, rejects, rewords or skips; "?" lists the keys. Every key edits the inbox file, so you can go on in any editor. Off a terminal, and with --json or --dry-run, it only lists the entries.

Example:

  hmem-import review`
}

func (c *reviewCmd) Run(ctx context.Context, a *env) error {
	if a.JSON || c.DryRun || !isTerminal(a.stdin) || !isTerminal(a.stdout) {
		if !a.JSON && !c.DryRun {
			a.hintf("The review screen needs a terminal, so this is only the list. `hmem-import inbox approve` and `inbox reject` decide without one.")
		}
		return (&inboxListCmd{AllProjects: c.AllProjects, dryRunFlag: c.dryRunFlag}).Run(ctx, a)
	}
	box, err := a.RoutedInbox(ctx, manifest.ReadWrite, app.Routing(c.routeFlags))
	if err != nil {
		return err
	}
	outcome, err := review.Run(ctx, review.Options{Inbox: box, AllProjects: c.AllProjects, Conversation: a.Conversations()}, a.stdin, a.stdout)
	if err != nil {
		return err
	}
	if outcome.Promote {
		return a.promote(ctx, true, app.PromoteOptions{PromoteRequest: curate.PromoteRequest{AllProjects: c.AllProjects}, Routing: app.Routing(c.routeFlags)})
	}
	a.WarnOfInbox(box.Path, outcome.Problems, nil)
	switch {
	case outcome.Ticked > 0:
		a.hintf("%s ticked, %d left for later. Next: hmem-import promote", count(outcome.Ticked, "entry"), outcome.Open)
	case outcome.Open > 0 || len(outcome.Problems) > 0:
	case outcome.Elsewhere > 0:
		a.hintf("Nothing waits in this project. Others have %s: add --all-projects.", count(outcome.Elsewhere, "entry"))
	default:
		a.hintf("Nothing waits for review. `hmem-import distill` looks for candidates in this project's history.")
	}
	return nil
}
