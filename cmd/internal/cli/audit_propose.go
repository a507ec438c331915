package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/curate"
	"hmem-import/curate/audit"
)

// proposalRow is a proposal that was added to the inbox.
type proposalRow struct {
	ID     string       `json:"id"`
	Action audit.Action `json:"action"`
	// Text is the new wording, and is empty if the rule is retired.
	Text string `json:"text"`
	File string `json:"file"`
	Line int    `json:"line"`

	rule *audit.Rule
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
		added, err := box.Propose(ctx, inboxProposal(report.Project, p))
		if err != nil {
			return nil, err
		}
		for _, id := range added {
			rule := p.Rules[len(p.Rules)-1]
			rows = append(rows, proposalRow{ID: id, Action: p.Action, Text: p.Text, File: rule.File, Line: rule.Line, rule: rule})
		}
	}
	return rows, nil
}

func inboxProposal(root string, p audit.Proposal) curate.Proposal {
	proposal := curate.Proposal{Kind: curate.ProposalKind(p.Action), Project: root, Text: p.Text, To: curate.DestAgentsMD, Why: p.Why}
	if p.Rules[0].Global {
		proposal.Project, proposal.To = "", curate.DestGlobal
	}
	for _, rule := range p.Rules {
		proposal.Remove = append(proposal.Remove, curate.OldRule{File: rule.File, Line: rule.Line, Text: rule.Text.String()})
	}
	return proposal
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
		fmt.Fprintf(w, "  %s  %-6s  %s: %s\n", row.ID, row.Action, result.Where(row.rule), row.rule.Text.Truncate(60))
		if row.Action == audit.Reword {
			fmt.Fprintf(w, "      to: %s\n", row.Text)
		}
	}
}
