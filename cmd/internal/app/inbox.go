package app

import (
	"context"
	"os"
	"path/filepath"

	"hmem-import/cmd/internal/config"
	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

// Inbox returns the inbox. It writes files only if mode is ReadWrite.
func (a *App) Inbox(ctx context.Context, mode manifest.Mode) (*curate.Inbox, error) {
	return a.RoutedInbox(ctx, mode, Routing{})
}

// RoutedInbox is inbox for the commands that reach a server.
func (a *App) RoutedInbox(ctx context.Context, mode manifest.Mode, routing Routing) (*curate.Inbox, error) {
	// Faulty settings of this project stop the command; another's stop only its entries.
	if _, err := a.Settings(); err != nil {
		return nil, err
	}
	options := curate.InboxOptions{Settings: a.PromoteSettings}
	var err error
	if options.Path, err = a.InboxPath(); err != nil {
		return nil, err
	}
	if options.Here, err = a.Project(); err != nil {
		return nil, err
	}
	if options.Projects, err = a.Projects(); err != nil {
		return nil, err
	}
	if options.Manifest, err = a.Manifest(ctx, mode); err != nil {
		return nil, err
	}
	if options.Servers, err = a.destinations(options.Manifest, routing); err != nil {
		return nil, err
	}
	router, err := a.Router(Routing{})
	if err != nil {
		return nil, err
	}
	options.OptedOut = router.IsOptedOut
	return curate.NewInbox(options), nil
}

func (a *App) InboxPath() (string, error) {
	const name = "inbox.md"
	settings, err := a.SettingsFor(project.Project{})
	if err != nil {
		return "", err
	}
	path := string(settings.Inbox)
	if path == "" {
		dir, err := config.StateDir()
		return filepath.Join(dir, name), err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, name)
	}
	return path, nil
}

func (a *App) PromoteSettings(p project.Project) (curate.PromoteSettings, error) {
	settings, err := a.SettingsFor(p)
	if err != nil {
		return curate.PromoteSettings{}, err
	}
	chosen := curate.PromoteSettings{Heading: string(settings.Promote.Heading), Budget: settings.Promote.Budget}
	if settings.Promote.File != "" && p.Root != "" {
		chosen.File = filepath.Join(p.Root, string(settings.Promote.File))
	}
	chosen.Redactor, err = a.RedactorFor(p)
	return chosen, err
}

// WithdrawFromInbox takes withdrawn text out of the inbox for a command that has no other use for it.
func (a *App) WithdrawFromInbox(ctx context.Context, m *manifest.Manifest) {
	pending, err := m.Withdrawals(ctx)
	if err == nil && len(pending) > 0 && m.Mode() != manifest.ReadOnly {
		var box *curate.Inbox
		if box, err = a.Inbox(ctx, m.Mode()); err == nil {
			_, err = a.AddToInbox(ctx, box, nil, false)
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

// Entered is what came of putting candidates into the inbox.
type Entered struct {
	Has      map[string]bool
	Problems []inbox.Problem
}

// AddToInbox takes in the user's edits to the inbox, and lists the candidates.
func (a *App) AddToInbox(ctx context.Context, box *curate.Inbox, candidates []manifest.Candidate, appendOnly bool) (Entered, error) {
	ids := make([]string, len(candidates))
	for i := range candidates {
		ids[i] = candidates[i].ID
	}
	result := Entered{Has: map[string]bool{}}
	if appendOnly {
		added, err := box.Append(ctx, ids...)
		for _, id := range added {
			result.Has[id] = true
		}
		return result, err
	}
	listing, err := box.Add(ctx, ids...)
	if err != nil {
		return result, err
	}
	// A dry run leaves the file as it was, so a second look would say it all again.
	if len(ids) == 0 || box.Manifest.Mode() == manifest.ReadWrite {
		a.WarnOfInbox(box.Path, nil, listing.Notices)
	}
	for i := range listing.Items {
		result.Has[listing.Items[i].ID] = true
	}
	result.Problems = listing.Problems
	return result, nil
}
