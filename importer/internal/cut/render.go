package cut

import (
	"hmem-import/importer/internal/turns"
	"hmem-import/manifest"
	"hmem-import/transcripts"
)

// rendering is all the turns that a session could send.
type rendering struct {
	turns []turns.Turn
	// Entry i has the turns from starts[i] up to starts[i+1].
	starts []int
	// ignored marks the entries that count as absent from the history.
	ignored []bool
}

func (l *Ledger) render(session *transcripts.Session, rules Rules) rendering {
	const framing = 96
	entries, identity := session.Entries, session.Identity()
	r := rendering{
		turns:   make([]turns.Turn, 0, len(entries)+len(entries)/8),
		starts:  make([]int, len(entries)+1),
		ignored: make([]bool, len(entries)),
	}
	writer := turns.Writer{OmitTime: rules.OmitTime}
	room := 0
	for i := range entries {
		room += entries[i].Text.Len() + framing
	}
	writer.Grow(room + room/16)
	for i := range entries {
		entry := &entries[i]
		switch verdict := l.verdictOn(entry.Key, entry.Edited, identity); {
		// A summary only repeats the messages before it.
		case verdict == ignore || entry.Kind == transcripts.Summary || entry.Kind == transcripts.Interruption:
			r.ignored[i] = true
		case verdict != erase:
			r.turns = writer.Append(r.turns, entry)
		}
		r.starts[i+1] = len(r.turns)
	}
	return r
}

// matcher finds the turns that documents claim among those of a session.
type matcher struct {
	byID     map[manifest.TurnID]int
	byDigest map[uint64][]int
	keys     map[transcripts.Key]bool
	stamps   map[uint64]bool
}

func newMatcher(session *transcripts.Session, r *rendering) *matcher {
	m := &matcher{
		byID: make(map[manifest.TurnID]int, len(r.turns)), byDigest: make(map[uint64][]int, len(r.turns)),
		keys: make(map[transcripts.Key]bool, len(session.Entries)), stamps: make(map[uint64]bool, len(session.Entries)),
	}
	for position := range r.turns {
		turn := &r.turns[position]
		m.byID[turn.TurnID] = position
		m.byDigest[turn.Digest] = append(m.byDigest[turn.Digest], position)
	}
	for i := range session.Entries {
		if entry := &session.Entries[i]; !r.ignored[i] {
			m.keys[entry.Key] = true
			m.stamps[turns.Stamp(entry.Role(), entry.Time)] = true
		}
	}
	return m
}

// find returns the position of the claimed turn, unless another draft holds it.
func (m *matcher) find(claim manifest.Turn, holders []*Draft) (position int, found bool) {
	if position, found = m.byID[claim.TurnID]; found {
		return position, holders[position] == nil
	}
	for _, position := range m.byDigest[claim.Digest] {
		if holders[position] == nil {
			return position, true
		}
	}
	return 0, false
}

// knows reports whether the claimed turn's message is still in the history.
func (m *matcher) knows(claim manifest.Turn) bool {
	if claim.TurnID == (manifest.TurnID{}) {
		return m.stamps[claim.Stamp]
	}
	return m.keys[claim.Key]
}
