package inbox

import (
	"slices"
	"strings"

	"hmem-import/inbox/markdown"
)

// Update makes an entry agree with its card: wording, id, ticks, details and
// body. ours are the fingerprints of all that was ever written into the entry. Each
// entry can be updated or removed once.
func (f *File) Update(e *Entry, card Card, ours Fingerprints) {
	lastOfHeading := e.heading.To - 1
	if card.Text != e.Text {
		f.clear(e.heading.From, e.heading.To)
		f.edited[lastOfHeading] = f.native(strings.Repeat("#", max(2, e.heading.Level)) + " " + markdown.Escape(card.Text) + "\n")
	}
	last := max(lastOfHeading, e.idLine)
	if e.ID != card.ID || (card.Text != e.Text && e.idLine <= lastOfHeading) {
		f.edited[last] = idComment.ReplaceAllString(f.edited[last], "")
		f.insertAfter(last, idLine(card.ID))
	}
	last = f.updateBoxes(e, card, ours, last)
	f.updateBody(e, card, ours, last)
}

// updateBoxes returns the line that the list ends with.
func (f *File) updateBoxes(e *Entry, card Card, ours Fingerprints, last int) int {
	bullet, gap := "- ", "\n"
	for _, found := range e.boxes {
		wanted := Box{Choice: found.choice}
		if i := slices.IndexFunc(card.Boxes, func(b Box) bool { return b.Choice == found.choice }); i >= 0 {
			wanted = card.Boxes[i]
		} else if _, note := found.split(ours); found.choice == Replace && note == "" && len(e.boxes) > 1 {
			f.clear(found.from, found.to) // the old rule has gone
			continue
		}
		f.updateBox(found, wanted, ours)
		if typed := strings.TrimRight(f.source.Lines[found.from][:found.mark], `\[`); strings.HasSuffix(typed, " ") {
			bullet = typed
		}
		last, gap = found.to-1, ""
	}
	var missing strings.Builder
	for _, box := range card.Boxes {
		if !slices.ContainsFunc(e.boxes, func(b foundBox) bool { return b.choice == box.Choice }) {
			missing.WriteString(bullet + box.render() + "\n")
		}
	}
	if n := len(e.boxes); n > 0 && e.boxes[n-1].choice == Reject {
		reject := e.boxes[n-1].from
		f.edited[reject] = f.native(missing.String()) + f.edited[reject]
	} else if missing.Len() > 0 {
		f.insertAfter(last, gap+missing.String())
	}
	if len(e.boxes) == 0 && last+1 < len(f.edited) && !markdown.IsBlank(f.edited[last+1]) {
		f.insertAfter(last, "\n")
	}
	return last
}

func (f *File) updateBox(found foundBox, wanted Box, ours Fingerprints) {
	line := f.edited[found.from]
	detail, note := found.split(ours)
	switch {
	case (note == "" || detail != "") && found.file == "" && wanted.Detail != "" && fingerprint(detail) != fingerprint(wanted.Detail):
		f.clear(found.from, found.to)
		f.edited[found.to-1] = strings.TrimRight(line[:found.mark], `\[`) + f.native(strings.TrimSpace(wanted.render()+" "+note)+"\n")
	case found.ticked != wanted.Ticked || found.unclear:
		f.edited[found.from] = line[:found.mark] + mark(wanted.Ticked) + line[found.markEnd:]
	}
}

// updateBody keeps the paragraphs that are still right, so that a note stays
// beside the quote that it is about.
func (f *File) updateBody(e *Entry, card Card, ours Fingerprints, last int) {
	old := f.ourParagraphs(e, ours)
	for _, paragraph := range card.Body {
		wanted := fingerprint(paragraph)
		i := slices.IndexFunc(old, func(p span) bool { return p.sum == wanted })
		if i < 0 {
			f.insertAfter(last, "\n"+paragraph+"\n")
			continue
		}
		for _, outdated := range old[:i] {
			f.clearParagraph(outdated)
		}
		last, old = old[i].to-1, old[i+1:]
	}
	for _, outdated := range old {
		f.clearParagraph(outdated)
	}
}

