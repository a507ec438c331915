package manifest

import (
	"context"

	"hmem-import/transcripts/redact"
)

// FoundInInbox is the origin of a candidate that had an id in the inbox and no
// row here, as after the loss of the manifest.
const FoundInInbox Origin = "inbox"

// InboxEntry is what the inbox file cannot say about a candidate.
type InboxEntry struct {
	Candidate string
	// Batch is the batch that last added it to the file.
	Batch int
	// Since is the last promotion before it was listed.
	Since int64
	// Fingerprints identify all that was ever written into it, and Latest what was last.
	Fingerprints, Latest []uint32
	// Rejecting says that Reject was ticked when it was last seen.
	Rejecting bool
	// Proposal, Target and Why are set for a change to existing rules.
	Proposal ProposalKind
	Target   string
	Why      redact.Text
	// OldRules are the rules that it would replace or remove.
	OldRules []OldRule
	// Edits are the latest changes that commands made to it, oldest first.
	Edits []InboxEdit
}

// ProposalKind says what a proposal would do to existing rules.
type ProposalKind string

// The kinds of proposal.
const (
	ProposeReword ProposalKind = "reword"
	ProposeCopy   ProposalKind = "copy"
	ProposeMerge  ProposalKind = "merge"
	ProposeRetire ProposalKind = "retire"
)

// KeepsOldRules is true for a copy, which version 0.1 stored as "move".
func (k ProposalKind) KeepsOldRules() bool { return k == ProposeCopy || k == "move" }

// InboxEdit is a change to an entry's redacted wording or its sorted ticks. A
// copy of the file with a lower batch has not seen it.
type InboxEdit struct {
	Batch    int      `json:"batch"`
	OldText  string   `json:"old_text"`
	Text     string   `json:"text"`
	OldTicks []string `json:"old_ticks,omitempty"`
	Ticks    []string `json:"ticks,omitempty"`
	// FromLog marks a rewording from the decision log, which no copy of the file has seen.
	FromLog bool `json:"from_log,omitzero"`
}

// OldRule is a rule in an instruction file. It is found again by its text,
// which has been redacted; Line only tells twins apart.
type OldRule struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

func (e *InboxEntry) fields() []any {
	return []any{
		&e.Candidate, &e.Batch, &e.Since, asJSON{&e.Fingerprints}, asJSON{&e.Latest}, &e.Rejecting,
		&e.Proposal, &e.Target, &e.Why, asJSON{&e.OldRules}, asJSON{&e.Edits},
	}
}

const inboxEntryColumns = `candidate, batch, since, prints, latest, rejecting, proposal, target, why, old_rules, edits`

// InboxEntries returns the entry of every candidate that was ever listed.
func (m *Manifest) InboxEntries(ctx context.Context) ([]InboxEntry, error) {
	return queryAll(ctx, m, (*InboxEntry).fields, `SELECT `+inboxEntryColumns+` FROM inbox_entries`)
}

// InboxChanges are the results of one look at the inbox.
type InboxChanges struct {
	// Candidates are new, or have a new wording, scope, place or state.
	Candidates []Candidate
	// Related are those whose relation was worked out again.
	Related []Candidate
	Entries []InboxEntry
	// Cleared are those that have lost their withdrawn text, with the wordings that remain.
	Cleared []Candidate
	// Merged have left the inbox, and give their evidence to those that are kept.
	Merged []DuplicateEntry
}

// SaveInbox records the changes together.
func (m *Manifest) SaveInbox(ctx context.Context, changes InboxChanges) error {
	if len(changes.Candidates)+len(changes.Related)+len(changes.Entries)+len(changes.Cleared) == 0 {
		return nil
	}
	return m.write(ctx, func(w *writer) {
		insertCandidates(w, changes.Candidates)
		saveMerged(w, changes.Merged)
		execEach(w, `UPDATE candidates SET project = ?, scope = ?, text = ?, state = ?, place = ? WHERE id = ?`,
			changes.Candidates, func(c Candidate) []any { return []any{c.Project, c.Scope, c.Text, c.State, c.Place, c.ID} })
		execEach(w, `UPDATE candidates
			SET relation = ?, related_text = ?, related_file = ?, related_line = ?, related_candidate = ? WHERE id = ?`,
			changes.Related, func(c Candidate) []any {
				return []any{c.Relation, c.Related.Text, c.Related.File, c.Related.Line, c.Related.Candidate, c.ID}
			})
		execEach(w, `INSERT OR REPLACE INTO inbox_entries (`+inboxEntryColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			changes.Entries, func(e InboxEntry) []any { return e.fields() })
		if len(changes.Cleared) > 0 {
			completeWithdrawals(w, changes.Cleared)
		}
	})
}

// Wording is a candidate's place and words, without its evidence.
type Wording struct {
	ID, Project     string
	Scope           Scope
	Text, FirstText redact.Text
	// Logged says that it is in the decision log, where another machine may have named it.
	Logged bool
}

// Wordings lists every candidate's wording, those in the inbox first. A proposal
// that has left the inbox is not among them.
func (m *Manifest) Wordings(ctx context.Context) ([]Wording, error) {
	return queryAll(ctx, m, func(w *Wording) []any { return []any{&w.ID, &w.Project, &w.Scope, &w.Text, &w.FirstText, &w.Logged} },
		`SELECT id, project, scope, text, first_text, id IN (SELECT local FROM logged) FROM candidates
		 WHERE found_by != ? OR state = ?2 ORDER BY state = ?2 DESC, rowid`, FoundByAudit, CandidateListed)
}
