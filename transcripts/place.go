package transcripts

import (
	"cmp"
	"slices"
	"strings"

	"hmem-import/transcripts/project"
)

// Identity tells sessions apart. Two files or layouts may hold one session, and
// a free-form id is unique only within a directory.
type Identity struct {
	Agent   Agent
	ID, Dir string
}

// Placed is a session's share of one project. A session that moved between
// repositories is placed once in each, with Dir set to where it ran there.
type Placed struct {
	Ref
	// Project has an empty Root when the session has no directory.
	Project project.Project
	// copies are the further files that hold this session.
	copies []Ref
	forks  *forkGroup
	// StartDir is where the whole session began.
	StartDir string
}

// Identity returns what tells this session from all others.
func (p *Placed) Identity() Identity { return Identity{Agent: p.Agent, ID: p.ID, Dir: p.Dir} }

// Paths lists every file that holds the session.
func (p *Placed) Paths() []string {
	paths := []string{p.Path}
	for _, other := range p.copies {
		paths = append(paths, other.Path)
	}
	return paths
}

// Place joins the copies of each session and assigns it to its projects. The
// result is oldest first, which puts a parent before its forks.
func Place(refs []Ref, projects *project.Resolver) []Placed {
	sorted := oldestFirst(refs)
	// A deleted worktree is recognised only once its repository has been seen.
	for _, ref := range sorted {
		projects.Learn(ref.Dir, ref.Repository)
		projects.Resolve(ref.Dir)
	}
	sessions := joinCopies(sorted)
	for i := 0; i < len(sessions); {
		sessions[i].Project = projects.Resolve(sessions[i].Dir)
		others := sessions[i].sharesElsewhere(projects)
		sessions = slices.Insert(sessions, i+1, others...)
		i += 1 + len(others)
	}
	groupForks(sessions)
	return sessions
}

func oldestFirst(refs []Ref) []*Ref {
	sorted := make([]*Ref, len(refs))
	for i := range refs {
		sorted[i] = &refs[i]
	}
	slices.SortStableFunc(sorted, func(a, b *Ref) int {
		if order := a.Started.Compare(b.Started); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Agent, b.Agent), strings.Compare(a.ID, b.ID), strings.Compare(a.Path, b.Path))
	})
	return sorted
}

// sharesElsewhere places the session in each other project that it moved to.
func (p *Placed) sharesElsewhere(projects *project.Resolver) []Placed {
	var shares []Placed
	for _, dir := range p.MovedTo {
		share := *p
		share.Dir, share.Project = dir, projects.Resolve(dir)
		isThere := func(other Placed) bool { return other.Project.Root == share.Project.Root }
		if !isThere(*p) && !slices.ContainsFunc(shares, isThere) {
			shares = append(shares, share)
		}
	}
	return shares
}

func joinCopies(refs []*Ref) []Placed {
	sessions := make([]Placed, 0, len(refs))
	position := make(map[Identity]int, len(refs))
	for _, ref := range refs {
		session := Placed{Ref: *ref, StartDir: ref.Dir}
		at, known := position[session.Identity()]
		if !known {
			position[session.Identity()] = len(sessions)
			sessions = append(sessions, session)
			continue
		}
		sessions[at].addCopy(*ref)
	}
	return sessions
}

func (p *Placed) addCopy(ref Ref) {
	if slices.Contains(p.Paths(), ref.Path) {
		return
	}
	p.copies = append(p.copies, ref)
	p.MovedTo = slices.Concat(p.MovedTo, ref.MovedTo)
	p.Leaf = cmp.Or(p.Leaf, ref.Leaf)
	if p.Fingerprint == "" || ref.Fingerprint == "" {
		p.Fingerprint = ""
		return
	}
	p.Fingerprint += "+" + ref.Fingerprint
}
