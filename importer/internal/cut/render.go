package cut

import (
	"hmem-import/importer/internal/turns"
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
