package manifest

import (
	"context"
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
	// First and Last are the times of the user's own messages.
	First, Last time.Time
}

// Activities lists a project's sessions, oldest first; for "", every project's.
func (m *Manifest) Activities(ctx context.Context, project string) ([]Activity, error) {
	return queryAll(ctx, m, func(a *Activity) []any {
		return []any{&a.Agent, &a.Session, &a.Project, millis{&a.First}, millis{&a.Last}}
	}, `SELECT s.agent, s.session, s.project, min(m.at), max(m.at)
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
