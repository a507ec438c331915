package inbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
)

var (
	idComment    = lazy.Regexp(`<!--[\s\x{a0}]*hmem[\s\x{a0}]+(c-[0-9a-z]+)[\s\x{a0}]*-->`)
	batchComment = lazy.Regexp(`<!--[\s\x{a0}]*hmem[\s\x{a0}]+batch[\s\x{a0}]+(\d{1,9})[\s\x{a0}]*-->`)
)

// Parse reads an inbox. It fails only if data is not text.
func Parse(data []byte) (*File, error) {
	source, err := markdown.Decode(data)
	if err != nil {
		return nil, err
	}
	f := &File{
		source: source, eol: source.EOL(), mentioned: map[string]int{},
		top: len(source.Lines), edited: slices.Clone(source.Lines),
	}
	p := parser{File: f, byID: map[string]*Entry{}, ids: f.scanComments()}
	blocks := source.Blocks()
	for len(blocks) > 0 {
		next := 1 + slices.IndexFunc(blocks[1:], isHeading)
		end := len(source.Lines)
		if next == 0 {
			next = len(blocks)
		} else {
			end = blocks[next].From
		}
		p.readChunk(blocks[:next], end)
		blocks = blocks[next:]
	}
	for _, entry := range f.Entries {
		p.checkTicks(entry)
	}
	slices.SortStableFunc(f.Problems, func(a, b Problem) int { return a.Line - b.Line })
	return f, nil
}

func isHeading(b markdown.Block) bool { return b.Kind == markdown.Heading && !b.Nested }

type idAt struct {
	id   string
	line int
}

// scanComments finds our comments by their bytes alone, so that they can be
// compared with those that Markdown shows.
func (f *File) scanComments() []idAt {
	var ids []idAt
	for i, line := range f.source.Lines {
		if !strings.Contains(line, "<!--") {
			continue
		}
		for _, match := range idComment.FindAllStringSubmatch(line, -1) {
			ids = append(ids, idAt{match[1], i})
			if !f.Mentions(match[1]) {
				f.mentioned[match[1]] = i
			}
		}
		if !strings.Contains(line, "batch") {
			continue
		}
		for _, match := range batchComment.FindAllStringSubmatch(line, -1) {
			number, _ := strconv.Atoi(match[1]) // at most nine digits
			f.Batch, f.markers = max(f.Batch, number), append(f.markers, i)
		}
	}
	return ids
}

type parser struct {
	*File
	ids   []idAt // those not yet reached
	byID  map[string]*Entry
	place Place
	open  *Entry // takes the subheadings that follow it
}

// readChunk reads a heading and the blocks up to the next one, at line end.
func (p *parser) readChunk(blocks []markdown.Block, end int) {
	entry := &Entry{Line: blocks[0].From + 1, Place: p.place, end: end}
	if isHeading(blocks[0]) {
		entry.heading = blocks[0]
		entry.Text = markdown.Unescape(headingText(blocks[0]))
	}
	for _, block := range blocks {
		p.readIDs(entry, block)
		entry.boxes = append(entry.boxes, findBoxes(block)...)
	}
	p.checkTypos(entry, blocks)
	// Boxes that a subheading has parted from their entry are still that entry's.
	parted := p.open != nil && p.open.ID != "" && !p.open.HasBoxes() && entry.heading.Level > p.open.heading.Level
	switch level := entry.heading.Level; {
	case entry.ID != "" || (level >= 2 && !parted && p.looksHandWritten(entry, blocks)):
		p.checkWrapped(entry, blocks)
		p.addEntry(entry)
	case level > 2 && p.open != nil:
		p.open.end, p.open.Broken = end, p.open.Broken || entry.Broken
		if parted {
			p.open.boxes = append(p.open.boxes, entry.boxes...)
		}
	default:
		p.addOther(entry)
	}
	if len(p.sections) > 0 {
		p.sections[len(p.sections)-1].end = end
	}
}

func headingText(heading markdown.Block) string {
	text := strings.Join(heading.Text, " ")
	if strings.Contains(text, "<!--") {
		text = idComment.ReplaceAllString(text, "")
	}
	return markdown.Printable(text)
}

// looksHandWritten tells a person's entry, which has a box or is only a
// heading, from a heading over their notes.
func (p *parser) looksHandWritten(entry *Entry, blocks []markdown.Block) bool {
	if entry.HasBoxes() {
		return true
	}
	bare := !slices.ContainsFunc(blocks[1:], func(b markdown.Block) bool { return !p.isMarker(b.From) })
	next := ""
	if entry.end < len(p.source.Lines) {
		next = p.source.Lines[entry.end]
	}
	return bare && entry.Text != "" && !strings.HasPrefix(entry.Text, notesTitle) && entry.Place != Place{} &&
		strings.HasPrefix(p.source.Lines[entry.heading.From], "## ") && !strings.HasPrefix(next, "###")
}

