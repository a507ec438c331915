package manifest

import (
	"context"

	"hmem-import/decisions"
)

// FoundInLog is the origin of a candidate from a history that is known here only from the decision log.
const FoundInLog Origin = "log"

// Arrival says whether a promotion was made on another machine.
type Arrival string

// A promotion from another machine is awaited until its change has been seen in the file.
const (
	MadeHere Arrival = ""
	Awaited  Arrival = "awaited"
	Arrived  Arrival = "arrived"
)

// Logged ties a subject of the decision log to its row here, as of the last record written or taken in.
type Logged struct {
	Subject string
	Kind    decisions.Kind
	// Local is the id of the candidate or promotion, and Alias a candidate's id in the record.
	Local, Alias string
	Version      decisions.Version
	Own          bool
	// State and Digest describe the row at that time. A difference is a new decision.
	State  decisions.State
	Digest string
	// Words and Sources are as in [decisions.Record].
	Words, Sources []string
}

const loggedColumns = `subject, kind, local, alias, version, own, state, digest, words, sources`

func (l *Logged) fields() []any {
	return []any{&l.Subject, &l.Kind, &l.Local, &l.Alias, asJSON{&l.Version}, &l.Own, &l.State, &l.Digest, asJSON{&l.Words}, asJSON{&l.Sources}}
}

// Logged lists every subject.
func (m *Manifest) Logged(ctx context.Context) ([]Logged, error) {
	return queryAll(context.WithoutCancel(ctx), m, (*Logged).fields, `SELECT `+loggedColumns+` FROM logged`)
}

// CandidateLoggedAs returns the id here of the candidate that another machine gave this id, or "".
func (m *Manifest) CandidateLoggedAs(ctx context.Context, alias string) (string, error) {
	id, err := queryOne(ctx, m, oneField[string], `SELECT local FROM logged WHERE alias = ?`, alias)
	if id == nil {
		return "", err
	}
	return *id, err
}

// Journal returns the promotions with their bridges, oldest first. With awaited, it returns only those in force that are.
func (m *Manifest) Journal(ctx context.Context, awaited bool) ([]Promotion, error) {
	return queryAll(context.WithoutCancel(ctx), m, (*Promotion).fields,
		`SELECT `+promotionColumns+`, id FROM promotions WHERE NOT ? OR arrival = ? AND state = ? ORDER BY id`, awaited, Awaited, PromotionDone)
}

// QueuedNotes returns the ids of the notes that have yet to be stored or deleted.
func (m *Manifest) QueuedNotes(ctx context.Context) (map[string]bool, error) {
	ids, err := queryAll(ctx, m, oneField[string], `SELECT id FROM documents WHERE agent = '' AND state IN ('pending', 'failed')`)
	return setOf(ids), err
}

// LogStamp returns how the logs stood when they last agreed with the manifest, for a
// command in one place. It is empty if anything may have been decided since.
func (m *Manifest) LogStamp(ctx context.Context, place string) (string, error) {
	stamp, err := queryOne(ctx, m, oneField[string], `SELECT stamp FROM log_stamps WHERE place = ?`, place)
	if stamp == nil {
		return "", err
	}
	return *stamp, err
}

// HasLogStamp reports whether every decision is known to be in the log.
func (m *Manifest) HasLogStamp(ctx context.Context) (bool, error) {
	stamp, err := queryOne(ctx, m, oneField[string], `SELECT stamp FROM log_stamps WHERE stamp != '' LIMIT 1`)
	return stamp != nil, err
}

// BeginLogStamp comes before the manifest is read for the log.
func (m *Manifest) BeginLogStamp(ctx context.Context, place string) error {
	return m.exec(ctx, `INSERT OR IGNORE INTO log_stamps VALUES (?, '')`, place)
}

// SetLogStamp records a stamp, unless something has been decided since [Manifest.BeginLogStamp].
func (m *Manifest) SetLogStamp(ctx context.Context, place, stamp string) error {
	return m.exec(ctx, `UPDATE log_stamps SET stamp = ? WHERE place = ?`, stamp, place)
}

// LogChanges are what records of the decision log change here.
type LogChanges struct {
	Logged     []*Logged
	Candidates []*Candidate
	Entries    []*InboxEntry
	// Promotions have their ids.
	Promotions []*Promotion
	// DeletedNotes are the ids of the notes that another machine has taken off their server.
	DeletedNotes []string
	// UndoStates are by file.
	UndoStates map[string]string
	// Repeats are unseen candidates that say what a decided one does.
	Repeats []string
	// Withdrawn are the candidates whose found wording must go, unless evidence here has it.
	Withdrawn []string
}

// SaveLogChanges commits changes together. A read-only manifest keeps them in memory.
func (m *Manifest) SaveLogChanges(ctx context.Context, c LogChanges) error {
	if len(c.Logged)+len(c.Promotions)+len(c.Withdrawn) == 0 {
		return nil
	}
	if err := m.KeepWritesInMemory(ctx); err != nil {
		return err
	}
	return m.write(ctx, func(w *writer) {
		execEach(w, `DELETE FROM candidates WHERE id = ? AND state IN ('weak', 'waiting') AND id NOT IN (SELECT candidate FROM promotions)`, c.Repeats, oneArg)
		execEach(w, `INSERT INTO candidates (`+candidateColumns+`) VALUES `+marksFor(candidateColumns)+` ON CONFLICT DO UPDATE SET
			(project, scope, first_text, text, found_by, state, place) =
			(excluded.project, excluded.scope, excluded.first_text, excluded.text, excluded.found_by, excluded.state, excluded.place)`,
			c.Candidates, (*Candidate).fields)
		execEach(w, `INSERT OR REPLACE INTO inbox_entries (`+inboxEntryColumns+`) VALUES `+marksFor(inboxEntryColumns), c.Entries, (*InboxEntry).fields)
		execEach(w, `INSERT OR REPLACE INTO promotions (`+promotionColumns+`, id) VALUES `+marksFor(promotionColumns+", id"), c.Promotions, (*Promotion).fields)
		execEach(w, `DELETE FROM documents WHERE agent = '' AND id = ? AND state = 'stored'`, c.DeletedNotes, oneArg)
		for file, state := range c.UndoStates {
			w.exec(`INSERT OR REPLACE INTO instruction_ledgers VALUES (?, ?)`, file, state)
		}
		execEach(w, `INSERT OR REPLACE INTO withdrawals VALUES (?, 1)`, c.Withdrawn, oneArg)
		execEach(w, `UPDATE candidates SET found_by = 'rules' WHERE id = ? AND found_by IN ('log', 'inbox')`, c.Withdrawn, oneArg)
		execEach(w, `INSERT OR REPLACE INTO logged (`+loggedColumns+`) VALUES `+marksFor(loggedColumns), c.Logged, (*Logged).fields)
	})
}
