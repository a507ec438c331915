package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

type inboxListCmd struct {
	AllProjects bool `help:"List the entries of every project."`
	Limit       uint `placeholder:"N" help:"List at most N entries; 0 is no limit."`
	dryRunFlag
}

func (*inboxListCmd) Help() string {
	return `Lists this project's entries and the global ones. It first takes in what you have done in the file, and writes new evidence into it.

Example:

  hmem-import inbox list --json --limit 5`
}

func (c *inboxListCmd) Run(ctx context.Context, a *env) error {
	report, err := a.ListInbox(ctx, c.AllProjects, c.DryRun)
	if err != nil {
		return err
	}
	open := len(report.Candidates)
	report.Candidates = firstN(report.Candidates, c.Limit)
	err = a.report(report, func(w io.Writer) { c.write(w, report, open) })
	a.WarnOfInbox(report.Inbox, report.Problems, report.Notices)
	if report.Elsewhere > 0 {
		a.advisef("Other projects have %s; --all-projects lists them.", count(report.Elsewhere, "more entry"))
	}
	if open == 0 {
		a.advisef("`hmem-import distill` looks for candidates in this project's history.")
	}
	return err
}

// firstN applies a --limit, of which 0 is none.
func firstN[T any](all []T, limit uint) []T {
	if limit == 0 {
		return all
	}
	return all[:min(uint(len(all)), limit)]
}

// advisef is hintf for advice that only a person needs.
func (c *console) advisef(format string, args ...any) {
	if !c.JSON {
		c.hintf(format, args...)
	}
}

