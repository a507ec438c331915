package curate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/curate/agentsmd"
	"hmem-import/decisions"
	"hmem-import/inbox"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// What came from the decision log may have come with a clone. So its wording needs a
// tick of the user's own, and its undo reaches only the files that rules go to.

// loadNamed tracks the candidate that a user means, by its id here or on another machine, and returns its id.
func (tx *inboxTx) loadNamed(ctx context.Context, name string) (string, error) {
	id := CandidateNamed(name)
	if err := tx.load(ctx, id); err != nil || tx.byID[id] != nil {
		return id, err
	}
	id, err := tx.Manifest.CandidateLoggedAs(ctx, id)
	if err != nil {
		return "", err
	}
	return id, tx.load(ctx, id)
}

// takeLoggedWording unticks an entry that was reworded elsewhere, and returns the edit as one of this inbox's.
func (tx *inboxTx) takeLoggedWording(t *trackedEntry, edit manifest.InboxEdit) manifest.InboxEdit {
	edit.FromLog, edit.Batch, edit.OldTicks = false, 0, tickNames(t.ticks)
	t.ticks = slices.DeleteFunc(t.ticks, func(c inbox.Choice) bool { return c != inbox.Reject })
	edit.Ticks, t.touched = tickNames(t.ticks), true
	if len(edit.Ticks) < len(edit.OldTicks) && !decided(t.State) {
		tx.noticef("%s was reworded on another machine, so it has lost its ticks: approve it again if you agree.", t.ID)
	}
	return edit
}

// refuseRejected stops an entry that was rejected, and that the file ticks or rewords.
func (tx *inboxTx) refuseRejected(ctx context.Context, t *trackedEntry) error {
	logged, err := tx.Manifest.Logged(ctx)
	where := ""
	if slices.ContainsFunc(logged, func(l manifest.Logged) bool { return l.Local == t.ID && l.State == decisions.Rejected && !l.Own }) {
		where = " on another machine"
	}
	tx.refuse(t.entry, "%s was rejected%s, but is ticked or reworded here. `hmem-import inbox reject %[1]s` accepts the rejection; "+
		"`hmem-import undo %[1]s` takes it back, so that `promote` can go ahead", t.ID, where)
	return err
}

// checkLogged refuses to undo a row from the log where that would be unsafe or incomplete.
func (r *promoter) checkLogged(row *manifest.Promotion) error {
	place, isAwaited := agentsmd.ShortPath(row.Place), row.Arrival == manifest.Awaited && !HasArrived(row) && !r.wentWithTwin(row)
	switch {
	case row.Action == manifest.MergeRule:
	case row.Arrival != manifest.MadeHere && !r.takesRules(row):
		return fmt.Errorf("the decision log names %s, which is no instruction file here, so it is left as it is; undo this on the machine that promoted it", place)
	case isAwaited && row.Global:
		return fmt.Errorf("it was promoted on another machine, and %s here does not have that change, so there is nothing to take back; undo it there", place)
	case isAwaited:
		return fmt.Errorf("it was promoted on another machine, and %s does not have that change yet; pull it first, or undo it there", place)
	case len(row.OldLines) == 0 && (row.Action == manifest.ReplaceRule || row.TakesOut()):
		return fmt.Errorf("the lines that it took out of %s cannot be restored, since the decision log keeps none that look like a secret; change the file by hand", place)
	}
	return nil
}

// wentWithTwin reports whether two machines wrote the same line, which git made one, and the other's undo has taken it out.
func (r *promoter) wentWithTwin(row *manifest.Promotion) bool {
	return writesLine(row) && slices.ContainsFunc(r.journal, func(twin *manifest.Promotion) bool {
		return twin.Candidate == row.Candidate && twin.Place == row.Place && twin.Action == row.Action && twin.Text == row.Text &&
			twin.State == manifest.PromotionUndone && twin.Undone.After(row.Created)
	})
}

