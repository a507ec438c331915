package plain

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// proseLines returns the lines of text that read as prose, without their
// bullets. A line that was wrapped in mid-sentence is joined to the next.
func proseLines(text string, typed func(string) bool) []sentence {
	var (
		lines    []sentence
		block    pastedBlock
		document bool
		pasted   bool
		offset   int
	)
	for raw := range strings.Lines(text) {
		start, end := trim(text, offset, offset+len(raw))
		indent := start - offset
		offset += len(raw)
		line := text[start:end]
		if line == "" || block.holds(line, text[offset:]) {
			continue
		}
		if typed != nil && typed(line) {
			lines = append(lines, sentence{Start: start, End: end, Line: len(lines)})
			continue
		}
		if isHeading(line) && offset < len(text) {
			document = true
			continue
		}
		bullet := bulletLength(line)
		if pasted = isPasted(line[bullet:]) || pasted && strings.HasPrefix(line, "note: "); pasted {
			continue
		}
		if last := len(lines) - 1; last >= 0 && bullet == 0 && isWrapped(text, lines[last], start) {
			lines[last].End = end
			continue
		}
		lines = append(lines, sentence{
			Start: start + bullet, End: end, Line: len(lines), Item: bullet > 0, Indent: indent,
			Document: document || (indent > 1 && len(lines) > 0) || strings.HasPrefix(line[bullet:], "**") && bullet > 0 && len(lines) > 0,
		})
	}
	return lines
}

func isHeading(line string) bool {
	rest := strings.TrimLeft(line, "#")
	return len(rest) < len(line) && strings.HasPrefix(rest, " ")
}

func bulletLength(line string) int {
	rest := strings.TrimLeft(line, "0123456789")
	markers := []string{"- [ ] ", "- [x] ", "- ", "* ", "• ", "# "}
	if len(rest) < len(line) {
		markers = []string{". ", ") "}
	}
	for _, marker := range markers {
		if after, ok := strings.CutPrefix(rest, marker); ok {
			return len(line) - len(strings.TrimLeft(after, " "))
		}
	}
	return 0
}

// isWrapped reports whether the text at next continues the sentence on previous.
func isWrapped(text string, previous sentence, next int) bool {
	gap, line := text[previous.End:next], text[previous.Start:previous.End]
	if strings.Trim(gap, ", \t\r") != "\n" || !unicode.IsLower(rune(text[next])) {
		return false
	}
	switch line[strings.LastIndexByte(line, ' ')+1:] {
	case "the", "a", "an", "of", "to", "and", "or", "with", "for", "in", "is", "are", "be", "not", "we", "use", "never", "always":
		return true
	}
	return false
}

// pastedBlock tracks a code fence or a tagged block such as <stdout>.
type pastedBlock struct {
	closing  string
	unclosed int // tags that were searched for in vain
}

// maxUnclosed bounds the searches for a closing tag, which keeps reading linear.
const maxUnclosed = 8

// holds reports whether line opens, continues or closes a block.
func (b *pastedBlock) holds(line, rest string) bool {
	switch {
	case b.closing != "":
		if strings.Contains(line, b.closing) {
			b.closing = ""
		}
	case strings.Count(line, "```") == 1:
		b.closing = "```"
		return strings.HasPrefix(line, "```") // words before the fence are the user's
	case strings.HasPrefix(line, "~~~"):
		b.closing = "~~~"
	case line[0] == '<':
		b.openTag(tagName(line), rest)
	default:
		return false
	}
	return true
}

// wrappers are tags that people and editors put round the user's own words.
var wrappers = []string{"user_query", "user_message", "user", "task", "request", "important", "rules", "instructions"}

func (b *pastedBlock) openTag(name, rest string) {
	switch {
	case name == "" || b.unclosed == maxUnclosed || slices.Contains(wrappers, name):
	case strings.Contains(rest, "</"+name):
		b.closing = "</" + name
	default:
		b.unclosed++
	}
}

// tagName returns the name of the opening tag that is alone on line.
func tagName(line string) string {
	if len(line) < 3 || strings.IndexByte(line, '>') != len(line)-1 || strings.HasSuffix(line, "/>") || !unicode.IsLetter(rune(line[1])) {
		return ""
	}
	return line[1:strings.IndexAny(line, " >")]
}

var (
	pastedStarts = []string{
		">", "|", "$ ", "PS ", "//", "/*", "*/", "#", "{", "}", "+", "@@", "---", "===", "×",
		"diff --git", "Traceback ", "File \"", "npm ERR", "npm WARN", "npm warn", "npm error", "E   ", "Caused by:", "Uncaught ",
		"error:", "error[", "Error:", "warning:", "Warning:", "hint:", "help:", "fatal:", "panic:", "remote:", "info:",
		"ERROR", "WARN", "INFO", "DEBUG", "FATAL", "FAIL", "DEPRECAT",
	}
	pastedMarks = []string{
		"Error: ", "Exception: ", "Warning: ", ": error", ": warning", ": note:", " error TS", " ERROR ", " WARN ", " INFO ", " INF ", " WRN ", " ERR ", " DEBUG ",
		"[ERROR]", "[WARN", "[INFO]", "[DEBUG]", "level=", " | ",
	}
)

// isPasted reports whether line is output, code or a quotation.
func isPasted(line string) bool {
	if line == "" || hasAnyPrefix(line, pastedStarts) || startsWithTime(line) || isStackFrame(line) {
		return true
	}
	if first, _ := utf8.DecodeRuneInString(line); first >= utf8.RuneSelf && unicode.Is(unicode.So, first) {
		return true // a tick, a box corner or an emoji, as tools print them
	}
	if line[0] != '`' && quotedLength(line, 0) >= len(line)-1 {
		return true
	}
	head, _, _ := strings.Cut(line[:min(len(line), 70)], "`")
	if strings.Contains(head, "     ") { // columns
		return true
	}
	if strings.ContainsAny(head, ":[=|") && slices.ContainsFunc(pastedMarks, func(mark string) bool { return strings.Contains(head, mark) }) {
		return true
	}
	return isCode(line)
}

func startsWithTime(line string) bool {
	line = strings.TrimPrefix(line, "[")
	rest := strings.TrimLeft(line, "0123456789:-/.T")
	return len(line)-len(rest) >= 8 && unicode.IsDigit(rune(line[0]))
}

// isStackFrame reports whether line starts with a place, as in "a.go:12:" or "at f (a.js:1:2)".
func isStackFrame(line string) bool {
	first, _, _ := strings.Cut(line, " ")
	if first == "at" {
		return strings.HasSuffix(line, ")") && strings.Contains(line, ":")
	}
	_, place, ok := strings.Cut(first, ":")
	return ok && place != "" && unicode.IsDigit(rune(place[0])) && strings.Contains(place, ":")
}

// isCode goes by punctuation outside quotations and code spans.
func isCode(line string) bool {
	symbols, words := 0, 1
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '`', '"':
			i += max(0, quotedLength(line, i)-1)
		case '{', '}', '[', ']', '(', ')', '=', ';', '<', '>':
			symbols++
		case ' ':
			words++
		}
	}
	if last := line[len(line)-1]; last == '{' || last == ';' && symbols > 1 {
		return true
	}
	return symbols > 2 && symbols*3 > words*2
}
