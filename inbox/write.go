package inbox

import (
	"cmp"
	"slices"
	"strings"

	"hmem-import/inbox/markdown"
)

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
		f.sections = append(f.sections, section{place: place, end: end})
		f.added = append(f.added, addition{end, place, place.render()})
	}
}

// Places returns the first-level headings.
func (f *File) Places() []Place {
	places := make([]Place, len(f.sections))
	for i, s := range f.sections {
		places[i] = s.place
	}
	return places
}

// RenamePlace rewrites every first-level heading of one place as that of another.
func (f *File) RenamePlace(from, to Place) {
	for i := range f.sections {
		if s := &f.sections[i]; s.place == from && s.heading.To > s.heading.From {
			f.clear(s.heading.From, s.heading.To)
			s.place, f.edited[s.heading.To-1] = to, f.native(to.render())
		}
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
	if f.batch > 0 && !f.Ambiguous {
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

// Appendix returns the bytes that add cards to the end of the file as parsed.
// They end in the batch comment, so a write that was cut short lacks it.
func (f *File) Appendix(cards []Card, batch int) []byte {
	var paragraphs []string
	if f.isBlank() {
		paragraphs = append(paragraphs, introduction)
	}
	var place Place
	if len(f.sections) > 0 {
		place = f.sections[len(f.sections)-1].place
	}
	for _, card := range cards {
		if !card.Place.same(place) {
			paragraphs, place = append(paragraphs, card.Place.render()), card.Place
		}
		paragraphs = append(paragraphs, card.render())
	}
	paragraphs = append(paragraphs, batchLine(batch))
	return f.source.Encode(f.native(gapAfter(f.source.String()) + strings.Join(paragraphs, "\n")))
}

// Completion returns the bytes that finish the paragraph in which an
// [File.Appendix] of these cards was cut short, or nil if the file does not
// end in the middle of one.
func (f *File) Completion(cards []Card, batch int) []byte {
	text := f.source.String()
	var paragraphs []string
	for _, card := range cards {
		if entry := card.render(); !strings.Contains(text, f.native(entry)) {
			paragraphs = append(paragraphs, entry, card.Place.render())
		}
	}
	overlap, rest := 0, ""
	for _, paragraph := range append(paragraphs, batchLine(batch), introduction) {
		paragraph = f.native(paragraph)
		for n := min(len(text), len(paragraph)-1); n > overlap; n-- {
			before, found := strings.CutSuffix(text, paragraph[:n])
			if found && (before == "" || markdown.Ending(before) != "") {
				overlap, rest = n, paragraph[n:]
			}
		}
	}
	if rest == "" {
		return nil
	}
	return f.source.Encode(rest)
}
