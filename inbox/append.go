package inbox

import (
	"strings"

	"hmem-import/inbox/markdown"
)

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
