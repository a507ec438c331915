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
	"hmem-import/curate/agentsmd"
	"hmem-import/curate/distill"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// DistillOptions say what to distill, and with which model.
type DistillOptions struct {
	Selection Selection
	// Paths are files and folders to read in place of the agents' histories.
	Paths []string
	// Limit, if set, replaces the setting distill.limit.
	Limit    *uint
	ShowHeld bool
	DryRun   bool
	Model    ModelChoice
	// ChooseModel asks again, whatever answer is kept.
	ChooseModel bool
	Ask         AskModel
	// UsingModel is told of the model before anything is sent to it.
	UsingModel func(*Extractor)
}

// DistillReport is the outcome of a run. Ready and Candidates are those that it added to the inbox.
type DistillReport struct {
	Candidates      []CandidateJSON `json:"candidates"`
	*distill.Report `json:",embed"`
	BestHeld        []heldJSON  `json:"held,omitempty"`
	Errors          []string    `json:"failures"`
	Inbox           string      `json:"inbox"`
	DryRun          bool        `json:"dry_run"`
	Shared          *SharedUse  `json:"shared,omitempty"`
	RulesToAdd      []RuleToAdd `json:"global_rules_to_add,omitempty"`
	// Hint says why there were no sessions.
	Hint string `json:"-"`
}

type heldJSON struct {
	CandidateJSON
	Reason string `json:"reason"`
}

// Distill finds the sessions, chooses the model, and adds the best candidates to the inbox.
func (a *App) Distill(ctx context.Context, options DistillOptions) (*DistillReport, error) {
	_, settings, err := a.here()
	if err != nil {
		return nil, err
	}
	run := distillRun{dryRun: options.DryRun, limit: settings.Distill.Limit, ownProject: len(options.Paths)+len(options.Selection.Sessions) == 0}
	if options.Limit != nil {
		run.limit = int(*options.Limit)
	}
	if run.model, err = a.extractor(options.Model); err != nil {
		return nil, err
	}
	chosen := a.choosesExtractor(options.Model)
	switch {
	case options.ChooseModel && chosen:
		return nil, UsageErrorf("--choose-model has nothing to ask: %s chooses the model", cmp.Or(settings.Origin("distill.extractor"), "--extractor"))
	case options.ChooseModel && options.Ask == nil:
		return nil, UsageErrorf("--choose-model needs a terminal, and neither --yes nor --dry-run; elsewhere use --extractor or distill.extractor")
	}
	options.Selection.prompts = true
	h, err := a.findHistory(ctx, options.Selection, options.Paths)
	if err != nil {
		return nil, err
	}
	run.alone = !run.ownProject && len(h.Sessions) == 1
	if !chosen {
		if run.model, err = a.extractorByConsent(ctx, h, options, run); err != nil {
			return nil, err
		}
	}
	if run.model != nil {
		options.UsingModel(run.model)
	}
	report, err := a.distill(ctx, h, run)
	if err != nil {
		return nil, err
	}
	if report.RulesToAdd, err = a.globalRulesToAdd(ctx, writeMode(run.dryRun)); err != nil {
		return nil, err
	}
	report.Candidates, report.Hint = candidatesJSON(report.Ready), a.emptyHint(ctx, h)
	if !options.ShowHeld {
		report.Unlisted = nil
	}
	for _, held := range report.Unlisted {
		report.BestHeld = append(report.BestHeld, heldJSON{candidateJSONOf(&held.Candidate), held.Reason})
	}
	for _, failure := range report.Failures {
		a.hintf("error: %v", failure)
		report.Errors = append(report.Errors, failure.Error())
	}
	return report, errors.Join(report.outcome(), h.outcome())
}

