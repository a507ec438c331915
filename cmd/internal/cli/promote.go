package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

type promoteCmd struct {
	IDs         []string `arg:"" optional:"" name:"id" help:"Only these entries, of whichever project."`
	AllProjects bool     `help:"Carry out the ticks of every project."`
	File        string   `placeholder:"PATH" help:"Write this project's rules to this Markdown file inside it, such as a nested AGENTS.md."`
	Force       bool     `help:"Write a rule even if the file is generated or has its words or their opposite, it names a home directory, or it replaces a rule that other projects share."`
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
	return a.promote(ctx, false, app.PromoteOptions{
		PromoteRequest: curate.PromoteRequest{IDs: c.IDs, AllProjects: c.AllProjects, Force: c.Force},
		Routing:        app.Routing(c.routeFlags), File: c.File, DryRun: c.DryRun,
	})
}

// promote shows the plan and asks, if there is anybody to ask; promotes; and reports.
// After a review, which has shown each new line, only a plan that does more needs a question.
func (a *env) promote(ctx context.Context, reviewed bool, options app.PromoteOptions) (err error) {
	var report planView
	options.Confirm = func(plan *curate.Plan) (bool, error) {
		if a.Yes || !a.interactive() || reviewed && plan.OnlyAddsProjectRules() {
			return true, nil
		}
		a.writePlan(planView{PromoteReport: &app.PromoteReport{Plan: plan, DryRun: true}})
		report.shown = true
		return a.confirm(ctx, "Apply?")
	}
	if report.PromoteReport, err = a.Promote(ctx, options); report.PromoteReport == nil {
		return err
	}
	if report.Declined {
		a.hintf("Nothing was promoted. The ticks stay in the inbox.")
		return a.report(report.PromoteReport, func(io.Writer) {})
	}
	if err := a.reportPlan(report); err != nil {
		return err
	}
	if report.Full {
		a.offerRoom(ctx)
	}
	if report.Elsewhere > 0 {
		a.hintf("Other projects have %s: run promote there, or add --all-projects.", count(report.Elsewhere, "ticked entry"))
	} else if len(report.Entries) == 0 && report.Blocked == 0 {
		a.advisef("Tick entries with `hmem-import review` or `hmem-import inbox edit`.")
	}
	if i := slices.IndexFunc(report.Entries, func(e curate.PlannedEntry) bool { return len(e.Steps) > 0 }); i >= 0 && !report.DryRun {
		a.advisef("To take one back: hmem-import undo %s", report.Entries[i].ID)
	}
	inProject := func(s curate.Step) bool {
		return s.Destination == string(inbox.AgentsMD) && s.Action != manifest.MergeRule
	}
	if !report.DryRun && slices.ContainsFunc(report.Entries, func(e curate.PlannedEntry) bool { return slices.ContainsFunc(e.Steps, inProject) }) {
		a.advisef("For a commit message or pull-request text with the reasons: hmem-import describe")
	}
	return err
}

// offerRoom names the longest rules that could go.
func (a *env) offerRoom(ctx context.Context) {
	rules, err := a.Retirable(ctx)
	if err != nil {
		a.warnf("look for rules to retire: %v", err)
	}
	if len(rules) > 0 {
		a.hintf("To make room, `hmem-import audit --propose` offers to retire %s:", count(len(rules), "rule"))
	}
	for _, rule := range rules[:min(len(rules), mostStuck)] {
		a.hintf("  %4d bytes  %s:%d  %.60s", len(rule.Text), tilde(rule.File), rule.Line, rule.Text)
	}
}

type undoCmd struct {
	IDs  []string        `arg:"" name:"id" help:"Candidates (c-7f3a9c), or receipts (p-0007) for their destinations alone."`
	From destinationName `placeholder:"DEST" help:"Only from this destination: agents-md, global, hindsight, memini."`
	routeFlags
	dryRunFlag
}

