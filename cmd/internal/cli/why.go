package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/audit"
	"hmem-import/manifest"
)

type whyCmd struct {
	Text []string `arg:"" help:"Some words of the rule, its place (AGENTS.md:12), or the id of a candidate, receipt, session or document."`
	auditScopeFlags
	Limit uint `default:"5" placeholder:"N" help:"Tell of at most N rules and N candidates (default 5); 0 is no limit."`
}

func (*whyCmd) Help() string {
	return `Shows what you said and in which sessions, when the rule was approved, where it was written, what it replaced, and whether it works. It also finds what is waiting, was rejected, or has been replaced.

Examples:

  hmem-import why pnpm
  hmem-import why AGENTS.md:12`
}

func (c *whyCmd) Run(ctx context.Context, a *env) error {
	query := strings.TrimSpace(strings.Join(c.Text, " "))
	if query == "" {
		return app.UsageErrorf("give some words of the rule")
	}
	story, err := a.Why(ctx, query, c.Agents, c.AllProjects)
	if story == nil {
		return err
	}
	found := len(story.Rules) + len(story.Candidates)
	story.Rules, story.Candidates = firstN(story.Rules, c.Limit), firstN(story.Candidates, c.Limit)
	return present(a, story, err, writeStory, func(*audit.Story) {
		if more := found - len(story.Rules) - len(story.Candidates); more > 0 {
			a.hintf("%d more match: add a word, or --limit 0.", more)
		}
	})
}

func writeStory(w io.Writer, story *audit.Story) {
	report, gap := story.Report(), ""
	if story.Similar {
		fmt.Fprint(w, "Nothing has those words. Similar:\n\n")
	}
	for _, rule := range story.Rules {
		fmt.Fprintf(w, "%s%s\n  %s, %s.\n", gap, rule.Text, report.Where(rule), rule.Origin())
		writeRecord(w, rule)
		writeEvents(w, report, allQuotes(rule), rule.Promotions)
		gap = "\n"
	}
	for _, c := range story.Candidates {
		fmt.Fprintf(w, "%s%s\n  %s, %s.\n", gap, c.Text, c.ID, stateDescriptions[c.State])
		if audit.HasTeammates(c.Quotes) {
			fmt.Fprintf(w, "  Said by %s.\n", manifest.DescribePeople(c.People, c.PeopleAtLeast))
		}
		writeEvents(w, report, c.Quotes, c.Promotions)
		gap = "\n"
	}
}

// allQuotes adds what was said against a rule, and what was taken back, to what was said for it.
func allQuotes(rule *audit.Rule) []audit.Quote {
	quotes := slices.Clone(rule.Quotes)
	for _, finding := range rule.Findings {
		if finding.Kind != audit.Repeated {
			quotes = append(quotes, finding.Quotes...)
		}
	}
	slices.SortStableFunc(quotes, func(a, b audit.Quote) int { return a.Time.Compare(b.Time) })
	return quotes
}

var stateDescriptions = map[manifest.CandidateState]string{
	manifest.CandidateWeak:      "held back",
	manifest.CandidateWaiting:   "waiting for room in the inbox",
	manifest.CandidateListed:    "in the inbox",
	manifest.CandidateDismissed: "deleted from the inbox",
	manifest.CandidateRejected:  "rejected",
	manifest.CandidatePromoted:  "promoted, and in no instruction file here now",
	manifest.CandidateUndone:    "promoted, then taken back",
}

func writeRecord(w io.Writer, rule *audit.Rule) {
	if sessions := rule.Before.Sessions + rule.Since.Sessions; rule.Verdict != "" {
		fmt.Fprintf(w, "  Said in %s sessions before and in %s since: %s.\n", rule.Before, rule.Since, rule.Verdict)
	} else if sessions > 0 {
		fmt.Fprintf(w, "  No repeat is known in %s.\n", count(sessions, "session"))
	}
	if since := ""; audit.HasTeammates(rule.Quotes) {
		if rule.Verdict == audit.NotWorking {
			since = " since it was written"
		}
		fmt.Fprintf(w, "  Said by %s%s.\n", manifest.DescribePeople(*rule.People, rule.PeopleAtLeast), since)
	}
	if !rule.Judged && rule.Before.Sessions+rule.Since.Sessions > 0 {
		fmt.Fprintln(w, "    Only these very words are counted. `hmem-import distill` with a model also finds rewordings.")
	}
	if rule.Cause != "" {
		fmt.Fprintf(w, "    %s\n", rule.Cause)
	}
	if len(rule.ByAgent) > 1 {
		for _, agent := range slices.Sorted(maps.Keys(rule.ByAgent)) {
			fmt.Fprintf(w, "    %s: %s before, %s since\n", agent, rule.ByAgent[agent].Before, rule.ByAgent[agent].Since)
		}
	}
	for _, finding := range rule.Findings {
		if finding.Kind != audit.Repeated {
			fmt.Fprintf(w, "  %s: %s\n", finding.Kind, finding.Detail)
		}
	}
}

// writeEvents tells quotes and promotions in the order in which they happened.
func writeEvents(w io.Writer, report *audit.Report, quotes []audit.Quote, promotions []audit.Promotion) {
	const day, indent = "2006-01-02", "              "
	if len(quotes)+len(promotions) > 0 {
		fmt.Fprintln(w)
	}
	for len(quotes)+len(promotions) > 0 {
		if len(promotions) == 0 || len(quotes) > 0 && quotes[0].Time.Before(promotions[0].Approved) {
			q, after := quotes[0], ""
			if !q.After.IsEmpty() {
				after = fmt.Sprintf(", after `%s`", q.After.OneLine().Truncate(60))
			}
			fmt.Fprintf(w, "  %s  “%s”\n%s%s%s. hmem-import show %s\n", q.Time.Local().Format(day), q.Text, indent, q.Source(), after, q.Session)
			quotes = quotes[1:]
			continue
		}
		p := promotions[0]
		fmt.Fprintf(w, "  %s  You approved %s: %s (%s)\n", p.Approved.Local().Format(day), p.Candidate, describePromotion(report, p), p.Receipt)
		if p.Action == manifest.ReplaceRule || p.Action == manifest.StoreNote && !p.Replaced.IsEmpty() {
			fmt.Fprintf(w, "%sIt replaced “%s”\n", indent, p.Replaced)
		}
		if !p.Undone.IsZero() {
			fmt.Fprintf(w, "%sUndone on %s.\n", indent, audit.Day(p.Undone))
		}
		promotions = promotions[1:]
	}
}

func describePromotion(report *audit.Report, p audit.Promotion) string {
	switch p.Action {
	case manifest.StoreNote:
		return fmt.Sprintf("stored in %s, %s", p.Destination, p.Place)
	case manifest.RemoveRule:
		return fmt.Sprintf("“%s” removed from %s", p.Replaced, report.Place(p.Place))
	case manifest.MergeRule:
		return report.Place(p.Place) + " said so already"
	}
	return fmt.Sprintf("“%s” written to %s", p.Text, report.Place(p.Place))
}
