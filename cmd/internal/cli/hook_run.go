package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
)

type hookRunCmd struct {
	callerFlag
	dryRunFlag
}

func (*hookRunCmd) Help() string {
	return `Puts a job on disk, starts a detached worker and exits 0, whatever the payload holds; "status" shows what went wrong. Copilot CLI's sessionEnd payload is taken as it comes.

Example:

  echo '{"reason": "quit", "sessions": [{"id": "ses_41bc9e02"}]}' | hmem-import hook run --agent opencode`
}

func (c *hookRunCmd) Run(a *env) error {
	if c.DryRun {
		return c.preview(a)
	}
	if hooks.InsideWorker() {
		return nil
	}
	// The terminal may be closing at this very moment.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(hangups)
	if err := c.queue(a); err != nil {
		a.warnf("%v", err)
	}
	return nil
}

func (c *hookRunCmd) queue(a *env) error {
	state, err := app.HookState()
	if err != nil {
		return err
	}
	due, err := state.Accept(c.agent(), a.stdin)
	if due {
		err = errors.Join(err, startHookWorker(state))
	}
	return err
}

func (c *hookRunCmd) preview(a *env) error {
	state, err := app.HookState()
	if err != nil {
		return err
	}
	jobs, err := state.Preview(c.agent(), a.stdin)
	if err != nil {
		return err
	}
	return a.reportJobs("Would queue", jobs)
}

func (a *env) reportJobs(verb string, jobs []hooks.Job) error {
	return a.report(map[string]any{"jobs": jobs}, func(w io.Writer) {
		fmt.Fprintf(w, "%s %s.\n", verb, count(len(jobs), "session"))
		table(w, func(w io.Writer) {
			for _, job := range jobs {
				fmt.Fprintf(w, "  %s\t%s\t%s\n", job.Agent, job.Session, tilde(job.Dir))
			}
		})
	})
}
