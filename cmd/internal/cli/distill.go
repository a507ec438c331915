package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate"
	"hmem-import/curate/distill"
	"hmem-import/inbox"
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

func (c *distillCmd) Run(ctx context.Context, a *app) error {
	settings, err := a.settings()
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
		return usageErrorf("--choose-model has nothing to ask: %s chooses the model", cmp.Or(settings.Origin("distill.extractor"), "--extractor"))
	case c.ChooseModel && !a.mayAsk(c.DryRun):
		return usageErrorf("--choose-model needs a terminal, and neither --yes nor --dry-run; elsewhere use --extractor or distill.extractor")
	}
	h, err := a.findHistory(ctx, c.selectionFlags, c.Paths)
	if err != nil {
		return err
	}
	options.alone = !options.ownProject && len(h.sessions) == 1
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
	a.explainEmpty(ctx, h)
	return errors.Join(result.outcome(), h.outcome())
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
	skipped []skippedSession
	inbox   string
}

// distill distils a history and adds the best candidates to the inbox. It prints
// only warnings and progress; failed sessions and calls are in Failures.
func (a *app) distill(ctx context.Context, h *history, options distillOptions) (*distilled, error) {
	var objections []error
	if options.model != nil {
		if h, objections = options.model.allowedPart(h); len(objections) > 0 && len(h.sessions) == 0 {
			return nil, errors.Join(objections...)
		}
		options.ownProject = options.ownProject && len(objections) == 0
	}
	distiller, admitted, err := a.distiller(ctx, h, options.manifestMode())
	if err != nil {
		return nil, err
	}
	if options.model != nil {
		distiller.Model, distiller.ModelOptions = options.model.Client, options.model.options
		if options.budget != nil {
			distiller.Model = options.budget.Meter(distiller.Model)
		}
	}
	request := distill.Request{Sessions: admitted.sessions, Window: h.window, Known: h.searched(), Alone: options.alone, Background: options.background, Limit: options.limit}
	if current, err := a.project(); err != nil {
		return nil, err
	} else if options.ownProject || slices.ContainsFunc(admitted.sessions, func(p transcripts.Placed) bool { return p.Project.Root == current.Root }) {
		// The rules in force are those of the checkout that the user stands in.
		request.Projects = []project.Project{current}
	}
	box, err := a.inbox(ctx, options.manifestMode())
	if err != nil {
		return nil, err
	}
	// The user's rewordings and deletions come first: new evidence is matched against them.
	if _, err := a.enter(ctx, box, nil, options.background); err != nil {
		return nil, err
	}
	bar := a.newStepBar()
	distiller.Progress = bar.show
	report, err := distiller.Distill(ctx, request)
	bar.close()
	if err != nil {
		return nil, err
	}
	report.Failures = append(report.Failures, objections...)
	result := &distilled{Report: report, skipped: admitted.skipped, inbox: box.Path}
	for _, skipped := range report.Skipped {
		result.skipped = append(result.skipped, skippedSession{Agent: skipped.Session.Agent, Session: skipped.Session.ID, Reason: skipped.Reason})
	}
	a.warnOfReading(report)
	ready := len(report.Ready)
	listing, err := a.enter(ctx, box, report.Ready, options.background)
	if err != nil {
		return nil, err
	}
	a.warnOfInbox(box.Path, listing.problems, nil)
	report.Ready = slices.DeleteFunc(report.Ready, func(c curate.Candidate) bool { return !listing.has[c.ID] })
	report.Held.OverLimit += ready - len(report.Ready)
	return result, nil
}

// estimate returns what a dry run would report as sent to the model. It prints nothing.
func (a *app) estimate(ctx context.Context, h *history, options distillOptions, model *extractor) (*distill.ModelUse, error) {
	quiet := &app{console: console{globalFlags: a.globalFlags, stdout: io.Discard, stderr: io.Discard}, assigned: a.assigned, resolver: a.resolver}
	defer quiet.close()
	options.DryRun, options.model = true, model
	result, err := quiet.distill(ctx, h, options)
	if err != nil {
		return nil, err
	}
	return result.Model, nil
}

// entered is what came of putting candidates into the inbox.
type entered struct {
	has      map[string]bool
	problems []inbox.Problem
}

// enter takes in the user's edits to the inbox, and lists the candidates.
func (a *app) enter(ctx context.Context, box *curate.Inbox, candidates []curate.Candidate, appendOnly bool) (entered, error) {
	ids := make([]string, len(candidates))
	for i := range candidates {
		ids[i] = candidates[i].ID
	}
	result := entered{has: map[string]bool{}}
	if appendOnly {
		added, err := box.Append(ctx, ids...)
		for _, id := range added {
			result.has[id] = true
		}
		return result, err
	}
	listing, err := box.Add(ctx, ids...)
	if err != nil {
		return result, err
	}
	// A dry run leaves the file as it was, so a second look would say it all again.
	if len(ids) == 0 || box.Manifest.Mode() == manifest.ReadWrite {
		a.warnOfInbox(box.Path, nil, listing.Notices)
	}
	for i := range listing.Items {
		result.has[listing.Items[i].ID] = true
	}
	result.problems = listing.Problems
	return result, nil
}

// recordHistory brings the manifest's sessions and sightings up to date, and adds
// nothing to the inbox. Sessions that cannot be read become failures of h.
func (a *app) recordHistory(ctx context.Context, h *history, mode manifest.Mode) (*distill.Report, error) {
	distiller, admitted, err := a.distiller(ctx, h, mode)
	if err != nil {
		return nil, err
	}
	bar := a.newStepBar()
	distiller.Progress = bar.show
	report, err := distiller.Record(ctx, distill.Request{Sessions: admitted.sessions, Window: h.window, Known: h.searched()})
	bar.close()
	if err != nil {
		return nil, err
	}
	a.warnOfReading(report)
	a.withdrawFromInbox(ctx, distiller.Manifest)
	for _, failure := range report.Failures {
		a.fail(h, failure)
	}
	return report, nil
}

// distiller returns one with no model, and the sessions that it may read.
func (a *app) distiller(ctx context.Context, h *history, mode manifest.Mode) (*distill.Distiller, *admitted, error) {
	router, err := a.router(routeFlags{})
	if err != nil {
		return nil, nil, err
	}
	m, err := a.manifest(ctx, mode)
	if err != nil {
		return nil, nil, err
	}
	admitted, err := a.admit(ctx, h, m, a.optOutOf(router, h), false)
	if err != nil {
		return nil, nil, err
	}
	patterns := func(p project.Project) ([]string, error) {
		settings, err := a.settingsFor(p)
		if err != nil {
			return nil, err
		}
		return config.Strings(settings.Distill.RememberPatterns), nil
	}
	return &distill.Distiller{Manifest: m, Loader: admitted.loader, Patterns: patterns}, admitted, nil
}

// searched returns all the sessions that exist, or nil if some may have been missed.
func (h *history) searched() []transcripts.Placed {
	if len(h.failures) > 0 {
		return nil
	}
	return h.known
}

func (a *app) warnOfReading(report *distill.Report) {
	for _, problems := range report.Damage {
		a.warnOfDamage(problems)
	}
	for _, warning := range report.Warnings {
		a.warnf("%v", warning)
	}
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
	return partialError{err}
}
