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
	// Copies are the further files that hold this session.
	Copies []Ref
	// StartDir is where the whole session began.
	StartDir string
}

// Identity returns what tells this session from all others.
func (p *Placed) Identity() Identity { return Identity{Agent: p.Agent, ID: p.ID, Dir: p.Dir} }

// Paths lists every file that holds the session.
func (p *Placed) Paths() []string {
	paths := []string{p.Path}
	for _, other := range p.Copies {
		paths = append(paths, other.Path)
	}
	return paths
}

// Place joins the copies of each session and assigns it to its projects. The
// result is oldest first, which puts a parent before its forks.
func Place(refs []Ref, projects *project.Resolver) []Placed {
	refs = slices.Clone(refs)
	slices.SortStableFunc(refs, func(a, b Ref) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Agent, b.Agent),
			strings.Compare(a.ID, b.ID), strings.Compare(a.Path, b.Path))
	})
	// A deleted worktree is recognised only once its repository has been seen.
	for i := range refs {
		projects.Learn(refs[i].Dir, refs[i].Repository)
		projects.Resolve(refs[i].Dir)
	}
	placed := make([]Placed, 0, len(refs))
	for _, session := range joinCopies(refs) {
		start := len(placed)
		for _, dir := range append([]string{session.Dir}, session.MovedTo...) {
			share := session
			share.Dir, share.Project = dir, projects.Resolve(dir)
			if !slices.ContainsFunc(placed[start:], func(p Placed) bool { return p.Project.Root == share.Project.Root }) {
				placed = append(placed, share)
			}
		}
	}
	return placed
}

func joinCopies(refs []Ref) []Placed {
	sessions := make([]Placed, 0, len(refs))
	position := make(map[Identity]int, len(refs))
	for _, ref := range refs {
		session := Placed{Ref: ref, StartDir: ref.Dir}
		at, known := position[session.Identity()]
		if !known {
			position[session.Identity()] = len(sessions)
			sessions = append(sessions, session)
			continue
		}
		sessions[at].addCopy(ref)
	}
	return sessions
}

func (p *Placed) addCopy(ref Ref) {
	if slices.Contains(p.Paths(), ref.Path) {
		return
	}
	p.Copies = append(p.Copies, ref)
	p.MovedTo = slices.Concat(p.MovedTo, ref.MovedTo)
	p.Leaf = cmp.Or(p.Leaf, ref.Leaf)
	if p.Fingerprint == "" || ref.Fingerprint == "" {
		p.Fingerprint = ""
		return
	}
	p.Fingerprint += "+" + ref.Fingerprint
}
