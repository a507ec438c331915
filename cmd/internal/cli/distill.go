package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/distill"
	"hmem-import/manifest"
)

type distillCmd struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Transcripts, exports, databases or folders, in place of this project's sessions."`
	selectionFlags
	teamFlag
	dryRunFlag
	Limit    *uint `placeholder:"N" help:"Add at most N candidates (default 10); 0 is no limit. The rest wait for a later run."`
	ShowHeld bool  `help:"Also print the best of what was held back; inbox approve takes their ids too."`
	extractorFlags
	ChooseModel bool `help:"Ask again whether one of your agents may read your history, and keep the answer."`
}

func (*distillCmd) Help() string {
	return `Finds the preferences, conventions, corrections and decisions in what you have typed to your agents, and adds the best to the inbox, each with your own words as evidence. The first run on a terminal asks whether your own agent may be the model; none is used unless you choose one. Sessions that have not changed are not read again.

Examples:

  hmem-import distill
  hmem-import distill --all-projects --limit 25
  hmem-import distill --team
  hmem-import distill --choose-model
  hmem-import distill --extractor ` + exampleAgent + ` --dry-run
  hmem-import distill --extractor openai --base-url http://localhost:11434/v1 --model qwen3:8b`
}

// extractorFlags choose a model. What they leave out comes from the settings.
type extractorFlags struct {
	Extractor string    `placeholder:"NAME" help:"Find candidates with a model: ${agents} or openai; none for no model. The default is distill.extractor, or else your kept answer."`
	Model     string    `placeholder:"NAME" help:"The model, as the extractor names it."`
	Thinking  string    `placeholder:"LEVEL" help:"The model's reasoning level."`
	BaseURL   string    `name:"base-url" placeholder:"URL" help:"The OpenAI-compatible server, such as http://localhost:11434/v1."`
	MaxTokens *quantity `placeholder:"N" help:"Stop before the run has spent about N tokens; the next run continues."`
}

func (f extractorFlags) choice() app.ModelChoice {
	return app.ModelChoice{Extractor: f.Extractor, Model: f.Model, Thinking: f.Thinking, BaseURL: f.BaseURL, MaxTokens: (*int)(f.MaxTokens)}
}

func (c *distillCmd) Run(ctx context.Context, a *env) error {
	selection := c.selection()
	selection.Team = c.Team
	report, err := a.Distill(ctx, app.DistillOptions{
		Selection: selection, Paths: c.Paths, Limit: c.Limit, ShowHeld: c.ShowHeld, DryRun: c.DryRun,
		Model: c.choice(), ChooseModel: c.ChooseModel, Ask: a.modelAsker(c.DryRun),
		UsingModel: func(model *app.Extractor) { a.advisef("Model: %s, with %s.", model.Kind, model.Provider()) },
	})
	if report == nil {
		return err
	}
	view := distillView{DistillReport: report, manyProjects: c.AllProjects || len(c.Paths) > 0}
	if err := a.report(report, view.write); err != nil {
		return err
	}
	if next := view.nextStep(); next != "" {
		a.advisef("%s", next)
	}
	a.hint(report.Hint)
	return err
}

// modelAsker returns nil unless a person can give consent now. --yes never does.
func (c *console) modelAsker(dryRun bool) app.AskModel {
	if !c.interactive() || c.Yes || dryRun {
		return nil
	}
	return c.askForModel
}

func (c *console) askForModel(ctx context.Context, q app.ModelQuestion) (string, error) {
	if q.Reason != "" {
		c.hintf("Asking again, since %s.", q.Reason)
	}
	c.hintf("A model finds several times as many rules as plain matching does. Your own agent can be that model:\n")
	choices := "y/n"
	table(inert{c.stderr}, func(w io.Writer) {
		fmt.Fprintf(w, "  Program\t%s, with %s\n  Sent\t%s\n  Cost\t%s\n", q.Offers[0].Kind, q.Offers[0].Provider(), q.Sent, q.Cost)
		for _, other := range q.Offers[1:] {
			choices += "/" + other.Kind
			fmt.Fprintf(w, "  Or\t%s, with %s\n", other.Kind, other.Provider())
		}
	})
	c.hintf("\nSome of the agent's replies and the rules in force may go with your messages; secrets that are recognised do not.")
	c.hintf("The answer is kept for every project, and for the hook if you install it (at most %s a day).", count(q.HookTokens, "token"))
	if q.IsAboutTeam() {
		c.hintf("For teammates' transcripts it holds in this project alone, and never for the hook.")
	}
	c.hintf("`hmem-import distill --choose-model` changes it.")
	return c.ask(ctx, fmt.Sprintf("Send it through %s? [%s]", q.Offers[0].Kind, choices))
}

// distillView tells the story of a run: what was read, what the user keeps
// saying, what was added and what was held back.
type distillView struct {
	*app.DistillReport
	manyProjects bool
}

