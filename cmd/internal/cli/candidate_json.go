package cli

import (
	"time"

	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// candidateJSON is a candidate as distill and the inbox commands print it.
type candidateJSON struct {
	ID       string            `json:"id"`
	Text     redact.Text       `json:"text"`
	Scope    manifest.Scope    `json:"scope"`
	Relation manifest.Relation `json:"relation"`
	// Related is the rule or the candidate that it repeats or contradicts.
	Related *relatedJSON `json:"related,omitzero"`
	// Superseded says that the user has since said the opposite.
	Superseded bool            `json:"superseded,omitzero"`
	Project    string          `json:"project"`
	Kind       string          `json:"kind,omitzero"`
	FoundBy    manifest.Origin `json:"found_by"`
	Sessions   int             `json:"sessions"`
	Evidence   []evidenceJSON  `json:"evidence"`
}

type relatedJSON struct {
	Text      redact.Text `json:"text"`
	File      string      `json:"file,omitzero"`
	Line      int         `json:"line,omitzero"`
	Candidate string      `json:"candidate,omitzero"`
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
}

func candidateJSONOf(c *manifest.Candidate) candidateJSON {
	out := candidateJSON{
		ID: c.ID, Text: c.Text, Scope: c.Scope, Relation: c.Relation, Superseded: c.Superseded,
		Project: c.Project, Kind: c.Kind, FoundBy: c.FoundBy, Sessions: c.Tally().Sessions,
	}
	if c.Relation != manifest.Distinct {
		out.Related = (*relatedJSON)(&c.Related)
	}
	for i := range c.Evidence {
		e := &c.Evidence[i]
		out.Evidence = append(out.Evidence, evidenceJSON{
			Agent: e.Session.Agent, Session: e.Session.ID, Quote: e.Quote, Time: e.Time, After: e.After.String(), ByAgent: e.ByAgent,
			Abandoned: e.Standing == manifest.Abandoned, Undone: e.Standing == manifest.Rewound, SourceGone: e.Gone,
		})
	}
	return out
}
