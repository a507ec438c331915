package manifest

import (
	"context"
	"encoding/hex"
	"slices"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Text is withdrawn by an opt-out, by an edit of its message, or by a new
// redaction rule. Each of those notes a [Withdrawal], which the inbox completes.

// CandidateWithdrawn is the state of a candidate whose text has been erased. Its
// row stays, so that an old copy of the inbox cannot bring the text back.
const CandidateWithdrawn CandidateState = "withdrawn"

// Withdrawal names a candidate whose entry may hold withdrawn text.
type Withdrawal struct {
	Candidate string
	// LostEvidence says that its wording may have come from a sighting that is gone.
	LostEvidence bool
}

// Withdrawals lists those that [Manifest.SaveInbox] has yet to complete.
func (m *Manifest) Withdrawals(ctx context.Context) ([]Withdrawal, error) {
	return queryAll(ctx, m, func(w *Withdrawal) []any { return []any{&w.Candidate, &w.LostEvidence} },
		`SELECT candidate, lost_evidence FROM withdrawals JOIN candidates ON id = candidate`)
}

const noteErasure = `INSERT OR IGNORE INTO withdrawals VALUES ('', 0)`

// completeWithdrawals erases the older copies of the candidates' wordings.
func completeWithdrawals(w *writer, candidates []Candidate) {
	for _, statement := range []string{
		`UPDATE candidates SET text = ?2, first_text = ?3, related_text = iif(?2 = '', '', related_text) WHERE id = ?1`,
		`UPDATE candidates SET related_text = ?2, relation = iif(?2 = '', 'distinct', relation), related_candidate = iif(?2 = '', '', ?1)
		 WHERE related_candidate = ?1 AND related_file = '' AND ?3 IS NOT NULL`,
		`UPDATE promotions SET text = ?2, replaced = '', kept = '', old_lines = NULL WHERE candidate = ?1 AND state = 'undone' AND text NOT IN (?2, ?3)`,
	} {
		execEach(w, statement, candidates, func(c Candidate) []any { return []any{c.ID, c.Text, c.FirstText} })
	}
	for _, statement := range []string{
		`DELETE FROM candidates WHERE id = ?1 AND state = 'withdrawn' AND id NOT IN (SELECT candidate FROM inbox_entries UNION SELECT candidate FROM promotions
		 UNION SELECT local FROM logged)`,
		`DELETE FROM withdrawals WHERE candidate = ?`,
	} {
		execEach(w, statement, candidates, func(c Candidate) []any { return []any{c.ID} })
	}
	w.exec(noteErasure)
}

// compact rebuilds the file and empties its log if text has been withdrawn.
// Secure delete alone misses the log, and the copies that a page split leaves.
func (m *Manifest) compact(ctx context.Context) error {
	due, err := queryAll(ctx, m, oneField[string], `SELECT candidate FROM withdrawals WHERE candidate = ''`)
	if err != nil || len(due) == 0 {
		return err
	}
	if err := m.exec(ctx, `VACUUM`); err != nil {
		return err
	}
	var busy, logged, moved int
	if err := m.db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &logged, &moved); err != nil || busy != 0 {
		return m.explain(err) // the next command tries again
	}
	return m.exec(ctx, `DELETE FROM withdrawals WHERE candidate NOT IN (SELECT id FROM candidates)`)
}

// SessionsWithText lists the sessions of which text may be stored, as evidence or in
// the outbox. Only Identity, Project and, for a distilled one, Path and Redactor are set.
func (m *Manifest) SessionsWithText(ctx context.Context) ([]DistilledSession, error) {
	return m.sessionsWithText(ctx, `EXISTS (SELECT 1 FROM distilled_messages m WHERE m.session = s.id)`)
}

// SampleOfSessionsWithText has, for each of [Manifest.SessionsWithText], one
// of the same project, agent, directory and redactor. That one may have no text.
func (m *Manifest) SampleOfSessionsWithText(ctx context.Context) ([]DistilledSession, error) {
	return m.sessionsWithText(ctx, `id IN (SELECT min(id) FROM distilled_sessions GROUP BY `+sessionKind+`)`)
}

func (m *Manifest) sessionsWithText(ctx context.Context, condition string) ([]DistilledSession, error) {
	return queryAll(ctx, m, func(s *DistilledSession) []any {
		return []any{&s.Agent, &s.ID, &s.Dir, &s.Project, &s.Path, &s.Redactor}
	}, `
		SELECT agent, session, dir, project, path, redactor FROM distilled_sessions s WHERE `+condition+`
		UNION ALL
		SELECT agent, session, dir, project, '', '' FROM outbox o JOIN documents d ON (d.target_id, d.id) = (o.target_id, o.document_id) WHERE agent != ''`)
}

// WithdrawSessions deletes all text that was taken from opted-out sessions, and bars
// their messages in forks. They are read again if the opt-out is lifted.
func (m *Manifest) WithdrawSessions(ctx context.Context, sessions []transcripts.Identity) error {
	if len(sessions) == 0 {
		return nil
	}
	stored, err := m.SessionsWithText(ctx)
	optedOut := setOf(sessions)
	stored = slices.DeleteFunc(stored, func(s DistilledSession) bool { return !optedOut[s.Identity] })
	if err != nil || len(stored) == 0 {
		return err
	}
	return m.write(ctx, func(w *writer) {
		for i := range stored {
			withdrawSession(w, stored[i].Identity)
		}
		m.writeOptOutsFile(w)
	})
}

