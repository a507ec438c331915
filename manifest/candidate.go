package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Scope says where a candidate is suggested to hold.
type Scope string

// The scopes.
const (
	ScopeProject Scope = "project"
	ScopeGlobal  Scope = "global"
)

// Relation is how a candidate bears on a rule.
type Relation string

// The relations.
const (
	Distinct  Relation = "distinct"
	Duplicate Relation = "duplicate"
	Conflict  Relation = "conflict"
)

// Origin says how a candidate came to be.
type Origin string

// The origins.
const (
	FoundByRules   Origin = "rules"
	FoundByModel   Origin = "model"
	FoundByHand    Origin = "hand"
	FoundByAdopted Origin = "adopted"
	FoundByAudit   Origin = "audit"
)

// CandidateState is how far a candidate has come.
type CandidateState string

// Distilling sets the first two states, and the inbox the rest.
const (
	CandidateWeak      CandidateState = "weak"      // not yet worth a person's time
	CandidateWaiting   CandidateState = "waiting"   // worth it, and not yet in the inbox
	CandidateListed    CandidateState = "listed"    // in the inbox
	CandidateDismissed CandidateState = "dismissed" // deleted from the inbox; new evidence brings it back
	CandidateRejected  CandidateState = "rejected"
	CandidatePromoted  CandidateState = "promoted"
	CandidateUndone    CandidateState = "undone" // promoted, then taken back
)

// Unseen reports whether no person has been shown a candidate in this state.
func (s CandidateState) Unseen() bool {
	return s == CandidateWeak || s == CandidateWaiting
}

// Worth is a model's rating of a candidate.
type Worth int

// The ratings. Any from WorthListing to WorthMost is listed.
const (
	Unrated         Worth = 0
	WorthNothing    Worth = 1
	WorthIfRepeated Worth = 2
	WorthListing    Worth = 3
	WorthMost       Worth = 5
)

// Candidate is one idea that may be worth remembering.
type Candidate struct {
	ID string
	// Project is the root of the project it was said in, whatever its scope.
	Project string
	Scope   Scope
	// FirstText is fixed once the candidate is listed. Text follows the user's edits.
	FirstText, Text redact.Text
	// Place is a file below the project's root and perhaps a section, as in
	// "api/AGENTS.md#Testing". If it is empty, the rule goes to the usual place.
	Place    string
	Kind     string
	FoundBy  Origin
	State    CandidateState
	Worth    Worth
	Relation Relation
	// Related is what a duplicate repeats or a conflict contradicts.
	Related Related
	// Superseded is set when the user has since said the opposite.
	Superseded bool
	// Rank orders candidates, the highest first. It is never shown.
	Rank    float64
	Created time.Time
	// Evidence has one item for each message: votes first, then the latest first.
	Evidence []Evidence
}

// FromHistory reports whether the candidate was found in a transcript.
func (c *Candidate) FromHistory() bool { return c.FoundBy == FoundByRules || c.FoundBy == FoundByModel }

// Related is a rule in an instruction file, or else another candidate.
type Related struct {
	Text      redact.Text `json:"text"`
	File      string      `json:"file,omitzero"`
	Line      int         `json:"line,omitzero"`
	Candidate string      `json:"candidate,omitzero"`
}

// Standing says whether a message is still part of its conversation.
type Standing int

// The standings, best first.
const (
	Current   Standing = iota
	Abandoned          // on a branch that the user left
	Rewound            // taken out of the history since it was read
)

// Sighting is a passage of one message that might be a rule.
type Sighting struct {
	Key transcripts.Key
	// Model names the model that pointed it out; empty when none did.
	Model string
	// Quote was found in the message by code. Wording is the rule proposed.
	Quote, Wording redact.Text
	// Score is 0 for a sentence that is kept only to notice a rule's very words said again.
	Score    float64
	Kind     string
	Global   bool
	Explicit bool // the user asked for it to be remembered
	// After is the target of the agent's last tool call before the message.
	After        redact.Text
	Interrupted  bool
	Surroundings Surroundings
}

// Evidence is a sighting in the one session that it counts for. In a shared session it
// is neither Global nor Explicit.
type Evidence struct {
	Sighting
	Speaker
	ID       int64
	Session  transcripts.Identity
	Project  string
	Path     string
	Time     time.Time
	ByAgent  bool // the agent's words, not the user's
	Standing Standing
	Gone     bool // the agent's history no longer has the session
}

// Votes reports whether the evidence counts. A source that is gone still does.
func (e *Evidence) Votes() bool { return e.Standing == Current }

// Requested reports whether the user asked for the candidate to be remembered.
func (c *Candidate) Requested() bool {
	return slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Explicit && e.Votes() })
}

// Tally sums up the evidence that votes.
type Tally struct {
	Sessions      int
	People        int
	PeopleAtLeast bool
	Agents        []transcripts.Agent
	Projects      []string
	First, Last   time.Time
}

// Tally counts the candidate's votes.
func (c *Candidate) Tally() Tally {
	var tally Tally
	sessions := map[transcripts.Identity]bool{}
	for i := range c.Evidence {
		e := &c.Evidence[i]
		if !e.Votes() {
			continue
		}
		sessions[e.Session] = true
		if !slices.Contains(tally.Agents, e.Session.Agent) {
			tally.Agents = append(tally.Agents, e.Session.Agent)
		}
		if !slices.Contains(tally.Projects, e.Project) {
			tally.Projects = append(tally.Projects, e.Project)
		}
		if tally.First.IsZero() || e.Time.Before(tally.First) {
			tally.First = e.Time
		}
		if e.Time.After(tally.Last) {
			tally.Last = e.Time
		}
	}
	tally.Sessions = len(sessions)
	tally.People, tally.PeopleAtLeast = CountPeople(c.Evidence)
	slices.Sort(tally.Agents)
	slices.Sort(tally.Projects)
	return tally
}

// SetEvidence keeps one item for each message, in the order that
// [Candidate.Evidence] promises. It reorders its argument.
func (c *Candidate) SetEvidence(all []Evidence) {
	slices.SortFunc(all, func(a, b Evidence) int {
		return cmp.Or(cmp.Compare(a.Standing, b.Standing), b.Time.Compare(a.Time), slices.Compare(a.Key[:], b.Key[:]),
			cmp.Compare(b.Authority(), a.Authority()), cmp.Compare(a.ID, b.ID))
	})
	c.Evidence = slices.CompactFunc(all, func(a, b Evidence) bool { return a.Key == b.Key })
}

// Authority puts a request above a model's find, and that above any score.
func (s *Sighting) Authority() float64 {
	switch {
	case s.Explicit:
		return 3
	case s.Model != "":
		return 2
	}
	return s.Score
}

// CandidateID derives an id from a project and a wording, so that a dry run
// shows the ids of the real one. It lengthens the id for as long as it is taken.
func CandidateID(project, text string, taken func(id string) bool) string {
	seed := []byte(project + "\x00" + strings.ToLower(text))
	for {
		sum := sha256.Sum256(seed)
		for length := 3; length <= 5; length++ {
			if id := "c-" + hex.EncodeToString(sum[:length]); !taken(id) {
				return id
			}
		}
		seed = sum[:]
	}
}
