package inbox

import (
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"hmem-import/inbox/markdown"
)

var (
	tickBesideBox   = regexp.MustCompile(`(?i)^(?:x\s*\[\s*\]|\[\s*\]\s*x|\(\s*x\s*\)|x\s)`)
	headingUnspaced = regexp.MustCompile(`^#{2,3}\pL`)
)

// checkSlips reports the slips of typing that Markdown would read without
// complaint, and not as they were meant.
func (p *parser) checkSlips(entry *Entry, blocks []markdown.Block) {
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
	slip := tickBesideBox.FindString(text)
	choice, _ := parseLabel(text[len(slip):])
	return slip != "" && choice != ""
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
