package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"hmem-import/cmd/internal/config"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// history is the sessions that a command is about.
type history struct {
	flags selectionFlags
	// sessions are oldest first. Opt-outs are still among them: see admit.
	sessions []transcripts.Placed
	// window must be applied to each session once it is loaded.
	window transcripts.Window
	// unplaced sessions recorded no directory.
	unplaced []transcripts.Placed
	// known is every session that the search met, selected or not.
	known  []transcripts.Placed
	places []transcripts.Location
	// failures are stores and sessions that could not be read. See fail and outcome.
	failures []error
}

// findHistory selects sessions from the given files and folders or, without
// any, from the places where the agents keep them.
func (a *app) findHistory(ctx context.Context, flags selectionFlags, paths []string) (*history, error) {
	window, err := flags.window()
	if err != nil {
		return nil, err
	}
	current, err := a.project()
	if err != nil {
		return nil, err
	}
	// A mistake in the project's settings stops the command before any work.
	settings, err := a.settingsFor(current)
	if err != nil {
		return nil, err
	}
	inScope := scopeOf(flags, current, len(paths) > 0)
	listing := a.list(ctx, flags.agentFlag, paths, settings, transcripts.Search{
		Dirs:  slices.Compact([]string{current.Dir, current.Root}),
		Wants: func(dir string) bool { return dir == "" || inScope(a.resolver.Resolve(dir)) },
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i := range listing.Refs {
		if ref := &listing.Refs[i]; ref.Dir == "" {
			ref.Dir = project.ExpandHome(a.assigned[ref.ID])
		}
	}
	h := &history{flags: flags, window: window, known: transcripts.Place(listing.Refs, a.resolver), places: listing.Places}
	for _, warning := range listing.Warnings {
		a.warnf("%s", warning)
	}
	for _, err := range listing.Errors {
		a.fail(h, err)
	}
	h.sessions = make([]transcripts.Placed, 0, len(h.known))
	for _, placed := range h.known {
		switch {
		case !flags.admits(placed.Agent):
		case placed.Dir == "":
			h.unplaced = append(h.unplaced, placed)
		case inScope(placed.Project):
			h.sessions = append(h.sessions, placed)
		}
	}
	return h, h.narrowTo(flags.Sessions)
}

func scopeOf(flags selectionFlags, current project.Project, namedPaths bool) func(project.Project) bool {
	switch {
	case flags.ExactCwd:
		here := project.RealPath(current.Dir)
		return func(p project.Project) bool { return p.Root == current.Root && project.RealPath(p.Dir) == here }
	case flags.AllProjects || namedPaths:
		return func(project.Project) bool { return true }
	}
	return func(p project.Project) bool { return p.Root == current.Root }
}

func (a *app) list(ctx context.Context, agents agentFlag, paths []string, settings *config.Settings, search transcripts.Search) transcripts.Listing {
	if len(paths) > 0 {
		return transcripts.Open(ctx, sources(), a.resolvePaths(paths), a.stdin)
	}
	listing := transcripts.Open(ctx, sources(), config.Strings(settings.HistoryPaths), nil)
	for _, source := range sources() {
		if agents.admits(source.Agent()) {
			listing.Add(source.Find(ctx, search))
		}
	}
	return listing
}

// resolvePaths makes relative paths start at -C, as they do in git.
func (a *app) resolvePaths(paths []string) []string {
	resolved := slices.Clone(paths)
	for i, path := range paths {
		if path != transcripts.StandardInput && !filepath.IsAbs(path) {
			resolved[i] = filepath.Join(project.ExpandHome(a.Dir), path)
		}
	}
	return resolved
}

// fail reports a store or a session that could not be read, and carries on.
func (a *app) fail(h *history, err error) {
	h.failures = append(h.failures, err)
	a.hintf("error: %v", err)
}

// warnOfDamage reports the lines that a session lost.
func (a *app) warnOfDamage(problems []transcripts.Problem) {
	const most = 10
	for _, problem := range problems[:min(len(problems), most)] {
		a.warnf("%s", problem)
	}
	if len(problems) > most {
		a.warnf("%s: %d more; `hmem-import show --json` lists them all", problems[most].Path, len(problems)-most)
	}
}

// outcome is the error with which a command ends after it has done what it could.
func (h *history) outcome() error {
	if len(h.failures) == 0 {
		return nil
	}
	err := fmt.Errorf("%s could not be read: see above", count(len(h.failures), "source"))
	if len(h.sessions)+len(h.unplaced) == 0 {
		return err
	}
	return partialError{err}
}

// relatives are the selected sessions and all that they may have been forked
// from: those of the same projects, and recorded parents elsewhere.
func (h *history) relatives() []transcripts.Placed {
	roots, parents := map[string]bool{}, map[string]bool{}
	for i := range h.sessions {
		roots[h.sessions[i].Project.Root] = true
	}
	relatives := make([]transcripts.Placed, 0, len(h.sessions))
	// Newest first, so that a chain of forks is followed to its end.
	for _, placed := range slices.Backward(h.known) {
		if roots[placed.Project.Root] || parents[placed.Path] {
			relatives = append(relatives, placed)
			parents[placed.ForkedFrom] = true
		}
	}
	if len(relatives) == len(h.known) {
		return h.known
	}
	slices.Reverse(relatives)
	return relatives
}