func (f *File) isMarker(line int) bool {
	_, found := slices.BinarySearch(f.markers, line)
	return found && markdown.IsBlank(batchComment.ReplaceAllString(f.source.Lines[line], ""))
}

// readIDs gives the entry the id in block, and reports those that are hidden.
func (p *parser) readIDs(entry *Entry, block markdown.Block) {
	hides := block.Unclosed
	for ; len(p.ids) > 0 && p.ids[0].line < block.To; p.ids = p.ids[1:] {
		found := p.ids[0]
		switch {
		case block.Kind == markdown.Code || block.Kind == markdown.FrontMatter ||
			(block.Kind == markdown.HTML && found.line != block.From):
			hides = true
		case entry.ID != "" || entry.heading.Level == 0 || namesPlace(entry) || p.followsOwnText(entry, found.line):
			p.refuseAmbiguous(entry, found.line, "entry %s has no heading of its own; put its \"## \" line back, or delete this comment", found.id)
		default:
			entry.ID, entry.idLine = found.id, found.line
		}
	}
	if hides || p.endsInHeading(block) {
		what := "code block"
		if block.Kind != markdown.Code {
			what = "comment or tag"
		}
		p.refuseAmbiguous(entry, block.From, "the %s that opens here hides what follows it; close it", what)
	}
}

// followsOwnText reports an id that stands below an entry's boxes and right under
// other text, which was its heading until something was typed in front of the "##".
func (p *parser) followsOwnText(entry *Entry, line int) bool {
	return entry.HasBoxes() && entry.boxes[len(entry.boxes)-1].to < line && !markdown.IsBlank(p.source.Lines[line-1])
}

// endsInHeading reports a tag that is closed only by a ">" in an entry's heading,
// so that the id below would go to an earlier heading.
func (p *parser) endsInHeading(block markdown.Block) bool {
	return block.Kind == markdown.HTML && len(p.ids) > 0 && p.ids[0].line == block.To && strings.HasPrefix(p.source.Lines[block.To-1], "#")
}

// namesPlace reports whether a heading is plainly not an entry's, even with an
// id below it.
func namesPlace(entry *Entry) bool {
	if entry.heading.Level != 1 {
		return false
	}
	place := parsePlace(headingText(entry.heading))
	return place.Global || place.Path != ""
}

func (p *parser) addEntry(entry *Entry) {
	if entry.Text == "" {
		p.refuse(entry, entry.Line-1, "the heading is empty; write the rule there, or delete the entry")
	}
	if first := p.byID[entry.ID]; first != nil {
		first.Broken = true
		p.refuseAmbiguous(entry, entry.idLine, "id %s is also on line %d; delete one entry, or the copy's comment to make it a new one",
			entry.ID, first.idLine+1)
	} else if entry.ID != "" {
		p.byID[entry.ID] = entry
	}
	p.Entries, p.open, p.top = append(p.Entries, entry), entry, min(p.top, entry.heading.From)
}

// addOther takes a chunk that is no entry: a place, or a person's own text.
func (p *parser) addOther(chunk *Entry) {
	p.open = nil
	if chunk.heading.Level == 1 {
		p.place = parsePlace(headingText(chunk.heading))
		p.sections, p.top = append(p.sections, section{place: p.place, heading: chunk.heading}), min(p.top, chunk.heading.From)
	}
	for _, box := range chunk.boxes {
		if box.ticked && box.choice != "" {
			p.refuse(chunk, box.from, "this tick belongs to no entry; write the rule above it, as a \"## \" heading")
		}
	}
}

var (
	globalHeading = lazy.Regexp(`(?i)^(global|global (rules|instructions|entries)|all projects|everywhere)$`)
	pathStart     = lazy.Regexp(`^(~$|~?[/\\]|[A-Za-z]:[/\\])`)
	nameAndPath   = lazy.Regexp(`^(.*?)\s*\((.+)\)$`)
)

func parsePlace(heading string) Place {
	if globalHeading.MatchString(heading) {
		return Place{Global: true}
	}
	name, path := heading, heading
	if match := nameAndPath.FindStringSubmatch(heading); match != nil {
		name, path = match[1], match[2]
	}
	if span := markdown.FirstCodeSpan(heading); pathStart.MatchString(span) {
		path = span
	} else if path = markdown.Unescape(path); !pathStart.MatchString(path) {
		name, path = heading, ""
	}
	return Place{Name: markdown.Unescape(name), Path: path}
}

