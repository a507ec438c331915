package curate

import (
	"bytes"
	"context"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/inbox"
	"hmem-import/inbox/markdown"
	"hmem-import/internal/safefile"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// The inbox may outlive the manifest. Which of its lines are ours, what the user has
// reworded and whose opt-out must reach an entry cannot be read from it, so a file keeps that.

const memosName = "inbox-memos.json"

// memo is what is kept of one entry, by its id.
type memo struct {
	// Fingerprints are as in [manifest.InboxEntry], and Heading is that of the last wording seen.
	Fingerprints []uint32 `json:"fingerprints"`
	Heading      uint32   `json:"heading"`
	// Found is the first wording, while the entry is listed, and Sources the sessions that gave it.
	Found   string       `json:"found,omitzero"`
	Sources []memoSource `json:"sources,omitempty"`
	// Edits are as in [manifest.InboxEntry], while the entry is listed.
	Edits []manifest.InboxEdit `json:"edits,omitempty"`
	// Adopted says that the manifest has it from the inbox, and may never see its sources.
	Adopted bool `json:"adopted,omitzero"`
}

type memoSource struct {
	Session transcripts.Identity `json:"session"`
	Path    string               `json:"path"`
}

// readMemos takes a damaged file for none.
func (tx *inboxTx) readMemos() {
	tx.memos = map[string]memo{}
	if tx.memoData, _ = os.ReadFile(tx.stateFile(memosName)); json.Unmarshal(tx.memoData, &tx.memos) != nil || tx.memos == nil {
		tx.memos = map[string]memo{}
	}
}

// recall gives an entry back the fingerprints of a lost manifest.
func (tx *inboxTx) recall(t *trackedEntry, id string) {
	if lost := inbox.Fingerprints(tx.memos[id].Fingerprints).Without(t.record.Fingerprints); len(lost) > 0 {
		t.record.Fingerprints = slices.Concat(t.record.Fingerprints, lost)
	}
}

// recallEdits gives an entry back the edits of a lost manifest, which an editor's old copy may lack.
func (tx *inboxTx) recallEdits(t *trackedEntry, id string) {
	if lost := tx.memos[id].Edits; len(t.record.Fingerprints) == 0 && len(lost) > 0 {
		t.record.Edits = slices.Concat(withoutSecrets(lost, tx.projectAt(t.Project).settings.Redactor), t.record.Edits)
		for _, edit := range lost {
			tx.batch = max(tx.batch, edit.Batch)
		}
	}
}

// withdrawAdopted applies opt-outs to the wordings that have no evidence to show where they came from.
func (tx *inboxTx) withdrawAdopted(ctx context.Context) error {
	for id, m := range tx.memos {
		stays := func(s memoSource) bool { return !tx.isOptedOut(s.Session, "", s.Path) }
		if !m.Adopted || len(m.Sources) == 0 || slices.ContainsFunc(m.Sources, stays) {
			continue
		}
		if err := tx.load(ctx, id); err != nil {
			return err
		}
		if t := tx.byID[id]; t != nil && !t.Text.IsEmpty() && !t.FromHistory() {
			t.FoundBy = manifest.FoundByRules
			t.Evidence = slices.DeleteFunc(t.Evidence, func(e manifest.Evidence) bool { return tx.isOptedOut(e.Session, e.Project, e.Path) })
			tx.followEvidence(t)
		} else {
			m.Sources = nil
			tx.memos[id] = m
		}
	}
	return nil
}

// saveMemos comes before the inbox is written.
func (tx *inboxTx) saveMemos() error {
	for id, m := range tx.memos {
		m.Found, m.Edits = "", nil
		tx.memos[id] = m
	}
	for _, t := range tx.all {
		if len(t.record.Fingerprints) == 0 {
			continue
		}
		m := tx.memos[t.ID]
		m.Fingerprints = slices.Concat(m.Fingerprints, inbox.Fingerprints(t.record.Fingerprints).Without(m.Fingerprints))
		if t.State == manifest.CandidateListed {
			m.Found, m.Heading = t.FirstText.String(), inbox.HeadingFingerprint(markdown.Printable(t.Text.String()))
			m.Edits = slices.DeleteFunc(slices.Clone(t.record.Edits), func(e manifest.InboxEdit) bool { return e.FromLog })
		}
		for i := range t.Evidence {
			e := &t.Evidence[i]
			if source := (memoSource{e.Session, e.Path}); e.Wording == t.FirstText && len(m.Sources) < cardQuotes && !slices.Contains(m.Sources, source) {
				m.Sources = append(m.Sources, source)
			}
		}
		tx.memos[t.ID] = m
	}
	data, err := json.Marshal(tx.memos, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || !tx.writesFiles() || len(tx.memos) == 0 || bytes.Equal(data, tx.memoData) {
		return err
	}
	return safefile.Replace(tx.stateFile(memosName), data, safefile.PrivateFile)
}
