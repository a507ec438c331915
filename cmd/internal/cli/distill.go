package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"hmem-import/cmd/internal/app"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate/distill"
	"hmem-import/importer"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

type distillCmd struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Transcripts, exports, databases or folders, in place of this project's sessions."`
	selectionFlags
	dryRunFlag
	Limit    *uint `placeholder:"N" help:"Add at most N candidates (default 10); 0 is no limit. The rest wait for a later run."`
	ShowHeld bool  `help:"Also print the best of what was held back; inbox approve takes their ids too."`
	extractorFlags
	ChooseModel bool `help:"Ask again whether one of your agents may read your history, and keep the answer."`
}

func (*distillCmd) Help() string {
	return `Finds the preferences, conventions, corrections and decisions in what you have typed to your agents, and adds the most repeated to the inbox, each with your own words as evidence. The first run on a terminal asks whether your own agent may be the model; none is used unless you choose one. Sessions that have not changed are not read again.

Examples:

  hmem-import distill
  hmem-import distill --all-projects --limit 25
  hmem-import distill --choose-model
  hmem-import distill --extractor pi --dry-run
  hmem-import distill --extractor openai --base-url http://localhost:11434/v1 --model qwen3:8b`
}

func (c *distillCmd) Run(ctx context.Context, a *env) error {
	settings, err := a.Settings()
	if err != nil {
		return err
	}
	options := distillOptions{dryRunFlag: c.dryRunFlag, limit: settings.Distill.Limit, ownProject: len(c.Paths)+len(c.Sessions) == 0}
	if c.Limit != nil {
		options.limit = int(*c.Limit)
	}
	if options.model, err = a.extractor(c.extractorFlags); err != nil {
		return err
	}
	chosen := a.choosesExtractor(c.extractorFlags)
	switch {
	case c.ChooseModel && chosen:
		return app.UsageErrorf("--choose-model has nothing to ask: %s chooses the model", cmp.Or(settings.Origin("distill.extractor"), "--extractor"))
	case c.ChooseModel && !a.mayAsk(c.DryRun):
		return app.UsageErrorf("--choose-model needs a terminal, and neither --yes nor --dry-run; elsewhere use --extractor or distill.extractor")
	}
	h, err := a.FindHistory(ctx, c.selection(), c.Paths)
	if err != nil {
		return err
	}
	options.alone = !options.ownProject && len(h.Sessions) == 1
	if !chosen {
		if options.model, err = c.extractorByConsent(ctx, a, h, options); err != nil {
			return err
		}
	}
	if options.model != nil && !a.JSON {
		a.hintf("Model: %s, with %s.", options.model.name, options.model.Destination())
	}
	result, err := a.distill(ctx, h, options)
	if err != nil {
		return err
	}
	if err := a.reportDistilled(result, c); err != nil {
		return err
	}
	a.ExplainEmpty(ctx, h)
	return errors.Join(result.outcome(), h.Outcome())
}

// distillOptions are what differs between the command and a hook's worker.
type distillOptions struct {
	dryRunFlag
	model *extractor // nil for none
	// budget is charged for the model's calls, if it is set.
	budget *hooks.Budget
	limit  int
	// alone takes each session by itself, with its summary or recent conversation.
	alone bool
	// background only appends to the inbox, up to its cap on open entries.
	background bool
	// ownProject also lists what waits in the working directory's project.
	ownProject bool
}

// distilled is the outcome of a run. Ready holds only what was added to the inbox.
type distilled struct {
	*distill.Report
	skipped []importer.Skipped
	inbox   string
}

// distill distils a history and adds the best candidates to the inbox. It prints
// only warnings and progress; failed sessions and calls are in Failures.
func (a *env) distill(ctx context.Context, h *app.History, options distillOptions) (*distilled, error) {
	var objections []error
	if options.model != nil {
		if h, objections = options.model.allowedPart(h); len(objections) > 0 && len(h.Sessions) == 0 {
			return nil, errors.Join(objections...)
		}
		options.ownProject = options.ownProject && len(objections) == 0
	}
	distiller, admitted, err := a.Distiller(ctx, h, options.manifestMode())
	if err != nil {
		return nil, err
	}
	if options.model != nil {
		distiller.Model, distiller.ModelOptions = options.model.Client, options.model.options
		if options.budget != nil {
			distiller.Model = options.budget.Meter(distiller.Model)
		}
	}
	request := distill.Request{Sessions: admitted.Sessions, Window: h.Selection.Window, Known: h.Searched(), Alone: options.alone, Background: options.background, Limit: options.limit}
	if current, err := a.Project(); err != nil {
		return nil, err
	} else if options.ownProject || slices.ContainsFunc(admitted.Sessions, func(p transcripts.Placed) bool { return p.Project.Root == current.Root }) {
		// The rules in force are those of the checkout that the user stands in.
		request.Projects = []project.Project{current}
	}
	box, err := a.Inbox(ctx, options.manifestMode())
	if err != nil {
		return nil, err
	}
	var report *distill.Report
	added, err := a.AddToInbox(ctx, box, options.background, func() ([]manifest.Candidate, error) {
		report, err = distiller.Distill(ctx, request)
		distiller.Progress("", 0, 0)
		if err != nil {
			return nil, err
		}
		a.WarnOfReading(report)
		return report.Ready, nil
	})
	if err != nil {
		return nil, err
	}
	report.Failures = append(report.Failures, objections...)
	result := &distilled{Report: report, skipped: admitted.Skipped, inbox: box.Path}
	for _, skipped := range report.Skipped {
		result.skipped = append(result.skipped, importer.Skipped{Agent: skipped.Session.Agent, Session: skipped.Session.ID, Reason: skipped.Reason})
	}
	report.Held.OverLimit += len(report.Ready) - len(added)
	report.Ready = added
	return result, nil
}

// estimate returns what a dry run would report as sent to the model. It prints nothing.
func (a *env) estimate(ctx context.Context, h *app.History, options distillOptions, model *extractor) (*distill.ModelUse, error) {
	quiet := &env{console: console{stdout: io.Discard, stderr: io.Discard}, App: a.Quiet()}
	defer quiet.Close()
	options.DryRun, options.model = true, model
	result, err := quiet.distill(ctx, h, options)
	if err != nil {
		return nil, err
	}
	return result.Model, nil
}

// outcome is the error with which a run ends after it has done what it could.
func (d *distilled) outcome() error {
	if len(d.Failures) == 0 {
		return nil
	}
	err := fmt.Errorf("%s: see above. Nothing is lost, and the same command tries again", count(len(d.Failures), "failure"))
	noCallWorked := d.Model != nil && d.Model.Failed > 0 && d.Model.Messages == 0
	if len(d.Ready) == 0 && (noCallWorked || len(d.Agents) == 0) {
		return err
	}
	return app.PartialErrorf("%w", err)
}
