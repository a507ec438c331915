package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate/distill"
	"hmem-import/manifest"
)

// distillView tells the story of a run: what was read, what the user keeps
// saying, what was added and what was held back.
type distillView struct {
	*app.DistillReport
	manyProjects bool
}

func (v distillView) write(w io.Writer) {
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
	table(w, func(w io.Writer) {
		for _, agent := range v.Agents {
			if agent.Read == 0 && agent.Unchanged > 0 { // an audit or a hook was there first
				fmt.Fprintf(w, "%s\t%s read earlier, and unchanged\n", agent.Agent, count(agent.Unchanged, "session"))
				continue
			}
			notes := counted{
				{agent.Unchanged, "unchanged"}, {agent.Copies, "copied into forks (counted once)"}, {agent.Abandoned, "on abandoned branches"},
			}
			fmt.Fprintf(w, "%s\t%s read\t%s of yours%s\n", agent.Agent, count(agent.Read, "session"), count(agent.Messages, "message"), notes.after("\t"))
		}
	})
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
	slices.SortStableFunc(repeated, func(a, b manifest.Candidate) int { return b.Tally().Sessions - a.Tally().Sessions })
	v.writeTable(w, "You keep saying:", repeated, func(c *manifest.Candidate) string {
		id, sum := "-", c.Tally()
		if added[c.ID] {
			id = c.ID
		}
		return fmt.Sprintf("%s\t%s\t%s", id, count(sum.Sessions, "session"), count(len(sum.Agents), "agent"))
	})
	v.writeTable(w, "Said in one session:", once, func(c *manifest.Candidate) string { return c.ID })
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
