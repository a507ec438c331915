package logsync

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"hmem-import/curate"
	"hmem-import/curate/agentsmd"
	"hmem-import/decisions"
	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
	"hmem-import/transcripts/project"
)

var fileActions = []manifest.PromotionAction{
	manifest.AddRule, manifest.ReplaceRule, manifest.RemoveRule, manifest.TrimRule, manifest.MergeRule, manifest.AddImport, manifest.AddLink,
}

// replayPromotions takes records in the order of their receipts, in which they were made.
func (x *replayer) replayPromotions(ctx context.Context, records []*decisions.Record) error {
	x.lastRowIn, x.changes.UndoStates = map[string]int64{}, map[string]string{}
	for _, row := range x.journal {
		x.noteID(row)
	}
	waited := map[string]bool{}
	for _, r := range x.own.Records() {
		waited[r.Subject] = waited[r.Subject] || r.Queued && r.State == decisions.Promoted
	}
	for _, r := range records {
		row := x.rowFor(r)
		if row == nil {
			continue
		}
		x.noteUndoneElsewhere(r, row, waited[r.Subject])
		var old *manifest.Promotion
		if last := x.bySubject[r.Subject]; last != nil {
			old = x.rows[last.Local]
		}
		switch {
		case old == nil:
			if r.Queued && x.isOwn[r.ID] {
				// The queue was lost with the manifest, so it is for retry to finish.
				row.State = map[decisions.State]manifest.PromotionState{decisions.Promoted: manifest.Promoting, decisions.Undone: manifest.Undoing}[r.State]
			}
			row.ID = x.freeID(row, r.Receipt)
			x.addRow(row)
			x.noteID(row)
			x.touched[row.Candidate] = true
		case rowState(old) == "" && !curate.WasQueued(old):
			continue // a command that was cut short comes first
		default:
			if old.State != row.State {
				x.touched[old.Candidate] = true
			}
			if row.ID, row.Candidate = old.ID, old.Candidate; row.Action != manifest.StoreNote {
				row.Place = old.Place
			}
			if row.Text == old.Text && row.Action == old.Action && row.Replaced == old.Replaced {
				row.Arrival, row.OldLines = old.Arrival, old.OldLines
			}
			*old, row = *row, old
		}
		x.changes.Promotions = append(x.changes.Promotions, row)
		x.remember(r, rowID(row)).Digest = x.rowDigest(row)
		if err := x.takeUndoState(ctx, r, row); err != nil {
			return err
		}
	}
	return nil
}

// noteUndoneElsewhere keeps this machine's queue true to a note that another has undone.
func (x *replayer) noteUndoneElsewhere(r *decisions.Record, row *manifest.Promotion, waitedHere bool) {
	switch {
	case row.Action != manifest.StoreNote || r.State != decisions.Undone || x.isOwn[r.ID]:
	case waitedHere:
		row.State = manifest.Undoing // this machine may have sent it since, so retry deletes it again
	default:
		x.changes.DeletedNotes = append(x.changes.DeletedNotes, row.Document)
	}
}

// rowFor returns a record as a row of the journal, or nil if it has to wait or makes no sense here.
func (x *replayer) rowFor(r *decisions.Record) *manifest.Promotion {
	proj, owner := x.projectFor(r), x.bySubject[r.Of]
	if proj == nil || owner == nil || owner.Kind != decisions.KindCandidate || x.candidates[owner.Local] == nil {
		return nil
	}
	row := &manifest.Promotion{
		Candidate: owner.Local, Project: proj.Root, Global: r.Global, Destination: r.Destination, Action: manifest.PromotionAction(r.Action), Line: r.Line,
		Text: proj.redactor.Redact(r.Wording.Text).OneLine(), Replaced: proj.redactor.Redact(r.Wording.Replaced), Kept: proj.redactor.Redact(r.Wording.Kept),
		State: manifest.PromotionDone, Created: r.Made, Undone: r.TakenBack,
	}
	if r.State == decisions.Undone {
		row.State = manifest.PromotionUndone
	}
	if r.Wording.OldLines != "" {
		row.OldLines = []byte(r.Wording.OldLines)
	}
	if replaced := x.bySubject[r.Supersedes]; replaced != nil {
		row.Supersedes, _ = strconv.ParseInt(replaced.Local, 10, 64) // 0 if it is no row
	}
	switch destination := inbox.Choice(r.Destination); {
	case destination.Label() == "":
		return nil
	case row.Action == manifest.StoreNote && slices.Contains(inbox.Servers, destination):
		row.Place, row.Document = markdown.Printable(r.Bank), markdown.Printable(r.Document)
	case slices.Contains(fileActions, row.Action):
		row.Place, row.Document = proj.local(r.File), proj.local(r.Document)
		if r.Local.File != "" && (row.Place == "" || r.Local.Root == proj.Root && exists(r.Local.File)) {
			row.Place = r.Local.File
		}
		if row.Place == "" {
			return nil
		}
		if !row.Action.IsBridge() && (r.Global || r.Local.Made || project.Within(project.RealPath(row.Place), project.RealPath(cmp.Or(proj.Checkout, proj.Root)))) {
			row.Place = project.RealPath(row.Place)
		}
	default:
		return nil
	}
	if !r.Local.Made {
		if row.Arrival = manifest.Awaited; curate.HasArrived(row) {
			row.Arrival = manifest.Arrived
		}
	}
	return row
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (x *replayer) noteID(row *manifest.Promotion) {
	x.lastRow = max(x.lastRow, row.ID)
	for _, key := range []string{row.Place, row.Candidate} {
		x.lastRowIn[key] = max(x.lastRowIn[key], row.ID)
	}
}

// freeID keeps the receipt that the user saw, if the row then still follows all that it may depend on.
func (x *replayer) freeID(row *manifest.Promotion, receipt int64) int64 {
	const longestJump = 10_000
	if x.rows[strconv.FormatInt(receipt, 10)] == nil && receipt > max(x.lastRowIn[row.Place], x.lastRowIn[row.Candidate]) && receipt < x.lastRow+longestJump {
		return receipt
	}
	return x.lastRow + 1
}

// takeUndoState keeps the later of two states of a file. Each machine may have a global file of its own.
func (x *replayer) takeUndoState(ctx context.Context, r *decisions.Record, row *manifest.Promotion) error {
	theirs := renameGaps(r.Wording.FileState, func(subject string) string { return cmp.Or(x.bySubject[subject], &manifest.Logged{}).Local })
	if theirs == nil || row.Action == manifest.StoreNote {
		return nil
	}
	ours, err := x.Manifest.UndoStateOf(ctx, row.Place)
	if ours = cmp.Or(x.changes.UndoStates[row.Place], ours); ours != "" {
		var old, state agentsmd.UndoState
		if json.Unmarshal([]byte(ours), &old) == nil && json.Unmarshal(theirs, &state) == nil &&
			(state.Step < old.Step || (state.Step == old.Step || row.Global && !r.Local.Made) && !state.Describes(curate.ReadPlainFile(row.Place))) {
			return err
		}
	}
	x.changes.UndoStates[row.Place] = string(theirs)
	return err
}
