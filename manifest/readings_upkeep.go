package manifest

import (
	"context"
	"database/sql"
	"slices"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// MarkGone records that the agents' histories no longer have these sessions.
// Their evidence stays, and they are read again if they come back.
func (m *Manifest) MarkGone(ctx context.Context, sessions []transcripts.Identity) error {
	if len(sessions) == 0 {
		return nil
	}
	return m.write(ctx, func(tx *sql.Tx) error {
		return execEach(ctx, tx, `UPDATE distilled_sessions SET gone = 1, checkpoint = '' WHERE agent = ? AND session = ? AND dir = ?`,
			sessions, func(s transcripts.Identity) []any { return []any{s.Agent, s.ID, s.Dir} })
	})
}

// MarkDistilled records that candidates have been drawn from the sessions as they now are.
func (m *Manifest) MarkDistilled(ctx context.Context, sessions []*transcripts.Placed) error {
	return m.write(ctx, func(tx *sql.Tx) error {
		return execEach(ctx, tx, `UPDATE distilled_sessions SET fingerprint = ?1 WHERE agent = ?2 AND session = ?3 AND dir = ?4 AND fingerprint != ?1`,
			sessions, func(p *transcripts.Placed) []any {
				id := p.Identity()
				return []any{p.Fingerprint, id.Agent, id.ID, id.Dir}
			})
	})
}

// DropEvidence deletes all that was taken from messages that are now barred.
// The sessions that held them are read again, in case the bar is lifted.
func (m *Manifest) DropEvidence(ctx context.Context, barred map[transcripts.Key]bool) error {
	if len(barred) == 0 {
		return nil
	}
	held, err := queryAll(ctx, m, keyField, `SELECT DISTINCT key FROM distilled_messages`)
	held = slices.DeleteFunc(held, func(k transcripts.Key) bool { return !barred[k] })
	if err != nil || len(held) == 0 {
		return err
	}
	return m.write(ctx, func(tx *sql.Tx) error {
		return execForKeys(ctx, tx, held,
			`UPDATE distilled_sessions SET checkpoint = '', model_checkpoint = '' WHERE id IN (SELECT session FROM distilled_messages WHERE key = ?)`,
			`DELETE FROM distilled_messages WHERE key = ?`,
			`DELETE FROM sightings WHERE message_key = ?`,
			`DELETE FROM model_reads WHERE key = ?`)
	})
}

// RedactEvidence puts a project's stored quotes and candidates through newer
// rules. Reading again would miss those whose source is gone or was rewound.
func (m *Manifest) RedactEvidence(ctx context.Context, project string, redactor *redact.Redactor) error {
	return m.write(ctx, func(tx *sql.Tx) error {
		if err := redactColumns(ctx, tx, redactor, project,
			`SELECT id, quote, wording, after FROM evidence WHERE project = ?`,
			`UPDATE OR REPLACE sightings SET quote = ?, wording = ?, after = ? WHERE id = ?`); err != nil {
			return err
		}
		if err := redactColumns(ctx, tx, redactor, project,
			`SELECT rowid, first_text, text, related_text FROM candidates WHERE project = ?`,
			`UPDATE candidates SET first_text = ?, text = ?, related_text = ? WHERE rowid = ?`); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE distilled_sessions SET redactor = ? WHERE project = ?`, redactor.Version(), project)
		return err
	})
}

// redactColumns rewrites the three text columns that query gives after a row id.
func redactColumns(ctx context.Context, tx *sql.Tx, redactor *redact.Redactor, project, query, update string) error {
	type row struct {
		id    int64
		texts [3]redact.Text
	}
	rows, err := queryIn(ctx, tx, func(r *row) []any { return []any{&r.id, &r.texts[0], &r.texts[1], &r.texts[2]} }, query, project)
	if err != nil {
		return err
	}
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
	return execEach(ctx, tx, update, changed, func(r row) []any { return []any{r.texts[0], r.texts[1], r.texts[2], r.id} })
}

// EditedMessages returns the messages that the user has edited in some session.
func (m *Manifest) EditedMessages(ctx context.Context) (map[transcripts.Key]bool, error) {
	keys, err := queryAll(ctx, m, keyField, `SELECT key FROM edited_messages`)
	return setOf(keys), err
}

// noteEdits deletes what was quoted from messages before they were edited, and
// takes the sightings in their unedited copies out of the readings.
func noteEdits(ctx context.Context, tx *sql.Tx, readings []Reading) error {
	keys, err := queryIn(ctx, tx, keyField, `SELECT key FROM edited_messages`)
	if err != nil {
		return err
	}
	edited := setOf(keys)
	var fresh []transcripts.Key
	for i := range readings {
		for _, message := range readings[i].Messages {
			if message.Edited && !edited[message.Key] {
				fresh, edited[message.Key] = append(fresh, message.Key), true
			}
		}
	}
	for i := 0; i < len(readings) && len(edited) > 0; i++ {
		reading := &readings[i]
		reading.outdated = map[transcripts.Key]bool{}
		for _, message := range reading.Messages {
			if edited[message.Key] && !message.Edited {
				reading.outdated[message.Key] = true
			}
		}
		reading.Sightings = slices.DeleteFunc(reading.Sightings, func(s Sighting) bool { return reading.outdated[s.Key] })
	}
	return execForKeys(ctx, tx, fresh,
		`INSERT INTO edited_messages VALUES (?)`,
		`DELETE FROM sightings WHERE message_key = ?`,
		`DELETE FROM model_reads WHERE key = ?`)
}

func execForKeys(ctx context.Context, tx *sql.Tx, keys []transcripts.Key, statements ...string) error {
	for _, statement := range statements {
		if err := execEach(ctx, tx, statement, keys, func(k transcripts.Key) []any { return []any{k[:]} }); err != nil {
			return err
		}
	}
	return nil
}

func keyField(key *transcripts.Key) []any { return []any{oneKey{key}} }

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
