package app

import (
	"cmp"
	"context"
	"time"

	"hmem-import/cmd/internal/config"
	"hmem-import/importer"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Importer returns the importer, which in a dry run cannot write.
func (a *App) Importer(ctx context.Context, dryRun bool, wait config.Duration) (*importer.Importer, error) {
	settings, err := a.Settings()
	if err != nil {
		return nil, err
	}
	mode := manifest.ReadWrite
	if dryRun {
		mode = manifest.ReadOnly
	}
	m, err := a.Manifest(ctx, mode)
	if err != nil {
		return nil, err
	}
	warned := map[string]bool{}
	return &importer.Importer{
		Manifest: m,
		Redactor: func(dir string) (*redact.Redactor, error) { return a.RedactorFor(a.Resolver.Resolve(dir)) },
		Key:      a.KeyFor,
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

// ImportSelection applies the opt-outs to a history and readies it for the importer.
func (a *App) ImportSelection(ctx context.Context, h *History, m *manifest.Manifest, routing Routing, subagents bool) (importer.Selection, []importer.Skipped, error) {
	router, err := a.Router(routing)
	if err != nil {
		return importer.Selection{}, nil, err
	}
	allowed, err := a.Admit(ctx, h, m, a.OptOutOf(router, h), subagents)
	if err != nil {
		return importer.Selection{}, nil, err
	}
	return importer.Selection{
		Sessions: allowed.Sessions, Relatives: h.Relatives(), Window: h.Selection.Window,
		Loader: allowed.Loader, Route: router.Route, Damaged: a.WarnOfDamage,
		OptOut: func(session transcripts.Placed) string {
			return cmp.Or(router.OptOut(session), allowed.Lasting(session))
		},
	}, allowed.Skipped, nil
}
