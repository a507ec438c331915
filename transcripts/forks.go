package transcripts

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"hmem-import/transcripts/redact"
)

// forkGroup is a session and all that were forked from it. They share messages,
// so a secret that one of them names is redacted in all.
type forkGroup struct {
	members     []Placed
	fingerprint string

	mutex sync.Mutex
	// secrets has those of the members that have been read, by whether tools' output was.
	secrets map[bool]*groupSecrets
}

type groupSecrets struct {
	redact.Secrets
	read map[Identity]bool
}

// ForksFingerprint changes whenever the session's parent, a fork or a sibling
// does, which may change what is redacted in it. It is empty if there is none.
func (p *Placed) ForksFingerprint() string {
	if p.forks == nil {
		return ""
	}
	return p.forks.fingerprint
}

// groupForks takes sessions oldest first, so that a parent comes before its forks.
func groupForks(sessions []Placed) {
	// An origin is the first ancestor's path or, where the agent records none, when it began.
	type origin struct {
		path      string
		firstSaid int64
	}
	byPath, groups := map[string]origin{}, map[origin]*forkGroup{}
	originAt := func(path string) origin {
		if ancestor, forked := byPath[path]; forked {
			return ancestor
		}
		return origin{path: path}
	}
	originOf := func(p *Placed) origin {
		if p.FirstSaid != 0 {
			return origin{firstSaid: p.FirstSaid}
		}
		return originAt(p.Path)
	}
	for i := range sessions {
		p := &sessions[i]
		if p.ForkedFrom != "" {
			byPath[p.Path] = originAt(p.ForkedFrom)
		}
		if p.ForkedFrom != "" || p.FirstSaid != 0 && p.FirstSaid < p.Started.UnixMilli() {
			groups[originOf(p)] = &forkGroup{secrets: map[bool]*groupSecrets{}}
		}
	}
	for i := 0; i < len(sessions) && len(groups) > 0; i++ {
		p := &sessions[i]
		if p.forks = groups[originOf(p)]; p.forks != nil {
			p.forks.members = append(p.forks.members, *p)
			p.forks.fingerprint = fmt.Sprintf("%.12x", sha256.Sum256([]byte(p.forks.fingerprint+p.Fingerprint)))
		}
	}
}

// forksSecrets returns the secrets of a whole group, given those of one member.
func (l Loader) forksSecrets(ctx context.Context, placed *Placed, own *redact.Secrets) (*redact.Secrets, error) {
	group := placed.forks
	if group == nil {
		return own, nil
	}
	group.mutex.Lock()
	defer group.mutex.Unlock()
	all := group.secrets[l.ToolOutput]
	if all == nil {
		all = &groupSecrets{read: map[Identity]bool{}}
		group.secrets[l.ToolOutput] = all
	}
	all.Include(own)
	all.read[placed.Identity()] = true
	for _, member := range group.members {
		if all.read[member.Identity()] {
			continue
		}
		// One that cannot be read is reported when it is loaded itself.
		if _, cleaner, err := l.read(ctx, member); err == nil {
			all.Include(cleaner.secrets)
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		all.read[member.Identity()] = true
	}
	own.Include(&all.Secrets)
	return own, nil
}

// DescendantsOf returns the paths of the sessions that record being forked from one
// of the ancestors' paths, or from such a fork. sessions are oldest first.
func DescendantsOf(sessions []Placed, ancestors map[string]bool) map[string]bool {
	descendants := map[string]bool{}
	for i := range sessions {
		if parent := sessions[i].ForkedFrom; parent != "" && (ancestors[parent] || descendants[parent]) {
			descendants[sessions[i].Path] = true
		}
	}
	return descendants
}
