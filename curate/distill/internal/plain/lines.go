package plain

import (
	"strings"
	"unicode"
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
