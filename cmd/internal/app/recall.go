package app

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"hmem-import/importer"
	"hmem-import/importer/bank"
	"hmem-import/importer/hindsight"
	"hmem-import/transcripts/redact"
)

// RecallOptions say what to search for, and where.
type RecallOptions struct {
	Query   string
	Agents  AgentFilter
	Routing Routing
	// Reflect has the server's model answer; Unfiltered drops the plugin's filter.
	Reflect, Unfiltered bool
	// Limit is for each bank; 0 is none.
	Limit int
}

// RecallReport is what the banks returned.
type RecallReport struct {
	Query    redact.Text      `json:"query"`
	Results  []RecalledMemory `json:"results"`
	Searched []SearchedBank   `json:"searched"`
}

// RecalledMemory is one result.
type RecalledMemory struct {
	Bank     string      `json:"bank"`
	Text     redact.Text `json:"text"`
	Type     string      `json:"type"`
	Document string      `json:"document,omitempty"`
	Date     string      `json:"date,omitempty"`
	Tags     []string    `json:"tags"`
}

// SearchedBank is one bank, with its filter and its share of the results.
type SearchedBank struct {
	Server string      `json:"server"`
	Bank   string      `json:"bank"`
	Plugin string      `json:"plugin"`
	Filter bank.Filter `json:"filter"`
	Exists bool        `json:"exists"`
	Answer redact.Text `json:"answer,omitzero"`

	Memories []RecalledMemory `json:"-"`
}

// search is one bank to look in.
type search struct {
	bank.Route
	// personal marks the user's bank, which many people do not have.
	personal bool
}

// Recall searches the banks as the agents' memory plugins would.
func (a *App) Recall(ctx context.Context, o RecallOptions) (*RecallReport, error) {
	redactor, err := a.redactor()
	if err != nil {
		return nil, err
	}
	report := &RecallReport{Query: redactor.Redact(o.Query).OneLine()}
	if report.Query.IsEmpty() {
		return nil, UsageErrorf("say what to search for")
	}
	searches, failures := o.searches(ctx, a)
	for _, each := range searches {
		searched, err := o.search(ctx, a, each, report.Query, redactor)
		switch {
		case err != nil && !isChosen(each.Route) && slices.ContainsFunc(searches, func(s search) bool { return isChosen(s.Route) }):
			if !each.personal {
				a.warnf("for the agents that have no plugin: %v", err)
			}
		case err != nil && !slices.ContainsFunc(failures, func(seen error) bool { return seen.Error() == err.Error() }):
			failures = append(failures, err)
		case err == nil && (searched.Exists || !each.personal):
			report.Searched = append(report.Searched, searched)
			report.Results = append(report.Results, searched.Memories...)
		}
	}
	if len(report.Searched) == 0 {
		return nil, errors.Join(failures...)
	}
	if len(failures) > 0 {
		return report, PartialErrorf("%w", errors.Join(failures...))
	}
	return report, nil
}

// searches returns each bank and filter once, and why others are missing.
func (o RecallOptions) searches(ctx context.Context, a *App) (searches []search, failures []error) {
	current, err := a.project()
	if err != nil {
		return nil, []error{err}
	}
	router, err := a.askingRouter(ctx, o.Routing, importer.Always)
	if err != nil {
		return nil, []error{err}
	}
	for _, agent := range a.agentsInUse(ctx, router, current, o.Agents) {
		routes, err := router.Recall(current, agent)
		if err != nil {
			failures = append(failures, err)
		}
		for i, route := range routes {
			if o.Unfiltered {
				route.Recall = bank.Filter{}
			}
			if !slices.ContainsFunc(searches, func(s search) bool {
				return s.Server == route.Server && s.Bank == route.Bank && reflect.DeepEqual(s.Recall, route.Recall)
			}) {
				searches = append(searches, search{route, i > 0})
				if i == 0 {
					a.warnOfRoute(route)
				}
			}
		}
	}
	return searches, failures
}

func (o RecallOptions) search(ctx context.Context, a *App, where search, query redact.Text, redactor *redact.Redactor) (SearchedBank, error) {
	searched := SearchedBank{Server: where.Server, Bank: where.Bank, Plugin: where.Plugin, Filter: where.Recall}
	client, err := a.clientFor(where.Route)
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
	if o.Limit > 0 {
		memories = memories[:min(len(memories), o.Limit)]
	}
	for _, memory := range memories {
		searched.Memories = append(searched.Memories, RecalledMemory{
			Bank: where.Bank, Text: redactor.Redact(memory.Text), Type: memory.Type,
			Document: memory.Document, Date: memory.Day(), Tags: memory.Tags,
		})
	}
	if err != nil || !o.Reflect || where.personal {
		return searched, err
	}
	byTags := where.Recall
	byTags.Types = nil // reflect draws on facts and observations alike
	answer, err := target.Reflect(ctx, query, byTags)
	searched.Answer = redactor.Redact(answer)
	return searched, err
}
