package cli

import (
	"fmt"
	"io"
	"strings"

	"hmem-import/cmd/internal/app"
	"hmem-import/curate"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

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
	for _, entry := range r.Entries {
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
	place, noun := "Hindsight", " bank "
	if step.Destination == string(inbox.Memini) {
		place, noun = "memini", " namespace "
	}
	if step.Place != "" {
		place += noun + step.Place
	}
	if step.Document != "" {
		place += ", document " + step.Document
	}
	return place
}
