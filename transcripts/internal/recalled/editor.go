// Package recalled is where package scrub meets the readers: a [Format] knows
// where its agent saves recalled memory, and marks the changes on an [Editor].
package recalled

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/redact"
)

// Format is the optional ability of a source to have its files scrubbed.
type Format interface {
	// IsRecord is the test that [jsonl.NewReader] takes.
	IsRecord(record jsonl.Value) bool
	// Mark finds the recalled memory in the records, and marks the changes that
	// remove it. They must leave every other message, and its key, as it is.
	Mark(records iter.Seq[jsonl.Value], editor *Editor)
	// Holder returns the id of a process that may have the session open, or 0.
	Holder(ref transcripts.Ref, running []Process) int
}

// Block is recalled memory in a file.
type Block struct {
	Line  int
	Kind  string
	Bytes int
}

// Range is a run of bytes in the file.
type Range struct{ from, to int }

type change struct {
	Range
	with []byte
}

// Editor collects blocks, and changes that do not overlap.
type Editor struct {
	Blocks  []Block
	reader  *jsonl.Reader
	changes []change
}

// NewEditor returns an editor that follows a reader through its file.
func NewEditor(reader *jsonl.Reader) *Editor { return &Editor{reader: reader} }

// Found lists a block in the current record.
func (e *Editor) Found(kind string, size int) {
	e.Blocks = append(e.Blocks, Block{Line: e.reader.Line(), Kind: kind, Bytes: size})
}

// Locate returns where a value of the current record lies.
func (e *Editor) Locate(v jsonl.Value) Range {
	record, _ := e.reader.Offset()
	start, end := v.Span()
	return Range{int(record) + start, int(record) + end}
}

// Replace marks a change. A record replaced by nothing takes its line with it.
func (e *Editor) Replace(at Range, with []byte) { e.changes = append(e.changes, change{at, with}) }

// Cut removes the blocks from every string in v, and lists them.
func (e *Editor) Cut(v jsonl.Value) {
	if !v.IsString() {
		for inner := range v.All() {
			e.Cut(inner)
		}
	} else if rest, found := e.Take(v); found {
		e.Replace(e.Locate(v), Quote(rest))
	}
}

// Take lists the blocks in a string and returns the rest, but marks no change.
func (e *Editor) Take(text jsonl.Value) (rest string, found bool) {
	rest, cut := redact.CutRecalled(text.Str())
	for _, block := range cut {
		e.Found(block.Tag, block.Bytes)
	}
	return rest, len(cut) > 0
}

// Quote writes text as a JSON string.
func Quote(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // it fails only on invalid UTF-8, which Str never returns
	return quoted
}

// Apply returns the file's content with the changes made. Every other byte stays.
func (e *Editor) Apply(content []byte) []byte {
	slices.SortFunc(e.changes, func(a, b change) int { return cmp.Compare(a.from, b.from) })
	out := make([]byte, 0, len(content))
	done := 0
	for _, c := range e.changes {
		out = append(append(out, content[done:c.from]...), c.with...)
		done = c.to
		if len(c.with) == 0 && bytes.HasSuffix(out, []byte("\n")) {
			done += len(content[done:]) - len(bytes.TrimLeft(content[done:], "\r\n"))
		}
	}
	return append(out, content[done:]...)
}