func (v distillView) write(w io.Writer) {
	defer writeRulesToAdd(w, v.RulesToAdd)
	read, unchanged := 0, 0
	for _, agent := range v.Agents {
		read, unchanged = read+agent.Read, unchanged+agent.Unchanged
	}
	if read == 0 && len(v.Ready)+len(v.Failures)+len(v.Unlisted) == 0 && (v.Model == nil || v.Model.Calls == 0) {
		nothing := "Nothing new in " + count(unchanged, "session")
		if unchanged == 0 {
			nothing = "No session was read"
		}
		fmt.Fprintf(w, "%s.%s\n", nothing, v.skippedNote(" "))
		return
	}
	v.writeReading(w)
	v.writeModel(w)
	v.writeCandidates(w)
	v.writeAdded(w)
	if held := v.heldBack(); held != "" {
		fmt.Fprintf(w, "Held back: %s.\n", held)
	}
	var unlisted []manifest.Candidate
	reasons := map[string]string{}
	for _, held := range v.Unlisted {
		unlisted, reasons[held.ID] = append(unlisted, held.Candidate), strings.ReplaceAll(held.Reason, "_", " ")
	}
	v.writeTable(w, "The best of those:", unlisted, func(c *manifest.Candidate) string { return c.ID + "\t" + reasons[c.ID] })
}

func (v distillView) writeReading(w io.Writer) {
	whose := "yours"
	if v.Shared != nil {
		whose = "the team's"
	}
	table(w, func(w io.Writer) {
		for _, agent := range v.Agents {
			if agent.Read == 0 && agent.Unchanged > 0 { // an audit or a hook was there first
				fmt.Fprintf(w, "%s\t%s read earlier, and unchanged\n", agent.Agent, count(agent.Unchanged, "session"))
				continue
			}
			notes := counted{
				{agent.Unchanged, "unchanged"}, {agent.Copies, "copied into forks (counted once)"}, {agent.Abandoned, "on abandoned branches"},
			}
			fmt.Fprintf(w, "%s\t%s read\t%s of %s%s\n", agent.Agent, count(agent.Read, "session"), count(agent.Messages, "message"), whose, notes.after("\t"))
		}
	})
	if v.Shared != nil {
		fmt.Fprintf(w, "From the repository: %s.\n", v.Shared)
	}
	if len(v.LeftOut) > 0 {
		fmt.Fprintf(w, "Left out: %s.\n", tally(v.LeftOut))
	}
	if note := v.skippedNote(""); note != "" {
		fmt.Fprintln(w, note)
	}
	if v.Gone > 0 {
		fmt.Fprintf(w, "Gone from the agents' histories: %s. Their quotes are kept.\n", count(v.Gone, "session"))
	}
}

func (v distillView) skippedNote(lead string) string {
	if len(v.Skipped) == 0 {
		return ""
	}
	reasons := map[string]int{}
	for _, skipped := range v.Skipped {
		reasons[skipped.Reason]++
	}
	return fmt.Sprintf("%sSessions skipped: %s.", lead, tally(reasons))
}

func (v distillView) writeModel(w io.Writer) {
	use := v.Model
	switch {
	case use == nil:
		fmt.Fprintln(w, "No model was used, and nothing left this machine. Only plainly stated rules were found; a model finds several times as many.")
		return
	case v.DryRun:
		fmt.Fprintf(w, "Would send %s to %s in %s: about %s input tokens (%s). No call was made.\n",
			count(use.Messages, "message"), use.Name, count(use.Calls, "call"), thousands(use.InputTokens), byteSize(use.Bytes))
		if v.Shared != nil && use.Messages > 0 {
			fmt.Fprintln(w, "That includes your teammates' transcripts.")
		}
	default:
		fmt.Fprintf(w, "%s read %s in %s: about %s tokens in and %s out.\n",
			use.Name, count(use.Messages, "message"), count(use.Calls, "call"), thousands(use.InputTokens), thousands(use.OutputTokens))
	}
	if use.Dropped > 0 {
		fmt.Fprintf(w, "Dropped %s for lack of evidence in the transcript.\n", count(use.Dropped, "proposal"))
	}
	if use.Left > 0 {
		why := ""
		if use.Capped {
			why = ", because of the cap on tokens"
		}
		fmt.Fprintf(w, "Left for a later run%s: %s.\n", why, count(use.Left, "message"))
	}
}

// writeCandidates shows each candidate once. Those with an id are the ones added.
func (v distillView) writeCandidates(w io.Writer) {
	var repeated, once []manifest.Candidate
	added := map[string]bool{}
	for _, c := range v.Ready {
		if added[c.ID] = true; c.Tally().Sessions > 1 {
			repeated = append(repeated, c)
		} else {
			once = append(once, c)
		}
	}
	for _, c := range v.Repeats {
		if !added[c.ID] {
			repeated = append(repeated, c)
		}
	}
	slices.SortStableFunc(repeated, manifest.MostSaidFirst)
	title, team := "You keep saying:", slices.ContainsFunc(slices.Concat(repeated, once), func(c manifest.Candidate) bool { return c.HasShared() })
	if team {
		title = "Your team keeps saying:"
	}
	v.writeTable(w, title, repeated, func(c *manifest.Candidate) string {
		id, sum := "-", c.Tally()
		if added[c.ID] {
			id = c.ID
		}
		id += "\t" + cellIf(team, manifest.DescribePeople(sum.People, sum.PeopleAtLeast))
		if len(v.Agents) == 1 && !slices.ContainsFunc(repeated, func(c manifest.Candidate) bool { return len(c.Tally().Agents) > 1 }) {
			return id + count(sum.Sessions, "session")
		}
		return fmt.Sprintf("%s%s\t%s", id, count(sum.Sessions, "session"), count(len(sum.Agents), "agent"))
	})
	v.writeTable(w, "Said in one session:", once, func(c *manifest.Candidate) string {
		if !team {
			return c.ID
		}
		return c.ID + "\t" + cmp.Or(c.Evidence[0].Label(), "you")
	})
}

