package cli

import (
	"context"
	"fmt"
	"io"
	"slices"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
)

type hookRetryCmd struct {
	dryRunFlag
	Discard bool `help:"Drop the jobs instead. Their sessions stay, and distill still reads them."`
}

func (*hookRetryCmd) Help() string {
	return `Does the worker's job in the foreground, and shows the messages that its log leaves out.

Example:

  hmem-import hook retry`
}

func (c *hookRetryCmd) Run(ctx context.Context, a *env) error {
	state, err := app.HookState()
	if err != nil {
		return err
	}
	jobs, err := state.Jobs()
	switch {
	case err != nil:
		return err
	case c.DryRun && c.Discard:
		return a.reportJobs("Would drop", jobs)
	case c.DryRun:
		return a.reportJobs("Would work on", jobs)
	case c.Discard:
		if err := state.Discard(); err != nil {
			return err
		}
		return a.reportJobs("Dropped", jobs)
	}
	var events []hooks.Event
	if len(jobs) > 0 {
		waiting := func() { a.hintf("Waiting for the background worker to finish.") }
		if events, err = state.Retry(ctx, a.hookHandler(state), waiting); err != nil {
			return err
		}
	}
	return a.reportRetried(events)
}

func (a *env) reportRetried(events []hooks.Event) error {
	err := a.report(map[string]any{"events": events}, func(w io.Writer) {
		for _, event := range events {
			fmt.Fprintln(w, event)
		}
		if len(events) == 0 {
			fmt.Fprintln(w, "No session waits.")
		}
	})
	failed := len(slices.DeleteFunc(slices.Clone(events), func(e hooks.Event) bool { return e.Outcome != hooks.Failed }))
	switch {
	case err != nil || failed == 0:
		return err
	case failed < len(events):
		return app.PartialErrorf("%s failed again", count(failed, "session"))
	}
	return fmt.Errorf("%s failed again", count(failed, "session"))
}
