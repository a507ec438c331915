package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/cmd/internal/app"
)

// overviewCmd runs when the line names no command. After the first distill it is much like status.
type overviewCmd struct{}

func (*overviewCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Status(ctx, app.Selection{})
	return present(a, report, err, writeOverview, func(r *app.StatusReport) {
		a.hint(r.Hint)
		a.advisef("\n`hmem-import --help` lists the commands.")
	})
}

func writeOverview(w io.Writer, r *app.StatusReport) {
	if r.Next != "hmem-import distill" || r.Sessions.New < r.Sessions.Total || r.Inbox.Waiting > 0 {
		writeStatus(w, r)
		if r.Next == "" && r.Unlisted > 0 {
			fmt.Fprintf(w, "\nNext: hmem-import distill\nIt has %s to offer.\n", count(r.Unlisted, "more candidate"))
		}
		return
	}
	fmt.Fprintf(w, "Found %s in %s: %s.", count(r.Sessions.Total, "session"), tilde(r.Project), tally(r.SessionsByAgent))
	writeExpiring(w, r, "")
	fmt.Fprintf(w, "\n\nNext: %s\n", r.Next)
	fmt.Fprintln(w, "It offers what you keep telling your agents as rules for AGENTS.md.")
	fmt.Fprintln(w, "Your project stays as it is until you approve one.")
}
