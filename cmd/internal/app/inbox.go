package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// inbox returns the inbox. It writes files only if mode is ReadWrite.
func (a *App) inbox(ctx context.Context, mode manifest.Mode) (*curate.Inbox, error) {
	return a.RoutedInbox(ctx, mode, Routing{})
}

// RoutedInbox is inbox for the commands that reach a server.
func (a *App) RoutedInbox(ctx context.Context, mode manifest.Mode, routing Routing) (*curate.Inbox, error) {
	// Faulty settings of this project stop the command; another's stop only its entries.
	current, _, err := a.here()
	if err != nil {
		return nil, err
	}
	options := curate.InboxOptions{Settings: a.promoteSettings, Agents: Agents, Runs: a.runs, Here: current, Projects: a.resolver}
	if options.Path, err = a.InboxPath(); err != nil {
		return nil, err
	}
	if options.Manifest, err = a.manifest(ctx, mode); err != nil {
		return nil, err
	}
	if options.Servers, err = a.destinations(options.Manifest, routing); err != nil {
		return nil, err
	}
	router, err := a.router(Routing{})
	if err != nil {
		return nil, err
	}
	log, err := a.decisionLog(options.Manifest)
	if err != nil {
		return nil, err
	}
	options.OptedOut, options.NamesSessions, options.LogDecisions = router.IsOptedOut, router.NamesSessions, log.Write
	return curate.NewInbox(options), nil
}

// runs reports whether an agent has a session in a project. In a project that has
// none at all, any may come.
func (a *App) runs(ctx context.Context, asked agent.Agent, p project.Project) bool {
	isHere := func(dir string) bool { return dir != "" && a.resolver.Resolve(dir).Root == p.Root }
	hasSession := func(each agent.Agent) bool {
		listing := each.Find(ctx, transcripts.Search{Dirs: []string{p.Dir, p.Root}, Wants: isHere})
		return slices.ContainsFunc(listing.Refs, func(ref transcripts.Ref) bool { return isHere(ref.Dir) })
	}
	return hasSession(asked) || !slices.ContainsFunc(Agents, hasSession)
}

// InboxPath returns where the inbox file is, or would be.
func (a *App) InboxPath() (string, error) {
	const name = "inbox.md"
	settings, err := a.settingsFor(project.Project{})
	if err != nil {
		return "", err
	}
	path := string(settings.Inbox)
	if path == "" {
		return filepath.Join(a.stateDir, name), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, name)
	}
	return path, nil
}

func (a *App) promoteSettings(p project.Project) (curate.PromoteSettings, error) {
	settings, err := a.settingsFor(p)
	if err != nil {
		return curate.PromoteSettings{}, err
	}
	chosen := curate.PromoteSettings{Heading: string(settings.Promote.Heading), Budget: settings.Promote.Budget}
	if settings.Promote.File != "" && p.Root != "" {
		chosen.File = filepath.Join(p.Root, string(settings.Promote.File))
	}
	chosen.Redactor, err = a.redactorFor(p)
	return chosen, err
}

// withdrawFromInbox takes withdrawn text out of the inbox for a command that has no other use for it.
func (a *App) withdrawFromInbox(ctx context.Context, m *manifest.Manifest) {
	pending, err := m.Withdrawals(ctx)
	if err == nil && len(pending) > 0 && m.Mode() != manifest.ReadOnly {
		var box *curate.Inbox
		if box, err = a.inbox(ctx, m.Mode()); err == nil {
			err = a.syncInbox(ctx, box, false)
		}
	}
	if err != nil {
		a.warnf("withdrawn text is still in the inbox: %v", err)
	}
}

// WarnOfInbox says what was inferred from the user's edits, and what could not be.
func (a *App) WarnOfInbox(path string, problems []inbox.Problem, notices []string) {
	for _, notice := range notices {
		a.hintf("%s", notice)
	}
	for _, problem := range problems {
		a.warnf("%s:%d: %s", path, problem.Line, problem.Message)
	}
}

// writeMode lets a dry run use the real logic on a copy of the manifest in memory.
func writeMode(dryRun bool) manifest.Mode {
	if dryRun {
		return manifest.InMemoryCopy
	}
	return manifest.ReadWrite
}

// InboxReport is some entries of the inbox, best first.
type InboxReport struct {
	Candidates []EntryJSON     `json:"candidates"`
	Problems   []inbox.Problem `json:"problems"`
	Inbox      string          `json:"inbox"`
	// Notices say what was inferred from the user's edits.
	Notices []string `json:"-"`
	// Elsewhere counts the entries that are not among Candidates.
	Elsewhere int `json:"-"`
	// Wordings are those of the entries that Reject took out, by id.
	Wordings map[string]redact.Text `json:"-"`

	withdrawalDue bool
}

func inboxReport(listing *curate.Listing, items []curate.Item) *InboxReport {
	return &InboxReport{withdrawalDue: listing.WithdrawalDue,
		Candidates: entriesJSON(items), Problems: listing.Problems, Inbox: listing.Path,
		Notices: listing.Notices, Elsewhere: len(listing.Items) - len(items),
	}
}

