package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/config"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// Selection chooses sessions. The zero value takes those of the current project.
type Selection struct {
	Agents      AgentFilter
	AllProjects bool
	// ExactCwd takes only sessions that ran in the very directory.
	ExactCwd bool
	// Sessions are ids, or unique parts of ids.
	Sessions []string
	// Window must be applied to each session once it is loaded.
	Window transcripts.Window
	// Team adds the sessions that the current project's repository shares.
	Team bool
	// prompts adds the sessions of which only the prompts are left. They are not for importing.
	prompts bool
	// neverShared passes over a named path that a repository shares.
	neverShared bool
	// writtenSince lets the search pass over an agent's older sessions, which then are not known either.
	writtenSince map[transcripts.Agent]time.Time
}

// history is the sessions that a command is about.
type history struct {
	Selection Selection
	// project is that of the working directory.
	project project.Project
	// Sessions are oldest first. Opt-outs are still among them: see admit.
	Sessions []transcripts.Placed
	// Unplaced sessions recorded no directory.
	Unplaced []transcripts.Placed
	// Known is every session that the search met, selected or not.
	Known  []transcripts.Placed
	Places []transcripts.Location
	// Failures are stores and sessions that could not be read. See fail and outcome.
	Failures []error
	shared   sharedHistory
}

// findHistory selects sessions from the given files and folders or, without
// any, from the places where the agents keep them.
func (a *App) findHistory(ctx context.Context, selection Selection, paths []string) (*history, error) {
	if window := selection.Window; !window.Until.IsZero() && window.Until.Before(window.Since) {
		return nil, UsageErrorf("--until lies before --since, so no session can match")
	}
	// A mistake in the project's settings stops the command before any work.
	current, settings, err := a.here()
	if err != nil {
		return nil, err
	}
	inScope := scopeOf(selection, current, len(paths) > 0)
	search := transcripts.Search{
		Dirs:  a.dirsOf(current),
		Wants: func(dir string) bool { return dir == "" || a.resolver.Ever(dir, inScope) },
	}
	h, finder := &history{Selection: selection, project: current}, a.sharedFinder(current)
	var listing transcripts.Listing
	own := func() []transcripts.Ref { return listing.Refs }
	if len(paths) == 0 {
		listing = a.list(ctx, selection, settings, search)
	} else {
		listing = finder.Open(ctx, paths, a.resolvePaths(paths), a.Stdin)
		own = func() []transcripts.Ref {
			return append(a.list(ctx, selection, settings, search).Refs, listing.Refs...)
		}
	}
	a.addShared(ctx, h, finder, &listing, own)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i := range listing.Refs {
		if ref := &listing.Refs[i]; ref.Dir == "" {
			ref.Dir = project.ExpandHome(a.assigned[ref.ID])
		}
	}
	h.Known, h.Places = transcripts.Place(listing.Refs, a.resolver), listing.Places
	for _, warning := range listing.Warnings {
		a.warnf("%s", warning)
	}
	for _, err := range listing.Errors {
		a.fail(h, err)
	}
	h.Sessions = make([]transcripts.Placed, 0, len(h.Known))
	for _, placed := range h.Known {
		switch {
		case !selection.Agents.Admits(placed.Agent):
		case placed.Dir == "":
			h.Unplaced = append(h.Unplaced, placed)
		case inScope(placed.Project) || placed.Shared:
			h.Sessions = append(h.Sessions, placed)
		}
	}
	if !selection.AllProjects && !selection.ExactCwd && len(paths)+len(selection.Sessions) == 0 {
		a.noteLeftOut(h)
	}
	_, err = h.narrowTo(selection.Sessions, nil)
	return h, err
}

func scopeOf(selection Selection, current project.Project, namedPaths bool) func(project.Project) bool {
	switch {
	case selection.ExactCwd:
		here := project.RealPath(current.Dir)
		return func(p project.Project) bool { return p.Root == current.Root && project.RealPath(p.Dir) == here }
	case selection.AllProjects || namedPaths:
		return func(project.Project) bool { return true }
	}
	return func(p project.Project) bool { return p.Root == current.Root }
}

