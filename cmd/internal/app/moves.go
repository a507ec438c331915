package app

import (
	"context"
	"maps"
	"slices"
	"sync"

	"hmem-import/cmd/internal/config"
	"hmem-import/curate/agentsmd"
	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// followed is what a command has found out about checkouts that have moved. Each
// manifest that it opens is brought up to date: on disk only if it is opened for writing.
type followed struct {
	mutex sync.Mutex
	// stored is what the manifest on disk has, and changes what it has yet to follow.
	stored  project.Records
	changes project.Changes
	targets []manifest.Target
	// isNewHere says that no earlier command has seen the checkout in use.
	isNewHere bool
}

// followMoves tells the new resolver what the manifest knows of checkouts.
func (a *App) followMoves(dir string, settings *config.Settings) {
	ctx := context.Background()
	f := &followed{}
	// A command that needs the manifest reports what is wrong with it.
	if m, err := manifest.OpenExisting(ctx, a.manifestPath()); m != nil && err == nil {
		f.stored, _ = m.Checkouts(ctx)
		f.targets, _ = m.Targets(ctx)
		_ = m.Close()
	}
	if f.stored.NeedsHistory() {
		nowhere := transcripts.Search{Wants: func(string) bool { return false }}
		for _, ref := range a.list(ctx, Selection{}, settings, nowhere).Refs {
			a.resolver.Learn(ref.Whereabouts())
		}
	}
	f.changes = a.resolver.Follow(f.stored, dir)
	for i := range f.targets {
		f.targets[i].Project = f.changes.Root(f.targets[i].Project)
	}
	here := a.resolver.Resolve(dir).Clone().Root
	f.isNewHere = !slices.ContainsFunc(f.stored.Checkouts, func(c project.Checkout) bool { return c.Stamp != "" && f.changes.Path(c.Path) == here })
	a.followed = f
}

// openFollowed opens the manifest as it is after the moves.
func (a *App) openFollowed(ctx context.Context, mode manifest.Mode) (*manifest.Manifest, error) {
	f := a.followed
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if mode != manifest.ReadWrite {
		return manifest.OpenFollowing(ctx, a.manifestPath(), mode, f.stored, f.changes)
	}
	m, err := manifest.Open(ctx, a.manifestPath(), mode)
	if err != nil {
		return nil, err
	}
	changes := f.changes
	if err := f.save(ctx, m, a.resolver); err != nil {
		_ = m.Close()
		return nil, err
	}
	for _, from := range slices.Sorted(maps.Keys(changes.Moved)) {
		if to := a.resolver.Resolve(changes.Moved[from]); to.Gone {
			a.hintf("%s holds another repository now. The earlier one's sessions and decisions are kept for it.", agentsmd.ShortPath(from))
		} else {
			a.hintf("The project that was at %s is now at %s.", agentsmd.ShortPath(from), agentsmd.ShortPath(to.Dir))
		}
	}
	return m, nil
}

func (f *followed) save(ctx context.Context, m *manifest.Manifest, resolver *project.Resolver) error {
	resolver.NoteFirstCommits(f.stored)
	now := resolver.Records()
	err := m.SaveCheckouts(ctx, f.stored, now, f.changes)
	if err == nil {
		f.stored, f.changes = now, project.Changes{}
	}
	return err
}

// rememberCheckouts records where the sessions' projects are, before anything is stored under their roots.
func (a *App) rememberCheckouts(ctx context.Context, m *manifest.Manifest, sessions []transcripts.Placed) error {
	if m.Mode() != manifest.ReadWrite {
		return nil
	}
	seen := map[string]bool{}
	for i := range slices.Backward(sessions) { // the latest first
		s := &sessions[i]
		if root := s.Project.Clone().Root; !seen[root] && !s.Shared {
			seen[root] = true
			a.resolver.Remember(s.Project, s.Started)
		}
	}
	a.followed.mutex.Lock()
	defer a.followed.mutex.Unlock()
	return a.followed.save(ctx, m, a.resolver)
}

func (a *App) formerPlaces(p project.Project) []project.Project {
	if a.resolver == nil {
		return nil
	}
	return a.resolver.FormerPlaces(p)
}

func (a *App) rootOf(p project.Project) string {
	if a.resolver == nil {
		return p.Root
	}
	return a.resolver.Resolve(p.Root).Root
}

func (a *App) usedBanks() (used []bank.UsedBank) {
	if a.followed != nil {
		for _, t := range a.followed.targets {
			used = append(used, bank.UsedBank{Bank: t.Bank, Root: t.Project})
		}
	}
	return used
}

// dirsOf lists the directories in which a project is, or was, for agents that find sessions by them.
func (a *App) dirsOf(p project.Project) []string {
	dirs, records := []string{p.Dir, p.Root}, a.resolver.Records()
	for _, c := range records.Checkouts {
		if c.Root == p.Root {
			dirs = append(dirs, c.Path)
		}
	}
	for _, move := range records.Moves {
		if slices.Contains(dirs, move.To) {
			dirs = append(dirs, move.From)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
