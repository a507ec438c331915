package manifest

import (
	"context"
	"slices"

	"hmem-import/transcripts"
)

// StoredMarker is a marker of one target.
type StoredMarker struct {
	TargetID int64
	ID       string
	Marker
	// Published says that the server has had it.
	Published bool
}

func (s *StoredMarker) fields() []any {
	return []any{&s.TargetID, &s.ID, asJSON{&s.Marker}, &s.Published}
}

// Markers lists a target's markers, those that were lifted too.
func (m *Manifest) Markers(ctx context.Context, targetID int64) ([]StoredMarker, error) {
	return queryAll(ctx, m, (*StoredMarker).fields, `SELECT target_id, id, content, published FROM markers WHERE target_id = ? ORDER BY rowid`, targetID)
}

func saveMarker(w *writer, s StoredMarker) {
	w.exec(`INSERT INTO markers (target_id, id, content, published) VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET published = max(published, excluded.published)`, s.fields()...)
}

// BankMarker is a marker with the bank that it holds for.
type BankMarker struct {
	Server string `json:"server"`
	Bank   string `json:"bank"`
	Marker Marker `json:"marker"`
	// Elsewhere leaves it to another machine to give it to the server, which this one may never have been told to trust.
	Elsewhere bool `json:"-"`
}

// AllMarkers lists the markers of every target, and the [Manifest.MissingMarkers].
func (m *Manifest) AllMarkers(ctx context.Context) ([]BankMarker, error) {
	targets, err := m.Targets(ctx)
	if err != nil {
		return nil, err
	}
	var all []BankMarker
	for _, t := range targets {
		stored, err := m.Markers(ctx, t.ID)
		if err != nil {
			return nil, err
		}
		markers, err := m.MissingMarkers(ctx, t.ID, stored)
		if err != nil {
			return nil, err
		}
		for _, s := range stored {
			markers = append(markers, s.Marker)
		}
		for _, marker := range markers {
			all = append(all, BankMarker{Server: t.Server, Bank: t.Bank, Marker: marker})
		}
	}
	return all, nil
}

// AddMarkers records those that are new. The next import acts on them.
func (m *Manifest) AddMarkers(ctx context.Context, markers []BankMarker) error {
	return m.write(ctx, func(w *writer) {
		added := false
		for _, b := range markers {
			s, known := StoredMarker{ID: b.Marker.ID(), Marker: b.Marker, Published: b.Elsewhere}, false
			w.exec(`INSERT OR IGNORE INTO targets (server, bank) VALUES (?, ?)`, b.Server, b.Bank)
			w.scanRow(`SELECT id, EXISTS (SELECT 1 FROM markers WHERE target_id = targets.id AND markers.id = ?) FROM targets WHERE server = ? AND bank = ?`,
				[]any{s.ID, b.Server, b.Bank}, &s.TargetID, &known)
			if !known {
				saveMarker(w, s)
				added = true
			}
		}
		if added {
			w.exec(rereadEverything)
		}
	})
}

// rereadEverything follows a lift: a session was kept out of its forks too, and out of every other bank.
const rereadEverything = `UPDATE imports SET fingerprint = ''`

// MissingMarkers makes the markers for what format 1, which had none, recorded as
// forgotten in a target. The same records always give the same markers.
func (m *Manifest) MissingMarkers(ctx context.Context, targetID int64, stored []StoredMarker) ([]Marker, error) {
	// An exclusion without documents, of a session whose documents were forgotten in
	// another bank, was copied from there.
	sessions, err := queryAll(ctx, m, func(s *transcripts.Identity) []any { return []any{&s.Agent, &s.ID, &s.Dir} },
		`SELECT agent, session, dir FROM documents WHERE forgotten AND target_id = ?1 AND agent != ''
		UNION SELECT agent, session, dir FROM exclusions e WHERE cause = 'forgotten' AND target_id = ?1 AND NOT EXISTS (
			SELECT 1 FROM documents d WHERE forgotten AND d.target_id != ?1 AND d.agent = e.agent AND d.session = e.session)`, targetID)
	marked := map[string]bool{}
	for _, s := range stored {
		marked[s.Session] = marked[s.Session] || s.Kind != MarksRemoval
	}
	sessions = slices.DeleteFunc(sessions, func(s transcripts.Identity) bool { return marked[MarkerName(s.ID)] })
	if err != nil || len(sessions) == 0 {
		return nil, err
	}
	documents, err := m.Documents(ctx, targetID)
	if err != nil {
		return nil, err
	}
	exclusions, err := m.Exclusions(ctx, targetID)
	if err != nil {
		return nil, err
	}
	byID := map[string][]*Document{}
	for n := range documents {
		byID[documents[n].Session.ID] = append(byID[documents[n].Session.ID], &documents[n])
	}
	var markers []Marker
	for _, session := range sessions {
		markers = append(markers, markRecords(session, byID[session.ID], exclusions))
	}
	return markers, nil
}

// markRecords makes the marker of a session, given the documents with its id.
func markRecords(session transcripts.Identity, documents []*Document, exclusions []Exclusion) Marker {
	own := slices.DeleteFunc(slices.Clone(documents), func(d *Document) bool { return !d.Forgotten || d.Session != session })
	at := slices.IndexFunc(exclusions, func(e Exclusion) bool { return e.Cause == Forgotten && e.Session == session })
	if at < 0 {
		return MarkDocuments(own, documents)
	}
	marker := NewMarker(MarksSession, session)
	marker.OneDirectory = slices.ContainsFunc(documents, func(d *Document) bool { return !d.Forgotten && d.Session.Dir != "" })
	keys := setOf(exclusions[at].Keys)
	for _, d := range own {
		marker.Documents = append(marker.Documents, MarkerName(d.ID))
		for _, turn := range d.Turns {
			if turn.HasTime() && (len(keys) == 0 || keys[turn.Key] || turn.TurnID == TurnID{}) {
				marker.Turns = append(marker.Turns, turn.Stamp)
			}
		}
	}
	return marker
}

// TargetsWithForgotten lists the ids of the targets in which anything was ever forgotten.
func (m *Manifest) TargetsWithForgotten(ctx context.Context) ([]int64, error) {
	return queryAll(ctx, m, oneField[int64], `SELECT target_id FROM markers
		UNION SELECT target_id FROM documents WHERE forgotten AND agent != '' UNION SELECT target_id FROM exclusions WHERE cause = 'forgotten'`)
}

// TargetsWithUnpublished lists the ids of the targets whose server has yet to get a marker.
func (m *Manifest) TargetsWithUnpublished(ctx context.Context) ([]int64, error) {
	ids, err := m.TargetsWithForgotten(ctx)
	var waiting []int64
	for _, id := range ids {
		stored, err := m.Markers(ctx, id)
		if err != nil {
			return nil, err
		}
		missing, err := m.MissingMarkers(ctx, id, stored)
		if err != nil {
			return nil, err
		}
		if len(missing) > 0 || slices.ContainsFunc(stored, func(s StoredMarker) bool { return !s.Published }) {
			waiting = append(waiting, id)
		}
	}
	return waiting, err
}
