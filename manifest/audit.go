package manifest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

// Activity is a session in which the user said something of their own. A fork
// that only copies another has none.
type Activity struct {
	Agent   transcripts.Agent
	Session string
	Project string
	// Shared and Teammate are as in [Speaker].
	Shared, Teammate bool
	// First and Last are the times of the user's own messages.
	First, Last time.Time
	// ModelRead is set once a model has read the session.
	ModelRead bool
}

// Activities lists a project's sessions, oldest first; for "", every project's.
func (m *Manifest) Activities(ctx context.Context, project string) ([]Activity, error) {
	return queryAll(ctx, m, func(a *Activity) []any {
		return []any{&a.Agent, &a.Session, &a.Project, millis{&a.First}, millis{&a.Last}, &a.ModelRead, &a.Shared, &a.Teammate}
	}, `SELECT s.agent, s.session, s.project, min(m.at), max(m.at), s.model_checkpoint != '', s.shared, s.teammate
		FROM distilled_sessions s JOIN own_messages m ON m.session = s.id
		WHERE ?1 IN ('', s.project) AND NOT m.by_agent AND m.standing = 0
		GROUP BY s.id ORDER BY 4, s.id`, project)
}

// SightingText is a sighting with only what is needed to match it.
type SightingText struct {
	ID   int64
	Text redact.Text
}

// SightingTexts lists the sightings in a project's sessions; for "", in every project's.
func (m *Manifest) SightingTexts(ctx context.Context, project string) ([]SightingText, error) {
	return queryAll(ctx, m, func(w *SightingText) []any { return []any{&w.ID, &w.Text} }, `
		SELECT id, wording FROM sightings WHERE message_key IN (
			SELECT m.key FROM distilled_sessions s JOIN distilled_messages m ON m.session = s.id
			WHERE ?1 IN ('', s.project) AND NOT m.by_agent)`, project)
}

// EvidenceByID returns the given sightings, each in the session that it counts for.
func (m *Manifest) EvidenceByID(ctx context.Context, ids []int64) ([]Evidence, error) {
	return queryAll(ctx, m, (*Evidence).fields,
		`SELECT `+evidenceColumns+` FROM evidence e WHERE e.id IN (SELECT value FROM json_each(?))`, asJSON{&ids})
}

// FirstSeen returns, for each of the rules that a file held when it was saved, the
// earliest such time on record. Unless the manifest is read-only it records them,
// and forgets the file's other rules.
func (m *Manifest) FirstSeen(ctx context.Context, file string, rules []redact.Text, saved time.Time) ([]time.Time, error) {
	type row struct {
		rule string
		seen int64
	}
	rows, err := queryAll(ctx, m, func(r *row) []any { return []any{&r.rule, &r.seen} }, `SELECT rule, seen FROM rules_seen WHERE file = ?`, file)
	if err != nil {
		return nil, err
	}
	before, now := map[string]int64{}, map[string]int64{}
	for _, r := range rows {
		before[r.rule] = r.seen
	}
	times := make([]time.Time, len(rules))
	for i, rule := range rules {
		sum := sha256.Sum256([]byte(rule.String()))
		key, seen := hex.EncodeToString(sum[:12]), saved.UnixMilli()
		if earlier, known := before[key]; known {
			seen = min(seen, earlier)
		}
		now[key], times[i] = seen, time.UnixMilli(seen)
	}
	if m.mode == ReadOnly || maps.Equal(before, now) {
		return times, nil
	}
	return times, m.write(ctx, func(w *writer) {
		w.exec(`DELETE FROM rules_seen WHERE file = ?`, file)
		execEach(w, `INSERT INTO rules_seen (file, rule, seen) VALUES (?, ?, ?)`,
			slices.Collect(maps.Keys(now)), func(key string) []any { return []any{file, key, now[key]} })
	})
}
