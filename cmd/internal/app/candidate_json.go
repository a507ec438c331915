package app

import (
	"slices"
	"time"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// CandidateJSON is a candidate as distill and the inbox commands report it.
type CandidateJSON struct {
	ID       string            `json:"id"`
	Text     redact.Text       `json:"text"`
	Scope    manifest.Scope    `json:"scope"`
	Relation manifest.Relation `json:"relation"`
	// Related is the rule or the candidate that it repeats or contradicts.
	Related *manifest.Related `json:"related,omitzero"`
	// Superseded says that the user has since said the opposite.
	Superseded bool   `json:"superseded,omitzero"`
	Project    string `json:"project"`
	// Place is the file and section that it goes to, if not the usual ones.
	Place    string          `json:"place,omitzero"`
	Kind     string          `json:"kind,omitzero"`
	FoundBy  manifest.Origin `json:"found_by"`
	Sessions int             `json:"sessions"`
	People   int             `json:"people"`
	// PeopleAtLeast says that sessions of unknown authors may hide more.
	PeopleAtLeast bool           `json:"people_at_least,omitzero"`
	Evidence      []evidenceJSON `json:"evidence"`
}

type evidenceJSON struct {
	Agent      transcripts.Agent `json:"agent"`
	Session    string            `json:"session"`
	Quote      redact.Text       `json:"quote"`
	Time       time.Time         `json:"time,omitzero"`
	After      string            `json:"after,omitzero"`
	ByAgent    bool              `json:"by_agent,omitzero"`
	Abandoned  bool              `json:"abandoned,omitzero"`
	Undone     bool              `json:"undone,omitzero"`
	SourceGone bool              `json:"source_gone,omitzero"`
	// Shared marks words that came with the repository, where anyone can commit in the user's name.
	Shared bool `json:"shared,omitzero"`
	// Teammate marks another's words, and Author names them if they are known.
	Teammate bool        `json:"teammate,omitzero"`
	Author   redact.Text `json:"author,omitzero"`
}

func candidateJSONOf(c *manifest.Candidate) CandidateJSON {
	tally := c.Tally()
	out := CandidateJSON{
		ID: c.ID, Text: c.Text, Scope: c.Scope, Relation: c.Relation, Superseded: c.Superseded,
		Project: c.Project, Place: c.Place, Kind: c.Kind, FoundBy: c.FoundBy, Sessions: tally.Sessions, People: tally.People, PeopleAtLeast: tally.PeopleAtLeast,
	}
	if c.Relation != manifest.Distinct {
		out.Related = &c.Related
	}
	for i := range c.Evidence {
		e := &c.Evidence[i]
		out.Evidence = append(out.Evidence, evidenceJSON{
			Agent: e.Session.Agent, Session: e.Session.ID, Quote: e.Quote, Time: e.Time, After: e.After.String(), ByAgent: e.ByAgent,
			Abandoned: e.Standing == manifest.Abandoned, Undone: e.Standing == manifest.Rewound, SourceGone: e.Gone,
			Shared: e.Shared, Teammate: e.Teammate, Author: e.Name,
		})
	}
	return out
}

// HasTeammates reports whether any of its quotes is a teammate's.
func (c *CandidateJSON) HasTeammates() bool {
	return slices.ContainsFunc(c.Evidence, func(e evidenceJSON) bool { return e.Teammate })
}

// EntryJSON is a candidate with what the inbox says of it.
type EntryJSON struct {
	Candidate CandidateJSON  `json:",embed"`
	Line      int            `json:"line"`
	Ticks     []inbox.Choice `json:"ticks"`
	// Proposal and Why are set for a change to existing rules.
	Proposal manifest.ProposalKind `json:"proposal,omitzero"`
	Why      string                `json:"why,omitzero"`
	OldRules []manifest.OldRule    `json:"old_rules,omitempty"`
}

func entriesJSON(items []curate.Item) []EntryJSON {
	entries := make([]EntryJSON, len(items))
	for i := range items {
		item := &items[i]
		entries[i] = EntryJSON{
			Candidate: candidateJSONOf(&item.Candidate), Line: item.Line, Ticks: item.Ticks(),
			Proposal: item.Proposal, Why: item.Why.String(), OldRules: item.OldRules,
		}
	}
	return entries
}

func candidatesJSON(candidates []manifest.Candidate) []CandidateJSON {
	all := make([]CandidateJSON, len(candidates))
	for i := range candidates {
		all[i] = candidateJSONOf(&candidates[i])
	}
	return all
}
