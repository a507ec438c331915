package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

// find returns a history that selects the job's session alone. Others are only listed, so that a
// fork of an opted-out session is still recognised, and old ones only if they can matter.
func (j *hookJob) find(ctx context.Context) (*history, error) {
	since := j.likelySince()
	h, err := j.findSince(ctx, since)
	if err != nil || since.IsZero() {
		return h, err
	}
	if needed := j.neededSince(ctx, h); needed.Before(since) {
		return j.findSince(ctx, needed)
	}
	return h, nil
}

// likelySince is a time after which the session was written. If it can, it is
// the one from which missed sessions are looked for, so that one listing serves both.
func (j *hookJob) likelySince() time.Time {
	current, err := j.app.project()
	// Only other sessions may tell whose worktree a deleted folder was.
	if err != nil || current.Gone {
		return time.Time{}
	}
	since := cmp.Or(j.app.hooks.UnsearchedSince(current.Root, j.app.hooks.InstalledSince(current.Checkout))[j.Agent], j.Queued)
	if info, err := os.Stat(j.Path); err == nil && info.ModTime().Before(since) {
		return info.ModTime()
	}
	return since
}

// neededSince returns the time from which sessions bear on the one in h, or zero if all may.
// Whatever shares a message with it was written after that message was.
func (j *hookJob) neededSince(ctx context.Context, h *history) time.Time {
	since := time.Time{}
	for i, placed := range h.Sessions {
		isFork := placed.ForkedFrom != "" || placed.FirstSaid != 0 && placed.FirstSaid < placed.Started.UnixMilli()
		settings, err := j.app.settingsFor(placed.Project)
		// An import also tends the documents of the project's other sessions.
		if isFork || placed.Project.Gone || err != nil || settings.Hook.Import {
			return time.Time{}
		}
		session, err := j.app.loader().Load(ctx, placed)
		if err != nil {
			return time.Time{}
		}
		first, _ := session.Period()
		if first = slices.MinFunc([]time.Time{first, placed.Started}, time.Time.Compare); i == 0 || first.Before(since) {
			since = first
		}
	}
	return since
}

// findSince looks at the job's own path only in a search of all times.
func (j *hookJob) findSince(ctx context.Context, since time.Time) (*history, error) {
	selection := Selection{Agents: AgentFilter{j.Agent}, AllProjects: true, neverShared: true, writtenSince: map[transcripts.Agent]time.Time{j.Agent: since}}
	h, err := j.app.findHistory(ctx, selection, nil)
	if err != nil {
		return nil, err
	}
	// Trouble with other sessions is not this job's.
	found := slices.DeleteFunc(h.Sessions, j.otherSessions())
	if _, statErr := os.Stat(j.Path); len(found) == 0 && statErr == nil && since.IsZero() {
		named, err := j.app.findHistory(ctx, selection, []string{j.Path})
		if err != nil {
			return nil, err
		}
		if found = slices.DeleteFunc(named.Sessions, j.otherSessions()); len(found) == 0 && len(named.Failures) > 0 {
			return nil, named.Failures[0]
		}
		h.Known = append(h.Known, named.Known...)
	}
	for i := range found {
		found[i].Leaf = j.Leaf
	}
	h.Sessions, h.Unplaced = found, nil
	return h, nil
}

// otherSessions returns a test for those that are not the job's.
func (j *hookJob) otherSessions() func(transcripts.Placed) bool {
	if !agentInfo(j.Agent).RepeatsIDs || j.Path == "" {
		return func(session transcripts.Placed) bool { return session.ID != j.Session }
	}
	// The id may recur in another project. To resolve every session's path would cost more than all the rest.
	own := project.RealPath(j.Path)
	return func(session transcripts.Placed) bool {
		return !slices.ContainsFunc(session.Paths(), func(path string) bool {
			return (session.ID == j.Session || filepath.Base(path) == filepath.Base(j.Path)) && project.RealPath(path) == own
		})
	}
}