// checkTicks reports ticks that cannot be carried out as they stand.
func (p *parser) checkTicks(entry *Entry) {
	ticked, seen := map[Choice]int{}, map[Choice]foundBox{}
	for _, box := range entry.boxes {
		first, repeated := seen[box.choice]
		switch {
		case box.choice == "":
		case box.unclear:
			p.refuse(entry, box.from, "is %s ticked or not? Put an x between the brackets, or a space", box.choice.Label())
		case repeated && first.ticked != box.ticked:
			p.refuse(entry, box.from, "%s is also on line %d, and only one is ticked; delete one", box.choice.Label(), first.from+1)
		case box.ticked:
			ticked[box.choice] = box.from
		}
		seen[box.choice] = box
	}
	for _, box := range entry.boxes {
		if box.choice == "" && box.ticked && len(ticked) == 0 && !entry.Broken {
			p.report(entry, box.from, "this ticked box is not one that hmem-import knows, so nothing will happen; "+
				"use AGENTS.md, Global instructions, Hindsight, memini or Reject")
		}
	}
	entry.boxes = slices.DeleteFunc(entry.boxes, func(b foundBox) bool { return b.choice == "" })
	p.checkAgreement(entry, ticked)
}

func (p *parser) checkAgreement(entry *Entry, ticked map[Choice]int) {
	if line, ok := ticked[Replace]; ok && len(ticked) == 1 {
		p.refuse(entry, line, "tick a destination too, to say where the new rule goes")
	}
	for _, alone := range []Choice{Reject, Retire} {
		line, ok := ticked[alone]
		if others := slices.DeleteFunc(entry.Ticks(), func(c Choice) bool { return c == alone }); ok && len(others) > 0 {
			p.refuse(entry, line, "%s is ticked together with %s on line %d; untick one",
				alone.Label(), others[0].Label(), ticked[others[0]]+1)
			return
		}
	}
}

func (p *parser) report(entry *Entry, line int, format string, args ...any) {
	p.Problems = append(p.Problems, Problem{Line: line + 1, ID: entry.ID, Message: fmt.Sprintf(format, args...)})
}

// refuse reports a problem that stops one entry.
func (p *parser) refuse(entry *Entry, line int, format string, args ...any) {
	entry.Broken = true
	p.report(entry, line, format, args...)
}

// refuseAmbiguous reports a problem that also casts doubt on which entries exist.
func (p *parser) refuseAmbiguous(entry *Entry, line int, format string, args ...any) {
	p.Ambiguous = true
	p.refuse(entry, line, format, args...)
}

var (
	tickBesideBox   = lazy.Regexp(`(?i)^(?:x\s*\[\s*\]|\[\s*\]\s*x|\(\s*x\s*\)|x\s)`)
	headingUnspaced = lazy.Regexp(`^#{2,3}\pL`)
)

// checkTypos reports the typos that Markdown would read without
// complaint, and not as they were meant.
func (p *parser) checkTypos(entry *Entry, blocks []markdown.Block) {
	for _, block := range blocks {
		switch {
		case block.Quoted:
		case block.Kind == markdown.Item:
			if text := block.Text[0]; isTickBesideBox(text) {
				p.refuse(entry, block.From, "is this box ticked or not? Put the x between square brackets: [x]")
			}
		case block.Kind == markdown.Paragraph:
			if i := slices.IndexFunc(block.Text, isUnspacedHeading); i >= 0 && hasBoxBelow(entry, block.From+i) {
				p.refuse(entry, block.From+i, "put a space after \"##\", or the boxes below count for the entry above")
			}
		}
	}
}

func isTickBesideBox(text string) bool {
	if len(text) > 4 && (text[:4] == "[ ] " || text[:4] == "[x] ") && text[4] != 'x' && text[4] != 'X' {
		return false // nearly every line, and quicker than the pattern
	}
	typo := tickBesideBox.FindString(text)
	choice, _ := parseLabel(text[len(typo):])
	return typo != "" && choice != ""
}

func isUnspacedHeading(text string) bool {
	return text != "" && text[0] == '#' && headingUnspaced.MatchString(text)
}

func hasBoxBelow(entry *Entry, line int) bool {
	return slices.ContainsFunc(entry.boxes, func(b foundBox) bool { return b.choice != "" && b.from > line })
}

// checkWrapped stops half a rule from being promoted, after an editor has broken
// a long heading in two.
func (p *parser) checkWrapped(entry *Entry, blocks []markdown.Block) {
	if len(blocks) < 2 || blocks[1].Kind != markdown.Paragraph || blocks[1].Nested || blocks[1].From != entry.heading.To ||
		(len(entry.boxes) > 0 && entry.boxes[0].from == blocks[1].From) || slices.Equal(entry.Ticks(), []Choice{Reject}) {
		return
	}
	first, _ := utf8.DecodeRuneInString(blocks[1].Text[0])
	last, _ := utf8.DecodeLastRuneInString(entry.Text)
	runsOn := entry.ID == "" && unicode.IsLower(first) && !unicode.Is(unicode.Sentence_Terminal, last)
	if runsOn || entry.idLine > blocks[1].From {
		p.refuse(entry, blocks[1].From, "is this line part of the rule? Join it to the heading, or put a blank line above it to make it a note")
	}
}
