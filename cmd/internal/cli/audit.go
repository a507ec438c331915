package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/audit"
	"hmem-import/manifest"
)

type auditCmd struct {
	auditScopeFlags
	teamFlag
	Check   bool   `xor:"mode" help:"Read no history, and exit with 1 if a rule is certainly stale or in conflict. For CI."`
	Propose bool   `xor:"mode" help:"Add inbox entries that reword, copy, merge or retire the rules with findings."`
	Limit   uint   `default:"10" placeholder:"N" help:"Propose at most N changes (default 10); 0 is no limit."`
	HTML    string `placeholder:"FILE" help:"Also write the report to FILE as one page, with a timeline for each rule."`
	All     bool   `help:"List every rule with a finding or a verdict, and not the first few of each kind."`
	dryRunFlag
}

// auditScopeFlags choose the sessions that count. An audit compares whole
// periods, so it has no --since or --session.
type auditScopeFlags struct {
	agentFlag
	AllProjects bool `help:"Count every project's sessions for the global rules."`
}

func (*auditCmd) Help() string {
	return `Holds every rule in this project's and your global instruction files against the repository, the other rules, and what you have typed since it was written. It calls no model and changes no instruction file. It knows rewordings only from an earlier distill with a model. A rule that ends with ` + audit.IgnoreMark + ` has no findings.

` + audit.Method + `

Examples:

  hmem-import audit
  hmem-import audit --propose
  hmem-import audit --html ~/rules.html
  hmem-import audit --check`
}

func (c *auditCmd) Run(ctx context.Context, a *env) error {
	result, err := a.Audit(ctx, app.AuditOptions{
		Agents: c.Agents, AllProjects: c.AllProjects, Team: c.Team, Check: c.Check, Propose: c.Propose, Limit: int(c.Limit), HTML: c.HTML, DryRun: c.DryRun,
	})
	return present(a, result, err, c.write, func(*app.AuditReport) {
		c.suggestNext(a, result)
		for _, problem := range result.Problems {
			a.hintf("error: %s", problem)
		}
	})
}

// Without --all, a section shows this many rules, and a rule this many quotes.
const (
	mostAuditRows   = 12
	mostAuditQuotes = 3
)

func (c *auditCmd) write(w io.Writer, result *app.AuditReport) {
	report := result.Report
	if len(report.Rules) == 0 {
		fmt.Fprintf(w, "No rules: %s has no instruction file that an agent loads, and you have no global one.\n", tilde(report.Project))
		return
	}
	c.writeVerdicts(w, report)
	for _, kind := range []audit.Kind{audit.Stale, audit.Conflict, audit.Duplicate} {
		c.writeFindings(w, report, kind)
	}
	c.writeUnseen(w, report)
	writeChains(w, report)
	against := ""
	if !c.Check {
		against = " against " + count(report.Sessions, "session")
	}
	flagged := len(report.With(audit.Repeated, audit.Unseen, audit.Stale, audit.Conflict, audit.Duplicate))
	verdict := "nothing to fix"
	if flagged > 0 {
		verdict = thousands(flagged) + " to look at"
	}
	if ignored := slices.DeleteFunc(slices.Clone(report.Rules), func(rule *audit.Rule) bool { return !rule.Ignored }); len(ignored) > 0 {
		verdict += ", " + thousands(len(ignored)) + " marked to be ignored"
	}
	fmt.Fprintf(w, "%s checked%s: %s.\n", count(len(report.Rules), "rule"), against, verdict)
	c.writeProposed(w, result)
}

// firstRows cuts a section short, and says how to see the rest.
func (c *auditCmd) firstRows(rules []*audit.Rule) (shown []*audit.Rule, rest string) {
	if c.All || c.Check || len(rules) <= mostAuditRows {
		return rules, ""
	}
	return rules[:mostAuditRows], fmt.Sprintf("  and %d more (--all lists them)\n", len(rules)-mostAuditRows)
}

func (c *auditCmd) writeVerdicts(w io.Writer, report *audit.Report) {
	rules, rest := c.firstRows(report.Said())
	if len(rules) == 0 {
		return
	}
	const row = "%-44s  %-12s %-12s %s"
	title := "Sessions in which you had to say it"
	if report.Team {
		title = "Sessions in which someone had to say it"
	}
	fmt.Fprintln(w, strings.TrimSpace(fmt.Sprintf(row, title, "before", "since", "")))
	for _, rule := range rules {
		verdict := string(rule.Verdict)
		if rule.Has(audit.Repeated) {
			verdict = strings.ToUpper(verdict)
		}
		if report.Team {
			verdict += ", " + manifest.DescribePeople(*rule.People, rule.PeopleAtLeast)
		}
		fmt.Fprintf(w, row+"\n", "  "+rule.Text.Truncate(42).String(), rule.Before, rule.Since, verdict)
		if rule.Cause != "" {
			fmt.Fprintf(w, "      %s\n", rule.Cause)
		}
		if rule.DatedBy == audit.ByFile && rule.Verdict == audit.TooEarly {
			fmt.Fprintf(w, "      %s\n", rule.Origin())
		}
		if rule.Has(audit.Repeated) {
			c.writeLatest(w, rule.Findings[0].Quotes)
		}
	}
	fmt.Fprintln(w, rest)
}