func (c *inboxListCmd) write(w io.Writer, r *app.InboxReport, open int) {
	if len(r.Candidates) > 0 {
		table(w, func(w io.Writer) {
			team := slices.ContainsFunc(r.Candidates, func(e app.EntryJSON) bool { return e.Candidate.HasTeammates() })
			fmt.Fprintf(w, "ID\t%sSESSIONS\tSCOPE\tTICKED\tTEXT\n", cellIf(team, "PEOPLE"))
			for _, entry := range r.Candidates {
				e := entry.Candidate
				scope, people := string(e.Scope), thousands(e.People)
				if e.PeopleAtLeast {
					people += "+"
				}
				if c.AllProjects && e.Scope == manifest.ScopeProject {
					scope = filepath.Base(e.Project)
				}
				fmt.Fprintf(w, "%s\t%s%d\t%s\t%s\t%s%s\n", e.ID, cellIf(team, people), e.Sessions, scope, tickList(entry.Ticks), e.Text, remark(entry))
			}
		})
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%s in %s\n", count(open, "open entry"), tilde(r.Inbox))
}

// cellIf returns a table's cell with its tab, or nothing if the column is left out.
func cellIf(shown bool, value any) string {
	if !shown {
		return ""
	}
	return fmt.Sprint(value, "\t")
}

func remark(e app.EntryJSON) string {
	switch related := e.Candidate.Related; {
	case e.Proposal != "":
		return fmt.Sprintf("  [proposal to %s]", e.Proposal)
	case related == nil && e.Candidate.Place != "":
		return fmt.Sprintf("  [for %s]", e.Candidate.Place)
	case related == nil:
		return ""
	case e.Candidate.Relation == manifest.Conflict:
		return fmt.Sprintf("  [contradicts: %s]", related.Text.Truncate(60))
	default:
		return fmt.Sprintf("  [repeats: %s]", related.Text.Truncate(60))
	}
}

func tickList(ticks []inbox.Choice) string {
	if len(ticks) == 0 {
		return "-"
	}
	names := make([]string, len(ticks))
	for i, tick := range ticks {
		names[i] = string(tick)
	}
	return strings.Join(names, ",")
}

type inboxPathCmd struct{}

func (*inboxPathCmd) Help() string {
	return `The setting "inbox" moves the file, say into a notes folder.

Example:

  code "$(hmem-import inbox path)"`
}

func (*inboxPathCmd) Run(a *env) error {
	path, err := a.InboxPath()
	if err != nil {
		return err
	}
	return a.report(map[string]string{"path": path}, func(w io.Writer) { fmt.Fprintln(w, path) })
}

// destinationName is a destination as typed.
type destinationName inbox.Choice

// UnmarshalText accepts the destinations, and the file's own name for the first.
func (d *destinationName) UnmarshalText(text []byte) error {
	*d = destinationName(text)
	if *d == "AGENTS.md" || *d == "agents.md" {
		*d = destinationName(inbox.AgentsMD)
	}
	if !slices.Contains(inbox.Destinations, inbox.Choice(*d)) {
		return fmt.Errorf("unknown destination %q: choose from %s", text, strings.Join(destinationNames(), ", "))
	}
	return nil
}

func destinationNames() (names []string) {
	for _, choice := range inbox.Destinations {
		names = append(names, string(choice))
	}
	return names
}

type inboxApproveCmd struct {
	IDs     []string          `arg:"" name:"id" help:"The entries."`
	To      []destinationName `required:"" placeholder:"DEST" help:"Where they should go: agents-md, global, hindsight, memini."`
	Replace bool              `help:"Also remove the rule that each contradicts."`
	dryRunFlag
}

func (*inboxApproveCmd) Help() string {
	return `This only ticks, as you would in an editor. "hmem-import promote" then carries the ticks out.

Example:

  hmem-import inbox approve c-7f3a9c c-02be41 --to agents-md,hindsight`
}

func (c *inboxApproveCmd) Run(ctx context.Context, a *env) error {
	var choices []inbox.Choice
	for _, name := range c.To {
		choices = append(choices, inbox.Choice(name))
	}
	if c.Replace {
		choices = append(choices, inbox.Replace)
	}
	report, err := a.Approve(ctx, c.IDs, choices, c.DryRun)
	if err != nil {
		return err
	}
	err = a.reportInbox(report, report, func(w io.Writer) {
		for _, e := range report.Candidates {
			fmt.Fprintf(w, "%s %s for %s: %s%s\n", c.verb("Ticked", "Would tick"), e.Candidate.ID, tickList(e.Ticks), e.Candidate.Text, remark(e))
		}
	})
	if err == nil && !c.DryRun {
		a.advisef("Next: hmem-import promote")
	}
	return err
}

// reportInbox is report after the inbox's warnings.
func (a *env) reportInbox(r *app.InboxReport, value any, render func(io.Writer)) error {
	a.WarnOfInbox(r.Inbox, r.Problems, r.Notices)
	return a.report(value, render)
}

// verb picks the words for what was done, or would be.
func (f dryRunFlag) verb(done, dryRun string) string {
	if f.DryRun {
		return dryRun
	}
	return done
}

type inboxRejectCmd struct {
	IDs   []string `arg:"" optional:"" name:"id" help:"The entries."`
	All   bool     `xor:"many" help:"Every entry that inbox list shows without a tick."`
	Match *string  `xor:"many" placeholder:"TEXT" help:"Those of them whose wording holds this text, in any case."`
	dryRunFlag
}

func (*inboxRejectCmd) Help() string {
	return `A rejected candidate is never proposed again, however often you say it. "hmem-import undo ID" takes a rejection back.

Examples:

  hmem-import inbox reject c-7f3a9c
  hmem-import inbox reject --match commit --dry-run
  hmem-import inbox reject --all`
}

func (c *inboxRejectCmd) Run(ctx context.Context, a *env) error {
	ids, err := c.chosen(ctx, a)
	if err != nil {
		return err
	}
	report, err := a.Reject(ctx, ids, c.DryRun)
	if err != nil {
		return err
	}
	return a.reportInbox(report, map[string][]string{"rejected": ids}, func(w io.Writer) {
		for _, id := range ids {
			fmt.Fprintf(w, "%s %s: %s\n", c.verb("Rejected", "Would reject"), id, report.Wordings[id])
		}
		if len(ids) == 0 {
			fmt.Fprintln(w, "No entry without a tick matches, so none was rejected.")
		} else if !c.DryRun {
			fmt.Fprintf(w, "To take that back: hmem-import undo %s\n", strings.Join(ids, " "))
		}
	})
}

func (c *inboxRejectCmd) chosen(ctx context.Context, a *env) (ids []string, err error) {
	switch {
	case (len(c.IDs) > 0) == (c.All || c.Match != nil):
		return nil, app.UsageErrorf("inbox reject takes ids, --match TEXT or --all, and only one of them")
	case c.All:
		return a.Undecided(ctx, "", c.DryRun)
	case c.Match != nil && strings.TrimSpace(*c.Match) == "":
		return nil, app.UsageErrorf("--match has no text; --all rejects every entry without a tick")
	case c.Match != nil:
		return a.Undecided(ctx, *c.Match, c.DryRun)
	}
	for _, name := range c.IDs {
		ids = append(ids, curate.CandidateNamed(name))
	}
	return ids, nil
}
