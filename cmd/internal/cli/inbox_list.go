package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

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

type inboxReport struct {
	Candidates []entryJSON     `json:"candidates"`
	Problems   []inbox.Problem `json:"problems"`
	Inbox      string          `json:"inbox"`
}

func (c *inboxListCmd) Run(ctx context.Context, a *env) error {
	box, err := a.Inbox(ctx, c.manifestMode())
	if err != nil {
		return err
	}
	listing, err := box.Sync(ctx)
	if err != nil {
		return err
	}
	items := listing.Items
	if !c.AllProjects {
		items = listing.For(box.Here.Root)
	}
	open := len(items)
	if c.Limit > 0 {
		items = items[:min(uint(open), c.Limit)]
	}
	report := inboxReport{Candidates: entriesJSON(items), Problems: listing.Problems, Inbox: listing.Path}
	if err := a.report(report, func(w io.Writer) { report.write(w, open, c.AllProjects) }); err != nil {
		return err
	}
	a.WarnOfInbox(listing.Path, listing.Problems, listing.Notices)
	if elsewhere := len(listing.Items) - open; elsewhere > 0 && !a.JSON {
		a.hintf("Other projects have %s; --all-projects lists them.", count(elsewhere, "more entry"))
	}
	if open == 0 && !a.JSON {
		a.hintf("`hmem-import distill` looks for candidates in this project's history.")
	}
	return nil
}

func (r inboxReport) write(w io.Writer, open int, withProject bool) {
	if len(r.Candidates) > 0 {
		table(w, func(w io.Writer) {
			fmt.Fprintln(w, "ID\tSESSIONS\tSCOPE\tTICKED\tTEXT")
			for _, entry := range r.Candidates {
				c := entry.Candidate
				scope := string(c.Scope)
				if withProject && c.Scope == manifest.ScopeProject {
					scope = filepath.Base(c.Project)
				}
				fmt.Fprintf(w, "%s\t%d\t%s\t%s\t%s%s\n", c.ID, c.Sessions, scope, tickList(entry.Ticks), c.Text, entry.remark())
			}
		})
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%s in %s\n", count(open, "open entry"), tilde(r.Inbox))
}

func (e entryJSON) remark() string {
	switch related := e.Candidate.Related; {
	case e.Proposal != "":
		return fmt.Sprintf("  [proposal to %s]", e.Proposal)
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
