package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/curate/audit"
	"hmem-import/manifest"
	"hmem-import/transcripts/redact"
)

// proposalRow is a proposal that was added to the inbox.
type proposalRow struct {
	ID     string                `json:"id"`
	Action manifest.ProposalKind `json:"action"`
	// Text is the new wording, and is empty if the rule is retired.
	Text string `json:"text"`
	File string `json:"file"`
	Line int    `json:"line"`

	old string
}

// propose adds the report's proposals to the inbox. They are offered one by one, so that
// those which the user has already seen take none of the limit.
func (c *auditCmd) propose(ctx context.Context, a *env, report *audit.Report) ([]proposalRow, error) {
	box, err := a.Inbox(ctx, c.manifestMode())
	if err != nil {
		return nil, err
	}
	rows := []proposalRow{}
	for _, p := range report.Proposals() {
		if c.Limit > 0 && uint(len(rows)) == c.Limit {
			a.hintf("Stopped at %s. The same command adds the next.", count(len(rows), "proposal"))
			break
		}
		added, err := box.Propose(ctx, p)
		if err != nil {
			return nil, err
		}
		for _, id := range added {
			rule := p.Remove[len(p.Remove)-1]
			rows = append(rows, proposalRow{ID: id, Action: p.Kind, Text: p.Text, File: rule.File, Line: rule.Line, old: rule.Text})
		}
	}
	return rows, nil
}

func (c *auditCmd) writeProposed(w io.Writer, result auditJSON) {
	switch {
	case !c.Propose:
		return
	case len(result.Proposed) == 0:
		fmt.Fprintln(w, "Nothing new to propose.")
		return
	case c.DryRun:
		fmt.Fprintf(w, "\nWould add %s to the inbox:\n", count(len(result.Proposed), "proposal"))
	default:
		fmt.Fprintf(w, "\nAdded %s to the inbox:\n", count(len(result.Proposed), "proposal"))
	}
	for _, row := range result.Proposed {
		fmt.Fprintf(w, "  %s  %-6s  %s:%d: %s\n", row.ID, row.Action, result.Place(row.File), row.Line, new(redact.Redactor).Redact(row.old).Truncate(60))
		if row.Action == manifest.ProposeReword {
			fmt.Fprintf(w, "      to: %s\n", row.Text)
		}
	}
}
