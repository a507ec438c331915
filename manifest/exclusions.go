package manifest

import (
	"context"

	"hmem-import/transcripts"
)

// Cause says why a session's messages are excluded.
type Cause string

// The causes of an exclusion.
const (
	OptedOut     Cause = "opted-out"
	EditedByUser Cause = "edited"
	HeldByPlugin Cause = "plugin"
	Forgotten    Cause = "forgotten"
)

// EveryTarget is the target of an exclusion that holds everywhere.
const EveryTarget int64 = 0

// Exclusion bars some of a session's messages, in whichever session they appear.
type Exclusion struct {
	TargetID    int64
	Session     transcripts.Identity
	Cause       Cause
	Fingerprint string
	Keys        []transcripts.Key
}

// Extend adds keys, for the session as it is now. It never takes away, so a rewind
// or half a file cannot free a message.
func (e *Exclusion) Extend(session transcripts.Placed, keys []transcripts.Key) {
	e.Session, e.Fingerprint = session.Identity(), session.Fingerprint
	known := make(map[transcripts.Key]bool, len(e.Keys))
	for _, key := range e.Keys {
		known[key] = true
	}
	for _, key := range keys {
		if !known[key] {
			e.Keys = append(e.Keys, key)
		}
	}
}

func (e *Exclusion) fields() []any {
	return []any{&e.TargetID, &e.Cause, &e.Session.Agent, &e.Session.ID, &e.Session.Dir, &e.Fingerprint, keyList{&e.Keys}}
}

// Exclusions lists those recorded for one target, or for [EveryTarget].
func (m *Manifest) Exclusions(ctx context.Context, targetID int64) ([]Exclusion, error) {
	return queryAll(ctx, m, (*Exclusion).fields,
		`SELECT target_id, cause, agent, session, dir, fingerprint, keys FROM exclusions WHERE target_id = ?`, targetID)
}

func saveExclusion(w *writer, exclusion Exclusion) {
	w.exec(`INSERT OR REPLACE INTO exclusions (target_id, cause, agent, session, dir, fingerprint, keys)
		VALUES (?, ?, ?, ?, ?, ?, ?)`, exclusion.fields()...)
}

const deleteExclusion = `DELETE FROM exclusions WHERE target_id = ? AND cause = ? AND agent = ? AND session = ? AND dir = ?`