func (a *App) list(ctx context.Context, selection Selection, settings *config.Settings, search transcripts.Search) transcripts.Listing {
	listing := transcripts.Open(ctx, sources(), config.Strings(settings.HistoryPaths), nil)
	for _, each := range Agents {
		if !selection.Agents.Admits(each.Agent()) {
			continue
		}
		search.Since = selection.writtenSince[each.Agent()]
		listing.Add(a.listings.find(ctx, each, search))
		if keeper, ok := each.(agent.PromptKeeper); ok && selection.prompts {
			listing.Add(keeper.FindPrompts(ctx, search))
		}
	}
	return listing
}

// resolvePaths makes relative paths start at -C, as they do in git.
func (a *App) resolvePaths(paths []string) []string {
	resolved := slices.Clone(paths)
	for i, path := range paths {
		if path != transcripts.StandardInput && !filepath.IsAbs(path) {
			resolved[i] = filepath.Join(project.ExpandHome(a.Dir), path)
		}
	}
	return resolved
}

// fail reports a store or a session that could not be read, and carries on.
func (a *App) fail(h *history, err error) {
	h.Failures = append(h.Failures, err)
	a.hintf("error: %v", err)
}

// failOnce is fail for a fault that many sessions share.
func (a *App) failOnce(h *history, err error) {
	if !slices.ContainsFunc(h.Failures, func(known error) bool { return known.Error() == err.Error() }) {
		a.fail(h, err)
	}
}

// warnOfDamage reports the lines that a session lost.
func (a *App) warnOfDamage(problems []transcripts.Problem) {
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
	if len(h.Failures) == 0 {
		return nil
	}
	err := fmt.Errorf("%s could not be read: see above", Count(len(h.Failures), "source"))
	if len(h.Sessions)+len(h.Unplaced) == 0 {
		return err
	}
	return PartialError{err}
}

// relatives are the selected sessions and all that they may have been forked
// from: those of the same projects, and recorded parents elsewhere.
func (h *history) relatives() []transcripts.Placed {
	roots, parents := map[string]bool{}, map[string]bool{}
	for i := range h.Sessions {
		roots[h.Sessions[i].Project.Root] = true
	}
	related := make([]bool, len(h.Known))
	// Newest first, so that a chain of forks is followed to its end.
	for i := len(h.Known) - 1; i >= 0; i-- {
		if placed := &h.Known[i]; roots[placed.Project.Root] || parents[placed.Path] {
			related[i], parents[placed.ForkedFrom] = true, true
		}
	}
	return marked(h.Known, related)
}

// marked returns the sessions whose mark is set. If all are, the list is not held twice.
func marked(sessions []transcripts.Placed, marks []bool) []transcripts.Placed {
	count := 0
	for _, mark := range marks {
		if mark {
			count++
		}
	}
	if count == len(sessions) {
		return sessions
	}
	kept := make([]transcripts.Placed, 0, count)
	for i, mark := range marks {
		if mark {
			kept = append(kept, sessions[i])
		}
	}
	return kept
}

// searched returns all the sessions that exist, or nil if some may have been missed.
func (h *history) searched() []transcripts.Placed {
	if len(h.Failures) > 0 {
		return nil
	}
	return h.Known
}

// narrowTo keeps the sessions that parts name, and returns their whole ids. others
// are further ids that a part may name.
func (h *history) narrowTo(parts, others []string) ([]string, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	for _, placed := range slices.Concat(h.Sessions, h.Unplaced) {
		others = append(others, placed.ID)
	}
	ids := make([]string, len(parts))
	for i, part := range parts {
		var err error
		if ids[i], err = matchID(others, part); err != nil {
			return nil, err
		}
	}
	unnamed := func(p transcripts.Placed) bool { return !slices.Contains(ids, p.ID) }
	h.Sessions, h.Unplaced = slices.DeleteFunc(h.Sessions, unnamed), slices.DeleteFunc(h.Unplaced, unnamed)
	return ids, nil
}

var errNoSuchSession = errors.New("no session")

// matchID returns the id that equals part, or else the only one that contains it.
func matchID(ids []string, part string) (string, error) {
	if slices.Contains(ids, part) {
		return part, nil
	}
	matches := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.Contains(id, part) })
	slices.Sort(matches)
	matches = slices.Compact(matches)
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("%w has %q in its id: `hmem-import sessions` lists this project's, and --all-projects takes in the others", errNoSuchSession, part)
	case 1:
		return matches[0], nil
	}
	return "", UsageErrorf("%q is in %s: give more of the id, such as\n  %s",
		part, Count(len(matches), "session id"), strings.Join(matches[:min(len(matches), 8)], "\n  "))
}
