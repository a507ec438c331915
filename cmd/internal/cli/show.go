package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"hmem-import/cmd/internal/app"
)

type showCmd struct {
	Session string `arg:"" help:"A path, an id, or a unique part of an id."`
	agentFlag
	SessionInFile string `name:"session" placeholder:"ID" help:"Which session, when the path holds several."`
	AllLeaves     bool   `help:"Print every branch, not only the current one."`
	Subagents     bool   `help:"Print subagents' threads too."`
}

func (*showCmd) Help() string {
	return `Prints the user's and the agent's prose, cleaned and redacted. To see the exact documents, tool calls included, use "project-sessions --dry-run --show-content".

Example:

  hmem-import show 41bc9e02 --all-leaves`
}

func (c *showCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Show(ctx, app.ShowOptions{Session: c.Session, SessionInFile: c.SessionInFile, Agents: c.Agents, AllLeaves: c.AllLeaves, Subagents: c.Subagents})
	return present(a, report, err, writeConversation, nil)
}

func writeConversation(w io.Writer, r *app.ShowReport) {
	fmt.Fprintf(w, "%s session %s in %s\n", r.Agent, r.ID, cmp.Or(tilde(r.Cwd), "no known directory"))
	if !r.Title.IsEmpty() {
		fmt.Fprintln(w, r.Title)
	}
	if len(r.LeftOut) > 0 {
		fmt.Fprintf(w, "Left out: %s.\n", tally(r.LeftOut))
	}
	for i, branch := range r.Branches {
		if len(r.Branches) > 1 {
			fmt.Fprintf(w, "\n=== Branch %d of %d (%s) ===\n", i+1, len(r.Branches), branchLabel(branch))
		}
		for _, message := range branch.Messages {
			if message.Role == "delegator" && !branch.Subagent {
				message.Role = "user or script" // a run without a terminal does not record which
			}
			// Indented, so that a message cannot pose as the next speaker.
			text := strings.ReplaceAll(strings.ReplaceAll(message.Text.String(), "\r", ""), "\n", "\n  ")
			fmt.Fprintf(w, "\n%s, %s\n  %s\n", message.Role, message.Time.Local().Format("2006-01-02 15:04"), text)
		}
	}
}

func branchLabel(b app.ShownBranch) string {
	switch {
	case b.Current:
		return "current"
	case b.Subagent:
		return "subagent"
	}
	return "abandoned"
}
