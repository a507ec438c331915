package agentsmd

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"hmem-import/inbox/markdown"
)

// UndoState is what must be remembered about a file to take changes back exactly.
// It is kept in the manifest, since a marker in the file would cost the user
// tokens in every prompt. It holds none of the user's text.
type UndoState struct {
	// Sum identifies the bytes that the last change left.
	Sum string `json:"sum,omitempty"`
	// Cut is the line ending that the file lacks at its end.
	Cut string `json:"cut,omitempty"`
	// AddedHeadings are the headings that were added, each with its blank lines, and
	// Created says that the file was made for them.
	AddedHeadings [][]string `json:"scaffolds,omitempty"`
	Created       bool       `json:"created,omitzero"`
	// CreatedForImport says that the file was made to import another.
	CreatedForImport bool `json:"created_for_import,omitzero"`
	// Gaps are where removed rules stood, in order. Lines holds a hash of each
	// line, to carry the gaps across other people's edits, and Foreign says that
	// there have been some.
	Gaps    []removedRule `json:"gaps,omitempty"`
	Lines   []string      `json:"lines,omitempty"`
	Foreign bool          `json:"foreign,omitzero"`
	// Counting holds the items of the numbered lists whose numbers we keep in order.
	Counting []countedItem `json:"counting,omitempty"`
	// Folders is how many of the folders above the file were made for it.
	Folders int `json:"folders,omitzero"`
	// Step counts the changes, so that of two machines' states the later is known.
	Step int `json:"step,omitzero"`
}

// countedItem is the hash of an item, and the number at which its list starts.
type countedItem struct {
	Sum   string `json:"sum"`
	First int    `json:"first"`
}

// removedRule is the position of a removed rule: the number of lines above it.
type removedRule struct {
	Key  string `json:"key"`
	Line int    `json:"line"`
	// Spaced says that the blank line above it went too.
	Spaced bool `json:"spaced,omitzero"`
}

// UndoState returns what to pass to [Open] once this draft has been written.
func (d *Draft) UndoState() UndoState {
	undo := d.undo
	undo.Step++
	undo.Sum, undo.Gaps, undo.Lines = hash(string(d.Bytes())), slices.Clone(undo.Gaps), nil
	if undo.Foreign = undo.Foreign && len(undo.Gaps) > 0; len(undo.Gaps) > 0 {
		undo.Lines = d.lineHashes()
	}
	return undo
}

// Describes reports whether data is exactly what the state's last change left.
func (s UndoState) Describes(data []byte) bool { return s.Sum == hash(string(data)) }

// IsSound reports whether a state that came from elsewhere is one that we could have made.
func (s UndoState) IsSound() bool {
	isOurs := func(line string) bool { return markdown.IsBlank(line) || strings.HasPrefix(line, "#") }
	for _, added := range s.AddedHeadings {
		if len(added) == 0 || slices.ContainsFunc(added, func(line string) bool { return !isOurs(line) }) {
			return false
		}
	}
	return slices.Contains([]string{"", "\n", "\r\n", "\r"}, s.Cut) && !slices.ContainsFunc(s.Gaps, func(g removedRule) bool { return g.Line < 0 || g.Line > len(s.Lines) })
}

// RenameGaps changes the keys that were given to [Draft.Remove].
func (s UndoState) RenameGaps(rename func(key string) string) {
	for i := range s.Gaps {
		s.Gaps[i].Key = rename(s.Gaps[i].Key)
	}
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

func (d *Draft) lineHashes() []string {
	hashes := make([]string, len(d.source.Lines))
	for i, line := range d.source.Lines {
		hashes[i] = hash(strings.TrimSpace(line))
	}
	return hashes
}

// resume brings an undo state up to date with the file as it was just read, and
// ends the last line so that all lines can be treated alike.
func (d *Draft) resume(undo UndoState, data []byte) {
	d.undo = undo
	d.undo.Gaps = slices.Clone(undo.Gaps)
	text := d.source.String()
	untouched := undo.Describes(data)
	if !untouched {
		d.undo.Cut, d.undo.Foreign = "", len(undo.Gaps) > 0
		if len(undo.Gaps) == 0 {
			d.undo.Counting = nil // the numbers are the user's again
		}
		if text != "" && markdown.Ending(text) == "" {
			d.undo.Cut = d.source.EOL()
		}
	}
	if text != "" || len(undo.Lines) > 0 {
		d.source.Lines = markdown.SplitLines(text + d.undo.Cut)
	}
	if !untouched && len(undo.Gaps) > 0 {
		d.followEdits(undo.Lines)
	}
}

// followEdits moves each gap with the lines around it.
func (d *Draft) followEdits(before []string) {
	for _, edit := range slices.Backward(lcs.DiffLines(before, d.lineHashes())) {
		d.shiftGaps(edit.Start, edit.End, edit.ReplEnd-edit.ReplStart)
	}
}

// splice replaces the lines from from up to to.
func (d *Draft) splice(from, to int, lines ...string) {
	d.source.Lines = slices.Replace(d.source.Lines, from, to, lines...)
	d.shiftGaps(from, to, len(lines))
	if n := len(d.source.Lines); d.undo.Cut != "" && n > 0 {
		d.undo.Cut = markdown.Ending(d.source.Lines[n-1])
	}
}

// shiftGaps follows a splice. A gap at its start stays above the new lines.
func (d *Draft) shiftGaps(from, to, added int) {
	for i, gap := range d.undo.Gaps {
		if gap.Line > from {
			d.undo.Gaps[i].Line = max(gap.Line, to) + added - (to - from)
		}
	}
}

func (d *Draft) openGap(gap removedRule, to int) {
	above := 0
	for above < len(d.undo.Gaps) && d.undo.Gaps[above].Line <= gap.Line {
		above++
	}
	d.splice(gap.Line, to)
	d.undo.Gaps = slices.Insert(d.undo.Gaps, above, gap)
}

// closeGap fills a gap, or with none on record appends to the file.
func (d *Draft) closeGap(key string, lines []string) {
	// Neighbours that were removed in turn may share a key, and come back last first.
	i := len(d.undo.Gaps) - 1
	for i >= 0 && d.undo.Gaps[i].Key != key {
		i--
	}
	if i < 0 {
		d.splice(len(d.source.Lines), len(d.source.Lines), lines...)
		return
	}
	at := min(d.undo.Gaps[i].Line, len(d.source.Lines))
	below := slices.Clone(d.undo.Gaps[i+1:])
	d.undo.Gaps = d.undo.Gaps[:i]
	d.splice(at, at, lines...)
	for _, gap := range below {
		d.undo.Gaps = append(d.undo.Gaps, removedRule{gap.Key, gap.Line + len(lines), gap.Spaced})
	}
}
