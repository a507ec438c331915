package transcripts

import (
	"slices"
	"sync"

	"hmem-import/transcripts/redact"
)

// workspace is the memory that is needed only while one session is read. Using it
// again halves what reading allocates.
type workspace struct {
	records []Record
	nodes   []node
	keys    keyMaker
	targets map[string]redact.Text
}

var workspaces = sync.Pool{New: func() any {
	return &workspace{keys: keyMaker{seen: map[Key]int{}}, targets: map[string]redact.Text{}}
}}

// Room lends a reader the memory in which an earlier session's records were.
type Room struct{ records []Record }

// Take returns an empty list to append to. Only the first call gets the memory, so
// that one [Ref.Read] may pass its options to several others in turn.
func (r *Room) Take() (records []Record) {
	if r != nil {
		records, r.records = r.records, nil
	}
	return records
}

// release lets go of a session's texts, and leaves room for another with as many records.
func (w *workspace) release(records int) {
	// Clearing a map takes as long as it once was large.
	const most = 1 << 14
	if records > most {
		return
	}
	clear(w.records[:min(records, cap(w.records))])
	clear(w.nodes)
	clear(w.targets)
	w.records = slices.Grow(w.records, records)
	workspaces.Put(w)
}
