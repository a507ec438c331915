package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/cmd/internal/app"
)

type sessionsCmd struct {
	selectionFlags
	Limit uint `placeholder:"N" help:"List at most N sessions; 0 is no limit."`
}

func (*sessionsCmd) Help() string {
	return `The most recently active session comes first. Subdirectories and linked worktrees belong to their repository.

Example:

  hmem-import sessions --since 30d --agent ` + exampleAgent
}

func (c *sessionsCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Sessions(ctx, c.selection(), int(c.Limit))
	return present(a, report, err, c.write, func(r *app.SessionsReport) { a.hint(r.Hint) })
}

func (c *sessionsCmd) write(w io.Writer, r *app.SessionsReport) {
	if len(r.Sessions) > 0 {
		table(w, func(w io.Writer) {
			fmt.Fprintln(w, "AGENT\tSESSION\tLAST ACTIVE\tMESSAGES\tTITLE")
			for _, row := range r.Sessions {
				fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s%s\n", row.Agent, row.ID, row.Updated.Local().Format("2006-01-02 15:04"),
					row.Messages, row.Title.Truncate(48), c.notes(row))
			}
		})
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%s. Looked in:\n", count(len(r.Sessions), "session"))
	fmt.Fprintln(w, app.ListPlaces(r.Searched))
	if r.Unplaced > 0 {
		fmt.Fprintf(w, "%s recorded no directory; --all-projects lists them.\n", count(r.Unplaced, "more session"))
	}
}

func (c *sessionsCmd) notes(row app.SessionRow) string {
	notes := ""
	if row.Branches > 1 {
		notes += fmt.Sprintf(" [%d branches]", row.Branches)
	}
	if row.SubagentOf != "" {
		notes += " [subagent]"
	}
	switch {
	case row.Cwd == "":
		notes += "\t(no directory)"
	case c.AllProjects:
		notes += "\t" + tilde(row.Cwd)
	}
	return notes
}
