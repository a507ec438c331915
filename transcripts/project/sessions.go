package project

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Session is what places a session: where and when it began, and what the agent
// recorded of that directory's repository. Only Dir is always known.
type Session struct {
	Dir     string
	Started time.Time
	// Repository is the path of its main checkout, or the "owner/name" of its remote.
	Repository string
	ID         ID
}

// Learn notes what an agent recorded, for the other sessions of the same directory.
func (r *Resolver) Learn(s Session) {
	if s.Repository == "" && s.ID == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch known, learnt := r.recorded[s.Dir]; {
	case !learnt:
		r.recorded[s.Dir] = s
	case known.Repository == "" && known.ID == "":
	case known.ID.isRemote() && s.ID.isRemote() && !sameRemote(string(known.ID), string(s.ID)),
		known.ID.isCommit() && s.ID.isCommit() && known.ID != s.ID:
		r.recorded[s.Dir] = Session{} // two repositories may have been there
	case s.ID.isRemote() || known.ID == "" && s.ID != "":
		r.recorded[s.Dir] = s
	}
}

// recordedIn returns the ID that agents recorded for a root or, failing that, in a folder of it, if they agree.
func (r *Resolver) recordedIn(root string) ID {
	if known, learnt := r.recorded[root]; learnt {
		return known.ID
	}
	var found ID
	for dir, known := range r.recorded {
		if Within(dir, root) && strings.EqualFold(baseName(root), baseName(cmp.Or(known.Repository, string(known.ID)))) {
			if found != "" && found != known.ID {
				return ""
			}
			found = known.ID
		}
	}
	return found
}

