package app

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/importer/bank"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/shared"
)

// sharedHistory is what a history needs to know of its shared sessions, beyond their refs.
type sharedHistory struct {
	index   *shared.Index
	skipped []transcripts.Skipped
	// origins has, by a shared session's id, the same session elsewhere: in the user's
	// own history, or in the project that it comes from. Their opt-outs hold for it.
	origins map[string][]transcripts.Placed
}

func (a *App) sharedFinder(current project.Project) *shared.Finder {
	index := shared.OpenIndex(filepath.Join(a.stateDir, "shared"), current.Root)
	return &shared.Finder{Agents: Agents, Projects: a.resolver, Project: current, Index: index}
}

// addShared adds to a listing the sessions that the repository shares, if they were asked for or
// named. own lists the user's history. A session that is there too is read from there.
func (a *App) addShared(ctx context.Context, h *history, finder *shared.Finder, listing *transcripts.Listing, own func() []transcripts.Ref) {
	if h.Selection.Team {
		finder.AddProject(ctx, h.project)
	}
	switch {
	case h.Selection.neverShared:
		return
	case finder.IsEmpty() && h.Selection.Team:
		a.hintf("%s shares no transcripts: it has no branch entire/checkpoints/v1, no refs/entire/checkpoints/ and no .specstory/history/ with a session. %s",
			cmp.Or(h.project.Checkout, h.project.Root), shared.HowToFetch)
		return
	case finder.IsEmpty():
		return
	}
	found := finder.List(ctx)
	h.shared = sharedHistory{index: finder.Index, origins: map[string][]transcripts.Placed{}}
	h.shared.skipped = slices.DeleteFunc(found.Skipped, func(s transcripts.Skipped) bool { return !h.Selection.Agents.Admits(s.Agent) })
	roots := map[string]string{}
	for _, ref := range found.Refs {
		roots[ref.ID] = ref.Dir
		if source, elsewhere := found.Sources[ref.ID]; elsewhere {
			ref.Dir = source.Dir
			h.shared.origins[ref.ID] = []transcripts.Placed{{Ref: ref, Project: source}}
		}
	}
	twins := slices.DeleteFunc(slices.Clone(own()), func(ref transcripts.Ref) bool { return roots[ref.ID] == "" })
	selected := map[string]bool{}
	for _, placed := range transcripts.Place(twins, a.resolver) {
		h.shared.origins[placed.ID] = append(h.shared.origins[placed.ID], placed)
		selected[placed.ID] = selected[placed.ID] || placed.Project.Root == roots[placed.ID] || h.Selection.AllProjects && placed.Dir != ""
	}
	for _, id := range found.Without(ctx, twins, selected, finder.Index) {
		h.shared.origins[id+transcripts.RestSuffix] = h.shared.origins[id]
	}
	// A path that is listed twice counts once.
	listing.Refs = append(listing.Refs, slices.DeleteFunc(twins, func(ref transcripts.Ref) bool { return !selected[ref.ID] })...)
	listing.Add(found.Listing)
}

// checkOptOut also applies to a shared session the opt-outs of the places that it comes from.
func (h *history) checkOptOut(router *bank.Router, session transcripts.Placed) (string, error) {
	reason, err := router.CheckOptOut(session)
	for _, origin := range h.shared.origins[session.ID] {
		if session.Shared && reason == "" && err == nil {
			reason, err = router.CheckOptOut(origin)
		}
	}
	return reason, err
}

// expiredOptOuts returns the ids of the user's own sessions that were opted out, and that their agent has
// since deleted. What opted them out may have gone with them, and a shared copy must not bring them back.
func (h *history) expiredOptOuts(recorded map[transcripts.Identity]manifest.Exclusion) map[string]bool {
	ids := map[string]bool{}
	for session, exclusion := range recorded {
		isOwn := func(p transcripts.Placed) bool { return !p.Shared && !p.PromptsOnly }
		if !strings.HasPrefix(exclusion.Fingerprint, shared.FingerprintPrefix) && !slices.ContainsFunc(h.shared.origins[session.ID], isOwn) {
			ids[session.ID] = true
		}
	}
	return ids
}

