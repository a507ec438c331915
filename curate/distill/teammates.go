package distill

import (
	"slices"
	"time"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// A session that a repository shares is untrusted. It adds to a project's candidates and
// to their count of people, and does nothing else: it makes no rule global, undoes no
// decision, and pushes none of the user's own words aside.

// personRank is what each further person adds to a rank. No worth or count of sessions comes near it.
const personRank = 100

func speakerOf(ref *transcripts.Ref, redactor *redact.Redactor) manifest.Speaker {
	if !ref.ByTeammate() {
		return manifest.Speaker{Shared: ref.Shared}
	}
	return manifest.Speaker{Shared: true, Teammate: true, Person: ref.Author.Key, Name: redactor.Redact(ref.Author.Name)}
}

// staysOwn reports whether a shared session is one that was read from the user's own history, which
// has since lost it. That reading stands, unless a model has yet to read the session.
func (r *run) staysOwn(placed *transcripts.Placed, old *manifest.DistilledSession) bool {
	return placed.Shared && old.Path != "" && !old.Shared && (r.extraction == nil || old.ModelCheckpoint != "")
}

func ownVote(e *manifest.Evidence) bool { return e.Votes() && !e.Shared }

func (c *candidate) people() int {
	n, _ := manifest.CountPeople(c.Evidence)
	return n
}

func (c *candidate) saidByTeammate() bool {
	return c.any(func(e *manifest.Evidence) bool { return e.Votes() && e.Teammate })
}

// onlyShared reports whether it rests on shared sessions alone.
func (c *candidate) onlyShared() bool { return c.FromHistory() && c.HasShared() && !c.any(ownVote) }

// closedToShared reports whether it is, or is about to be, suggested for every project. Shared
// words may still end at a rejection, and join an entry that a person made global with them.
func (c *candidate) closedToShared() bool {
	if c.turnedDown() || c.HasShared() {
		return false
	}
	return c.Scope == manifest.ScopeGlobal || c.everywhere() ||
		c.draft() && c.Worth == manifest.Unrated && c.any(func(e *manifest.Evidence) bool { return e.Global })
}

// admits reports whether evidence may join the candidate. What the user says for every
// project and what teammates say for this one stay two candidates.
func (c *candidate) admits(e *manifest.Evidence) bool {
	if e.Shared {
		return !c.closedToShared()
	}
	return !e.Global || !c.draft() || !c.HasShared()
}

// differInReach is the opposite of admits, for two candidates.
func differInReach(a, b *candidate) bool {
	return a.closedToShared() && b.HasShared() || b.closedToShared() && a.HasShared()
}

// lastSaidByUser is like lastSaid, and zero if only shared sessions say it.
func (c *candidate) lastSaidByUser() time.Time {
	if c.onlyShared() {
		return time.Time{}
	}
	return c.lastVote(ownVote)
}

// supersedes reports whether the user has said it since they said its opposite or, if they never did, since anyone did.
func (c *candidate) supersedes(opposite *candidate) bool {
	if opposite.onlyShared() {
		return opposite.lastSaid().Before(c.lastSaidByUser())
	}
	return opposite.lastSaidByUser().Before(c.lastSaidByUser())
}

// disputedByTeammates returns the user's own statements that only shared sessions contradict.
// A model may rate those as overturned, but that is for the user to say.
func (p *candidateSet) disputedByTeammates(judged []*candidate) map[*candidate]bool {
	if !slices.ContainsFunc(judged, (*candidate).onlyShared) {
		return nil
	}
	index, disputed := p.newIndex(), map[*candidate]bool{}
	for _, c := range judged {
		if c.onlyShared() {
			index.add(c, c.Text)
		}
	}
	for _, c := range judged {
		if c.draft() && c.Worth != manifest.Unrated && c.any(func(e *manifest.Evidence) bool { return ownVote(e) && e.Score > habitScore }) {
			disputed[c] = slices.ContainsFunc(index.find(c.Text, manifest.Conflict), func(other *candidate) bool { return other.Project == c.Project })
		}
	}
	return disputed
}
