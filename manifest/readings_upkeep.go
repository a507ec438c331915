package manifest

import (
	"context"
	"database/sql"
	"slices"

	"hmem-import/transcripts"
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
