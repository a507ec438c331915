package distill

import (
	"cmp"
	"slices"

	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// Bounds on the lists in a [Report].
const (
	mostRepeats = 5
	mostHeld    = 20 // for each reason
)

// Report is what a run read and found.
type Report struct {
	// Ready are the candidates to list, best first.
	Ready []manifest.Candidate `json:"-"`
	// Repeats are the rules in force that the user most often has to say again.
	Repeats []manifest.Candidate `json:"-"`
	Held    HeldBack             `json:"held_back"`
	// Unlisted are the best of those held back that no person has seen.
	Unlisted []HeldCandidate `json:"-"`
	Agents   []AgentReading  `json:"read"`
	// Gone counts the sessions that have left the agents' histories since the last run.
	Gone int `json:"-"`
	// LeftOut counts the entries that were not read, by reason.
	LeftOut map[string]int        `json:"left_out"`
	Skipped []transcripts.Skipped `json:"skipped"`
	// Damage lists the lines that were lost, by session.
	Damage [][]transcripts.Problem `json:"-"`
	// Failures are sessions and calls that the next run will try again.
	Failures []error `json:"-"`
	Warnings []error `json:"-"`
	// Model is nil when none was used.
	Model *ModelUse `json:"model,omitzero"`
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

// HeldCandidate is a candidate that was held back.
type HeldCandidate struct {
	manifest.Candidate
	// Reason is the JSON name of its counter in [HeldBack].
	Reason string
}

// HeldBack counts the candidates that a run did not list, by reason.
type HeldBack struct {
	OverLimit  int `json:"over_limit"`
	Weak       int `json:"weak"`
	Duplicates int `json:"duplicates"`
	Abandoned  int `json:"abandoned"`
	// Unconfirmed wait for a model's word, in a run that has one.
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

func (r *Report) agent(agent transcripts.Agent) *AgentReading {
	at, found := slices.BinarySearchFunc(r.Agents, agent, func(a AgentReading, b transcripts.Agent) int { return cmp.Compare(a.Agent, b) })
	if !found {
		r.Agents = slices.Insert(r.Agents, at, AgentReading{Agent: agent})
	}
	return &r.Agents[at]
}

func (r *Report) skip(session transcripts.Identity, reason string) {
	r.Skipped = append(r.Skipped, transcripts.Skipped{Agent: session.Agent, Session: session.ID, Reason: reason})
}

// fillReport reports the candidates that the selected sessions gave evidence for.
func (r *run) fillReport(p *candidateSet) {
	// With the last sessions gone, what they said must still get its turn.
	all := slices.DeleteFunc(slices.Clone(p.all), func(c *candidate) bool {
		return !c.any(func(e *manifest.Evidence) bool {
			return r.selected[e.Session] || e.Gone && !r.Alone && p.rules[e.Project] != nil
		})
	})
	sortBestFirst(all)
	report, ready := r.report, r.withinLimit(all)
	for _, c := range all {
		if ready[c] {
			report.Ready = append(report.Ready, c.export())
			continue
		}
		counter, reason := r.reasonToHold(c)
		if *counter++; *counter <= mostHeld && c.State.Unseen() {
			report.Unlisted = append(report.Unlisted, HeldCandidate{Candidate: c.export(), Reason: reason})
		}
	}
	report.Repeats = repeatsAmong(all)
}

// withinLimit picks the candidates to list. What several people said goes first, and then the user's requests to remember.
func (r *run) withinLimit(bestFirst []*candidate) map[*candidate]bool {
	ready := map[*candidate]bool{}
	for _, first := range []bool{true, false} {
		for _, c := range bestFirst {
			urgent := c.Requested() && (r.Background || c.Worth != manifest.WorthNothing)
			if c.State == manifest.CandidateWaiting && (urgent || c.Rank >= personRank) == first && (r.Limit == 0 || len(ready) < r.Limit || urgent && r.Background) {
				ready[c] = true
			}
		}
	}
	return ready
}

// repeatsAmong returns one candidate for each rule in force that was said in
// several sessions, with the evidence of all that repeat it.
func repeatsAmong(all []*candidate) []manifest.Candidate {
	var repeats []manifest.Candidate
	for _, c := range all {
		// What was turned down is judged no more, so its relation may be out of date.
		if c.turnedDown() || c.Relation != manifest.Duplicate || c.Related.File == "" {
			continue
		}
		if at := slices.IndexFunc(repeats, func(other manifest.Candidate) bool { return other.Related == c.Related }); at >= 0 {
			repeats[at].SetEvidence(slices.Concat(repeats[at].Evidence, c.Evidence))
		} else {
			repeats = append(repeats, c.export())
		}
	}
	repeats = slices.DeleteFunc(repeats, func(c manifest.Candidate) bool { return c.Tally().Sessions < 2 })
	slices.SortStableFunc(repeats, manifest.MostSaidFirst)
	return repeats[:min(len(repeats), mostRepeats)]
}

// reasonToHold returns the counter under which a candidate is held back.
func (r *run) reasonToHold(c *candidate) (counter *int, name string) {
	held := &r.report.Held
	switch {
	case c.State == manifest.CandidateWaiting:
		return &held.OverLimit, "over_limit"
	case c.State == manifest.CandidateListed:
		return &held.Listed, "listed"
	case c.turnedDown():
		return &held.Rejected, "rejected"
	case c.Relation == manifest.Duplicate:
		return &held.Duplicates, "duplicates"
	case c.State == manifest.CandidatePromoted:
		return &held.Promoted, "promoted"
	case !c.any((*manifest.Evidence).Votes):
		return &held.Abandoned, "abandoned"
	case c.Worth == manifest.Unrated && r.Model != nil:
		return &held.Unconfirmed, "unconfirmed"
	}
	return &held.Weak, "weak"
}
