package manifest

import (
	"context"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// DistilledSession is a session that was read for distilling.
type DistilledSession struct {
	transcripts.Identity
	Speaker
	Project, Path string
	Started       time.Time
	// Fingerprint is the one that [Manifest.MarkDistilled] was last given. A reading leaves it alone.
	Fingerprint string
	// Checkpoint stands for the source and the options at the last reading, and
	// ModelCheckpoint for those with which a model finished it.
	Checkpoint, ModelCheckpoint string
	// Redactor is the version of the rules that its quotes have been through.
	Redactor string
	Gone     bool
}

// Reading is all that one pass over a session found.
type Reading struct {
	DistilledSession
	// Messages holds everything that could be quoted, on every branch.
	Messages []SpokenMessage
	// Sightings are those found without a model.
	Sightings []Sighting
	// Secrets, which are never stored, take out what an earlier reading kept of them.
	Secrets *redact.Secrets

	// outdated holds the messages that were edited in another session.
	outdated map[transcripts.Key]bool
}

// SpokenMessage is a message as it now stands in one session.
type SpokenMessage struct {
	Key      transcripts.Key
	Time     time.Time
	ByAgent  bool
	Standing Standing
	Edited   bool
	// Text is not stored. When it is empty, the message must no longer be used.
	Text redact.Text
}

// DistilledSessions lists every session that was read.
func (m *Manifest) DistilledSessions(ctx context.Context) ([]DistilledSession, error) {
	return m.distilledSessionsWhere(ctx, `true`)
}

// DistilledSessionsOf lists those that are in one of the projects, or have one of the ids.
func (m *Manifest) DistilledSessionsOf(ctx context.Context, projects, ids []string) ([]DistilledSession, error) {
	return m.distilledSessionsWhere(ctx, `project IN (SELECT value FROM json_each(?)) OR session IN (SELECT value FROM json_each(?))`, asJSON{&projects}, asJSON{&ids})
}

// SampleOfDistilledSessions is [Manifest.DistilledSessionsOf], but of the projects' sessions it takes one of each kind.
func (m *Manifest) SampleOfDistilledSessions(ctx context.Context, projects, ids []string) ([]DistilledSession, error) {
	return m.distilledSessionsWhere(ctx, `session IN (SELECT value FROM json_each(?)) OR id IN (
		SELECT min(id) FROM distilled_sessions WHERE project IN (SELECT value FROM json_each(?)) GROUP BY `+sessionKind+`)`, asJSON{&ids}, asJSON{&projects})
}

// sessionKind is the columns in which sessions of one kind agree.
const sessionKind = `project, agent, dir, redactor`

// DistilledFingerprints returns [DistilledSession.Fingerprint] of the sessions that have one of the ids.
func (m *Manifest) DistilledFingerprints(ctx context.Context, ids []string) (map[transcripts.Identity]string, error) {
	var s DistilledSession
	all := make(map[transcripts.Identity]string, len(ids))
	err := m.eachRow(ctx, []any{(*string)(&s.Agent), &s.ID, &s.Dir, &s.Fingerprint}, func() { all[s.Identity] = s.Fingerprint },
		`SELECT agent, session, dir, fingerprint FROM distilled_sessions WHERE session IN (SELECT value FROM json_each(?))`, asJSON{&ids})
	return all, err
}

func (m *Manifest) distilledSessionsWhere(ctx context.Context, condition string, args ...any) ([]DistilledSession, error) {
	return queryAll(ctx, m, func(s *DistilledSession) []any {
		return []any{
			&s.Agent, &s.ID, &s.Dir, &s.Project, &s.Path, millis{&s.Started}, &s.Checkpoint, &s.ModelCheckpoint, &s.Redactor, &s.Gone, &s.Fingerprint,
			&s.Shared, &s.Teammate, &s.Person, &s.Name,
		}
	}, `SELECT agent, session, dir, project, path, started, checkpoint, model_checkpoint, redactor, gone, fingerprint,
		shared, teammate, person, person_name FROM distilled_sessions WHERE `+condition, args...)
}

// storedMessage is a message in the session with the given row id.
type storedMessage struct {
	session int64
	*SpokenMessage
}

// SaveReadings commits sessions' messages and sightings with their checkpoints.
// A message that has left its session is marked, and keeps its sightings.
func (m *Manifest) SaveReadings(ctx context.Context, readings []Reading) error {
	return m.write(ctx, func(w *writer) {
		// Keys are random, so a long history touches every page of their indexes.
		w.exec(`PRAGMA cache_size = -32768`)
		var messages []storedMessage
		var sightings []Sighting
		dropped := false
		noteEdits(w, readings)
		for i := range readings {
			reading := &readings[i]
			row, known := saveDistilledSession(w, &reading.DistilledSession)
			if known && reconcile(w, row, reading) {
				dropped = true
			}
			for j := range reading.Messages {
				if message := &reading.Messages[j]; !message.ByAgent && !message.Text.IsEmpty() {
					messages = append(messages, storedMessage{row, message})
				}
			}
			sightings = append(sightings, reading.Sightings...)
		}
		insertMessages(w, messages)
		insertSightings(w, sightings)
		if dropped {
			w.exec(`DELETE FROM sightings WHERE NOT EXISTS (SELECT 1 FROM distilled_messages WHERE key = message_key)`)
		}
	})
}

func saveDistilledSession(w *writer, s *DistilledSession) (row int64, known bool) {
	w.scanRow(`
		INSERT INTO distilled_sessions (agent, session, dir, project, path, started, checkpoint, redactor, shared, teammate, person, person_name)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET project = excluded.project, path = excluded.path, checkpoint = excluded.checkpoint, gone = 0,
			shared = excluded.shared, teammate = excluded.teammate, person = excluded.person, person_name = excluded.person_name
		RETURNING id, EXISTS (SELECT 1 FROM distilled_messages m WHERE m.session = distilled_sessions.id)`,
		[]any{s.Agent, s.ID, s.Dir, s.Project, s.Path, millis{&s.Started}, s.Checkpoint, s.Redactor, s.Shared, s.Teammate, s.Person, s.Name}, &row, &known)
	return row, known
}

// reconcile brings what an earlier reading stored in line with this one, and
// reports whether it dropped a message.
func reconcile(w *writer, session int64, reading *Reading) (dropped bool) {
	now := make(map[transcripts.Key]*SpokenMessage, len(reading.Messages))
	for i := range reading.Messages {
		now[reading.Messages[i].Key] = &reading.Messages[i]
	}
	stored := queryIn(w, func(m *SpokenMessage) []any { return []any{oneKey{&m.Key}, &m.Standing} },
		`SELECT key, standing FROM distilled_messages WHERE session = ?`, session)
	var moved, barred []SpokenMessage
	for _, old := range stored {
		switch message := now[old.Key]; {
		case message == nil:
			moved = append(moved, SpokenMessage{Key: old.Key, Standing: Rewound})
		case message.Text.IsEmpty():
			barred = append(barred, old)
		case message.Standing != old.Standing:
			moved = append(moved, *message)
		}
	}
	execEach(w, `UPDATE distilled_messages SET standing = ? WHERE session = ? AND key = ?`, moved,
		func(m SpokenMessage) []any { return []any{m.Standing, session, m.Key[:]} })
	execEach(w, `DELETE FROM distilled_messages WHERE session = ? AND key = ?`, barred,
		func(m SpokenMessage) []any { return []any{session, m.Key[:]} })
	deleteStaleSightings(w, session, now, reading)
	return len(barred) > 0
}

// deleteStaleSightings removes quotes that an edit took out of their message,
// and those that the detector no longer picks, unless a person has seen them.
func deleteStaleSightings(w *writer, session int64, now map[transcripts.Key]*SpokenMessage, reading *Reading) {
	type passage struct {
		key            transcripts.Key
		quote, wording redact.Text
	}
	type sighting struct {
		Evidence
		seen bool
	}
	found := reading.Sightings
	picked := make(map[passage]bool, len(found))
	for i := range found {
		picked[passage{found[i].Key, found[i].Quote, found[i].Wording}] = true
	}
	stored := queryIn(w, func(s *sighting) []any {
		return []any{&s.ID, oneKey{&s.Key}, &s.Model, &s.Quote, &s.Wording, &s.After, &s.seen}
	}, `
		SELECT g.id, g.message_key, g.model, g.quote, g.wording, g.after, coalesce(c.state NOT IN ('weak', 'waiting') AND NOT g.guessed, 0)
		FROM distilled_messages m JOIN sightings g ON g.message_key = m.key LEFT JOIN candidates c ON c.id = g.candidate
		WHERE m.session = ?`, session)
	var stale, unpicked []int64
	var unread []transcripts.Key
	for i := range stored {
		old := &stored[i]
		if slices.ContainsFunc([]string{old.Quote.String(), old.Wording.String(), old.After.String()}, reading.Secrets.OccurIn) {
			stale, unread = append(stale, old.ID), append(unread, old.Key)
			continue
		}
		message := now[old.Key]
		if message == nil || message.Text.IsEmpty() || reading.outdated[old.Key] {
			continue
		}
		if !strings.Contains(message.Text.String(), old.Quote.String()) {
			stale = append(stale, old.ID)
		} else if old.Model == "" && !old.seen && !picked[passage{old.Key, old.Quote, old.Wording}] {
			unpicked = append(unpicked, old.ID)
		}
	}
	discardSightings(w, unpicked)
	execForKeys(w, unread, `DELETE FROM model_reads WHERE key = ?`)
	execEach(w, `DELETE FROM sightings WHERE id = ?`, stale, oneArg)
}

// discardSightings deletes sightings whose text was not withdrawn. They are
// detached first, so that their candidates keep their wording and rating.
func discardSightings(w *writer, ids []int64) {
	execEach(w, `UPDATE sightings SET candidate = NULL WHERE id = ?`, ids, oneArg)
	execEach(w, `DELETE FROM sightings WHERE id = ?`, ids, oneArg)
}

func insertMessages(w *writer, messages []storedMessage) {
	execEach(w, `INSERT INTO distilled_messages (session, key, at, by_agent, standing) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		messages, func(m storedMessage) []any {
			return []any{m.session, m.Key[:], millis{&m.Time}, m.ByAgent, int64(m.Standing)}
		})
}

func insertSightings(w *writer, sightings []Sighting) {
	execEach(w, `
		INSERT INTO sightings (message_key, model, quote, wording, score, kind, global, explicit, after, interrupted, surroundings)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET score = excluded.score, kind = excluded.kind, global = excluded.global,
			explicit = excluded.explicit, after = excluded.after, surroundings = excluded.surroundings, candidate = iif(guessed, NULL, candidate), guessed = 0`,
		sightings, func(s Sighting) []any {
			return []any{s.Key[:], s.Model, s.Quote.String(), s.Wording.String(), s.Score, s.Kind, s.Global, s.Explicit, s.After.String(), s.Interrupted, int64(s.Surroundings)}
		})
}

// MarkGone records that the agents' histories no longer have these sessions.
// Their evidence stays, and they are read again if they come back.
func (m *Manifest) MarkGone(ctx context.Context, sessions []transcripts.Identity) error {
	if len(sessions) == 0 {
		return nil
	}
	return m.write(ctx, func(w *writer) {
		execEach(w, `UPDATE distilled_sessions SET gone = 1, checkpoint = '' WHERE agent = ? AND session = ? AND dir = ?`,
			sessions, func(s transcripts.Identity) []any { return []any{s.Agent, s.ID, s.Dir} })
	})
}

// MarkDistilled records that candidates have been drawn from the sessions as they now are.
func (m *Manifest) MarkDistilled(ctx context.Context, sessions []*transcripts.Placed) error {
	return m.write(ctx, func(w *writer) {
		execEach(w, `UPDATE distilled_sessions SET fingerprint = ?1 WHERE agent = ?2 AND session = ?3 AND dir = ?4 AND fingerprint != ?1`,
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
func noteEdits(w *writer, readings []Reading) {
	keys := queryIn(w, keyField, `SELECT key FROM edited_messages`)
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
	execForKeys(w, fresh,
		`INSERT INTO edited_messages VALUES (?)`,
		resetSharedWordings,
		`DELETE FROM sightings WHERE message_key = ?`,
		`DELETE FROM model_reads WHERE key = ?`)
}

func execForKeys(w *writer, keys []transcripts.Key, statements ...string) {
	for _, statement := range statements {
		execEach(w, statement, keys, func(k transcripts.Key) []any { return []any{k[:]} })
	}
}
