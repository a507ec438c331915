package pi

import (
	"bytes"
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/recalled"
)

var _ recalled.Format = source{}

// recallTypes are the types and custom types of entries that hold nothing but recalled memory.
var recallTypes = []string{"hindsight-recall", "hindsight-mental-models", "memini-recall", "memini-briefing"}

// link is an entry's place in the tree and in the file.
type link struct {
	id, parentID  string
	whole, parent recalled.Range
	// placeholder is set if the entry must go. It stands in where that would break the file.
	placeholder []byte
}

func (source) IsRecord(record jsonl.Value) bool { return isEntry(record) }

// Mark removes the entries that are recalled memory and gives their children to
// their parents. In other messages it cuts the blocks out of the text.
func (source) Mark(entries iter.Seq[jsonl.Value], editor *recalled.Editor) {
	var links []link
	named := map[string]bool{}
	for entry := range entries {
		l := link{
			id: entry.Get("id").Str(), parentID: entry.Get("parentId").Str(),
			whole: editor.Locate(entry), parent: editor.Locate(entry.Get("parentId")),
		}
		if cutOrCondemn(entry, editor) {
			l.placeholder = placeholderFor(entry)
		}
		for _, field := range []string{"firstKeptEntryId", "targetId", "fromId"} {
			named[entry.Get(field).Str()] = true
		}
		links = append(links, l)
	}

	heirs := map[string]string{} // the parent of each entry that is removed
	for i, l := range links {
		parentID, moved := heirs[l.parentID]
		if !moved {
			parentID = l.parentID
		}
		// Version 1 counts entries by line, and the last entry says which branch is current.
		needed := l.id == "" || named[l.id] || (i == len(links)-1 && !follows(links[:i], heirs, parentID))
		switch {
		case l.placeholder != nil && needed:
			editor.Replace(l.whole, withParent(l, parentID))
		case l.placeholder != nil:
			editor.Replace(l.whole, nil)
			heirs[l.id] = parentID
		case moved:
			editor.Replace(l.parent, quoteID(parentID))
		}
	}
}

// follows reports whether the last of the links that stay has the given id.
func follows(links []link, removed map[string]string, id string) bool {
	for _, l := range slices.Backward(links) {
		if _, gone := removed[l.id]; !gone {
			return l.id == id
		}
	}
	return false
}

// placeholderFor starts an entry of extension state, which Pi never shows to the model.
func placeholderFor(entry jsonl.Value) []byte {
	return append([]byte(`{"type":"custom","customType":"hmem-import-pruned","timestamp":`), recalled.Quote(entry.Get("timestamp").Str())...)
}

func withParent(l link, parentID string) []byte {
	if l.id == "" {
		return append(l.placeholder, '}')
	}
	return slices.Concat(l.placeholder, []byte(`,"id":`), quoteID(l.id), []byte(`,"parentId":`), quoteID(parentID), []byte("}"))
}

func quoteID(id string) []byte {
	if id == "" {
		return []byte("null")
	}
	return recalled.Quote(id)
}

// cutOrCondemn cuts the blocks out of an entry, or reports that it holds nothing else.
// What the model wrote is left alone: providers check it against its signature.
func cutOrCondemn(entry jsonl.Value, editor *recalled.Editor) bool {
	message := entry.Get("message")
	if kind := cmp.Or(entry.Get("customType").Str(), message.Get("customType").Str(), entry.Get("type").Str()); slices.Contains(recallTypes, kind) {
		editor.Found(kind, len(entry.Raw()))
		return true
	}
	switch cmp.Or(message.Get("role").Str(), entry.Get("type").Str()) {
	case "user", "custom", "hookMessage":
		return cutContent(message.Get("content"), editor)
	case "custom_message":
		return cutContent(entry.Get("content"), editor)
	case "system":
		editor.Cut(message)
	case "toolResult":
		editor.Cut(message.Get("content"))
	case "compaction":
		editor.Cut(entry.Get("systemMessage"))
	}
	return false
}

// cutContent drops the text blocks that the cut leaves empty, which providers refuse.
func cutContent(content jsonl.Value, editor *recalled.Editor) (nothingLeft bool) {
	if content.IsString() {
		rest, found := editor.Take(content)
		if found && rest != "" {
			editor.Replace(editor.Locate(content), recalled.Quote(rest))
		}
		return found && rest == ""
	}
	var kept [][]byte
	changed := false
	for block := range content.All() {
		raw, text := block.Raw(), block.Get("text")
		rest, found := editor.Take(text)
		if changed = changed || found; !found {
			kept = append(kept, raw)
		} else if rest != "" {
			kept = append(kept, bytes.Replace(raw, text.Raw(), recalled.Quote(rest), 1))
		}
	}
	if changed && len(kept) > 0 {
		editor.Replace(editor.Locate(content), slices.Concat([]byte("["), bytes.Join(kept, []byte(",")), []byte("]")))
	}
	return changed && len(kept) == 0
}

// Holder has to guess, because Pi takes no lock and closes the file after each write.
func (source) Holder(ref transcripts.Ref, running []recalled.Process) int {
	return recalled.AgentNear(ref, running, func(program string) bool {
		return slices.Contains([]string{"pi", "pi-rpc"}, filepath.Base(program)) || strings.Contains(program, "pi-coding-agent/")
	})
}
