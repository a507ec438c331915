package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hmem-import/cmd/internal/config"
	"hmem-import/cmd/internal/hooks"
	"hmem-import/importer"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// ImportOptions say what to import, and how.
type ImportOptions struct {
	PlanOptions
	// Paths are read in place of the agents' own folders.
	Paths []string
	// Latest takes only the session in which something was said last.
	Latest bool

	AllLeaves, Subagents, Force, ShowContent, DeferConsolidation bool
	// MaxTokens is 0 for no limit.
	MaxTokens int

	// ConfirmCost, if set, is asked before an import that passes import.confirm_over.
	ConfirmCost func(*ImportReport) (bool, error)
	// ConfirmMove is asked before a project goes to a second bank. Unset, it refuses.
	ConfirmMove func(importer.Move) (bool, error)
}

// Import plans an import and, unless it is a dry run, delivers it.
func (a *App) Import(ctx context.Context, o ImportOptions) (*ImportReport, error) {
	h, err := a.findHistory(ctx, o.Selection, o.Paths)
	switch {
	case err != nil:
	case len(o.Paths) > 0:
		if o.Routing.Bank != "" {
			// The user has named both the sessions and their bank, so nothing is guessed.
			h.Sessions, h.Unplaced = append(h.Sessions, h.Unplaced...), nil
		}
		err = a.addKnownSessions(ctx, h, o.Selection.Agents)
	default:
		if o.Latest {
			a.keepLatest(ctx, h)
		}
		if hint := a.emptyHint(ctx, h); hint != "" {
			a.hintf("%s", hint)
		}
	}
	if err != nil {
		return nil, err
	}
	return a.importHistory(ctx, h, o)
}

func (a *App) importHistory(ctx context.Context, h *history, o ImportOptions) (*ImportReport, error) {
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return nil, err
	}
	// With no session there is nothing to record, so no state is created.
	imp, err := a.importer(ctx, o.DryRun || len(h.Sessions) == 0, o.Wait)
	if err != nil {
		return nil, err
	}
	selection, skipped, err := a.importSelection(ctx, h, imp.Manifest, o.PlanOptions, importer.WhenChanged, o.Subagents || settings.Import.Subagents)
	if err != nil {
		return nil, err
	}
	plan, err := imp.Plan(ctx, selection, importer.Options{
		AllLeaves: o.AllLeaves || settings.Import.AllLeaves, Force: o.Force, ShowContent: o.ShowContent,
		MaxDocuments: o.MaxDocuments, MaxTokens: o.MaxTokens, AcceptMove: o.acceptMove,
	})
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	plan.Skipped = append(plan.Skipped, skipped...)
	report := a.newImportReport(plan, imp.Manifest, o.DryRun)
	if o.ConfirmCost != nil && !o.DryRun && plan.Estimate.InputTokens > settings.Import.ConfirmOver {
		if agreed, err := o.ConfirmCost(report); !agreed {
			a.hintf("Nothing was sent. --max-tokens imports a part.")
			return nil, err
		}
	}
	err = a.deliver(ctx, imp, report, importer.ApplyOptions{DeferConsolidation: o.DeferConsolidation})
	return report, cmp.Or(err, h.outcome())
}

// acceptMove takes an option that names the new place as the user's word.
func (o ImportOptions) acceptMove(move importer.Move) (bool, error) {
	serverNamed := move.From.Server == move.To.Server || o.Routing.Server != ""
	bankNamed := move.From.Bank == move.To.Bank || o.Routing.Bank != ""
	if named := o.Routing.Like != "" || (serverNamed && bankNamed); named || o.ConfirmMove == nil {
		return named, nil
	}
	return o.ConfirmMove(move)
}