// keepExpiredOwn stops a shared copy from replacing what was distilled from the user's own session
// before its agent deleted it. The agent's file has the same keys, so it adds only what is new.
// Another form cannot be compared without the original, and is skipped.
func (a *admission) keepExpiredOwn(ctx context.Context, m *manifest.Manifest) error {
	if sharedUseOf(a.sessions) == nil {
		return nil
	}
	stored, err := m.DistilledSessions(ctx)
	own := map[string]bool{}
	for i := range stored {
		own[stored[i].ID] = own[stored[i].ID] || !stored[i].Shared
	}
	sessions := make([]transcripts.Placed, 0, len(a.sessions))
	for _, session := range a.sessions {
		switch {
		case !session.Shared || !own[session.ID]:
		case shared.IsRendered(&session.Ref):
			a.skipped = append(a.skipped, transcripts.Skipped{Agent: session.Agent, Session: session.ID, Reason: "shared, and read earlier from your own history"})
			continue
		default:
			session.ID, session.Author.IsUser = session.ID+transcripts.RestSuffix, true
		}
		sessions = append(sessions, session)
	}
	a.sessions = sessions
	return err
}

// reopenShared finds a shared session that an earlier run was asked to read.
func (a *App) reopenShared(ctx context.Context, session transcripts.Identity, path string) (transcripts.Placed, bool) {
	there := a.child(session.Dir)
	defer there.Close()
	h, err := there.findHistory(ctx, Selection{}, []string{path})
	if err != nil {
		return transcripts.Placed{}, false
	}
	for _, id := range []string{session.ID, strings.TrimSuffix(session.ID, transcripts.RestSuffix)} {
		if at := slices.IndexFunc(h.Sessions, func(p transcripts.Placed) bool { return p.ID == id }); at >= 0 {
			return h.Sessions[at], true
		}
	}
	return transcripts.Placed{}, false
}

// distilledShared is reopenShared for an id, or a unique part of one.
func (a *App) distilledShared(ctx context.Context, part string) (transcripts.Placed, bool) {
	var ids []string
	var stored []manifest.DistilledSession
	// On a failure the caller reports that there is no such session.
	if m, err := a.manifest(ctx, manifest.ReadOnly); err == nil {
		stored, _ = m.DistilledSessions(ctx)
	}
	stored = slices.DeleteFunc(stored, func(s manifest.DistilledSession) bool { return !s.Shared })
	for i := range stored {
		ids = append(ids, stored[i].ID)
	}
	id, err := matchID(ids, part)
	if err != nil {
		return transcripts.Placed{}, false
	}
	session := stored[slices.Index(ids, id)]
	return a.reopenShared(ctx, session.Identity, session.Path)
}

// sharingProjects returns the projects whose shared sessions are selected.
func (h *history) sharingProjects() (projects []project.Project) {
	seen := map[string]bool{}
	for i := range h.Sessions {
		if session := &h.Sessions[i]; session.Shared && !seen[session.Project.Root] {
			seen[session.Project.Root], projects = true, append(projects, session.Project)
		}
	}
	return projects
}

// SharedUse says how much of a run comes from the transcripts that a repository shares.
type SharedUse struct {
	Sessions int `json:"sessions"`
	// Teammates counts the people, other than the user, who are known to have written them.
	Teammates int `json:"teammates"`
}

// sharedUseOf is nil if no session is shared.
func sharedUseOf(sessions []transcripts.Placed) *SharedUse {
	var use SharedUse
	teammates := map[string]bool{}
	for i := range sessions {
		if sessions[i].Shared {
			use.Sessions++
		}
		if sessions[i].ByTeammate() && sessions[i].Author.Key != "" {
			teammates[sessions[i].Author.Key] = true
		}
	}
	if use.Teammates = len(teammates); use.Sessions == 0 {
		return nil
	}
	return &use
}

func (u *SharedUse) String() string {
	text := Count(u.Sessions, "shared session")
	if u.Teammates > 0 {
		text += " by " + Count(u.Teammates, "teammate")
	}
	return text
}
