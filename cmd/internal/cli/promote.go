package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate"
	"hmem-import/inbox"
)

type promoteCmd struct {
	IDs         []string `arg:"" optional:"" name:"id" help:"Only these entries, of whichever project."`
	AllProjects bool     `help:"Carry out the ticks of every project."`
	File        string   `placeholder:"PATH" help:"Write this project's rules to this Markdown file inside it, such as a nested AGENTS.md."`
	Force       bool     `help:"Write a rule even if the file has its words in another spelling, it names a home directory, or it replaces a rule that other projects share."`
	routeFlags
	dryRunFlag
}

func (*promoteCmd) Help() string {
	return `Writes each ticked entry to its destinations, records each ticked Reject, and takes the finished entries out of the inbox. On a terminal it shows the diff and asks first. An entry that cannot be promoted stays in the inbox and stops no other.

Examples:

  hmem-import promote --dry-run
  hmem-import promote c-7f3a9c --file services/api/AGENTS.md`
}

func (c *promoteCmd) Run(ctx context.Context, a *env) error {
	return a.promote(ctx, false, app.PromoteOptions{
		PromoteRequest: curate.PromoteRequest{IDs: c.IDs, AllProjects: c.AllProjects, Force: c.Force},
		Routing:        app.Routing(c.routeFlags), File: c.File, DryRun: c.DryRun,
	})
}

// promote shows the plan and asks, if there is anybody to ask; promotes; and reports.
// After a review, which has shown each new line, only a plan that does more needs a question.
func (a *env) promote(ctx context.Context, reviewed bool, options app.PromoteOptions) (err error) {
	var report planView
	options.Confirm = func(plan *curate.Plan) (bool, error) {
		if a.Yes || !a.interactive() || reviewed && plan.OnlyAddsProjectRules() {
			return true, nil
		}
		a.writePlan(planView{PromoteReport: &app.PromoteReport{Plan: plan, DryRun: true}})
		report.shown = true
		return a.confirm(ctx, "Apply?")
	}
	if report.PromoteReport, err = a.Promote(ctx, options); report.PromoteReport == nil {
		return err
	}
	if report.Declined {
		a.hintf("Nothing was promoted. The ticks stay in the inbox.")
		return a.report(report.PromoteReport, func(io.Writer) {})
	}
	if err := a.reportPlan(report); err != nil {
		return err
	}
	if report.Elsewhere > 0 {
		a.hintf("Other projects have %s: run promote there, or add --all-projects.", count(report.Elsewhere, "ticked entry"))
	} else if len(report.Entries) == 0 && report.Blocked == 0 {
		a.advisef("Tick entries with `hmem-import review` or `hmem-import inbox edit`.")
	}
	if i := slices.IndexFunc(report.Entries, func(e curate.PlannedEntry) bool { return len(e.Steps) > 0 }); i >= 0 && !report.DryRun {
		a.advisef("To take one back: hmem-import undo %s", report.Entries[i].ID)
	}
	return err
}

type undoCmd struct {
	ID   string          `arg:"" name:"id" help:"A candidate (c-7f3a9c), or a receipt (p-0007) for its destination alone."`
	From destinationName `placeholder:"DEST" help:"Only from this destination: agents-md, global, hindsight, memini."`
	routeFlags
	dryRunFlag
}

func (*undoCmd) Help() string {
	return `Takes the candidate's lines and notes out again, and puts back any rule that it replaced. Later promotions are not affected. A line that has since been reworded or replaced is left as it is. The candidate is not proposed again.

For a rejected or deleted entry, undo lists it in the inbox again.

Examples:

  hmem-import undo c-7f3a9c
  hmem-import undo c-7f3a9c --from hindsight`
}

func (c *undoCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Undo(ctx, c.ID, inbox.Choice(c.From), app.Routing(c.routeFlags), c.DryRun)
	if report == nil {
		return err
	}
	return cmp.Or(a.reportPlan(planView{PromoteReport: report, undoing: true}), err)
}

type promotionsCmd struct {
	AllProjects bool `help:"List the receipts of every project."`
	Limit       uint `placeholder:"N" help:"List the latest N receipts; 0 is no limit."`
}

func (*promotionsCmd) Help() string {
	return `Lists a receipt for each line or note that was written or removed, for this project and globally, the latest first.

Example:

  hmem-import promotions --limit 10`
}

func (c *promotionsCmd) Run(ctx context.Context, a *env) error {
	receipts, err := a.Promotions(ctx, c.AllProjects, int(c.Limit))
	if err != nil {
		return err
	}
	return a.report(map[string]any{"promotions": receipts}, func(w io.Writer) {
		if len(receipts) == 0 {
			fmt.Fprintln(w, "Nothing has been promoted here.")
		}
		for _, r := range receipts {
			text := r.Text
			if text.IsEmpty() {
				text = r.Step.Replaced
			}
			fmt.Fprintf(w, "%s  %s  %s  %-8s  %s\n        %s\n", r.Step.Receipt, r.Promoted.Local().Format(time.DateOnly), r.Candidate,
				r.Status, text, describeStep(r.Step, false))
		}
	})
}
