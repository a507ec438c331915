package cli

import (
	"context"
	"errors"
	"slices"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/review"
	"hmem-import/curate"
	"hmem-import/manifest"
	"hmem-import/transcripts"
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
	// Warnings about other sessions would be drawn over the screen.
	reader := &conversations{app: a.Quiet()}
	outcome, err := review.Run(ctx, review.Options{Inbox: box, AllProjects: c.AllProjects, Conversation: reader.around}, a.stdin, a.stdout)
	if err != nil {
		return err
	}
	if outcome.Promote {
		plan, err := box.Plan(ctx, curate.PromoteRequest{AllProjects: c.AllProjects})
		if err != nil {
			return err
		}
		// The screen has shown each line, and p was the answer.
		a.Yes = a.Yes || plan.OnlyAddsProjectRules()
		return a.carryOut(ctx, box, plan, c.dryRunFlag)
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

// conversations finds what was said around a piece of evidence.
type conversations struct {
	app   *app.App
	known map[transcripts.Identity]transcripts.Placed
	// last is kept, since neighbouring entries often come from one session.
	last *transcripts.Session
}

var errSourceGone = errors.New("source gone: the agent's history no longer has this conversation")

func (c *conversations) around(ctx context.Context, evidence manifest.Evidence) ([]transcripts.Entry, error) {
	if c.last == nil || c.last.Identity() != evidence.Session {
		placed, err := c.find(ctx, evidence)
		if err != nil {
			return nil, err
		}
		if c.last, err = c.app.Loader().Load(ctx, placed); err != nil {
			return nil, err
		}
	}
	for _, leaf := range append([]int{c.last.Current}, c.last.Leaves...) {
		branch := slices.DeleteFunc(c.last.Branch(leaf), func(e transcripts.Entry) bool {
			return e.Text.IsEmpty() || (e.Key != evidence.Key && !e.IsProse() && e.Kind != transcripts.ToolCall)
		})
		if slices.ContainsFunc(branch, func(e transcripts.Entry) bool { return e.Key == evidence.Key }) {
			return branch, nil
		}
	}
	return nil, errSourceGone
}

// find opens the file that the evidence names, once for all the sessions in it.
func (c *conversations) find(ctx context.Context, evidence manifest.Evidence) (transcripts.Placed, error) {
	for _, paths := range [][]string{{evidence.Path}, nil} {
		if placed, ok := c.known[evidence.Session]; ok {
			return placed, nil
		}
		h, err := c.app.FindHistory(ctx, app.Selection{AllProjects: true}, paths)
		if err != nil {
			return transcripts.Placed{}, err
		}
		c.known = make(map[transcripts.Identity]transcripts.Placed, len(h.Known))
		for _, placed := range h.Known {
			c.known[placed.Identity()] = placed
		}
	}
	if placed, ok := c.known[evidence.Session]; ok {
		return placed, nil
	}
	return transcripts.Placed{}, errSourceGone
}