// recordedFor returns what is recorded of a directory that is gone: by the session
// itself, by another there, or for a folder above that has the repository's name.
func (r *Resolver) recordedFor(s Session, dir string) Session {
	known, learnt := r.recorded[dir]
	if s.ID.isRemote() || (s.ID != "" || s.Repository != "") && !known.ID.isRemote() {
		return s
	}
	for above := dir; !learnt && strings.ContainsAny(above, `/\`); {
		above = above[:strings.LastIndexAny(above, `/\`)]
		if known, learnt = r.recorded[above]; learnt && !strings.EqualFold(baseName(above), baseName(cmp.Or(known.Repository, string(known.ID)))) {
			return Session{}
		}
	}
	return known
}

// ResolveIn returns the project that dir belonged to while a session ran.
func (r *Resolver) ResolveIn(s Session, dir string) Project {
	if dir == "" {
		return Project{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.assigned.covers(dir) {
		return r.resolve(r.assigned.apply(dir))
	}
	p := r.resolve(dir)
	if dir != s.Dir && s.Dir != "" && (p.Guessed() && !Within(dir, s.Dir) || !p.Guessed() && p.Root != r.resolve(s.Dir).Root) {
		s.Repository, s.ID = "", "" // the agent spoke of another repository
	}
	if move := r.moveOf(p, s.Started); move != nil {
		return r.after(*move, p)
	}
	// Where a checkout exists, a recorded remote overrules nothing: it may since have been renamed.
	if p.Guessed() && p.id == "" {
		return r.placeRecorded(p, r.recordedFor(s, dir))
	}
	return p
}

// PathNow returns where a file that was at path at a time is, now that its checkout may have moved.
func (r *Resolver) PathNow(path string, at time.Time) string {
	p := r.ResolveIn(Session{Started: at}, filepath.Dir(path))
	if p.Was == "" {
		return path
	}
	return filepath.Join(p.Real, filepath.Base(path))
}

// ResolveFrom is ResolveIn for a session that moved to dir. Outside git a subfolder
// belongs to where the session began, as it does for the memory plugins, unless
// that is the home directory.
func (r *Resolver) ResolveFrom(s Session, dir string) Project {
	first, p := r.ResolveIn(s, s.Dir), r.ResolveIn(s, dir)
	if first.Root != "" && first.CommonDir == "" && p.CommonDir == "" && !isHome(first.Root) && Within(p.Root, first.Root) {
		return first
	}
	return p
}

// Ever reports whether dir belongs to a wanted project, or did before a move.
func (r *Resolver) Ever(dir string, wanted func(Project) bool) bool {
	return wanted(r.Resolve(dir)) || slices.ContainsFunc(r.known().Moves, func(m Move) bool {
		return Within(dir, m.From) && wanted(r.ResolveIn(Session{Started: m.Until.Add(-time.Millisecond)}, dir))
	})
}

func (r *Resolver) known() Records {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.records
}

// moveOf returns the move that took away what was at p's directory at a time. With
// no time, it is the last move from a place that is still empty.
func (r *Resolver) moveOf(p Project, at time.Time) *Move {
	var found *Move
	for i := range r.records.Moves {
		m := &r.records.Moves[i]
		switch {
		case !Within(p.Dir, m.From) && !Within(p.Real, m.From):
		case m.To != m.From && Within(m.To, m.From) && Within(p.Real, m.To): // it moved into a subfolder
		case Within(p.Clone().Root, m.From) && p.Clone().Root != m.From && r.checkout(p.Clone().Root) != nil: // a repository inside
		case at.IsZero() && !exists(m.From), !at.IsZero() && at.Before(m.Until):
			if found == nil || len(m.From) > len(found.From) || m.From == found.From && at.IsZero() == m.Until.After(found.Until) {
				found = m
			}
		}
	}
	return found
}

// after returns the project of p's directory after a move.
func (r *Resolver) after(m Move, p Project) Project {
	if p.repo != nil && m.Stamp != "" && m.Stamp == p.repo.stamp() && p.Clone().Root == m.From {
		return p // it is back
	}
	was := p.Real
	if !Within(was, m.From) {
		was = p.Dir
	}
	moved := r.resolve(r.assigned.apply(rebase(was, m.From, m.To)))
	// A deleted clone's own settings, which may have held an opt-out, have gone with it.
	moved.Was, moved.Gone = was, moved.Gone || !m.SameCheckout
	return moved
}

// placeRecorded gives a directory that is gone to the repository that an agent recorded.
func (r *Resolver) placeRecorded(p Project, s Session) Project {
	if home := r.findRecorded(s); home.CommonDir != "" {
		p = p.within(r.join(home))
	} else if s.ID.isRemote() {
		p.id = s.ID
	}
	return p
}

func (r *Resolver) findRecorded(s Session) Project {
	if path := r.assigned.apply(s.Repository); filepath.IsAbs(path) && exists(path) {
		p := r.resolve(path)
		if move := r.moveOf(p, s.Started); move != nil {
			p = r.after(*move, p)
		}
		if p.Real == p.Checkout && !isHome(p.Root) {
			return p
		}
	}
	if s.ID.isCommit() {
		// To ask every repository for its first commit would run git in each.
		for _, root := range []string{r.holders.roots[s.ID], r.here.Root} {
			if p := r.resolve(root); root != "" && p.isCloneOf(s.ID, baseName(cmp.Or(s.Repository, s.Dir))) {
				return p
			}
		}
	}
	if root := r.holders.roots[s.ID]; root != "" && exists(root) && !s.ID.isCommit() {
		return r.resolve(root)
	}
	return r.findByRemote(s)
}

// findByRemote returns the known repository that has the remote which a session recorded.
func (r *Resolver) findByRemote(s Session) Project {
	var found Project
	for _, p := range r.repos {
		_, path, _ := strings.Cut(p.remote(), "/")
		if p.hasRemoteHash(s.ID) || s.ID.isRemote() && sameRemote(string(s.ID), p.remote()) ||
			s.ID == "" && path != "" && strings.EqualFold(path, s.Repository) {
			if found.Root != "" && found.remote() != p.remote() {
				return Project{} // the name is on two servers
			}
			if found.Root == "" || p.Root < found.Root {
				found = p
			}
		}
	}
	return found
}

// FormerPlaces returns p's directory as it was before each move of its checkout,
// and the one that it ran in, if that was in a clone that has been deleted.
func (r *Resolver) FormerPlaces(p Project) []Project {
	var places []Project
	root := p.Clone().Root
	for _, m := range r.known().Moves {
		if m.To != root || m.From == root || !m.SameCheckout && !Within(p.Was, m.From) {
			continue
		}
		dir := m.From
		if top := cmp.Or(p.Checkout, root); Within(p.Real, top) {
			dir = rebase(p.Real, top, m.From)
		}
		place := Project{Root: m.From, Name: baseName(m.From), Remote: p.Remote, Dir: dir, Real: dir, Gone: !exists(m.From)}
		if p.CommonDir != "" {
			place.Checkout, place.CommonDir = m.From, filepath.Join(m.From, ".git")
		}
		places = append(places, place)
	}
	return places
}

// HasLeft reports whether dir was once the root of the project at root, or is another clone of it.
func (r *Resolver) HasLeft(dir, root string) bool {
	return dir != root && r.Ever(dir, func(p Project) bool { return p.Root == root && p.Real == p.Clone().Root })
}