func (*undoCmd) Help() string {
	return `Takes the candidate's lines and notes out again, and puts back any rule that it replaced. Later promotions are not affected. A line that has since been reworded or replaced is left as it is. The candidate is not proposed again.

For a rejected or deleted entry, undo lists it in the inbox again. If one of the ids is wrong, nothing is done.

Examples:

  hmem-import undo c-7f3a9c c-02be41
  hmem-import undo c-7f3a9c --from hindsight`
}

func (c *undoCmd) Run(ctx context.Context, a *env) error {
	report, err := a.Undo(ctx, c.IDs, inbox.Choice(c.From), app.Routing(c.routeFlags), c.DryRun)
	if report == nil {
		return err
	}
	return cmp.Or(a.reportPlan(planView{PromoteReport: report, undoing: true}), err)
}

type promotionsCmd struct {
	AllProjects bool `help:"List the receipts of every project."`
	Limit       uint `placeholder:"N" help:"List the latest N receipts; 0 is no limit."`
}

func (*promotionsCmd) Help() string {
	return `Lists a receipt for each line or note that was written or removed, for this project and globally, the latest first.

Example:

  hmem-import promotions --limit 10`
}

func (c *promotionsCmd) Run(ctx context.Context, a *env) error {
	receipts, err := a.Promotions(ctx, c.AllProjects, int(c.Limit))
	if err != nil {
		return err
	}
	return a.report(map[string]any{"promotions": receipts}, func(w io.Writer) {
		if len(receipts) == 0 {
			fmt.Fprintln(w, "Nothing has been promoted here.")
		}
		for _, r := range receipts {
			text := r.Text
			if text.IsEmpty() {
				text = r.Step.Replaced
			}
			fmt.Fprintf(w, "%s  %s  %s  %-8s  %s\n        %s\n", r.Step.Receipt, r.Promoted.Local().Format(time.DateOnly), r.Candidate,
				r.Status, text, describeStep(r.Step, false))
			if r.Status == app.StatusMissing {
				fmt.Fprintf(w, "        %s\n", missingAdvice(r))
			}
			if r.Status == app.StatusElsewhere {
				fmt.Fprintln(w, "        promoted on another machine; the file here does not have the change yet")
			}
		}
	})
}

func missingAdvice(r app.ReceiptJSON) string {
	return curate.MissingAdvice(r.Candidate, r.Step.Destination)
}

// planView is what promote and undo print.
type planView struct {
	*app.PromoteReport
	undoing bool
	shown   bool // the diffs and warnings came before the question
}

func (a *env) reportPlan(r planView) error {
	if a.JSON {
		a.warnOfEntries(r)
		return a.report(r.PromoteReport, nil)
	}
	a.writePlan(r)
	return nil
}

// writePlan prints a plan for a person: on stderr if stdout is taken by JSON.
func (a *env) writePlan(r planView) {
	out := a.stdout
	if a.JSON {
		out = a.stderr
	}
	for _, file := range r.Files {
		if !r.shown {
			writeDiff(out, file, a.colourful())
		}
	}
	r.writeEntries(inert{out})
	a.warnOfEntries(r)
}

func (a *env) warnOfEntries(r planView) {
	for _, entry := range r.Entries {
		for _, warning := range entry.Warnings {
			if !r.shown {
				a.warnf("%s: %s", entry.ID, warning)
			}
		}
		if entry.Error != "" {
			a.hintf("%s (%s): %s", entry.ID, entry.Text.Truncate(40), entry.Error)
		}
	}
}

