package cli

import (
	"context"
	"fmt"

	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

// openEntries returns this project's entries and the global ones, best first.
// It writes nothing, not even a manifest.
func (a *env) openEntries(ctx context.Context) ([]entryJSON, error) {
	box, err := a.Inbox(ctx, manifest.ReadOnly)
	if err != nil {
		return nil, err
	}
	listing, err := box.Sync(ctx)
	if err != nil {
		return nil, err
	}
	return entriesJSON(listing.For(box.Here.Root)), nil
}

// entryJSON is a candidate with what the inbox says of it.
type entryJSON struct {
	Candidate candidateJSON  `json:",embed"`
	Line      int            `json:"line"`
	Ticks     []inbox.Choice `json:"ticks"`
	// Proposal and Why are set for a change to existing rules.
	Proposal manifest.ProposalKind `json:"proposal,omitzero"`
	Why      string                `json:"why,omitzero"`
	OldRules []manifest.OldRule    `json:"old_rules,omitempty"`
}

func entriesJSON(items []curate.Item) []entryJSON {
	entries := make([]entryJSON, len(items))
	for i := range items {
		item := &items[i]
		entries[i] = entryJSON{
			Candidate: candidateJSONOf(&item.Candidate), Line: item.Line, Ticks: item.Ticks(),
			Proposal: item.Proposal, Why: item.Why.String(), OldRules: item.OldRules,
		}
	}
	return entries
}

// destinationName is a destination as typed.
type destinationName inbox.Choice

// UnmarshalText accepts the four destinations, and the file's own name for the first.
func (d *destinationName) UnmarshalText(text []byte) error {
	switch choice := inbox.Choice(text); choice {
	case inbox.AgentsMD, inbox.Global, inbox.Hindsight, inbox.Memini:
		*d = destinationName(choice)
	case "AGENTS.md", "agents.md":
		*d = destinationName(inbox.AgentsMD)
	default:
		return fmt.Errorf("unknown destination %q: choose from agents-md, global, hindsight, memini", text)
	}
	return nil
}
