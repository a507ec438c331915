package curate

import (
	"cmp"
	"slices"

	"hmem-import/curate/internal/detect"
	"hmem-import/curate/internal/gather"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Bounds on the lists in a [DistilReport].
const (
	mostRepeats = 5
	mostHeld    = 20 // for each reason
)

// DistilReport is what a run read and found.
type DistilReport struct {
	// Ready are the candidates to list, best first.
	Ready []Candidate
	// Repeats are the rules in force that the user most often has to say again.
	Repeats []Candidate
	Held    HeldBack
	// Unlisted are the best of those held back that no person has seen.
	Unlisted []HeldCandidate
	Agents   []AgentReading
	// Gone counts the sessions that have left the agents' histories since the last run.
	Gone int
	// LeftOut counts the entries that were not read, by reason.
	LeftOut map[string]int
	Skipped []SkippedSession
	// Damage lists the lines that were lost, by session.
	Damage [][]transcripts.Problem
	// Failures are sessions and calls that the next run will try again.
	Failures []error
	Warnings []error
	// Model is nil when none was used.
	Model *ModelUse
}

// AgentReading counts one agent's sessions, and the user's messages in those that were read.
type AgentReading struct {
	Agent     transcripts.Agent `json:"agent"`
	Read      int               `json:"sessions"`
	Unchanged int               `json:"unchanged"`
	Messages  int               `json:"messages"`
	Copies    int               `json:"copies"`
	Abandoned int               `json:"abandoned"`
}

// SkippedSession is a session that gave nothing to distil, or nothing to a model.
type SkippedSession struct {
	Session transcripts.Identity
	Reason  string
}

// HeldCandidate is a candidate that was held back.
type HeldCandidate struct {
	Candidate
	// Reason is the JSON name of its counter in [HeldBack].
	Reason string
}

// HeldBack counts the ideas that a run did not list, by reason.
type HeldBack struct {
	OverLimit  int `json:"over_limit"`
	Weak       int `json:"weak"`
	Duplicates int `json:"duplicates"`
	Abandoned  int `json:"abandoned"`
	// Unconfirmed were found by the rules in a run whose model did not find them.
	Unconfirmed int `json:"unconfirmed"`
	Listed      int `json:"listed"`
	Promoted    int `json:"promoted"`
	// Rejected includes those that were deleted from the inbox, or undone.
	Rejected int `json:"rejected"`
}

// ModelUse is what a run sent to a model or, in a dry run, would send.
type ModelUse struct {
	Name     string `json:"name"`
	Calls    int    `json:"calls"`
	Failed   int    `json:"failed"`
	Messages int    `json:"messages"`
	// Bytes and the tokens, which are estimates, include the prompts.
	Bytes        int `json:"bytes"`
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	// Dropped counts the proposals that no quote bore out.
	Dropped int `json:"dropped"`
	// Left counts the messages that wait for a later run.
	Left int `json:"left"`
	// Capped says that the cap on tokens ended the run.
	Capped bool `json:"capped"`
}

func (r *DistilReport) agent(agent transcripts.Agent) *AgentReading {
	at, found := slices.BinarySearchFunc(r.Agents, agent, func(a AgentReading, b transcripts.Agent) int { return cmp.Compare(a.Agent, b) })
	if !found {
		r.Agents = slices.Insert(r.Agents, at, AgentReading{Agent: agent})
	}
	return &r.Agents[at]
}

func (r *DistilReport) skip(session transcripts.Identity, reason string) {
	r.Skipped = append(r.Skipped, SkippedSession{Session: session, Reason: reason})
}

// sumUp reports the ideas that the selected sessions gave evidence for.
func (r *distilRun) sumUp(ideas []*gather.Idea) {
	report := r.report
	var repeats []*gather.Idea
	for _, idea := range ideas {
		// With the last sessions gone, what they said must still get its turn.
		if !idea.Any(func(e *Evidence) bool { return r.selected[e.Session] || e.Gone && !r.Alone }) {
			continue
		}
		if idea.State == manifest.CandidateWaiting && (r.Limit == 0 || len(report.Ready) < r.Limit) {
			report.Ready = append(report.Ready, idea.Whole())
		} else {
			counter, reason := r.reasonToHold(idea)
			if *counter++; *counter <= mostHeld && idea.State.Unseen() {
				report.Unlisted = append(report.Unlisted, HeldCandidate{Candidate: idea.Whole(), Reason: reason})
			}
		}
		if idea.Relation == manifest.Duplicate && idea.Sessions() > 1 {
			repeats = append(repeats, idea)
		}
	}
	slices.SortStableFunc(repeats, func(a, b *gather.Idea) int { return b.Sessions() - a.Sessions() })
	for _, idea := range repeats[:min(len(repeats), mostRepeats)] {
		report.Repeats = append(report.Repeats, idea.Whole())
	}
}

// reasonToHold returns the counter under which an idea is held back.
func (r *distilRun) reasonToHold(idea *gather.Idea) (counter *int, name string) {
	held := &r.report.Held
	switch {
	case idea.State == manifest.CandidateWaiting:
		return &held.OverLimit, "over_limit"
	case idea.State == manifest.CandidateListed:
		return &held.Listed, "listed"
	case idea.State == manifest.CandidateRejected, idea.State == manifest.CandidateDismissed, idea.State == manifest.CandidateUndone:
		return &held.Rejected, "rejected"
	case idea.Relation == manifest.Duplicate:
		return &held.Duplicates, "duplicates"
	case idea.State == manifest.CandidatePromoted:
		return &held.Promoted, "promoted"
	case idea.Sessions() == 0:
		return &held.Abandoned, "abandoned"
	case idea.Any(func(e *Evidence) bool { return e.Votes() && e.Score >= detect.Strong }):
		return &held.Unconfirmed, "unconfirmed"
	}
	return &held.Weak, "weak"
}