func withdrawSession(w *writer, s transcripts.Identity) {
	const (
		session = ` agent = ?1 AND session = ?2 AND dir = ?3`
		row     = `(SELECT id FROM distilled_sessions WHERE` + session + `)`
		unsent  = session + ` AND operation_id = '' AND server_hash = '' AND NOT forgotten AND state IN ('pending', 'failed')`
	)
	keys := queryIn(w, keyField, `SELECT key FROM own_messages WHERE session = `+row, s.Agent, s.ID, s.Dir)
	w.exec(`INSERT OR IGNORE INTO exclusions VALUES (?, ?, ?, ?, ?, '', ?)`,
		EveryTarget, s.Agent, s.ID, s.Dir, OptedOut, keyList{&keys})
	dropMessages(w, keys)
	for _, statement := range []string{
		`UPDATE distilled_sessions SET checkpoint = '', model_checkpoint = '' WHERE` + session,
		`DELETE FROM distilled_messages WHERE session = ` + row,
		`UPDATE imports SET fingerprint = '' WHERE target_id IN (SELECT target_id FROM documents WHERE` + session + ` AND state != 'stored')`,
		`DELETE FROM documents WHERE` + unsent,
		`DELETE FROM outbox WHERE (target_id, document_id) IN (SELECT target_id, id FROM documents WHERE` + session + `)`,
	} {
		w.exec(statement, s.Agent, s.ID, s.Dir)
	}
	w.exec(noteErasure)
}

// DropEvidence deletes all that was taken from messages that are now barred.
// The sessions that held them are read again, in case the bar is lifted.
func (m *Manifest) DropEvidence(ctx context.Context, barred map[transcripts.Key]bool) error {
	if len(barred) == 0 {
		return nil
	}
	keys := make([]string, 0, len(barred))
	for key := range barred {
		keys = append(keys, hex.EncodeToString(key[:]))
	}
	held, err := queryAll(ctx, m, keyField, `SELECT DISTINCT m.key FROM json_each(?) CROSS JOIN distilled_messages m ON m.key = unhex(value)`, asJSON{&keys})
	if err != nil || len(held) == 0 {
		return err
	}
	return m.write(ctx, func(w *writer) { dropMessages(w, held) })
}

// resetSharedWordings takes a model's wording from the other messages that it cited with
// this one, since the wording may repeat this one's text. Their own quotes stand in.
const resetSharedWordings = `UPDATE OR REPLACE sightings SET wording = replace(quote, char(10), ' ')
	WHERE EXISTS (SELECT 1 FROM sightings WHERE message_key = ?1 AND model != '') AND message_key != ?1
	AND (model, wording) IN (SELECT model, wording FROM sightings WHERE message_key = ?1 AND model != '')`

func dropMessages(w *writer, keys []transcripts.Key) {
	execForKeys(w, keys,
		`UPDATE distilled_sessions SET checkpoint = '', model_checkpoint = '' WHERE id IN (SELECT session FROM distilled_messages WHERE key = ?)`,
		`DELETE FROM distilled_messages WHERE key = ?`,
		resetSharedWordings,
		`DELETE FROM sightings WHERE message_key = ?`,
		`DELETE FROM model_reads WHERE key = ?`)
}

// RedactEvidence puts a project's stored quotes and candidates through newer
// rules. Reading again would miss those whose source is gone or was rewound.
func (m *Manifest) RedactEvidence(ctx context.Context, project string, redactor *redact.Redactor) error {
	return m.write(ctx, func(w *writer) {
		redactColumns(w, redactor, project,
			`SELECT id, quote, wording, after FROM evidence WHERE project = ?`,
			`UPDATE OR REPLACE sightings SET quote = ?, wording = ?, after = ? WHERE id = ?`)
		redactColumns(w, redactor, project,
			`SELECT rowid, first_text, text, related_text FROM candidates WHERE project = ?`,
			`UPDATE candidates SET first_text = ?, text = ?, related_text = ? WHERE rowid = ?`)
		w.exec(`INSERT OR IGNORE INTO withdrawals
			SELECT candidate, 0 FROM inbox_entries JOIN candidates ON id = candidate WHERE project = ? UNION SELECT '', 0`, project)
		w.exec(`UPDATE distilled_sessions SET redactor = ? WHERE project = ?`, redactor.Version(), project)
	})
}

// redactColumns rewrites the three text columns that query gives after a row id.
func redactColumns(w *writer, redactor *redact.Redactor, project, query, update string) {
	type row struct {
		id    int64
		texts [3]redact.Text
	}
	rows := queryIn(w, func(r *row) []any { return []any{&r.id, &r.texts[0], &r.texts[1], &r.texts[2]} }, query, project)
	var changed []row
	for _, old := range rows {
		now := row{id: old.id}
		for i, text := range old.texts {
			now.texts[i] = redactor.Redact(text.String())
		}
		if now != old {
			changed = append(changed, now)
		}
	}
	execEach(w, update, changed, func(r row) []any { return []any{r.texts[0], r.texts[1], r.texts[2], r.id} })
}
