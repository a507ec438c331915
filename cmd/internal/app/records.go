package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// records are the documents in the manifest that a selection of sessions chooses,
// also those whose session's file has gone.
type records struct {
	*importer.Importer
	history *history
	options PlanOptions
	// offline routes without asking a server.
	offline *bank.Router
	// root is the project; empty for all.
	root string
	// sessions are whole ids; empty for all.
	sessions []string
	// unknown says, for each of them that this machine has never seen, that it has not.
	unknown map[string]error
}

func (a *App) openRecords(ctx context.Context, o PlanOptions, readOnly bool) (*records, error) {
	r, err := a.openRecordsOfAnyMachine(ctx, o, readOnly)
	if err != nil {
		return nil, err
	}
	return r, r.checkFound(nil)
}

// checkFound fails if a named session is neither known here nor to the plan, which may be nil.
func (r *records) checkFound(plan *importer.Plan) error {
	for _, id := range r.sessions {
		if r.unknown[id] != nil && (plan == nil || !plan.Knows(id)) {
			return r.unknown[id]
		}
	}
	return nil
}

// projectsBanks returns the current project's bank for each agent, since another machine may have sessions
// that this one lacks. Our default server counts only if nothing else is named, and orDefault is set.
func (r *records) projectsBanks(routeOf func(transcripts.Placed) (bank.Route, error), orDefault bool) (map[transcripts.Identity]bank.Route, error) {
	current := r.history.project
	var all, chosen []transcripts.Placed
	var failure error
	for _, agent := range slices.DeleteFunc(bank.Agents(), func(agent transcripts.Agent) bool { return !r.options.Selection.Agents.Admits(agent) }) {
		placed := transcripts.Placed{Ref: transcripts.Ref{Agent: agent, Dir: current.Dir}, Project: current}
		// Routing may ask the server, so it is first found out without that whether anyone chose it.
		if route, err := r.offline.Route(placed); err != nil {
			failure = cmp.Or(failure, err)
		} else if all = append(all, placed); isChosen(route) {
			chosen = append(chosen, placed)
		}
	}
	if len(chosen) == 0 && orDefault {
		chosen = all
	}
	routes := map[transcripts.Identity]bank.Route{}
	for _, placed := range chosen {
		if route, err := routeOf(placed); err != nil {
			failure = cmp.Or(failure, err)
		} else {
			routes[placed.Identity()] = route
		}
	}
	if len(routes) > 0 || !orDefault {
		return routes, nil
	}
	return nil, failure
}

// openRecordsOfAnyMachine takes a name that fits no session here as the whole id of another machine's.
func (a *App) openRecordsOfAnyMachine(ctx context.Context, o PlanOptions, readOnly bool) (*records, error) {
	imp, err := a.importer(ctx, readOnly, o.Wait)
	if err != nil {
		return nil, err
	}
	selection, named := o.Selection, o.Selection.Sessions
	selection.Sessions = nil
	selection.AllProjects = selection.AllProjects || (len(named) > 0 && !selection.ExactCwd)
	h, err := a.findHistory(ctx, selection, nil)
	if err != nil {
		return nil, err
	}
	h.Unplaced = nil
	r := &records{Importer: imp, history: h, options: o}
	if r.offline, err = a.router(o.Routing); err != nil {
		return nil, err
	}
	if !selection.AllProjects {
		r.root = h.project.Root
	}
	if len(named) == 0 {
		return r, nil
	}
	imported, err := imp.Manifest.ImportedSessionIDs(ctx)
	if err != nil {
		return nil, err
	}
	known := slices.Clone(imported)
	for _, placed := range h.Sessions {
		known = append(known, placed.ID)
	}
	r.unknown = map[string]error{}
	for _, part := range named {
		if _, err := matchID(known, part); errors.Is(err, errNoSuchSession) {
			r.unknown[part], imported = err, append(imported, part)
		}
	}
	r.sessions, err = h.narrowTo(named, imported)
	return r, err
}