// takesRules reports whether a row's file is one that agents load here, or that rules are written to.
func (r *promoter) takesRules(row *manifest.Promotion) bool {
	proj := r.projectAt(row.Project)
	// A bridge may itself be a link.
	file := filepath.Join(project.RealPath(filepath.Dir(row.Place)), filepath.Base(row.Place))
	if row.Action != manifest.AddLink {
		file = project.RealPath(file)
	}
	isFile := func(target agentsmd.Target) bool {
		source, _ := agentsmd.MadeFrom(target.Path)
		return project.RealPath(target.Path) == file || source != "" && project.RealPath(source) == file
	}
	isLoadedIn := func(dir string) bool {
		for _, a := range r.Agents {
			if slices.ContainsFunc(agentsmd.Chain(a, dir), func(f agentsmd.File) bool { return isFile(agentsmd.Target{Path: f.Path}) }) {
				return true
			}
		}
		return false
	}
	if proj.top != "" && (project.Within(file, proj.top) || project.Within(file, row.Project)) {
		if agentsmd.IsRuleFileName(file) || slices.ContainsFunc(proj.files(inbox.AgentsMD), isFile) || isLoadedIn(proj.top) {
			return true
		}
	}
	return row.Global && (slices.ContainsFunc(proj.files(inbox.Global), isFile) || isLoadedIn(""))
}

// HasArrived reports whether the change that another machine's promotion made shows here.
func HasArrived(row *manifest.Promotion) bool {
	switch {
	case row.TakesOut():
		return !agentsmd.HasRule(ReadPlainFile(row.Place), row.Replaced.String())
	case writesLine(row):
		return agentsmd.HasRule(ReadPlainFile(row.Place), row.Text.String())
	}
	return true
}

// IsFreeOfSecrets reports whether lines of a file may be kept byte for byte.
func IsFreeOfSecrets(lines string, redactor *redact.Redactor) bool {
	lines = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(lines)
	return redactor.Redact(lines).String() == lines
}

// ReadPlainFile returns nil for what cannot be an instruction file, since the log may name a link to anything.
func ReadPlainFile(path string) []byte {
	const largest = 16 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	data, _ := os.ReadFile(path) // it then shows no change
	return data
}

// WasQueued reports whether a row is a Hindsight note that has its receipt, and has yet to be stored or deleted.
// That is how the log restores one whose place in the queue was lost with the manifest,
// and one that another machine undid while it may have been waiting here.
func WasQueued(row *manifest.Promotion) bool {
	return row.Destination == string(inbox.Hindsight) && row.Document != "" && (row.State == manifest.Promoting || row.State == manifest.Undoing)
}

// FinishNotes sends again, or queues, each note for which [WasQueued] holds.
func (b *Inbox) FinishNotes(ctx context.Context) (*Plan, error) {
	return b.runPromoter(ctx, b.writesFiles(), func(r *promoter) (*Plan, error) {
		plan := &Plan{}
		for _, row := range r.journal {
			if WasQueued(row) {
				entry := PlannedEntry{ID: row.Candidate, Text: row.Text}
				if err := r.finishNote(ctx, row); err != nil {
					entry.fail(err)
				}
				plan.Entries = append(plan.Entries, entry)
			}
		}
		return plan, nil
	})
}

func (r *promoter) finishNote(ctx context.Context, row *manifest.Promotion) error {
	server, err := r.server(inbox.Hindsight)
	if err != nil {
		return err
	}
	note := r.noteOf(row)
	if _, bank, _ := server.Describe(note.Project, row.Global); bank != row.Place {
		return fmt.Errorf("it was meant for the bank %s; add --bank %[1]s, and --server if that differs too", row.Place)
	}
	if !r.apply {
		return nil
	}
	replaced := slices.ContainsFunc(r.journal, func(later *manifest.Promotion) bool {
		return later.Supersedes == row.ID && (later.State == manifest.Promoting || later.State == manifest.PromotionDone)
	})
	promotedAgain := slices.ContainsFunc(r.journal, func(later *manifest.Promotion) bool {
		return later.ID > row.ID && later.Document == row.Document && later.Place == row.Place && later.State == manifest.PromotionDone &&
			(row.State == manifest.Undoing || later.Text != row.Text) // our own failed attempt may have come last
	})
	switch {
	case promotedAgain:
	case row.State == manifest.Undoing || replaced:
		_, err = server.Withdraw(ctx, note)
	default:
		_, err = server.Store(ctx, note)
	}
	if err != nil {
		return err
	}
	if err := r.recordDone(context.WithoutCancel(ctx), row); err != nil {
		return err
	}
	if err := r.load(ctx, row.Candidate); err != nil {
		return err
	}
	if t := r.byID[row.Candidate]; t.State == manifest.CandidatePromoted && len(r.undoable(t.ID, "")) == 0 {
		t.State = manifest.CandidateUndone
	}
	return nil
}
