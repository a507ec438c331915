package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hmem-import/importer"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// importer returns the importer, which in a dry run cannot write.
func (a *app) importer(ctx context.Context, dryRun bool, wait waitFlag) (*importer.Importer, error) {
	settings, err := a.settings()
	if err != nil {
		return nil, err
	}
	mode := manifest.ReadWrite
	if dryRun {
		mode = manifest.ReadOnly
	}
	m, err := a.manifest(ctx, mode)
	if err != nil {
		return nil, err
	}
	warned := map[string]bool{}
	return &importer.Importer{
		Manifest: m,
		Redactor: func(dir string) (*redact.Redactor, error) { return a.redactorFor(a.resolver.Resolve(dir)) },
		Key:      a.keyFor,
		InFlight: settings.Import.InFlight,
		Wait:     time.Duration(cmp.Or(wait.Wait, settings.Import.Wait)),
		Warn: func(message string) {
			if !warned[message] {
				warned[message] = true
				a.warnf("%s", message)
			}
		},
	}, nil
}

// selection applies the opt-outs to a history and readies it for the importer.
func (a *app) selection(ctx context.Context, h *history, m *manifest.Manifest, flags routeFlags, subagents bool) (importer.Selection, []skippedSession, error) {
	router, err := a.router(flags)
	if err != nil {
		return importer.Selection{}, nil, err
	}
	allowed, err := a.admit(ctx, h, m, a.optOutOf(router, h), subagents)
	if err != nil {
		return importer.Selection{}, nil, err
	}
	return importer.Selection{
		Sessions: allowed.sessions, Relatives: h.relatives(), Window: h.window,
		Loader: allowed.loader, Route: router.Route, Damaged: a.warnOfDamage,
		OptOut: func(session transcripts.Placed) string {
			return cmp.Or(router.OptOut(session), allowed.lasting(session))
		},
	}, allowed.skipped, nil
}

// importHistory plans an import, applies it unless it is a dry run, and reports.
func (a *app) importHistory(ctx context.Context, h *history, flags importFlags) error {
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return err
	}
	// With no session there is nothing to record, so no state is created.
	imp, err := a.importer(ctx, flags.DryRun || len(h.sessions) == 0, flags.waitFlag)
	if err != nil {
		return err
	}
	selection, skipped, err := a.selection(ctx, h, imp.Manifest, flags.routeFlags, flags.Subagents || settings.Import.Subagents)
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
	return cmp.Or(err, h.outcome())
}

// acceptMove takes a flag that names the new place as the user's word.
func (a *app) acceptMove(ctx context.Context, move importer.Move, flags importFlags) (bool, error) {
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
func (a *app) applyAndReport(ctx context.Context, imp *importer.Importer, report *importReport, options importer.ApplyOptions) error {
	stopped := a.apply(ctx, imp, report, options)
	if err := a.report(report, report.write); err != nil {
		return err
	}
	report.hint(a)
	return report.outcome(stopped)
}

func (a *app) apply(ctx context.Context, imp *importer.Importer, report *importReport, options importer.ApplyOptions) error {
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
		return partialError{problems}
	case unfinished > 0 && !r.DryRun:
		return partialErrorf("%s not finished: `hmem-import retry` takes up where this run ended", count(unfinished, "document"))
	}
	return nil
}
