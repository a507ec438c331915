package cli

import (
	"context"
	"errors"

	"hmem-import/cmd/internal/app"
	"hmem-import/inbox"
)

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
	box, err := a.RoutedInbox(ctx, c.manifestMode(), app.Routing(c.routeFlags))
	if err != nil {
		return err
	}
	plan, err := box.Undo(ctx, c.ID, inbox.Choice(c.From))
	if err != nil {
		return err
	}
	a.WarnOfInbox(box.Path, plan.Problems, plan.Notices)
	report := planReport{Plan: plan, DryRun: c.DryRun, undoing: true}
	if err := a.reportPlan(report); err != nil || plan.Failed() == 0 {
		return err
	}
	if len(plan.Entries[0].Steps) == 0 {
		return errors.New("nothing was taken back")
	}
	return app.PartialErrorf("%w", errors.New("not all of it was taken back: see above"))
}
