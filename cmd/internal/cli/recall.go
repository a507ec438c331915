package cli

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
)

type recallCmd struct {
	Query []string `arg:"" help:"What to search for."`
	agentFlag
	routeFlags
	Reflect    bool `help:"Have the server's model answer the question from the project's bank. This costs model calls."`
	Unfiltered bool `help:"Search the whole bank, without the plugin's filter on types and tags."`
	Limit      uint `default:"10" placeholder:"N" help:"Show at most N memories from each bank; 0 is no limit."`
}

func (*recallCmd) Help() string {
	return `What this finds, the agent can recall: it searches the banks of this project's memory plugins, with their filters.

Example:

  hmem-import recall why did we drop the cache`
}

func (c *recallCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Recall(ctx, app.RecallOptions{
		Query: strings.Join(c.Query, " "), Agents: c.Agents, Routing: app.Routing(c.routeFlags), Reflect: c.Reflect, Unfiltered: c.Unfiltered, Limit: int(c.Limit),
	})
	return present(a, report, err, writeRecalled, func(r *app.RecallReport) { a.hint(recallHint(r)) })
}

func writeRecalled(w io.Writer, r *app.RecallReport) {
	for i, searched := range r.Searched {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "Bank %s on %s", searched.Bank, searched.Server)
		if searched.Plugin != "" {
			fmt.Fprintf(w, ", for %s", searched.Plugin)
		}
		fmt.Fprintln(w)
		if !searched.Answer.IsEmpty() {
			fmt.Fprintf(w, "\n%s\n\n", strings.TrimSpace(searched.Answer.String()))
		}
		for _, memory := range searched.Memories {
			about := slices.DeleteFunc([]string{memory.Date, memory.Type, memory.Document}, func(s string) bool { return s == "" })
			fmt.Fprintf(w, "- %s\n  %s\n", memory.Text.OneLine(), strings.Join(about, ", "))
		}
		switch {
		case !searched.Exists:
			fmt.Fprintln(w, "This bank does not exist yet.")
		case len(searched.Memories) == 0:
			fmt.Fprintln(w, "Nothing found.")
		}
	}
}

func recallHint(report *app.RecallReport) string {
	switch first := report.Searched[0]; {
	case len(report.Results) > 0:
	case !first.Exists:
		return "`hmem-import project-sessions` imports this project's history."
	case slices.Equal(first.Filter.Types, []string{"observation"}):
		return fmt.Sprintf("%s recalls only observations, which the server makes some time after an import. --unfiltered searches the facts too.", first.Plugin)
	case !reflect.ValueOf(first.Filter).IsZero():
		return "--unfiltered searches without the plugin's filter."
	}
	return ""
}
