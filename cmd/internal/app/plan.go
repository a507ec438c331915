package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"hmem-import/cmd/internal/config"
	"hmem-import/importer"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// PlanOptions are common to the use cases that plan documents and deliver them.
type PlanOptions struct {
	Selection Selection
	Routing   Routing
	DryRun    bool
	// CheckServer asks the server what it holds, even in a dry run.
	CheckServer bool
	// Wait, for one document, overrides the setting.
	Wait config.Duration
	// MaxDocuments is 0 for no limit.
	MaxDocuments int
}

// contact says when the server may be asked. usual is for a run that is no preview.
func (o PlanOptions) contact(usual importer.Contact) importer.Contact {
	switch {
	case o.CheckServer:
		return importer.Always
	case o.DryRun:
		return importer.Never
	}
	return usual
}

// ImportReport is a plan before or after it is applied.
type ImportReport struct {
	*importer.Plan
	DryRun bool `json:"dry_run"`
	// Price is that of the estimate's input tokens, when one is configured.
	Price    *Price                  `json:"price,omitzero"`
	Summary  map[importer.Status]int `json:"summary"`
	Manifest string                  `json:"manifest"`
}

// Price is what an import is expected to cost.
type Price struct {
	Extraction    float64 `json:"extraction"`
	Consolidation float64 `json:"consolidation"`
	Currency      string  `json:"currency"`
}

// Statuses are the keys of a report's summary, in the order in which to show them.
var Statuses = []importer.Status{
	importer.StatusNew, importer.StatusChanged, importer.StatusStored, importer.StatusEmpty,
	importer.StatusPending, importer.StatusFailed, importer.StatusDeleted, importer.StatusUnchanged,
}

func (a *App) newImportReport(plan *importer.Plan, m *manifest.Manifest, dryRun bool) *ImportReport {
	report := &ImportReport{Plan: plan, DryRun: dryRun, Manifest: m.Path()}
	if _, settings, err := a.here(); err == nil && settings.Import.PricePerM > 0 {
		perToken := settings.Import.PricePerM / 1e6
		report.Price = &Price{
			Extraction:    perToken * float64(plan.Estimate.InputTokens),
			Consolidation: perToken * float64(plan.Estimate.Consolidation.InputTokens),
			Currency:      settings.Import.Currency,
		}
	}
	return report
}

// importer returns the importer, which in a dry run cannot write.
func (a *App) importer(ctx context.Context, dryRun bool, wait config.Duration) (*importer.Importer, error) {
	_, settings, err := a.here()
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
		Wait:     time.Duration(cmp.Or(wait, settings.Import.Wait)),
		Warn: func(message string) {
			if !warned[message] {
				warned[message] = true
				a.warnf("%s", message)
			}
		},
	}, nil
}

// importSelection applies the opt-outs to a history and readies it for the importer.
func (a *App) importSelection(ctx context.Context, h *history, m *manifest.Manifest, o PlanOptions, usual importer.Contact, subagents bool) (importer.Selection, []transcripts.Skipped, error) {
	router, err := a.askingRouter(ctx, o.Routing, o.contact(usual))
	if err != nil {
		return importer.Selection{}, nil, err
	}
	allowed, err := a.admit(ctx, h, m, router, subagents)
	if err != nil {
		return importer.Selection{}, nil, err
	}
	return importer.Selection{
		Sessions: allowed.sessions, Relatives: h.relatives(), Window: h.Selection.Window,
		Loader: allowed.loader, Route: router.Route, Damaged: a.warnOfDamage, Contact: o.contact(usual),
		OptOut: func(session transcripts.Placed) string {
			return cmp.Or(router.OptOut(session), allowed.lasting(session))
		},
	}, allowed.skipped, nil
}

// deliver applies the report's plan, unless it is a dry run, and completes the
// report, also when delivery stops early.
func (a *App) deliver(ctx context.Context, imp *importer.Importer, r *ImportReport, options importer.ApplyOptions) error {
	var stopped error
	if !r.DryRun {
		done, total := 0, r.Queued()
		a.progress("Sending", done, total)
		options.Done = func(*importer.Document) {
			done++
			a.progress("Sending", done, total)
		}
		stopped = imp.Apply(ctx, r.Plan, options)
		a.progress("", 0, 0)
	}
	r.Summary = map[importer.Status]int{}
	for _, status := range Statuses {
		r.Summary[status] = 0
	}
	for _, d := range r.Documents {
		r.Summary[d.Status]++
	}
	return r.outcome(stopped)
}

// outcome is the error with which the command ends.
func (r *ImportReport) outcome(stopped error) error {
	// A server that is down stops both planning and delivery, and is named once.
	problems := errors.Join(append(slices.DeleteFunc(slices.Clone(r.Errors), func(err error) bool { return errors.Is(stopped, err) }), stopped)...)
	unfinished := r.Summary[importer.StatusFailed] + r.Summary[importer.StatusPending]
	done := r.Summary[importer.StatusStored] + r.Summary[importer.StatusEmpty] + r.Summary[importer.StatusDeleted]
	switch {
	case problems != nil && (len(r.Documents) == 0 || (stopped != nil && done+r.Summary[importer.StatusFailed] == 0)):
		return problems
	case problems != nil:
		return PartialErrorf("%w", problems)
	case unfinished > 0 && !r.DryRun:
		return PartialErrorf("%s not finished: `hmem-import retry` takes up where this run ended", Count(unfinished, "document"))
	}
	return nil
}