func (v distillView) writeTable(w io.Writer, title string, candidates []manifest.Candidate, cells func(*manifest.Candidate) string) {
	if len(candidates) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s\n", title)
	placed := slices.ContainsFunc(candidates, func(c manifest.Candidate) bool { return v.where(&c) != "" })
	table(w, func(w io.Writer) {
		for i := range candidates {
			c := &candidates[i]
			lead := "  " + cells(c) + "\t"
			if placed {
				lead += v.where(c) + "\t"
			}
			fmt.Fprintf(w, "%s%s\n", lead, c.Text.Truncate(100))
			if note := relationNote(c.Relation, c.Related, c.Superseded); note != "" {
				fmt.Fprintf(w, "%s^ %s\n", strings.Repeat("\t", strings.Count(lead, "\t")), note)
			}
		}
	})
}

func (v distillView) writeAdded(w io.Writer) {
	fmt.Fprintln(w)
	switch {
	case len(v.Ready) > 0:
		fmt.Fprintf(w, "%s %s to %s.\n", dryRunFlag{v.DryRun}.verb("Added", "Would add"), count(len(v.Ready), "candidate"), tilde(v.Inbox))
	case v.DryRun && v.Model != nil && v.Model.Calls > 0:
		fmt.Fprintln(w, "What is added depends on the model's answers.")
	default:
		fmt.Fprintln(w, "No new candidates.")
	}
}

// where names a candidate's reach, if that needs saying.
func (v distillView) where(c *manifest.Candidate) string {
	switch projects := len(c.Tally().Projects); {
	case projects > 1:
		return count(projects, "project")
	case c.Scope == manifest.ScopeGlobal:
		return "global"
	case v.manyProjects:
		return filepath.Base(c.Project)
	}
	return ""
}

func relationNote(relation manifest.Relation, to manifest.Related, superseded bool) string {
	place := to.Candidate
	if to.File != "" {
		place = fmt.Sprintf("%s:%d", tilde(to.File), to.Line)
	}
	switch {
	case relation == manifest.Duplicate:
		return fmt.Sprintf("already in %s: %s", place, to.Text.Truncate(80))
	case relation == manifest.Conflict && superseded && to.File == "":
		return fmt.Sprintf("you have since said the opposite, in %s: %s", place, to.Text.Truncate(80))
	case relation == manifest.Conflict:
		return fmt.Sprintf("contradicts %s: %s", place, to.Text.Truncate(80))
	}
	return ""
}

func (v distillView) heldBack() string {
	held := v.Held
	unconfirmed := "not confirmed by the model"
	if v.Model != nil && (v.DryRun || v.Model.Left > 0 || v.Model.Failed > 0 || v.Model.Capped) {
		unconfirmed = "not yet confirmed by the model"
	}
	return counted{
		{held.OverLimit, "waiting for a later run"}, {held.Weak, "said too seldom or no lasting rule"},
		{held.Duplicates, "already in your instruction files"}, {held.Abandoned, "only on abandoned branches"},
		{held.Unconfirmed, unconfirmed}, {held.Listed, "already in the inbox"},
		{held.Promoted, "already promoted"}, {held.Rejected, "that you turned down"},
	}.after("")
}

func (v distillView) nextStep() string {
	switch {
	case v.Model != nil && v.Model.Capped && v.Model.Calls == 0:
		return "The cap is too low for even one call: raise --max-tokens."
	case v.DryRun:
		return "Nothing was written. Run it without --dry-run to go ahead."
	case len(v.Ready) > 0:
		return "Next: `hmem-import review`, or tick boxes in the inbox with any editor; then `hmem-import promote`."
	case v.Held.Listed > 0:
		return "The inbox still has entries: `hmem-import review`."
	case v.Held.Weak > 0 && len(v.Unlisted) == 0 && slices.ContainsFunc(v.Agents, func(a distill.AgentReading) bool { return a.Read > 0 }):
		return "--show-held prints what was held back."
	}
	return ""
}

// counted is a list of figures with their meanings.
type counted []struct {
	n       int
	meaning string
}

// after joins the figures that are not zero, behind the lead if there are any.
func (c counted) after(lead string) string {
	var parts []string
	for _, figure := range c {
		if figure.n > 0 {
			parts = append(parts, thousands(figure.n)+" "+figure.meaning)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return lead + strings.Join(parts, ", ")
}
