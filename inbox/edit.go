package inbox

import (
	"cmp"
	"slices"
	"strings"

	"hmem-import/inbox/markdown"
)

// Update makes an entry agree with its card: wording, id, ticks, details and
// body. ours are the prints of all that was ever written into the entry. Each
// entry can be updated or removed once.
func (f *File) Update(e *Entry, card Card, ours Prints) {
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
func (f *File) updateBoxes(e *Entry, card Card, ours Prints, last int) int {
	bullet, gap := "- ", "\n"
	for _, found := range e.boxes {
		wanted := Box{Choice: found.choice}
		if i := slices.IndexFunc(card.Boxes, func(b Box) bool { return b.Choice == found.choice }); i >= 0 {
			wanted = card.Boxes[i]
		}
		f.updateBox(found, wanted, ours)
		if typed := strings.TrimRight(f.source.Lines[found.from][:found.mark], `\[`); strings.HasSuffix(typed, " ") {
			bullet = typed
		}
		last, gap = found.to-1, ""
	}
	for _, box := range card.Boxes {
		if !slices.ContainsFunc(e.boxes, func(b foundBox) bool { return b.choice == box.Choice }) {
			f.insertAfter(last, gap+bullet+box.render()+"\n")
			gap = ""
		}
	}
	if len(e.boxes) == 0 && last+1 < len(f.edited) && !markdown.IsBlank(f.edited[last+1]) {
		f.insertAfter(last, "\n")
	}
	return last
}

func (f *File) updateBox(found foundBox, wanted Box, ours Prints) {
	line := f.edited[found.from]
	detail, note := found.split(ours)
	switch {
	case note == "" && wanted.Detail != "" && fingerprint(detail) != fingerprint(wanted.Detail):
		f.clear(found.from, found.to)
		f.edited[found.to-1] = strings.TrimRight(line[:found.mark], `\[`) + f.native(wanted.render()+"\n")
	case found.ticked != wanted.Ticked:
		f.edited[found.from] = line[:found.mark] + mark(wanted.Ticked) + line[found.markEnd:]
	}
}

// updateBody keeps the paragraphs that are still right, so that a note stays
// beside the quote that it is about.
func (f *File) updateBody(e *Entry, card Card, ours Prints, last int) {
	old := f.ourParagraphs(e, ours)
	for _, paragraph := range card.Body {
		wanted := fingerprint(paragraph)
		i := slices.IndexFunc(old, func(p span) bool { return p.print == wanted })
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

type span struct {
	from, to int
	print    uint32
}

// A formatter wraps even our longest paragraph into fewer lines than this.
const longestParagraph = 40

// ourParagraphs finds the runs of lines that the program wrote, however they
// have been wrapped and whatever has been typed right beside them.
func (f *File) ourParagraphs(e *Entry, ours Prints) []span {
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

// Remove takes an entry out. What the user added to it stays, under a heading
// with the text notesTitle.
func (f *File) Remove(e *Entry, ours Prints, notesTitle string) {
	for _, paragraph := range f.ourParagraphs(e, ours) {
		f.clearParagraph(paragraph)
	}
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
		f.edited[e.heading.From] = f.native("## " + markdown.Escape(notesTitle) + "\n\n")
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

// addition is a new entry, or a new heading, and the line that it goes before.
type addition struct {
	before int
	place  Place
	text   string
}

// Insert adds an entry at the end of its place, and the place if it is new.
func (f *File) Insert(card Card) {
	f.AddPlace(card.Place)
	f.added = append(f.added, addition{f.endOf(card.Place), card.Place, card.render()})
}

// AddPlace adds a first-level heading unless the file has it.
func (f *File) AddPlace(place Place) {
	if f.endOf(place) < 0 {
		// Past the last line, each new place has a position of its own.
		end := len(f.edited) + 1 + len(f.sections)
		f.sections = append(f.sections, section{place, end})
		f.added = append(f.added, addition{end, place, place.render()})
	}
}

func (f *File) endOf(place Place) int {
	for _, s := range slices.Backward(f.sections) {
		if s.place.same(place) {
			return s.end
		}
	}
	return -1
}

// SetBatch records that the file holds every addition up to batch. The comment
// goes above the entries, where deleting some of them leaves it in place.
func (f *File) SetBatch(batch int) { f.batch = batch }

// Changed reports whether Bytes would differ from what was parsed.
func (f *File) Changed() bool { return len(f.added) > 0 || !slices.Equal(f.edited, f.source.Lines) }

// Bytes returns the file with its changes, in its own encoding.
func (f *File) Bytes() []byte {
	slots, added := slices.Clone(f.edited), slices.Clone(f.added)
	if f.isBlank() && len(added) > 0 {
		added = slices.Insert(added, 0, addition{before: len(slots), text: introduction})
	}
	if f.batch > 0 && !f.Doubtful {
		added = f.moveMarker(slots, added)
	} else if f.batch > f.Batch {
		added = append(added, addition{before: len(slots) + len(f.sections) + 1, text: batchLine(f.batch)})
	}
	slices.SortStableFunc(added, func(a, b addition) int { return cmp.Compare(a.before, b.before) })

	out := writer{file: f}
	for i, slot := range slots {
		for ; len(added) > 0 && added[0].before <= i; added = added[1:] {
			out.paragraph(added[0].text)
		}
		out.line(slot)
	}
	for _, a := range added {
		out.paragraph(a.text)
	}
	result := *f.source
	result.Lines = []string{out.String()}
	return result.Bytes()
}

func (f *File) isBlank() bool {
	return !slices.ContainsFunc(f.source.Lines, func(line string) bool { return !markdown.IsBlank(line) })
}

// moveMarker leaves one batch comment, above the first entry.
func (f *File) moveMarker(slots []string, added []addition) []addition {
	placed := false
	for _, line := range f.markers {
		switch {
		case !f.isMarker(line):
		case line < f.top && !placed:
			slots[line], placed = f.native(batchLine(f.batch)), true
		default:
			slots[line] = ""
			if line > 0 && markdown.IsBlank(slots[line-1]) && (line+1 == len(slots) || markdown.IsBlank(slots[line+1])) {
				slots[line-1] = ""
			}
		}
	}
	if placed {
		return added
	}
	return slices.Insert(added, 0, addition{before: f.top, text: batchLine(f.batch)})
}

// writer joins old lines and new paragraphs, with a blank line around the new.
type writer struct {
	strings.Builder
	file     *File
	needsGap bool
}

func (w *writer) line(text string) {
	if text == "" {
		return
	}
	if w.needsGap && !markdown.IsBlank(text) {
		w.WriteString(w.file.eol)
	}
	w.WriteString(text)
	w.needsGap = false
}

func (w *writer) paragraph(text string) {
	w.WriteString(w.file.native(gapAfter(w.String()) + text))
	w.needsGap = true
}

// gapAfter returns the line ends that make text end in a blank line.
func gapAfter(text string) string {
	content := markdown.Content(text)
	switch {
	case text == "":
		return ""
	case content == text:
		return "\n\n"
	case content == "" || markdown.Ending(content) != "":
		return ""
	}
	return "\n"
}
