package cli

import (
	"context"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer"
)

type retryCmd struct {
	dryRunFlag
	agentFlag
	waitFlag
	Sessions    []string `name:"session" placeholder:"ID" help:"Only these sessions: an id, or a unique part of one."`
	Server      string   `placeholder:"URL" help:"Only what waits for this server."`
	Bank        string   `placeholder:"ID" help:"Only what waits for this bank."`
	Limit       quantity `aliases:"max-documents" placeholder:"N" help:"Take up at most N documents. 0 is no limit."`
	AllProjects bool     `hidden:"" help:"Retry takes every project anyway."`
}

func (*retryCmd) Help() string {
	return `Takes up the documents and promoted notes of every project, from the manifest, each to the bank that it was meant for. An empty document is extracted again, at its full price.

Example:

  hmem-import retry --dry-run`
}

func (c *retryCmd) Run(ctx context.Context, a *env) error {
	settings, err := a.Settings()
	if err != nil {
		return err
	}
	place := app.Routing{Server: c.Server, Bank: c.Bank}
	imp, err := a.Importer(ctx, c.DryRun, c.Wait)
	if err != nil {
		return err
	}
	h, filter, err := a.HistoryOnRecord(ctx, imp.Manifest, app.Selection{Agents: c.Agents, AllProjects: true, Sessions: c.Sessions}, place)
	if err != nil {
		return err
	}
	selection, _, err := a.ImportSelection(ctx, h, imp.Manifest, place, true)
	if err != nil {
		return err
	}
	selection.Contact = contactFor(c.DryRun, false, importer.Always)
	plan, err := imp.Retry(ctx, selection, importer.RetryOptions{Wanted: filter.Admits, MaxDocuments: int(c.Limit)})
	if err != nil {
		return err
	}
	defer plan.Close()
	return a.applyAndReport(ctx, imp, newImportReport(plan, imp.Manifest, settings.Import, c.DryRun), importer.ApplyOptions{})
}
