package cli

import (
	"context"

	"hmem-import/importer"
	"hmem-import/transcripts"
)

type retryCmd struct {
	dryRunFlag
	agentFlag
	waitFlag
	Sessions    []string `name:"session" placeholder:"ID" help:"Only these sessions: an id, or a unique part of one."`
	Server      string   `placeholder:"URL" help:"Only what waits for this server."`
	Bank        string   `placeholder:"ID" help:"Only what waits for this bank."`
	AllProjects bool     `hidden:"" help:"Retry takes every project anyway."`
}

func (*retryCmd) Help() string {
	return `Takes up the documents and promoted notes of every project, from the manifest, each to the bank that it was meant for. An empty document is extracted again, at its full price.

Example:

  hmem-import retry --dry-run`
}

func (c *retryCmd) Run(ctx context.Context, a *app) error {
	settings, err := a.settings()
	if err != nil {
		return err
	}
	place := routeFlags{Server: c.Server, Bank: c.Bank}
	router, err := a.router(place)
	if err != nil {
		return err
	}
	imp, err := a.importer(ctx, c.DryRun, c.waitFlag)
	if err != nil {
		return err
	}
	h, filter, err := a.historyOnRecord(ctx, imp.Manifest, selectionFlags{agentFlag: c.agentFlag, AllProjects: true, Sessions: c.Sessions}, place)
	if err != nil {
		return err
	}
	known := h.byIdentity()
	plan, err := imp.Retry(ctx, importer.RetryOptions{
		Wanted: filter.admits,
		OptOut: func(session transcripts.Identity) string {
			placed, found := known[session]
			if !found {
				placed.Ref = transcripts.Ref{Agent: session.Agent, ID: session.ID, Dir: session.Dir}
				placed.Project = a.resolver.Resolve(session.Dir)
			}
			return router.OptOut(placed)
		},
	})
	if err != nil {
		return err
	}
	defer plan.Close()
	return a.applyAndReport(ctx, imp, newImportReport(plan, imp.Manifest, settings.Import, c.DryRun), importer.ApplyOptions{})
}

func (h *history) byIdentity() map[transcripts.Identity]transcripts.Placed {
	known := make(map[transcripts.Identity]transcripts.Placed, len(h.known))
	for _, placed := range h.known {
		known[placed.Identity()] = placed
	}
	return known
}