// openEntries returns this project's entries and the global ones, best first.
// It writes nothing, not even a manifest.
func (a *App) openEntries(ctx context.Context) ([]EntryJSON, error) {
	report, err := a.listInbox(ctx, manifest.ReadOnly, false)
	if err != nil {
		return nil, err
	}
	return report.Candidates, nil
}

// ListInbox takes in the user's edits, and returns this project's entries and the global ones.
func (a *App) ListInbox(ctx context.Context, allProjects, dryRun bool) (*InboxReport, error) {
	return a.listInbox(ctx, writeMode(dryRun), allProjects)
}

func (a *App) listInbox(ctx context.Context, mode manifest.Mode, allProjects bool) (*InboxReport, error) {
	box, err := a.inbox(ctx, mode)
	if err != nil {
		return nil, err
	}
	listing, err := box.Sync(ctx)
	if err != nil {
		return nil, err
	}
	if allProjects {
		return inboxReport(listing, listing.Items), nil
	}
	return inboxReport(listing, listing.For(box.Here.Root)), nil
}

// Approve ticks choices in entries.
func (a *App) Approve(ctx context.Context, ids []string, choices []inbox.Choice, dryRun bool) (*InboxReport, error) {
	return a.changeEntries(ctx, ids, dryRun, func(box *curate.Inbox) (*curate.Listing, error) { return box.Approve(ctx, ids, choices...) })
}

// Reword gives an entry new text, a new scope, or both.
func (a *App) Reword(ctx context.Context, id, text string, scope manifest.Scope, dryRun bool) (*InboxReport, error) {
	return a.changeEntries(ctx, []string{id}, dryRun, func(box *curate.Inbox) (*curate.Listing, error) { return box.Reword(ctx, id, text, scope) })
}

// SetPlace sends an entry to a file, a section, or both.
func (a *App) SetPlace(ctx context.Context, id, place string, dryRun bool) (*InboxReport, error) {
	return a.changeEntries(ctx, []string{id}, dryRun, func(box *curate.Inbox) (*curate.Listing, error) { return box.SetPlace(ctx, id, place) })
}

// Reject takes entries out of the inbox for good.
func (a *App) Reject(ctx context.Context, ids []string, dryRun bool) (*InboxReport, error) {
	var rejected []manifest.Candidate
	report, err := a.changeEntries(ctx, ids, dryRun, func(box *curate.Inbox) (listing *curate.Listing, err error) {
		if listing, err = box.Reject(ctx, ids...); err == nil && len(ids) > 0 {
			rejected, err = box.Manifest.CandidatesByID(ctx, ids...)
		}
		return listing, err
	})
	if err != nil {
		return nil, err
	}
	report.Wordings = map[string]redact.Text{}
	for _, c := range rejected {
		report.Wordings[c.ID] = c.Text
	}
	return report, nil
}

// Undecided returns the ids of this project's entries, and the global ones, that have no tick and hold text.
func (a *App) Undecided(ctx context.Context, text string, dryRun bool) ([]string, error) {
	box, err := a.inbox(ctx, writeMode(dryRun))
	if err != nil {
		return nil, err
	}
	listing, err := box.Sync(ctx)
	if err != nil {
		return nil, err
	}
	return curate.Undecided(listing.For(box.Here.Root), text), nil
}

// changeEntries reports the named entries as a change has left them.
func (a *App) changeEntries(ctx context.Context, ids []string, dryRun bool, change func(*curate.Inbox) (*curate.Listing, error)) (*InboxReport, error) {
	box, err := a.inbox(ctx, writeMode(dryRun))
	if err != nil {
		return nil, err
	}
	listing, err := change(box)
	if err != nil {
		return nil, err
	}
	var items []curate.Item
	for _, id := range ids {
		if item := listing.Find(curate.CandidateNamed(id)); item != nil {
			items = append(items, *item)
		}
	}
	return inboxReport(listing, items), nil
}

// EditInbox calls edit with the file and the line of the entry id, if one is named, and then checks the file.
func (a *App) EditInbox(ctx context.Context, id string, dryRun bool, edit func(path string, line int) error) (*InboxReport, error) {
	box, err := a.inbox(ctx, writeMode(dryRun))
	if err != nil {
		return nil, err
	}
	listing, err := box.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	line := 0
	if id != "" {
		item := listing.Find(curate.CandidateNamed(id))
		if item == nil {
			return nil, fmt.Errorf("the inbox has no entry %s; `hmem-import inbox list` shows the ids", id)
		}
		line = item.Line
	}
	if !dryRun {
		if err := edit(box.Path, line); err != nil {
			return nil, err
		}
		// Only a check: some editors return at once, with the file still open.
		if listing, err = box.Look(ctx); err != nil {
			return nil, err
		}
	}
	listing.Notices = nil
	return inboxReport(listing, listing.For(box.Here.Root)), nil
}
