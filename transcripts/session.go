package transcripts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// Session is a conversation with all its branches, cleaned and redacted.
type Session struct {
	Placed
	Title redact.Text
	// Entries are in the order they were written; a parent precedes its children.
	Entries []Entry
	// Leaves hold the last entry of each branch, or [NoParent] for a branch with none.
	Leaves []int
	// Current is the last entry of the branch the agent would continue.
	Current  int
	Problems []Problem
	// LeftOut counts the entries whose text was dropped, by reason.
	LeftOut map[string]int
	// Secrets are the values that were redacted in it, its parent and its forks.
	Secrets *redact.Secrets
}

// Entry is a node of a [Session].
type Entry struct {
	Key    Key
	Parent int
	Time   time.Time
	// Origin is a hash of [Record.Origin], or zero.
	Origin uint64
	// Text is empty when the entry must not be used: it was injected, removed by
	// the user, excluded, or said in another project.
	Text redact.Text
	Tool redact.Text
	Kind Kind
	// Failed marks the result of a tool that failed.
	Failed bool
	// Edited is set when the user replaced or removed the stored text.
	Edited bool
	// Trimmed is set when Text lacks nothing but words of another author.
	Trimmed bool
	// InDialog marks a question or an answer in a tool's dialog.
	InDialog bool
	// Subagent marks what a subagent was told, said or did.
	Subagent bool
	// Abandoned is set off the current branch.
	Abandoned bool
}

// IsProse reports whether the entry holds words of the user or the agent.
func (e *Entry) IsProse() bool {
	return (e.Kind == User || e.Kind == Assistant || e.Kind == Delegation) && !e.Text.IsEmpty()
}

// Role names the entry's speaker.
func (e *Entry) Role() string {
	switch e.Kind {
	case User:
		return "user"
	case ToolCall:
		return "action"
	case ToolResult:
		return "tool"
	case Delegation:
		return "delegator"
	default:
		return "assistant"
	}
}

// Branch returns the entries from the root down to the entry at index leaf.
func (s *Session) Branch(leaf int) []Entry {
	var branch []Entry
	for i := leaf; i != NoParent; i = s.Entries[i].Parent {
		branch = append(branch, s.Entries[i])
	}
	slices.Reverse(branch)
	return branch
}

// Period returns the times of the first and the last entry.
func (s *Session) Period() (first, last time.Time) {
	if len(s.Entries) == 0 {
		return s.Started, s.Started
	}
	first, last = s.Entries[0].Time, s.Entries[0].Time
	for i := range s.Entries {
		at := s.Entries[i].Time
		if at.Before(first) {
			first = at
		}
		if at.After(last) {
			last = at
		}
	}
	return first, last
}

// Window is a span of time. A zero bound is open.
type Window struct{ Since, Until time.Time }

// Admits reports whether anything in the session was said within the window.
// Sessions are taken whole, so that a document never starts in mid-thought.
func (w Window) Admits(s *Session) bool {
	if w.Since.IsZero() && w.Until.IsZero() {
		return true
	}
	return slices.ContainsFunc(s.Entries, func(e Entry) bool {
		return !e.Time.Before(w.Since) && (w.Until.IsZero() || !e.Time.After(w.Until))
	})
}

// OwnKeys returns the keys of what was said in this very session, without the
// messages that a fork copied, which are older than the fork itself.
func (s *Session) OwnKeys() []Key {
	var keys []Key
	for i := range s.Entries {
		if entry := &s.Entries[i]; !entry.Text.IsEmpty() && !entry.Time.Before(s.Started) {
			keys = append(keys, entry.Key)
		}
	}
	return keys
}

// Identity tells sessions apart. Two files or layouts may hold one session, and
// a free-form id is unique only within a directory.
type Identity struct {
	Agent   Agent
	ID, Dir string
}

// RestSuffix ends the id of what only the shared copy of one of the user's own sessions has.
const RestSuffix = ".shared"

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
	// Visited are the subfolders outside git whose messages belong to Project.
	Visited []project.Project
}

// Identity returns what tells this session from all others.
func (p *Placed) Identity() Identity { return Identity{Agent: p.Agent, ID: p.ID, Dir: p.Dir} }

// Whereabouts returns what decides a session's project.
func (r *Ref) Whereabouts() project.Session {
	if r.Shared {
		return project.Session{Dir: r.Dir} // it belongs to the repository that is there now
	}
	return project.Session{Dir: r.Dir, Started: r.Started, Repository: r.Repository, ID: r.RepositoryID}
}

// start is the whereabouts of the whole session, of which p may be a later share.
func (p *Placed) start() project.Session {
	s := p.Whereabouts()
	s.Dir = p.StartDir
	return s
}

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
		projects.Learn(ref.Whereabouts())
		projects.Resolve(ref.Dir)
	}
	sessions := joinCopies(sorted)
	for i := 0; i < len(sessions); {
		sessions[i].Project = projects.ResolveIn(sessions[i].start(), sessions[i].Dir)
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
		share.Dir, share.Project = dir, projects.ResolveIn(p.start(), dir)
		if share.Visited = nil; projects.ResolveFrom(p.start(), dir).Root != share.Project.Root {
			p.Visited = append(p.Visited, share.Project)
			continue
		}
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

// Skipped is a session that a command left out.
type Skipped struct {
	Agent   Agent  `json:"agent"`
	Session string `json:"session"`
	Reason  string `json:"reason"`
}