func writeDiff(w io.Writer, file curate.FileChange, coloured bool) {
	colours := map[byte]string{'+': "\x1b[32m", '-': "\x1b[31m", '@': "\x1b[36m"}
	for line := range strings.Lines(file.Diff.String()) {
		colour, reset := colours[line[0]], "\x1b[0m"
		if !coloured || colour == "" {
			colour, reset = "", ""
		}
		fmt.Fprint(w, colour)
		fmt.Fprint(inert{w}, strings.TrimSuffix(line, "\n"))
		fmt.Fprintln(w, reset)
	}
	fmt.Fprintf(w, "%s -> %s bytes", thousands(file.BytesBefore), thousands(file.BytesAfter))
	if file.Budget > 0 {
		fmt.Fprintf(w, "; an agent loads up to %s of a budget of %s", thousands(file.Loaded), thousands(file.Budget))
	} else if file.Loaded > 0 {
		fmt.Fprintf(w, "; an agent loads up to %s, about %s tokens, in every session", thousands(file.Loaded), thousands((file.Loaded+3)/4))
	}
	fmt.Fprint(w, "\n\n")
}

var statusWords = map[string][2]string{
	string(manifest.CandidatePromoted): {"Promoted", "Would promote"},
	string(manifest.CandidateRejected): {"Rejected", "Would reject"},
	string(manifest.CandidateUndone):   {"Took back", "Would take back"},
	curate.StatusRestored:              {"Listed again", "Would list again"},
	curate.StatusFailed:                {"Did part of", "Would do part of"},
}

func (r planView) writeEntries(w io.Writer) {
	if len(r.Entries) == 0 && r.Blocked == 0 {
		fmt.Fprintln(w, "Nothing is ticked.")
	}
	// What was written comes last, where the eye rests.
	entries := slices.Clone(r.Entries)
	slices.SortStableFunc(entries, func(a, b curate.PlannedEntry) int { return min(len(a.Steps), 1) - min(len(b.Steps), 1) })
	for _, entry := range entries {
		if entry.Status == curate.StatusFailed && len(entry.Steps) == 0 {
			continue
		}
		words := statusWords[entry.Status]
		fmt.Fprintf(w, "%s %s: %s\n", dryRunFlag{r.DryRun}.verb(words[0], words[1]), entry.ID, entry.Text)
		for _, step := range entry.Steps {
			fmt.Fprintf(w, "  %s\n", strings.TrimSpace(step.Receipt+"  "+describeStep(step, r.undoing)))
		}
	}
}

func describeStep(step curate.Step, undoing bool) string {
	place, old := placeOfStep(step), fmt.Sprintf("%q", step.Replaced.Truncate(60))
	if undoing && step.Action != manifest.StoreNote {
		place = tilde(step.Place) // the line may have moved
	}
	var text string
	switch {
	case step.Action.IsBridge() && undoing:
		text = place + " no longer leads to " + tilde(step.Document)
	case step.Action.IsBridge():
		text = tilde(step.Place) + " leads to " + tilde(step.Document) + ", for an agent that would not load that file"
	case step.Action == manifest.MergeRule && undoing:
		text = place + " keeps " + old + ", which does not come from this promotion alone"
	case step.Action == manifest.MergeRule:
		text = place + " has it already: " + old
	case step.Action == manifest.TrimRule && !undoing:
		text = fmt.Sprintf("cut from %s, which keeps %q", place, step.Kept.Truncate(60))
	case (step.Action == manifest.RemoveRule || step.Action == manifest.TrimRule) && undoing:
		text = "back in " + place + ": " + old
	case step.Action == manifest.RemoveRule:
		text = "out of " + place + ": " + old
	case undoing && !step.Replaced.IsEmpty():
		text = "out of " + place + ", which again says " + old
	case undoing:
		text = "out of " + place
	case !step.Replaced.IsEmpty():
		text = "to " + place + ", in place of " + old
	default:
		text = "to " + place
	}
	if step.Queued {
		text += " (queued: the server has not confirmed it; `hmem-import retry` goes on)"
	}
	return text
}

func placeOfStep(step curate.Step) string {
	if step.Action != manifest.StoreNote {
		return fmt.Sprintf("%s:%d", tilde(step.Place), step.Line)
	}
	place := inbox.Choice(step.Destination).Label()
	if step.Place != "" {
		place += " " + strings.TrimSpace(step.PlaceNoun+" "+step.Place)
	}
	if step.Document != "" {
		place += ", document " + step.Document
	}
	return place
}