func (r *records) admits(in importer.Address, d *manifest.Document) bool {
	// The router has already refused a server that cannot be normalised.
	place := r.options.Routing
	server, _ := bank.NormalizeServer(place.Server)
	return r.options.Selection.Agents.Admits(d.Session.Agent) &&
		(place.Server == "" || server == in.Server) &&
		(place.Bank == "" || place.Bank == in.Bank) &&
		(r.root == "" || r.root == d.Project) &&
		(len(r.sessions) == 0 || slices.Contains(r.sessions, d.Session.ID))
}

// Retry takes up the documents that are pending or failed.
func (a *App) Retry(ctx context.Context, o PlanOptions) (*ImportReport, error) {
	r, err := a.openRecords(ctx, o, o.DryRun)
	if err != nil {
		return nil, err
	}
	if err := a.requeueNotes(ctx, r.Manifest, o); err != nil {
		return nil, err
	}
	selection, _, err := a.importSelection(ctx, r.history, r.Manifest, o, importer.Always, true)
	if err != nil {
		return nil, err
	}
	plan, err := r.Retry(ctx, selection, importer.RepairOptions{Wanted: r.admits, MaxDocuments: o.MaxDocuments})
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	report := a.newImportReport(plan, r.Manifest, o.DryRun)
	return report, a.deliver(ctx, r.Importer, report, importer.ApplyOptions{})
}

// VerifyReport lists where the manifest, the histories and the server disagree.
type VerifyReport struct {
	Checked  int                `json:"checked"`
	Findings []importer.Finding `json:"findings"`
	// NotImported counts the sessions that have messages yet to be imported.
	NotImported int `json:"not_imported"`
	// The documents are those that --fix sends, or would send.
	*ImportReport
}

// Verify compares the manifest, the histories and the server, and with fix repairs what it can.
func (a *App) Verify(ctx context.Context, o PlanOptions, fix bool) (*VerifyReport, error) {
	preview := o.DryRun || !fix
	r, err := a.openRecords(ctx, o, preview)
	if err != nil {
		return nil, err
	}
	selection, _, err := a.importSelection(ctx, r.history, r.Manifest, o, importer.Always, true)
	if err != nil {
		return nil, err
	}
	if len(r.history.Sessions)+len(r.sessions) == 0 {
		selection.AlsoIn, _ = r.projectsBanks(selection.Route, false) // it fails only for the default
	}
	result, err := r.Verify(ctx, selection, importer.RepairOptions{Wanted: r.admits, MaxDocuments: o.MaxDocuments})
	if err != nil {
		return nil, err
	}
	defer result.Close()
	report := &VerifyReport{Checked: result.Checked, Findings: result.Findings, NotImported: result.Behind, ImportReport: a.newImportReport(result.Plan, r.Manifest, preview)}
	err = a.deliver(ctx, r.Importer, report.ImportReport, importer.ApplyOptions{})
	if n := result.Queued(); err == nil && preview && n > 0 {
		err = PartialErrorf("`hmem-import verify --fix` would repair %s", Count(n, "document"))
	}
	return report, cmp.Or(err, r.history.outcome())
}

