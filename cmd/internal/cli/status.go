package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/audit"
	"hmem-import/manifest"
)

type statusCmd struct {
	agentFlag
	AllProjects bool `help:"Count the sessions of every project."`
}

func (*statusCmd) Help() string {
	return `The weekly glance. Sessions, candidates, rules and banks are this project's; stuck documents and hook failures are those of every project. It reads no conversation, writes nothing and asks no server.

Example:

  hmem-import status`
}

func (c *statusCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Status(ctx, app.Selection{Agents: c.Agents, AllProjects: c.AllProjects})
	return present(a, report, err, writeStatus, func(r *app.StatusReport) { a.hint(r.Hint) })
}

// How many stuck documents status names, and how many rules of each kind.
const (
	mostStuck       = 5
	mostStatusRules = 3
)

func writeStatus(w io.Writer, r *app.StatusReport) {
	if r.Next == "" && r.Hook.Quiet() {
		defer writeSync(w, r)
		if r.Sessions.Total == 0 {
			fmt.Fprintf(w, "No sessions%s.\n", serverTotals(r))
			return
		}
		fmt.Fprintf(w, "Nothing new in %s%s.\n", count(r.Sessions.Total, "session"), serverTotals(r))
		return
	}
	fmt.Fprintf(w, "%s\n", tilde(r.Project))
	fmt.Fprintf(w, "Sessions:   %s, %s new since the last distill", thousands(r.Sessions.Total), thousands(r.Sessions.New))
	if r.ImportsHere {
		fmt.Fprintf(w, ", %s not yet imported", thousands(r.Sessions.NotImported))
	}
	writeExpiring(w, r, "            ")
	fmt.Fprintf(w, "\nInbox:      %s waiting, %s ticked\n", count(r.Inbox.Waiting, "candidate"), thousands(r.Inbox.Ticked))
	writeStatusRules(w, r, "Repeated:", audit.Repeated, r.RulesNotWorking)
	writeStatusRules(w, r, "Stale:", audit.Stale, r.RulesStale)
	writeStatusRules(w, r, "Conflict:", audit.Conflict, r.RulesInConflict)
	for _, missing := range r.RulesMissing {
		fmt.Fprintf(w, "Missing:    %s: %s\n%14s%s\n", tilde(missing.Step.Place), missing.Text.Truncate(70), "", missingAdvice(missing))
	}
	writeRulesToAdd(w, r.RulesToAdd)
	writeStatusBanks(w, r)
	writeSync(w, r)
	fmt.Fprintf(w, "Hook:       %s\n", r.Hook.Summary())
	for _, problem := range r.Hook.Problems {
		fmt.Fprintf(w, "            %s\n", problem)
	}
	for _, failure := range r.Hook.RecentFailures {
		if len(r.Hook.Problems) == 0 {
			fmt.Fprintf(w, "            %s\n", failure)
		}
	}
	if r.Next != "" {
		fmt.Fprintf(w, "\nNext: %s\n", r.Next)
	}
}

func writeRulesToAdd(w io.Writer, rules []app.RuleToAdd) {
	for _, rule := range rules {
		fmt.Fprintf(w, "Not here:   %s\n%14sa global rule from another machine: `%s` and `promote` add it\n", rule.Text.Truncate(100), "", rule.Command)
	}
}

func writeSync(w io.Writer, r *app.StatusReport) {
	if r.Decisions.SyncDir != "" {
		fmt.Fprintf(w, "Sync:       %s\n", app.DescribeDecisions(r.Decisions))
	}
	if ids := strings.Join(r.Decisions.UndoneElsewhere, " "); ids != "" {
		fmt.Fprintf(w, "            Undone on another machine, and still in a global file here: `hmem-import undo %s --from global` takes it out.\n", ids)
	}
}

func writeExpiring(w io.Writer, r *app.StatusReport, indent string) {
	for _, e := range r.Expiring {
		when := "from " + e.From.Local().Format(time.DateOnly)
		if e.From.Before(time.Now()) {
			when = "when it next runs"
		}
		fmt.Fprintf(w, "\n%s%s will delete %s, %s; it keeps them longer with %s", indent, e.Title, count(e.Sessions, "unread session"), when, e.Setting)
	}
}

// writeStatusRules names the first few rules with a kind of finding, and a pair only once.
func writeStatusRules(w io.Writer, r *app.StatusReport, heading string, kind audit.Kind, rules []*audit.Rule) {
	listed := 0
	for _, rule := range rules {
		i := slices.IndexFunc(rule.Findings, func(f audit.Finding) bool { return f.Kind == kind && !f.IsEarlierOfPair(rule) })
		if i < 0 {
			continue
		}
		if listed++; listed <= mostStatusRules {
			fmt.Fprintf(w, "%-12s%s: %s\n%14s%s\n", heading, r.Audited.Where(rule), rule.Text.Truncate(70), "", rule.Findings[i].Detail)
			heading = ""
		}
	}
	if listed > mostStatusRules {
		fmt.Fprintf(w, "%12sand %s more\n", "", thousands(listed-mostStatusRules))
	}
}

// shownBanks leaves out other projects' banks, unless something is stuck there.
func shownBanks(r *app.StatusReport) []*app.BankCounts {
	return slices.DeleteFunc(slices.Clone(r.Banks), func(b *app.BankCounts) bool {
		return b.Elsewhere && !b.ConsolidationHeld && b.Documents[manifest.DocumentPending]+b.Documents[manifest.DocumentFailed] == 0
	})
}

// serverTotals continues the line of a quiet week.
func serverTotals(r *app.StatusReport) string {
	stored, empty := 0, 0
	for _, b := range shownBanks(r) {
		stored, empty = stored+b.Documents[manifest.DocumentStored], empty+b.Documents[manifest.DocumentEmpty]
	}
	switch {
	case empty > 0:
		return fmt.Sprintf("; %s stored, %s empty", count(stored, "document"), thousands(empty))
	case stored > 0:
		return fmt.Sprintf("; %s stored", count(stored, "document"))
	}
	return ""
}

func writeStatusBanks(w io.Writer, r *app.StatusReport) {
	for _, b := range shownBanks(r) {
		fmt.Fprintf(w, "Hindsight:  %s: %d stored, %d empty, %d pending, %d failed\n", b.Address,
			b.Documents[manifest.DocumentStored], b.Documents[manifest.DocumentEmpty], b.Documents[manifest.DocumentPending], b.Documents[manifest.DocumentFailed])
		if b.ConsolidationHeld {
			fmt.Fprintln(w, "            its consolidation is held back by an import")
		}
	}
	for _, entry := range r.Backlog[:min(len(r.Backlog), mostStuck)] {
		state := string(entry.Status)
		if entry.Note && entry.Status == manifest.DocumentFailed {
			state = "given up (still queued)"
		}
		fmt.Fprintf(w, "            %s: %s since %s", entry.ID, state, entry.Since.Local().Format("2006-01-02 15:04"))
		if entry.Failures > 0 {
			fmt.Fprintf(w, ", after %s", count(entry.Failures, "try"))
		}
		if entry.Detail != "" {
			fmt.Fprintf(w, ": %s", entry.Detail)
		}
		fmt.Fprintln(w)
	}
	if len(r.Backlog) > mostStuck {
		fmt.Fprintf(w, "            and %s more\n", thousands(len(r.Backlog)-mostStuck))
	}
}