// keepLatest narrows a history to the session in which something was said last, and its subagents'.
func (a *App) keepLatest(ctx context.Context, h *history) {
	var latest *transcripts.Session
	var latestTime time.Time
	own := slices.DeleteFunc(slices.Clone(h.Sessions), func(p transcripts.Placed) bool { return p.SubagentOf != "" })
	for loaded := range a.loader().Each(ctx, own) {
		if loaded.Err != nil {
			a.fail(h, loaded.Err)
			continue
		}
		session := loaded.Session
		// On a tie the older session stays: the other is a fork that has added nothing.
		if _, last := session.Period(); len(session.Entries) > 0 && h.Selection.Window.Admits(session) && (latest == nil || last.After(latestTime)) {
			latest, latestTime = session, last
		}
	}
	h.Unplaced = nil
	h.Sessions = slices.DeleteFunc(h.Sessions, func(p transcripts.Placed) bool {
		return latest == nil || (p.Identity() != latest.Identity() && p.SubagentOf != latest.ID)
	})
	if latest != nil {
		a.hintf("The current session is %s %s, last active %s: %s", latest.Agent, latest.ID, latestTime.Local().Format("2006-01-02 15:04"), rowOf(latest).Title.Truncate(60))
	}
}

// addKnownSessions looks where the agents keep their histories, since a named
// file may be a fork of a session there that must stay out.
func (a *App) addKnownSessions(ctx context.Context, h *history, agents AgentFilter) error {
	roots, named := map[string]bool{}, map[transcripts.Identity]bool{}
	var search transcripts.Search
	for i := range h.Sessions {
		if own := h.Sessions[i].Project; own.Root != "" && !roots[own.Root] {
			roots[own.Root] = true
			search.Dirs = append(search.Dirs, own.Dir)
		}
	}
	if len(roots) == 0 {
		return nil
	}
	search.Wants = func(dir string) bool {
		return a.resolver.Ever(dir, func(p project.Project) bool { return roots[p.Root] })
	}
	for i := range h.Known {
		named[h.Known[i].Identity()] = true
	}
	var listing transcripts.Listing
	for _, source := range sources() {
		if agents.Admits(source.Agent()) {
			listing.Add(source.Find(ctx, search))
		}
	}
	var others []transcripts.Placed
	for _, placed := range transcripts.Place(listing.Refs, a.resolver) {
		if !named[placed.Identity()] {
			others = append(others, placed)
		}
	}
	h.Known = append(others, h.Known...)
	return ctx.Err()
}

// importForHook charges a preview's estimate to the day's budget, and then imports,
// with nobody to ask. It returns lines for the worker's log.
func (a *App) importForHook(ctx context.Context, h *history, budget *hooks.Budget) (notes []string, err error) {
	run := func(dryRun bool) (*ImportReport, error) {
		// Other sessions that could not be listed are no failure of this import.
		own := *h
		own.Failures = nil
		// Other sessions wait behind this one. The server goes on by itself, and the
		// next import records how it ended.
		return a.importHistory(ctx, &own, ImportOptions{PlanOptions: PlanOptions{DryRun: dryRun, Wait: config.Duration(time.Minute)}})
	}
	// A server's words stay out of the log, since it may echo what it was sent.
	failed := func(err error) ([]string, error) {
		a.hintf("error: %v", err)
		return nil, errors.New("the import into Hindsight did not finish")
	}
	preview, err := run(true)
	if err != nil {
		return failed(err)
	}
	if err := budget.Spend(preview.Estimate.InputTokens + preview.Estimate.Consolidation.InputTokens); errors.Is(err, hooks.ErrOverBudget) {
		return []string{fmt.Sprintf("not imported, since %v (hook.daily_tokens)", err)}, nil
	} else if err != nil {
		return nil, err
	}
	report, err := run(false)
	// A server that is only slow is no failure: status lists the pending documents.
	_, partial := errors.AsType[PartialError](err)
	if err != nil && (!partial || report.Summary[importer.StatusPending] == 0 || report.Summary[importer.StatusFailed] > 0) {
		return failed(err)
	}
	documents, size := 0, 0
	for _, d := range report.Documents {
		if d.Status != importer.StatusUnchanged {
			documents, size = documents+1, size+d.Bytes
		}
	}
	notes = []string{fmt.Sprintf("%s sent (%s)", Count(documents, "document"), ByteSize(size))}
	if pending := report.Summary[importer.StatusPending]; pending > 0 {
		notes[0] += fmt.Sprintf(", %d still pending", pending)
	}
	for _, skipped := range report.Skipped {
		notes = append(notes, "not imported: "+skipped.Reason)
	}
	return notes, nil
}
