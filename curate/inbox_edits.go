package curate

import (
	"slices"

	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/manifest"
)

// An editor that saves an old copy drops the ticks and wordings that commands
// have written since. So each such edit is recorded with a batch, and made again
// in a copy that has not seen that batch, unless the user has changed the same thing there.

// keptEdits bounds the edits that are remembered for one entry.
const keptEdits = 16

// tickNames returns ticks in a form that does not depend on the order of their lines.
func tickNames(ticks []inbox.Choice) []string {
	var names []string
	for _, tick := range ticks {
		names = append(names, string(tick))
	}
	slices.Sort(names)
	return names
}

// replayEdits applies the edits that the file has missed to t's ticks and to
// its heading, which it returns.
func (tx *inboxTx) replayEdits(t *trackedEntry, heading string) string {
	// A file with no batch comment may be of any age.
	missed := func(e manifest.InboxEdit) bool { return e.FromLog || tx.file.Batch > 0 && e.Batch > tx.file.Batch }
	if !slices.ContainsFunc(t.record.Edits, missed) {
		return heading
	}
	var kept []manifest.InboxEdit
	overruled, replayed := "", false
	for _, edit := range t.record.Edits {
		if !missed(edit) {
			kept = append(kept, edit)
			continue
		}
		rewords := edit.Text != edit.OldText && heading == edit.OldText
		if edit.FromLog {
			if rewords {
				heading, kept = edit.Text, append(kept, tx.takeLoggedWording(t, edit))
			}
			continue
		}
		reticks := !slices.Equal(edit.Ticks, edit.OldTicks) && slices.Equal(tickNames(t.ticks), edit.OldTicks)
		if rewords {
			heading = edit.Text
		} else if edit.Text != edit.OldText {
			overruled = edit.Text
		}
		if reticks {
			t.ticks = nil
			for _, name := range edit.Ticks {
				t.ticks = append(t.ticks, inbox.Choice(name))
			}
		}
		if rewords || reticks {
			edit.Batch = 0
			kept, t.touched, replayed = append(kept, edit), true, true
		}
	}
	if t.record.Edits = kept; replayed && t.State == manifest.CandidateListed {
		tx.replayed = append(tx.replayed, t.ID)
	}
	if overruled != "" && overruled != heading && t.entry != nil {
		tx.noticef("%s was reworded in two places at once. The file's wording stands; the other was %q.", t.ID, overruled)
	}
	return heading
}

// noteEdit records what the command has changed in an entry.
func (t *trackedEntry) noteEdit() {
	edit := manifest.InboxEdit{
		OldText: markdown.Printable(t.readText.String()), OldTicks: tickNames(t.readTicks),
		Text: markdown.Printable(t.Text.String()), Ticks: tickNames(t.ticks),
	}
	if edit.OldText != edit.Text || !slices.Equal(edit.OldTicks, edit.Ticks) {
		earlier := t.record.Edits[max(0, len(t.record.Edits)-keptEdits+1):]
		t.record.Edits = append(slices.Clip(earlier), edit)
	}
}

// numberEdits gives a batch to the edits that this transaction has made or replayed.
func (tx *inboxTx) numberEdits() {
	for _, t := range tx.all {
		for i := range t.record.Edits {
			switch edit := &t.record.Edits[i]; {
			case edit.Batch > 0:
			case tx.appendOnly && !t.queued:
				edit.Batch = tx.batch + 1 // an append changes no entry, so its batch must not cover this
			default:
				edit.Batch = tx.ownBatch()
			}
		}
	}
}
