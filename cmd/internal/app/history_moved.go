package app

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hmem-import/curate/agentsmd"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// sessionsIn counts the sessions that one assignment would give to the current project.
type sessionsIn struct {
	dir    string
	count  int
	latest time.Time
}

// countBy groups sessions by dirOf, the latest first. It passes over those for which that is "".
func countBy(sessions []transcripts.Placed, dirOf func(*project.Project) string) (groups []sessionsIn) {
	position := map[string]int{}
	for i := range slices.Backward(sessions) {
		dir := dirOf(&sessions[i].Project)
		if dir == "" {
			continue
		}
		if _, known := position[dir]; !known {
			position[dir], groups = len(groups), append(groups, sessionsIn{dir: dir, latest: sessions[i].Started})
		}
		groups[position[dir]].count++
	}
	return groups
}

// noteLeftOut counts the sessions that the user may take for this project's, and says how to make them so.
func (a *App) noteLeftOut(h *history) {
	here := h.project.Clone().Root
	for _, group := range countBy(h.Known, func(p *project.Project) string {
		// There is no doubt about the sessions of a checkout that has been found in its new place.
		if p.Root != h.project.Root && project.Within(p.Was, here) && a.resolver.Resolve(p.Was).Root == h.project.Root && a.resolver.Resolve(p.Clone().Root).Gone {
			return p.Clone().Root
		}
		return ""
	}) {
		a.hintOnce(fmt.Sprintf("%s ran in %s while it held another repository. If that was this project, add\n  --assign %s",
			Count(group.count, "session"), agentsmd.ShortPath(here), project.AssignmentWord(group.dir, here)))
	}
	if len(h.Sessions) > 0 { // else the hint for an empty history says it
		a.hintToAssign(h, countBy(h.Known, func(p *project.Project) string {
			if isUnidentified(p) {
				return goneNamesake(p, h.project)
			}
			return ""
		}))
		// A renamed checkout is older than the sessions of its old name, and has none of its own before them.
		if made := h.project.Made(); a.followed.isNewHere && !made.IsZero() {
			a.hintToAssign(h, slices.DeleteFunc(goneFolders(h.Known, h.project), func(group sessionsIn) bool {
				return group.latest.Before(made) || group.latest.After(h.Sessions[0].Started)
			}))
		}
	}
}

func (a *App) hintToAssign(h *history, groups []sessionsIn) {
	for i := range groups[:min(len(groups), mostSuggestions)] {
		a.hintOnce(suggestAssigning(groups[i:i+1], h.project.Clone().Root))
	}
}

// isUnidentified reports that a directory is gone, and that nothing says which repository it held.
func isUnidentified(p *project.Project) bool { return p.Guessed() && !p.ID().IsPortable() }

// goneNamesake returns the folder at or above p that is gone and has the current project's name, or "".
func goneNamesake(p *project.Project, current project.Project) string {
	if !p.Guessed() || p.Root == current.Root {
		return ""
	}
	return project.GoneFolderNamed(p.Root, current.Name)
}

// goneFolders groups the sessions of unidentified directories, each under the highest of them.
func goneFolders(sessions []transcripts.Placed, current project.Project) []sessionsIn {
	var tops []sessionsIn
	all := countBy(sessions, func(p *project.Project) string {
		if p.Root != current.Root && isUnidentified(p) {
			return p.Root
		}
		return ""
	})
	for _, group := range all {
		if len(tops) == mostSuggestions {
			break
		}
		top := sessionsIn{dir: group.dir, latest: group.latest}
		if slices.ContainsFunc(all, func(other sessionsIn) bool { return other.dir != top.dir && project.Within(top.dir, other.dir) }) {
			continue
		}
		for _, other := range all {
			if project.Within(other.dir, top.dir) {
				top.count += other.count
			}
		}
		tops = append(tops, top)
	}
	return tops
}

const mostSuggestions = 3

func suggestAssigning(groups []sessionsIn, root string) string {
	var hints []string
	for _, group := range groups[:min(len(groups), mostSuggestions)] {
		hints = append(hints, fmt.Sprintf("%s ran in %s, which is not on this machine. If that was this project, add\n  --assign %s\nor keep it in the setting \"assign\".",
			Count(group.count, "session"), group.dir, project.AssignmentWord(group.dir, root)))
	}
	return strings.Join(hints, "\n")
}

// hintOnce is for what a command finds out each time that it lists the history.
func (a *App) hintOnce(text string) {
	if !slices.Contains(a.hinted, text) {
		a.hinted = append(a.hinted, text)
		a.hintf("%s", text)
	}
}
