package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/transcripts"
)

// callerFlag is embedded by the commands that an agent calls.
type callerFlag struct {
	Agent transcripts.Agent `required:"" placeholder:"NAME" help:"The agent that calls: ${one_agent}."`
}

type hookRunCmd struct {
	callerFlag
	dryRunFlag
}

func (*hookRunCmd) Help() string {
	return `Puts a job on disk, starts a detached worker and exits 0, whatever the payload holds; "status" shows what went wrong. An agent's own payload is taken as it comes.

Example:

  echo '{"reason": "quit", "sessions": [{"id": "41bc9e02"}]}' | hmem-import hook run --agent ` + exampleAgent
}

func (c *hookRunCmd) Run(a *env) error {
	if c.DryRun {
		jobs, err := a.PreviewQuit(c.Agent)
		if err != nil {
			return err
		}
		return a.reportJobs("Would queue", jobs)
	}
	// The terminal may be closing at this very moment.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(hangups)
	if err := a.QueueQuit(c.Agent); err != nil {
		a.warnf("%v", err)
	}
	return nil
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
	if c.DryRun || c.Discard {
		jobs, err := a.HookJobs(!c.DryRun)
		if err != nil {
			return err
		}
		if c.Discard {
			return a.reportJobs(c.verb("Dropped", "Would drop"), jobs)
		}
		return a.reportJobs("Would work on", jobs)
	}
	events, err := a.RetryJobs(ctx)
	if err != nil {
		return err
	}
	err = a.report(map[string]any{"events": events}, func(w io.Writer) {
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

type hookWorkCmd struct {
	StartedIn string `hidden:"" help:"The directory in which an agent has just started."`
}

func (*hookWorkCmd) Help() string {
	return `Example:

  hmem-import hook work`
}

func (c *hookWorkCmd) Run(ctx context.Context, a *env) error { return a.WorkOffJobs(ctx, c.StartedIn) }

type hookNoticeCmd struct{ callerFlag }

func (*hookNoticeCmd) Help() string {
	return `Example:

  hmem-import hook notice --agent ` + exampleAgent
}

func (c *hookNoticeCmd) Run(ctx context.Context, a *env) error {
	return a.printForAgent(a.HookNotice(ctx, c.Agent))
}

type hookCandidatesCmd struct {
	callerFlag
	WithPrompt bool `help:"Print the instructions too, for an agent that has not loaded them."`
}

func (*hookCandidatesCmd) Help() string {
	return `Example:

  hmem-import hook candidates --agent ` + exampleAgent
}

func (c *hookCandidatesCmd) Run(ctx context.Context, a *env) error {
	return a.printForAgent(a.HookCandidates(ctx, c.Agent, c.WithPrompt))
}

// printForAgent prints text as it is, whatever --json says.
func (c *console) printForAgent(text string, err error) error {
	if err == nil {
		_, err = io.WriteString(c.stdout, text)
	}
	return err
}
