package inbox

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
)

// foundBox is a box in the file. choice is empty if it is one of the user's own.
type foundBox struct {
	choice          Choice
	ticked, unclear bool
	from, to        int // its lines
	mark            int // byte after "[" in the first line
	markEnd         int
	rest            string // what follows the label, over all its lines
	file            string // the label, if that is another file's name
}

// spellings are the labels that people type. A loose one may be followed by
// more words; "Replace the lockfile" is a note to self.
var spellings = []struct {
	text   string
	choice Choice
	loose  bool
}{
	{"agents.md", AgentsMD, true}, {`agents\.md`, AgentsMD, true}, {"agents-md", AgentsMD, true},
	{"agents", AgentsMD, false},
	{"global instructions", Global, true}, {"global", Global, false},
	{"hindsight", Hindsight, true}, {"memini", Memini, true},
	{"replace the old rule", Replace, true}, {"replace", Replace, false},
	{"retire the rule", Retire, true}, {"retire", Retire, false},
	{"rejected", Reject, true}, {"reject", Reject, true},
}

// findBoxes looks at every line of a block, since "-[x] Reject" is no list item
// to Markdown but is plain to a person.
func findBoxes(block markdown.Block) []foundBox {
	if block.Quoted || (block.Kind != markdown.Item && block.Kind != markdown.Paragraph) {
		return nil
	}
	var boxes []foundBox
	for i, text := range block.Text {
		box, ok := parseBox(text, block.Kind == markdown.Item && i == 0)
		if ok {
			box.from, box.to = block.From+i, block.From+i+1
			box.mark, box.markEnd = box.mark+block.Columns[i], box.markEnd+block.Columns[i]
			boxes = append(boxes, box)
		} else if len(boxes) > 0 {
			last := &boxes[len(boxes)-1]
			last.to, last.rest = last.to+1, last.rest+" "+text
		}
	}
	return boxes
}

const longestMark = 8

func parseBox(text string, startsItem bool) (foundBox, bool) {
	start := len(text) - len(strings.TrimLeft(text, "-*+•–\u00a0 "))
	open, closer := "[", "]"
	if startsItem && strings.HasPrefix(text[start:], `\[`) {
		open = `\[` // a formatter that does not know task lists
	}
	if !strings.HasPrefix(text[start:], open) {
		return foundBox{}, false
	}
	start += len(open)
	mark, rest, closed := strings.Cut(text[start:], closer)
	if !closed || len(mark) > longestMark || strings.HasPrefix(rest, "(") {
		return foundBox{}, false
	}
	mark = strings.TrimSuffix(mark, `\`)
	box := foundBox{mark: start, markEnd: start + len(mark)}
	switch strings.TrimSpace(strings.TrimSuffix(mark, "\ufe0f")) {
	case "":
	case "x", "X", "×", "ｘ", "х", "Х", "✓", "✔", "✅":
		box.ticked = true
	default:
		box.unclear = true
	}
	box.choice, box.rest = parseLabel(rest)
	if match := fileLabel.FindStringSubmatch(strings.TrimSpace(rest)); match != nil && !strings.EqualFold(markdown.Unescape(match[1]), AgentsMD.Label()) {
		box.choice, box.file, box.rest = AgentsMD, markdown.Unescape(match[1]), match[2]
	}
	return box, true
}

// fileLabel matches a label such as "CLAUDE.md" or "api/AGENTS.md", but not "README.md updated".
var fileLabel = lazy.Regexp("(?i)^[*_`]*([^\\s`(]+\\.md)[*_`]*(\\s*(?:[^\\s\\pL].*)?)$")

func parseLabel(text string) (Choice, string) {
	const emphasis = "*_`"
	text = strings.TrimLeft(strings.TrimSpace(text), emphasis)
	for _, s := range spellings {
		if len(text) < len(s.text) || !strings.EqualFold(text[:len(s.text)], s.text) {
			continue
		}
		rest := strings.TrimLeft(text[len(s.text):], emphasis)
		if !startsWithLetter(rest) && (s.loose || !startsWithLetter(strings.TrimSpace(rest))) {
			return s.choice, rest
		}
	}
	return "", text
}

func startsWithLetter(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(r)
}

// split cuts what follows the label into the detail that we wrote, with its
// brackets, and whatever the user added.
func (b foundBox) split(ours Fingerprints) (detail, note string) {
	rest := strings.TrimSpace(b.rest)
	for i := range len(rest) {
		if rest[0] == '(' && rest[i] == ')' && ours.has(rest[:i]) {
			detail = rest[:i+1]
		}
	}
	return detail, strings.TrimSpace(rest[len(detail):])
}

var boxWord = lazy.Regexp("`[^`]+`|[^\\s`(),;]+|\\)")

// Named returns the files, banks or namespaces that the user has written on the
// line of a box. offered is the box as we would write it now.
func (e *Entry) Named(offered Box, ours Fingerprints) []string {
	var names []string
	for _, box := range e.boxes {
		if box.choice != offered.Choice {
			continue
		}
		if section, _, _ := strings.Cut(box.rest, " ("); strings.HasPrefix(section, "#") {
			names = append(names, box.file+strings.TrimSpace(section))
			continue
		}
		if box.file != "" {
			names = append(names, box.file)
		}
		detail, typed := box.split(ours)
		// Fingerprints ignore punctuation, which in a name matters.
		if fingerprint(detail) == fingerprint(offered.Detail) && !slices.Equal(namesIn(detail, box.choice), namesIn("("+offered.Detail+")", box.choice)) {
			typed = strings.TrimSpace(box.rest)
		}
		names = append(names, namesIn(typed, box.choice)...)
	}
	return names
}

// namesIn picks the names of places from what follows a label. Other words are a note.
func namesIn(text string, choice Choice) []string {
	var names []string
	words := slices.DeleteFunc(boxWord.FindAllString(text, -1), func(word string) bool { return strings.Trim(word, "-–—:=>→!?.") == "" })
	bracketed, previous := strings.HasPrefix(text, "("), ""
	alone := !startsWithLetter(text) && len(words) > 0 && (len(words) == 1 || (len(words) == 2 && words[1] == ")"))
	for _, word := range words {
		name := strings.Trim(markdown.Unescape(word), "`\"'")
		lower := strings.ToLower(strings.TrimRight(name, ".:"))
		isName := bracketed && word[0] == '`'
		if choice == AgentsMD || choice == Global {
			isName = isName || strings.HasSuffix(lower, ".md") || strings.Contains(lower, ".md#") || strings.HasSuffix(name, "/") || ((bracketed || alone) && strings.Contains(name, "/"))
		} else {
			isName = isName || alone || previous == "bank" || previous == "namespace"
		}
		if word == ")" {
			bracketed = false
		} else if isName {
			names = append(names, name)
		}
		previous = lower
	}
	return names
}