// Holds reports whether an entry still has a paragraph with one of the fingerprints.
func (f *File) Holds(e *Entry, fingerprints Fingerprints) bool {
	return len(fingerprints) > 0 && len(f.ourParagraphs(e, fingerprints)) > 0
}

// RemoveParagraphs takes out of an entry the paragraphs that have one of the fingerprints.
func (f *File) RemoveParagraphs(e *Entry, fingerprints Fingerprints) {
	for _, paragraph := range f.ourParagraphs(e, fingerprints) {
		f.clearParagraph(paragraph)
	}
}

type span struct {
	from, to int
	sum      uint32
}

// A formatter wraps even our longest paragraph into fewer lines than this.
const longestParagraph = 40

// ourParagraphs finds the runs of lines that the program wrote, however they
// have been wrapped and whatever has been typed right beside them.
func (f *File) ourParagraphs(e *Entry, ours Fingerprints) []span {
	var spans []span
	lines := f.source.Lines
	for from := e.heading.To; from < e.end; from++ {
		if from == e.idLine || slices.ContainsFunc(e.boxes, func(b foundBox) bool { return b.from <= from && from < b.to }) {
			continue
		}
		for to := from + 1; to <= min(e.end, from+longestParagraph) && !markdown.IsBlank(lines[to-1]); to++ {
			if found := fingerprint(strings.Join(lines[from:to], "")); slices.Contains(ours, found) {
				spans, from = append(spans, span{from, to, found}), to-1
				break
			}
		}
	}
	return spans
}

// clearParagraph removes a paragraph and, unless that would join its
// neighbours, the blank line above it.
func (f *File) clearParagraph(p span) {
	f.clear(p.from, p.to)
	lines := f.source.Lines
	if markdown.IsBlank(f.edited[p.from-1]) && (p.to == len(lines) || markdown.IsBlank(lines[p.to])) {
		f.clear(p.from-1, p.from)
	}
}

const notesTitle = "Notes on "

// Remove takes an entry out. What the user added to it stays, under the heading
// "Notes on" subject.
func (f *File) Remove(e *Entry, ours Fingerprints, subject string) {
	f.RemoveParagraphs(e, ours)
	for _, box := range e.boxes {
		f.clear(box.from, box.to)
		if _, note := box.split(ours); note != "" {
			f.edited[box.from] = f.native(markdown.EscapeStart(note) + "\n")
		}
	}
	if e.ID != "" {
		if f.edited[e.idLine] = idComment.ReplaceAllString(f.edited[e.idLine], ""); markdown.IsBlank(f.edited[e.idLine]) {
			f.clear(e.idLine, e.idLine+1)
		}
	}
	f.clear(e.heading.From, e.heading.To)
	if f.tidy(e.heading.To, e.end) {
		f.edited[e.heading.From] = f.native("## " + markdown.Escape(notesTitle+subject) + "\n\n")
	}
}

// tidy drops the blank lines before the first text in a range, and reports
// whether there is any. Batch comments and rules across the page do not count.
func (f *File) tidy(from, to int) (hasText bool) {
	for i := from; i < to; i++ {
		switch text := strings.TrimSpace(f.edited[i]); {
		case text == "":
			f.clear(i, i+1)
		case f.isMarker(i) || strings.Trim(text, "-*_ ") == "":
			f.insertAfter(i, "\n")
		default:
			return true
		}
	}
	return false
}

func (f *File) clear(from, to int) { clear(f.edited[from:to]) }

func (f *File) insertAfter(line int, text string) {
	if slot := f.edited[line]; slot != "" && markdown.Ending(slot) == "" {
		text = "\n" + text
	}
	f.edited[line] += f.native(text)
}

// native gives text the file's own line endings.
func (f *File) native(text string) string { return strings.ReplaceAll(text, "\n", f.eol) }
