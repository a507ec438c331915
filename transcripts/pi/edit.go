package pi

import (
	"cmp"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// edit is a context_edit entry: it replaces or hides an earlier message, whose
// original stays in the file.
type edit struct {
	record   int // the edit's own
	targetID entryID
	text     string
	targets  map[string]string // of the tool calls that remain, by id
}

func readEdit(entry jsonl.Value, record int) edit {
	content := entry.Get("replacement").Get("content")
	e := edit{record: record, targetID: idOf(entry.Get("targetId").Word()), text: histfile.Text(content), targets: map[string]string{}}
	for block := range content.All() {
		if block.Get("type").Is("toolCall") {
			e.targets[block.Get("id").Str()] = histfile.Target(block.Get("arguments"))
		}
	}
	return e
}

// applyEdits lets the last edit on the current branch win, as Pi does. Unlike in
// Pi, one on another branch holds too, since it may have removed a secret.
func (r *reader) applyEdits() {
	if len(r.edits) == 0 {
		return
	}
	onCurrent := make([]bool, len(r.records))
	for i := r.current; i != transcripts.NoParent; i = r.records[i].Parent {
		onCurrent[i] = true
	}
	winners := map[entryID]edit{}
	for _, e := range r.edits {
		if earlier, ok := winners[e.targetID]; !ok || onCurrent[e.record] || !onCurrent[earlier.record] {
			winners[e.targetID] = e
		}
	}
	for id, e := range winners {
		if target, ok := r.entries[id]; ok {
			for i := target.first; i <= target.last; i++ {
				e.apply(&r.records[i])
			}
		}
	}
}

func (e edit) apply(record *transcripts.Record) {
	var text string
	switch record.Kind {
	case transcripts.User:
		text = withoutSkill(e.text)
	case transcripts.Assistant, transcripts.ToolResult, transcripts.Summary:
		text = e.text
	case transcripts.ToolCall:
		text = e.targets[record.Identity]
	default:
		return
	}
	if record.InDialog { // the edit replaces the tool's output, which held these words
		text = ""
	}
	if text != record.Text {
		record.Identity = cmp.Or(record.Identity, record.Text)
		record.Text, record.Edited = text, true
	}
}