// distillRun is what differs between the command and a hook's worker.
type distillRun struct {
	dryRun bool
	model  *Extractor // nil for none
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

// distill adds the best candidates of a history to the inbox.
// Failed sessions and calls are in Failures.
func (a *App) distill(ctx context.Context, h *history, run distillRun) (*DistillReport, error) {
	var objections []error
	if run.model != nil {
		if h, objections = run.model.allowedPart(h); len(objections) > 0 && len(h.Sessions) == 0 {
			return nil, errors.Join(objections...)
		}
		run.ownProject = run.ownProject && len(objections) == 0
	}
	distiller, admitted, err := a.distiller(ctx, h, writeMode(run.dryRun))
	if err != nil {
		return nil, err
	}
	if run.model != nil {
		distiller.Model, distiller.ModelOptions = run.model.Client, run.model.options
		if run.budget != nil {
			distiller.Model = run.budget.Meter(distiller.Model)
		}
	}
	request := distill.Request{Sessions: admitted.sessions, Window: h.Selection.Window, Known: h.searched(), Alone: run.alone, Background: run.background, Limit: run.limit}
	if current, err := a.project(); err != nil {
		return nil, err
	} else if run.ownProject || slices.ContainsFunc(admitted.sessions, func(p transcripts.Placed) bool { return p.Project.Root == current.Root }) {
		// The rules in force are those of the checkout that the user stands in.
		request.Projects = []project.Project{current}
	}
	box, err := a.inbox(ctx, writeMode(run.dryRun))
	if err != nil {
		return nil, err
	}
	var report *distill.Report
	added, err := a.addToInbox(ctx, box, run.background, func() ([]manifest.Candidate, error) {
		report, err = distiller.Distill(ctx, request)
		a.progress("", 0, 0)
		if err != nil {
			return nil, err
		}
		a.warnOfReading(report)
		return report.Ready, nil
	})
	if err == nil && len(added) > 0 && !run.dryRun && !run.background {
		err = distiller.Settle(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	report.Failures = append(report.Failures, objections...)
	report.Skipped = append(admitted.skipped, report.Skipped...)
	report.Held.OverLimit += len(report.Ready) - len(added)
	report.Ready = added
	return &DistillReport{Report: report, Inbox: box.Path, DryRun: run.dryRun, Shared: sharedUseOf(admitted.sessions)}, nil
}

// estimate returns what a dry run would report as sent to the model. It warns of nothing.
func (a *App) estimate(ctx context.Context, h *history, run distillRun, model *Extractor) (*distill.ModelUse, error) {
	quiet := a.quiet()
	defer quiet.Close()
	run.dryRun, run.model = true, model
	result, err := quiet.distill(ctx, h, run)
	if err != nil {
		return nil, err
	}
	return result.Model, nil
}

// recordHistory brings the manifest's sessions and sightings up to date, and adds
// nothing to the inbox. Sessions that cannot be read become failures of h.
func (a *App) recordHistory(ctx context.Context, h *history, mode manifest.Mode) (*manifest.Manifest, error) {
	distiller, admitted, err := a.distiller(ctx, h, mode)
	if err != nil {
		return nil, err
	}
	report, err := distiller.Record(ctx, distill.Request{Sessions: admitted.sessions, Window: h.Selection.Window, Known: h.searched()})
	a.progress("", 0, 0)
	if err != nil {
		return nil, err
	}
	a.warnOfReading(report)
	a.withdrawFromInbox(ctx, distiller.Manifest)
	for _, failure := range report.Failures {
		a.fail(h, failure)
	}
	return distiller.Manifest, nil
}

// distiller returns one with no model, and the sessions that it may read.
func (a *App) distiller(ctx context.Context, h *history, mode manifest.Mode) (*distill.Distiller, *admission, error) {
	router, err := a.router(Routing{})
	if err != nil {
		return nil, nil, err
	}
	m, err := a.manifest(ctx, mode)
	if err != nil {
		return nil, nil, err
	}
	admitted, err := a.admit(ctx, h, m, router, false)
	if err == nil {
		err = admitted.keepExpiredOwn(ctx, m)
	}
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
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, nil, err
	}
	return &distill.Distiller{
		Agents: Agents, Manifest: m, Loader: admitted.loader, Patterns: patterns, Places: a.placesToSuggest, Progress: a.progress,
		SharesDecisions: settings.Sync.Dir != "",
	}, admitted, nil
}

// placesToSuggest has none for a project whose settings say where its rules go.
func (a *App) placesToSuggest(p project.Project) []string {
	settings, err := a.settingsFor(p)
	root := project.RealPath(cmp.Or(p.Checkout, p.Root))
	if err != nil || p.Root == "" || p.Gone || settings.Promote.File != "" || settings.Promote.Heading != agentsmd.DefaultHeading {
		return nil
	}
	places := agentsmd.Places(Agents, root, agentsmd.ProjectTargets(Agents, root, root)[0].Path)
	return slices.DeleteFunc(places, func(place string) bool { return strings.HasSuffix(place, "#"+agentsmd.DefaultHeading) })
}

func (a *App) warnOfReading(report *distill.Report) {
	for _, problems := range report.Damage {
		a.warnOfDamage(problems)
	}
	a.warnOfAll(report.Warnings)
}

// outcome is the error with which a run ends after it has done what it could.
func (d *DistillReport) outcome() error {
	if len(d.Failures) == 0 {
		return nil
	}
	err := fmt.Errorf("%s: see above. Nothing is lost, and the same command tries again", Count(len(d.Failures), "failure"))
	noCallWorked := d.Model != nil && d.Model.Failed > 0 && d.Model.Messages == 0
	if len(d.Ready) > 0 || !noCallWorked && len(d.Agents) > 0 {
		err = PartialError{err}
	}
	return err
}
