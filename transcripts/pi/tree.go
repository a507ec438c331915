package pi

import (
	"hash/maphash"
	"slices"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
)

// entryID is a hash of an entry's id, which is cheaper to keep than the id. Zero is none.
type entryID uint64

var idSeed = maphash.MakeSeed()

func idOf(id []byte) entryID {
	if len(id) == 0 {
		return 0
	}
	return entryID(maphash.Bytes(idSeed, id))
}

// span is the records of one entry. They form a chain, and the entry's children
// hang from the last.
type span struct{ first, last int }

// orphan is an entry whose parent had not been seen when it was read.
type orphan struct {
	first    int
	parentID entryID
}

// tree links entries as they are read. Every entry gives at least one record,
// because bookkeeping can be a leaf or the parent of a message.
type tree struct {
	records []transcripts.Record
	entries map[entryID]span
	orphans []orphan
	// current is the last record of the entry that was read last.
	current int
	// reordered is set when some record precedes its parent.
	reordered bool

	// The entry that is being read, or was read last.
	id    entryID
	first int
	at    time.Time
}

func newTree(room []transcripts.Record, entries int) tree {
	return tree{
		records: room, entries: make(map[entryID]span, entries),
		current: transcripts.NoParent,
	}
}

// begin starts an entry. It returns false for a repeat of an earlier line.
func (t *tree) begin(id entryID, parentID jsonl.Value, at time.Time) bool {
	parent := idOf(parentID.Word())
	if earlier, seen := t.entries[id]; seen && t.records[earlier.first].Time.Equal(at) && t.isRepeat(earlier, parent) {
		return false
	}
	// Unless its parentId says otherwise, an entry follows the one before: version 1
	// has no links, and an orphan should not cut the earlier history off.
	switch {
	case parent == t.id:
		// The usual case. It also joins a root to the entries without ids that
		// `pi --fork` copies from a version 1 file.
	case parent != 0:
		if known, ok := t.entries[parent]; ok {
			t.current = known.last
		} else {
			t.orphans = append(t.orphans, orphan{len(t.records), parent})
		}
	case parentID.Exists():
		t.current = transcripts.NoParent
	}
	t.id, t.first, t.at = id, len(t.records), at
	return true
}

// isRepeat reports whether an entry that reuses an id also has the same parent.
func (t *tree) isRepeat(earlier span, parentID entryID) bool {
	parent, known := t.entries[parentID]
	return !known || parent.last == t.records[earlier.first].Parent
}

func (t *tree) add(record transcripts.Record) {
	record.Parent, record.Time = t.current, t.at
	t.current = len(t.records)
	t.records = append(t.records, record)
}

func (t *tree) end() {
	if len(t.records) == t.first {
		t.add(transcripts.Record{Kind: transcripts.Other})
	}
	if t.id != 0 {
		t.entries[t.id] = span{t.first, t.current}
	}
}

func (t *tree) moveTo(id string) {
	if entry, ok := t.entries[idOf([]byte(id))]; ok {
		t.current = entry.last
	}
}

// linkLateParents honours links to entries further down the file, as Pi does.
// If they form a cycle they are all ignored, which leaves the order of the file.
func (t *tree) linkLateParents() {
	var before []transcripts.Record
	for _, o := range t.orphans {
		if parent, ok := t.entries[o.parentID]; ok {
			if before == nil {
				before = slices.Clone(t.records)
			}
			t.records[o.first].Parent = parent.last
		}
	}
	if before == nil {
		return
	}
	if t.reordered = len(t.order()) == len(t.records); !t.reordered {
		t.records = before
	}
}

// order lists the records that a root leads to, each after its parent and
// otherwise as they were written.
func (t *tree) order() []int {
	order := make([]int, 0, len(t.records))
	listed := make([]bool, len(t.records))
	waiting := map[int][]int{}
	for i := range t.records {
		if parent := t.records[i].Parent; parent != transcripts.NoParent && !listed[parent] {
			waiting[parent] = append(waiting[parent], i)
			continue
		}
		next := len(order)
		for order = append(order, i); next < len(order); next++ {
			listed[order[next]] = true
			order = append(order, waiting[order[next]]...)
		}
	}
	return order
}

// parentsFirst returns the records as a transcript needs them, and the current one's index.
func (t *tree) parentsFirst() (records []transcripts.Record, current int) {
	if !t.reordered {
		return t.records, t.current
	}
	position := map[int]int{transcripts.NoParent: transcripts.NoParent}
	for _, i := range t.order() {
		record := t.records[i]
		record.Parent, position[i] = position[record.Parent], len(records)
		records = append(records, record)
	}
	return records, position[t.current]
}
