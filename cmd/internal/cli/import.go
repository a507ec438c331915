package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer"
	"hmem-import/transcripts/project"
)

// importHistory plans an import, applies it unless it is a dry run, and reports.
func (a *env) importHistory(ctx context.Context, h *app.History, flags importFlags) error {
	settings, err := a.SettingsFor(project.Project{})
	if err != nil {
		return err
	}
	// With no session there is nothing to record, so no state is created.
	imp, err := a.Importer(ctx, flags.DryRun || len(h.Sessions) == 0, flags.Wait)
	if err != nil {
		return err
	}
	selection, skipped, err := a.ImportSelection(ctx, h, imp.Manifest, app.Routing(flags.routeFlags), flags.Subagents || settings.Import.Subagents)
	if err != nil {
		return err
	}
	selection.Contact = contactFor(flags.DryRun, flags.CheckServer, importer.WhenChanged)
	plan, err := imp.Plan(ctx, selection, importer.Options{
		AllLeaves: flags.AllLeaves || settings.Import.AllLeaves, Force: flags.Force, ShowContent: flags.ShowContent,
		MaxDocuments: int(flags.MaxDocuments), MaxTokens: int(flags.MaxTokens),
		AcceptMove: func(move importer.Move) (bool, error) { return a.acceptMove(ctx, move, flags) },
	})
	if err != nil {
		return err
	}
	defer plan.Close()
	for _, s := range skipped {
		plan.Skipped = append(plan.Skipped, importer.Skipped(s))
	}
	report := newImportReport(plan, imp.Manifest, settings.Import, flags.DryRun)
	if !flags.DryRun && plan.Estimate.InputTokens > settings.Import.ConfirmOver {
		question := fmt.Sprintf("This sends %s.\n%s\nImport?", count(plan.Queued(), "document"), report.price())
		if agreed, err := a.confirm(ctx, question); !agreed {
			a.hintf("Nothing was sent. --max-tokens imports a part.")
			return err
		}
	}
	report.forced = flags.Force
	err = a.applyAndReport(ctx, imp, report, importer.ApplyOptions{DeferConsolidation: flags.DeferConsolidation})
	return cmp.Or(err, h.Outcome())
}

// acceptMove takes a flag that names the new place as the user's word.
func (a *env) acceptMove(ctx context.Context, move importer.Move, flags importFlags) (bool, error) {
	serverNamed := move.From.Server == move.To.Server || flags.Server != ""
	bankNamed := move.From.Bank == move.To.Bank || flags.Bank != ""
	switch {
	case a.Yes || flags.Like != "" || (serverNamed && bankNamed):
		return true, nil
	case flags.DryRun || !a.interactive():
		return false, nil
	}
	return a.confirm(ctx, fmt.Sprintf("The sessions of %s went to %s.\nImport them into %s too?", move.Project, move.From, move.To))
}

// applyAndReport delivers a plan, unless it is a dry run, and prints the result
// even when delivery stopped early.
func (a *env) applyAndReport(ctx context.Context, imp *importer.Importer, report *importReport, options importer.ApplyOptions) error {
	stopped := a.apply(ctx, imp, report, options)
	if err := a.report(report, report.write); err != nil {
		return err
	}
	report.hint(a)
	return report.outcome(stopped)
}

func (a *env) apply(ctx context.Context, imp *importer.Importer, report *importReport, options importer.ApplyOptions) error {
	defer report.summarise()
	if report.DryRun {
		return nil
	}
	bar := a.progress("Sending", report.Queued())
	defer bar.finish()
	options.Done = func(*importer.Document) { bar.step() }
	return imp.Apply(ctx, report.Plan, options)
}

// outcome is the error with which the command ends.
func (r *importReport) outcome(stopped error) error {
	// A server that is down stops both planning and delivery, and is named once.
	problems := errors.Join(append(slices.DeleteFunc(slices.Clone(r.Errors), func(err error) bool { return errors.Is(stopped, err) }), stopped)...)
	unfinished := r.Summary[importer.StatusFailed] + r.Summary[importer.StatusPending]
	done := r.Summary[importer.StatusStored] + r.Summary[importer.StatusEmpty] + r.Summary[importer.StatusDeleted]
	switch {
	case problems != nil && (len(r.Documents) == 0 || (stopped != nil && done+r.Summary[importer.StatusFailed] == 0)):
		return problems
	case problems != nil:
		return app.PartialErrorf("%w", problems)
	case unfinished > 0 && !r.DryRun:
		return app.PartialErrorf("%s not finished: `hmem-import retry` takes up where this run ended", count(unfinished, "document"))
	}
	return nil
}
