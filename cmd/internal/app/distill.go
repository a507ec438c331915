package app

import (
	"context"

	"hmem-import/cmd/internal/config"
	"hmem-import/curate/distill"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// recordHistory brings the manifest's sessions and sightings up to date, and adds
// nothing to the inbox. Sessions that cannot be read become failures of h.
func (a *App) recordHistory(ctx context.Context, h *History, mode manifest.Mode) (*manifest.Manifest, error) {
	distiller, admitted, err := a.Distiller(ctx, h, mode)
	if err != nil {
		return nil, err
	}
	report, err := distiller.Record(ctx, distill.Request{Sessions: admitted.Sessions, Window: h.Selection.Window, Known: h.Searched()})
	a.progress("", 0, 0)
	if err != nil {
		return nil, err
	}
	a.WarnOfReading(report)
	a.WithdrawFromInbox(ctx, distiller.Manifest)
	for _, failure := range report.Failures {
		a.Fail(h, failure)
	}
	return distiller.Manifest, nil
}

// distiller returns one with no model, and the sessions that it may read.
func (a *App) Distiller(ctx context.Context, h *History, mode manifest.Mode) (*distill.Distiller, *Admitted, error) {
	router, err := a.Router(Routing{})
	if err != nil {
		return nil, nil, err
	}
	m, err := a.Manifest(ctx, mode)
	if err != nil {
		return nil, nil, err
	}
	admitted, err := a.Admit(ctx, h, m, a.OptOutOf(router, h), false)
	if err != nil {
		return nil, nil, err
	}
	patterns := func(p project.Project) ([]string, error) {
		settings, err := a.SettingsFor(p)
		if err != nil {
			return nil, err
		}
		return config.Strings(settings.Distill.RememberPatterns), nil
	}
	return &distill.Distiller{Manifest: m, Loader: admitted.Loader, Patterns: patterns, Progress: a.progress}, admitted, nil
}

func (a *App) WarnOfReading(report *distill.Report) {
	for _, problems := range report.Damage {
		a.WarnOfDamage(problems)
	}
	a.warnOfAll(report.Warnings)
}
