package cli

import (
	"context"
	"fmt"
	"io"

	"hmem-import/curate"
	"hmem-import/inbox"
)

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
	box, err := a.Inbox(ctx, c.manifestMode())
	if err != nil {
		return err
	}
	var choices []inbox.Choice
	for _, name := range c.To {
		choices = append(choices, inbox.Choice(name))
	}
	if c.Replace {
		choices = append(choices, inbox.Replace)
	}
	listing, err := box.Approve(ctx, c.IDs, choices...)
	if err != nil {
		return err
	}
	err = a.reportEntries(listing, c.IDs, func(w io.Writer, entry entryJSON) {
		fmt.Fprintf(w, "%s %s for %s: %s%s\n", c.verb("Ticked", "Would tick"), entry.Candidate.ID, tickList(entry.Ticks), entry.Candidate.Text, entry.remark())
	})
	if err == nil && !c.DryRun && !a.JSON {
		a.hintf("Next: hmem-import promote")
	}
	return err
}

// verb picks the words for what was done, or would be.
func (f dryRunFlag) verb(done, rehearsed string) string {
	if f.DryRun {
		return rehearsed
	}
	return done
}

// reportEntries prints the entries that a command has changed.
func (a *env) reportEntries(listing *curate.Listing, names []string, render func(io.Writer, entryJSON)) error {
	var items []curate.Item
	for _, name := range names {
		if item := listing.Find(curate.CandidateNamed(name)); item != nil {
			items = append(items, *item)
		}
	}
	a.WarnOfInbox(listing.Path, listing.Problems, listing.Notices)
	report := inboxReport{Candidates: entriesJSON(items), Problems: listing.Problems, Inbox: listing.Path}
	return a.report(report, func(w io.Writer) {
		for _, entry := range report.Candidates {
			render(w, entry)
		}
	})
}

type inboxRejectCmd struct {
	IDs []string `arg:"" name:"id" help:"The entries."`
	dryRunFlag
}

func (*inboxRejectCmd) Help() string {
	return `A rejected candidate is never proposed again, however often you say it. "hmem-import undo ID" takes a rejection back.

Example:

  hmem-import inbox reject c-7f3a9c`
}

func (c *inboxRejectCmd) Run(ctx context.Context, a *env) error {
	box, err := a.Inbox(ctx, c.manifestMode())
	if err != nil {
		return err
	}
	listing, err := box.Reject(ctx, c.IDs...)
	if err != nil {
		return err
	}
	a.WarnOfInbox(listing.Path, listing.Problems, listing.Notices)
	ids := make([]string, len(c.IDs))
	for i, name := range c.IDs {
		ids[i] = curate.CandidateNamed(name)
	}
	return a.report(map[string][]string{"rejected": ids}, func(w io.Writer) {
		for _, id := range ids {
			fmt.Fprintf(w, "%s %s. To take it back: hmem-import undo %s\n", c.verb("Rejected", "Would reject"), id, id)
		}
	})
}