// Forget deletes the documents with the given ids or, without any, those of the
// selected sessions. Unless it is a dry run, confirm is asked first.
func (a *App) Forget(ctx context.Context, o PlanOptions, ids []string, confirm func(*ImportReport) (bool, error)) (*ImportReport, error) {
	r, err := a.openRecordsOfAnyMachine(ctx, o, o.DryRun)
	if err != nil {
		return nil, err
	}
	router, err := a.askingRouter(ctx, o.Routing, o.contact(importer.Always))
	if err != nil {
		return nil, err
	}
	// Opt-outs do not apply: what a user opts out of is what they would forget.
	selection := importer.Selection{
		Sessions: r.history.Sessions, Relatives: r.history.relatives(), Loader: a.loader(), Route: router.Route, Contact: o.contact(importer.Always),
	}
	if len(r.history.Sessions) < len(r.sessions) {
		// A session that is not at hand shows no project, so any session may be its parent.
		selection.Relatives = r.history.Known
	}
	selection.Loader.Subagents, selection.Loader.ToolOutput = true, true
	options := importer.ForgetOptions{Wanted: r.admits, WholeSessions: true, WholeProjects: len(o.Selection.Sessions) == 0}
	if len(ids) > 0 {
		r.root = ""
		options = importer.ForgetOptions{Wanted: func(in importer.Address, d *manifest.Document) bool {
			return slices.Contains(ids, d.ID) && r.admits(in, d)
		}}
	}
	if len(r.unknown) > 0 || (len(r.sessions) == 0 && (!o.Selection.AllProjects || r.history.project.CommonDir != "")) {
		if selection.AlsoIn, err = r.projectsBanks(router.Route, len(r.unknown)+len(r.history.Sessions) == 0); err != nil {
			return nil, err
		}
	}
	if h := r.history; r.root != "" && options.WholeProjects {
		// What stays on the server matters enough to ask about a folder of any name.
		a.hintToAssign(h, goneFolders(h.Known, h.project))
	}
	plan, err := r.Forget(ctx, selection, options)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	if err := r.checkFound(plan); err != nil {
		return nil, errors.Join(append(plan.Errors, err)...)
	}
	for _, id := range ids {
		if !slices.ContainsFunc(plan.Documents, func(d *importer.Document) bool { return d.ID == id }) {
			return nil, fmt.Errorf("there is no document %q of ours to delete: `hmem-import project-sessions --dry-run` lists this project's", id)
		}
	}
	report := &ImportReport{Plan: plan, DryRun: o.DryRun, Manifest: r.Manifest.Path()}
	if !o.DryRun && !plan.ForgetsNothing() {
		if agreed, err := confirm(report); !agreed {
			return nil, err
		}
	}
	return report, cmp.Or(a.deliver(ctx, r.Importer, report, importer.ApplyOptions{}), r.history.outcome())
}

// LiftReport lists the sessions that may be imported again.
type LiftReport struct {
	DryRun bool              `json:"dry_run"`
	Lifted []importer.Lifted `json:"lifted"`
}

// Lift takes back the forgetting of sessions, so that the next import sends them.
func (a *App) Lift(ctx context.Context, o PlanOptions) (*LiftReport, error) {
	r, err := a.openRecordsOfAnyMachine(ctx, o, o.DryRun)
	if err != nil {
		return nil, err
	}
	router, err := a.askingRouter(ctx, o.Routing, o.contact(importer.Always))
	if err != nil {
		return nil, err
	}
	selection := importer.Selection{Sessions: r.history.Sessions, Relatives: r.history.relatives(), Route: router.Route, Contact: o.contact(importer.Always)}
	// A marker holds only a hash of its session's id, which may be any agent's.
	for id := range r.unknown {
		banks, _ := r.projectsBanks(router.Route, false) // it fails only for the default
		for origin := range banks {
			selection.Sessions = append(selection.Sessions, transcripts.Placed{Ref: transcripts.Ref{Agent: origin.Agent, ID: id, Dir: origin.Dir}, Project: r.history.project})
		}
	}
	lifted, err := r.Lift(ctx, selection, func(in importer.Address, session transcripts.Identity) bool {
		return r.admits(in, &manifest.Document{Session: session, Project: a.resolver.Resolve(session.Dir).Root})
	})
	for _, id := range r.sessions {
		if !slices.ContainsFunc(lifted, func(l importer.Lifted) bool { return l.Session == id }) {
			err = errors.Join(err, r.unknown[id])
		}
	}
	if err != nil && len(lifted) == 0 {
		return nil, err
	}
	if err != nil {
		err = PartialErrorf("%w", err)
	}
	return &LiftReport{DryRun: o.DryRun, Lifted: lifted}, err
}
