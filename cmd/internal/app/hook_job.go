package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate/llm"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// hookHandler gives each job an app of its own, which stands in the session's
// directory and reads the settings afresh.
func (a *App) hookHandler() hooks.Handler {
	return func(ctx context.Context, job hooks.Job) (hooks.Result, error) {
		run := &hookJob{Job: job, app: a.child(job.Dir)}
		run.app.Notify, run.app.Progress = a.Notify, a.Progress
		run.app.listings.latest = a.listings.latest
		defer run.app.Close()
		result, err := run.handle(ctx)
		if err != nil {
			return result, run.loggable(err)
		}
		return result, nil
	}
}

// hookJob is the handling of one session.
type hookJob struct {
	hooks.Job
	app      *App
	settings *config.Settings
	budget   *hooks.Budget
	// notes say what was done, for the log.
	notes []string
	// held counts the candidates for which the inbox had no room.
	held int
}

func (j *hookJob) notef(format string, args ...any) {
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}

func (j *hookJob) handle(ctx context.Context) (hooks.Result, error) {
	h, err := j.find(ctx)
	if err != nil {
		return hooks.Result{}, err
	}
	if len(h.Sessions) == 0 {
		return hooks.Result{Outcome: hooks.Skipped, Detail: "no transcript was found, as when nothing was said"}, nil
	}
	// A service may have reported the session from another directory.
	if session := h.Sessions[0]; !slices.ContainsFunc(h.Sessions, j.isInWorkDir) {
		j.app.Dir = session.Project.Dir
	}
	if _, j.settings, err = j.app.here(); err != nil {
		return hooks.Result{}, err
	}
	j.budget = j.app.hooks.Budget(j.settings.Hook.DailyTokens)
	err = j.distill(ctx, h)
	if j.settings.Hook.Import {
		notes, importErr := j.app.importForHook(ctx, h, j.budget)
		j.notes, err = append(j.notes, notes...), errors.Join(err, importErr)
	}
	return hooks.Result{Outcome: hooks.Done, Detail: strings.Join(j.notes, "; ")}, err
}

func (j *hookJob) isInWorkDir(session transcripts.Placed) bool {
	current, err := j.app.project()
	return err == nil && current.Root == session.Project.Root
}

// distill falls back on the rules wherever the model cannot finish, so that a session
// leaves its plainest candidates in any case.
func (j *hookJob) distill(ctx context.Context, h *history) error {
	options := distillRun{limit: j.settings.Distill.Limit, alone: true, background: true}
	added, finished, modelErr := j.distillWithModel(ctx, h, options)
	if !finished {
		result, err := j.app.distill(ctx, h, options)
		if err != nil {
			return err
		}
		if len(result.Failures) > 0 {
			return result.Failures[0]
		}
		added, j.held = added+len(result.Ready), result.Held.OverLimit
		for _, skipped := range result.Skipped {
			j.notef("not distilled: %s", skipped.Reason)
		}
	}
	if j.held > 0 {
		j.notef("%d held back by a limit, which `hmem-import distill` lists", j.held)
	}
	j.notes = slices.Insert(j.notes, 0, Count(added, "candidate")+" added")
	return modelErr
}

func (j *hookJob) distillWithModel(ctx context.Context, h *history, options distillRun) (added int, finished bool, err error) {
	model, refusal, err := j.app.hookExtractor(ctx, j.Agent)
	if refusal != "" {
		j.notef("no model was used, since %s; `hmem-import hook install` on a terminal asks again", refusal)
	}
	if model == nil {
		return 0, false, err
	}
	left := j.budget.Left()
	if left == 0 {
		j.notef("no model was used, since %v (hook.daily_tokens)", hooks.ErrOverBudget)
		return 0, false, nil
	}
	model.options.MaxTokens = min(left, cmp.Or(model.options.MaxTokens, left))
	options.model, options.budget = model, j.budget
	result, err := j.app.distill(ctx, h, options)
	if err != nil {
		return 0, false, err
	}
	j.held = result.Held.OverLimit
	failure := errors.Join(result.Failures...)
	switch {
	case result.Model.Capped || errors.Is(failure, hooks.ErrOverBudget):
		j.notef("the model did not read it all, since a token cap is reached (hook.daily_tokens, distill.max_tokens, or what you agreed to)")
		return len(result.Ready), false, nil
	case failure != nil:
		return len(result.Ready), false, j.modelFailure(model.Name(), failure)
	}
	return len(result.Ready), result.Model.Calls > 0, nil
}

// modelFailure keeps a failure's own words from the log, since a model or its program
// may have quoted the conversation. They go to the terminal, if there is one.
func (j *hookJob) modelFailure(model string, failure error) error {
	j.app.hintf("error: %v", failure)
	switch {
	case errors.Is(failure, agent.ErrUnusable):
		return fmt.Errorf("the model (%s) cannot be used: its program or model is missing, or its key was refused", model)
	case errors.Is(failure, llm.ErrTimeout):
		return fmt.Errorf("the model (%s) timed out with no answer (distill.timeout)", model)
	}
	return fmt.Errorf("the model (%s) failed, or gave an answer that cannot be used", model)
}

// loggable redacts an error for the log.
func (j *hookJob) loggable(err error) error {
	redactor, redactorErr := j.app.redactor()
	if redactorErr != nil {
		// The settings are at fault, and their errors quote no value.
		return redactorErr
	}
	return errors.New(redactor.Redact(err.Error()).String())
}
