package claude

import (
	"hash/maphash"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
)

// id is a hash of a uuid or a call's id, which is cheaper to keep. Zero is none.
type id uint64

var idSeed = maphash.MakeSeed()

func idOf(value jsonl.Value) id {
	if word := value.Word(); len(word) > 0 {
		return id(maphash.Bytes(idSeed, word))
	}
	return 0
}

// position is where a line of the file stands.
type position struct {
	branch int
	// follows is the nearest prompt, reply or compaction among the line and its ancestors.
	follows id
}

// tree links records. Parent links fork at every parallel tool call and hook, and
// break at compactions, so records follow each other in the order of the file. Only a
// prompt that takes the place of an earlier one, after a rewind, starts a branch.
type tree struct {
	records []transcripts.Record
	lines   map[id]position
	// tips has the last record of each branch.
	tips []int
	// prompted has the parent of the first prompt that followed something.
	prompted map[id]int
	// current is the branch of the last prompt, and last where the main thread's last line stands.
	current int
	last    position

	// The line that is being read.
	id       id
	position position
	at       time.Time
	dir      string
	subagent bool
}

func newTree(room []transcripts.Record, lines int) tree {
	return tree{
		records: room, lines: make(map[id]position, lines),
		tips: []int{transcripts.NoParent}, prompted: map[id]int{},
	}
}

// begin starts a line. It returns false for a repeat of an earlier one.
func (t *tree) begin(line jsonl.Value) bool {
	t.id = idOf(line.Get("uuid"))
	if _, seen := t.lines[t.id]; seen {
		return false
	}
	t.subagent = line.Get("isSidechain").IsTrue()
	parent := line.Get("parentUuid")
	position, known := t.lines[idOf(parent)]
	switch {
	case known:
	case t.subagent && len(t.records) > 0 && (!parent.IsString() && line.Get("type").Is("user") || !t.records[len(t.records)-1].Subagent):
		position.branch = t.branchFrom(transcripts.NoParent)
	case t.subagent:
		position = t.position
	case parent.Exists() && !parent.IsString() && !line.Get("logicalParentUuid").IsString():
		position.branch = t.last.branch // follows nothing, as after a rewind to the very start
	default:
		position = t.last
	}
	t.position = position
	return true
}

// prompt marks the line as one to which the user can rewind.
func (t *tree) prompt() {
	if !t.subagent {
		if parent, replaces := t.prompted[t.position.follows]; replaces {
			t.position.branch = t.branchFrom(parent)
		} else {
			t.prompted[t.position.follows] = t.tips[t.position.branch]
		}
		t.current = t.position.branch
	}
	t.advance()
}

// advance marks the line as a step of the conversation.
func (t *tree) advance() {
	if t.position.follows = t.id; t.id == 0 {
		t.position.follows = id(len(t.records) + 1)
	}
}

func (t *tree) branchFrom(parent int) int {
	t.tips = append(t.tips, parent)
	return len(t.tips) - 1
}

func (t *tree) add(record transcripts.Record) {
	tip := &t.tips[t.position.branch]
	record.Parent, record.Dir, record.Subagent = *tip, t.dir, t.subagent
	if record.Time.IsZero() {
		record.Time = t.at
	}
	*tip = len(t.records)
	t.records = append(t.records, record)
}

func (t *tree) end() {
	if t.id != 0 {
		t.lines[t.id] = t.position
	}
	if !t.subagent {
		t.last = t.position
	}
}
