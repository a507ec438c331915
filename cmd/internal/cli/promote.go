package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate"
	"hmem-import/transcripts/project"
)

type promoteCmd struct {
	IDs         []string `arg:"" optional:"" name:"id" help:"Only these entries, of whichever project."`
	AllProjects bool     `help:"Carry out the ticks of every project."`
	File        string   `placeholder:"PATH" help:"Write this project's rules to this Markdown file inside it, such as a nested AGENTS.md."`
	Force       bool     `help:"Write a rule even if the file has its words in another spelling, it names a home directory, or it replaces a rule that other projects share."`
	routeFlags
	dryRunFlag
}

func (*promoteCmd) Help() string {
	return `Writes each ticked entry to its destinations, records each ticked Reject, and takes the finished entries out of the inbox. On a terminal it shows the diff and asks first. An entry that cannot be promoted stays in the inbox and stops no other.

Examples:

  hmem-import promote --dry-run
  hmem-import promote c-7f3a9c --file services/api/AGENTS.md`
}

func (c *promoteCmd) Run(ctx context.Context, a *env) error {
	box, err := a.RoutedInbox(ctx, c.manifestMode(), app.Routing(c.routeFlags))
	if err != nil {
		return err
	}
	if err := c.redirect(box); err != nil {
		return err
	}
	plan, err := box.Plan(ctx, curate.PromoteRequest{IDs: c.IDs, AllProjects: c.AllProjects, Force: c.Force})
	if err != nil {
		return err
	}
	return a.carryOut(ctx, box, plan, c.dryRunFlag)
}

// redirect applies --file to the working directory's project.
func (c *promoteCmd) redirect(box *curate.Inbox) error {
	if c.File == "" {
		return nil
	}
	path := project.ExpandHome(c.File)
	if !filepath.IsAbs(path) {
		path = filepath.Join(project.RealPath(box.Here.Dir), path)
	}
	if !strings.EqualFold(filepath.Ext(path), ".md") {
		return app.UsageErrorf("--file %s is not a .md file", c.File)
	}
	configured := box.Settings
	box.Settings = func(p project.Project) (curate.PromoteSettings, error) {
		settings, err := configured(p)
		if p.Root == box.Here.Root {
			settings.File = path
		}
		return settings, err
	}
	return nil
}

// carryOut shows a plan and asks, if there is anybody to ask; promotes; and reports.
func (a *env) carryOut(ctx context.Context, box *curate.Inbox, plan *curate.Plan, flag dryRunFlag) error {
	report := planReport{Plan: plan, DryRun: flag.DryRun}
	a.WarnOfInbox(box.Path, plan.Problems, plan.Notices)
	if doable := len(plan.Entries) - plan.Failed(); doable > 0 && !flag.DryRun {
		if report.shown = a.interactive() && !a.Yes; report.shown {
			a.writePlan(planReport{Plan: plan, DryRun: true})
		}
		yes, err := a.confirm(ctx, "Apply?")
		if err != nil {
			return err
		}
		if !yes {
			a.hintf("Nothing was promoted. The ticks stay in the inbox.")
			return a.report(planReport{Plan: plan, DryRun: true}, func(io.Writer) {})
		}
		if report.Plan, err = box.Promote(ctx, plan); err != nil {
			return err
		}
	}
	if err := a.reportPlan(report); err != nil {
		return err
	}
	a.adviseAfter(report)
	return report.outcome()
}

func (a *env) adviseAfter(report planReport) {
	if report.Elsewhere > 0 {
		a.hintf("Other projects have %s: run promote there, or add --all-projects.", count(report.Elsewhere, "ticked entry"))
	}
	if a.JSON {
		return
	}
	if len(report.Entries) == 0 && report.Blocked == 0 && report.Elsewhere == 0 {
		a.hintf("Tick entries with `hmem-import review` or `hmem-import inbox edit`.")
	}
	i := slices.IndexFunc(report.Entries, func(e curate.PlannedEntry) bool { return len(e.Steps) > 0 })
	if i >= 0 && !report.DryRun {
		a.hintf("To take one back: hmem-import undo %s", report.Entries[i].ID)
	}
}

// outcome is the error with which a promotion ends after it has done what it could.
func (r planReport) outcome() error {
	var err error
	switch failed := r.Failed(); {
	case failed > 0:
		err = fmt.Errorf("%s could not be promoted; what is not done stays ticked in the inbox", count(failed+r.Blocked, "entry"))
	case r.Blocked > 0:
		err = errors.New("the inbox has lines that only you can fix: see above")
	}
	return r.partly(err)
}

// partly marks an error as partial if something was done all the same.
func (r planReport) partly(err error) error {
	done := func(e curate.PlannedEntry) bool { return e.Status != curate.StatusFailed || len(e.Steps) > 0 }
	if err != nil && slices.ContainsFunc(r.Entries, done) {
		return app.PartialErrorf("%w", err)
	}
	return err
}
