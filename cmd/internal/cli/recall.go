package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts/redact"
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

type recallReport struct {
	Query    redact.Text      `json:"query"`
	Results  []recalledMemory `json:"results"`
	Searched []searchedBank   `json:"searched"`
}

type recalledMemory struct {
	Bank     string      `json:"bank"`
	Text     redact.Text `json:"text"`
	Type     string      `json:"type"`
	Document string      `json:"document,omitempty"`
	Date     string      `json:"date,omitempty"`
	Tags     []string    `json:"tags"`
}

type searchedBank struct {
	Server string      `json:"server"`
	Bank   string      `json:"bank"`
	Plugin string      `json:"plugin"`
	Filter bank.Filter `json:"filter"`
	Exists bool        `json:"exists"`
	Answer redact.Text `json:"answer,omitzero"`

	memories []recalledMemory
}

// search is one bank to look in.
type search struct {
	bank.Route
	// personal marks the user's bank, which many people do not have.
	personal bool
}

func (c *recallCmd) Run(ctx context.Context, a *env) error {
	redactor, err := a.Redactor()
	if err != nil {
		return err
	}
	report := recallReport{Query: redactor.Redact(strings.Join(c.Query, " ")).OneLine()}
	if report.Query.IsEmpty() {
		return app.UsageErrorf("say what to search for")
	}
	searches, failures := c.searches(ctx, a)
	for _, each := range searches {
		searched, err := c.search(ctx, a, each, report.Query, redactor)
		switch {
		case err != nil && !app.IsChosen(each.Route) && slices.ContainsFunc(searches, func(s search) bool { return app.IsChosen(s.Route) }):
			if !each.personal {
				a.warnf("for the agents that have no plugin: %v", err)
			}
		case err != nil && !slices.ContainsFunc(failures, func(seen error) bool { return seen.Error() == err.Error() }):
			failures = append(failures, err)
		case err == nil && (searched.Exists || !each.personal):
			report.Searched = append(report.Searched, searched)
			report.Results = append(report.Results, searched.memories...)
		}
	}
	if len(report.Searched) == 0 {
		return errors.Join(failures...)
	}
	if err := a.report(report, report.write); err != nil {
		return err
	}
	c.explainEmpty(a, report)
	if len(failures) > 0 {
		return app.PartialErrorf("%w", errors.Join(failures...))
	}
	return nil
}

// searches returns each bank and filter once, and why others are missing.
func (c *recallCmd) searches(ctx context.Context, a *env) (searches []search, failures []error) {
	current, err := a.Project()
	if err != nil {
		return nil, []error{err}
	}
	router, err := a.Router(app.Routing(c.routeFlags))
	if err != nil {
		return nil, []error{err}
	}
	for _, agent := range a.AgentsInUse(ctx, router, current, c.Agents) {
		routes, err := router.Recall(current, agent)
		if err != nil {
			failures = append(failures, err)
		}
		for i, route := range routes {
			if c.Unfiltered {
				route.Recall = bank.Filter{}
			}
			if !slices.ContainsFunc(searches, func(s search) bool {
				return s.Server == route.Server && s.Bank == route.Bank && reflect.DeepEqual(s.Recall, route.Recall)
			}) {
				searches = append(searches, search{route, i > 0})
				if i == 0 {
					a.WarnOfRoute(route)
				}
			}
		}
	}
	return searches, failures
}

func (c *recallCmd) search(ctx context.Context, a *env, where search, query redact.Text, redactor *redact.Redactor) (searchedBank, error) {
	searched := searchedBank{Server: where.Server, Bank: where.Bank, Plugin: where.Plugin, Filter: where.Recall}
	client, err := a.ClientFor(where.Route)
	if err != nil {
		return searched, err
	}
	target := client.Bank(where.Bank)
	if searched.Exists, err = target.Exists(ctx); err != nil || !searched.Exists {
		return searched, err
	}
	memories, err := target.Recall(ctx, query, where.Recall)
	if errors.Is(err, hindsight.ErrNotFound) { // a key that may not list banks
		searched.Exists = false
		return searched, nil
	}
	if c.Limit > 0 {
		memories = memories[:min(uint(len(memories)), c.Limit)]
	}
	for _, memory := range memories {
		searched.memories = append(searched.memories, recalledMemory{
			Bank: where.Bank, Text: redactor.Redact(memory.Text), Type: memory.Type,
			Document: memory.Document, Date: memory.Day(), Tags: memory.Tags,
		})
	}
	if err != nil || !c.Reflect || where.personal {
		return searched, err
	}
	byTags := where.Recall
	byTags.Types = nil // reflect draws on facts and observations alike
	answer, err := target.Reflect(ctx, query, byTags)
	searched.Answer = redactor.Redact(answer)
	return searched, err
}

func (r recallReport) write(w io.Writer) {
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
		for _, memory := range searched.memories {
			about := slices.DeleteFunc([]string{memory.Date, memory.Type, memory.Document}, func(s string) bool { return s == "" })
			fmt.Fprintf(w, "- %s\n  %s\n", memory.Text.OneLine(), strings.Join(about, ", "))
		}
		switch {
		case !searched.Exists:
			fmt.Fprintln(w, "This bank does not exist yet.")
		case len(searched.memories) == 0:
			fmt.Fprintln(w, "Nothing found.")
		}
	}
}

func (c *recallCmd) explainEmpty(a *env, report recallReport) {
	if len(report.Results) > 0 {
		return
	}
	switch first := report.Searched[0]; {
	case !first.Exists:
		a.hintf("`hmem-import project-sessions` imports this project's history.")
	case slices.Equal(first.Filter.Types, []string{"observation"}):
		a.hintf("%s recalls only observations, which the server makes some time after an import. --unfiltered searches the facts too.", first.Plugin)
	case !reflect.ValueOf(first.Filter).IsZero():
		a.hintf("--unfiltered searches without the plugin's filter.")
	}
}