func (c *auditCmd) writeLatest(w io.Writer, quotes []audit.Quote) {
	if !c.All {
		quotes = quotes[max(0, len(quotes)-mostAuditQuotes):]
	}
	for _, q := range quotes {
		fmt.Fprintf(w, "      %s  %-8s  “%s”\n", q.Time.Local().Format("2006-01-02"), q.Source(), q.Text.Truncate(64))
	}
}

func (c *auditCmd) writeFindings(w io.Writer, report *audit.Report, kind audit.Kind) {
	// A finding about two rules is on both, and is shown once.
	shown := func(rule *audit.Rule) []audit.Finding {
		return slices.DeleteFunc(slices.Clone(rule.Findings), func(f audit.Finding) bool {
			return f.Kind != kind || f.IsEarlierOfPair(rule)
		})
	}
	rules, rest := c.firstRows(slices.DeleteFunc(report.With(kind), func(rule *audit.Rule) bool { return len(shown(rule)) == 0 }))
	if len(rules) == 0 {
		return
	}
	fmt.Fprintln(w, strings.ToUpper(string(kind[:1]))+string(kind[1:]))
	for _, rule := range rules {
		fmt.Fprintf(w, "  %s: %s\n", report.Where(rule), rule.Text.Truncate(100))
		for _, finding := range shown(rule) {
			fmt.Fprintf(w, "      %s\n", finding.Detail)
		}
	}
	fmt.Fprintln(w, rest)
}

// writeUnseen groups rules by their reason, which is mostly that of a whole file.
func (c *auditCmd) writeUnseen(w io.Writer, report *audit.Report) {
	var reasons []string
	rulesOf := map[string][]*audit.Rule{}
	for _, rule := range report.Rules {
		for _, finding := range rule.Findings {
			if finding.Kind != audit.Unseen {
				continue
			}
			if rulesOf[finding.Detail] == nil {
				reasons = append(reasons, finding.Detail)
			}
			rulesOf[finding.Detail] = append(rulesOf[finding.Detail], rule)
		}
	}
	if len(reasons) == 0 {
		return
	}
	fmt.Fprintln(w, "Unseen")
	for _, reason := range reasons {
		rules := rulesOf[reason]
		fmt.Fprintf(w, "  %s: %s\n", count(len(rules), "rule"), reason)
		if !c.All {
			rules = rules[:min(len(rules), mostAuditQuotes)]
		}
		for _, rule := range rules {
			fmt.Fprintf(w, "      %s: %s\n", report.Where(rule), rule.Text.Truncate(70))
		}
	}
	fmt.Fprintln(w)
}

func writeChains(w io.Writer, report *audit.Report) {
	fmt.Fprintln(w, "What each agent loads")
	table(w, func(w io.Writer) {
		for _, chain := range report.Chains {
			files, budget := []string{"nothing"}, ""
			if len(chain.Files) > 0 {
				files = nil
			}
			for _, file := range chain.Files {
				files = append(files, report.Place(file))
			}
			if chain.Budget > 0 {
				budget = " of " + byteSize(chain.Budget)
			}
			if chain.OverBudget() {
				budget += " (OVER BUDGET)"
			}
			fmt.Fprintf(w, "  %s\t%s%s\tabout %s\t%s\n", chain.Agent, byteSize(chain.Bytes), budget,
				count(chain.Tokens, "token"), strings.Join(files, ", "))
		}
	})
	fmt.Fprintln(w)
}

func (c *auditCmd) suggestNext(a *env, result *app.AuditReport) {
	switch {
	case result.HTML == "":
	case c.DryRun:
		a.hintf("Would write %s.", tilde(result.HTML))
	default:
		a.hintf("Wrote %s. It quotes your sessions, so read it before you share it.", tilde(result.HTML))
	}
	if unjudged := result.Unjudged(); unjudged > 0 && !c.Check {
		a.hintf("No model has been shown %s, so only the same words were compared. To find reworded repeats and conflicts, "+
			"run `hmem-import distill` with a model (--extractor), then audit again.", count(unjudged, "rule"))
	} else if result.Unread > 0 && len(result.Rules) > 0 {
		a.hintf("No model has read %s. `hmem-import distill` with a model would find reworded repeats there.", count(result.Unread, "session"))
	}
	switch {
	case c.Check || c.DryRun:
	case len(result.Rules) == 0:
		a.hintf("Next: hmem-import distill")
	case len(result.Proposed) > 0:
		a.hintf("Next: hmem-import review, then hmem-import promote")
	case !c.Propose && len(result.Proposals()) > 0:
		a.hintf("Next: hmem-import audit --propose")
	}
}

func (c *auditCmd) writeProposed(w io.Writer, result *app.AuditReport) {
	switch {
	case !c.Propose:
		return
	case len(result.Proposed) == 0:
		fmt.Fprintln(w, "Nothing new to propose.")
		return
	}
	fmt.Fprintf(w, "\n%s %s to the inbox:\n", c.verb("Added", "Would add"), count(len(result.Proposed), "proposal"))
	for _, row := range result.Proposed {
		fmt.Fprintf(w, "  %s  %-6s  %s:%d: %s\n", row.ID, row.Action, result.Place(row.File), row.Line, row.Old.Truncate(60))
		if row.Action == manifest.ProposeReword {
			fmt.Fprintf(w, "      to: %s\n", row.Text)
		}
	}
}
