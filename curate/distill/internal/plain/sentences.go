package plain

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// sentence is the place in a message of a sentence, or of an aside within one.
type sentence struct {
	Start, End int
	Line       int // sentences of one line share it
	Indent     int
	Item       bool // on a line that starts with a bullet or a number
	Document   bool // under a Markdown heading or in an indented block, so probably not typed
}

// sentences returns the sentences of text in order, without code, logs, quoted
// blocks, tables and tagged blocks. If typed is not nil, it vouches for lines
// outside such blocks that would be taken for pasted.
func sentences(text string, typed func(line string) bool) []sentence {
	var all []sentence
	for _, line := range proseLines(text, typed) {
		for start := line.Start; start < line.End; {
			end := start + sentenceLength(text[start:line.End])
			s := line
			s.Start, s.End = trim(text, start, end)
			if strings.ContainsFunc(text[s.Start:s.End], unicode.IsLetter) {
				all = append(all, s)
			}
			start = end
		}
	}
	return all
}

func trim(text string, start, end int) (int, int) {
	left := strings.TrimLeftFunc(text[start:end], func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	start = end - len(left)
	return start, start + len(strings.TrimRightFunc(left, func(r rune) bool { return unicode.IsSpace(r) || r == ',' }))
}

// sentenceLength returns the length of the first sentence of line. It is never 0.
func sentenceLength(line string) int {
	for i := 0; i < len(line); {
		if c := line[i]; c == ' ' || 'a' <= c && c <= 'z' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(line[i:])
		if n := quotedLength(line, i); n > 0 {
			i += n
			continue
		}
		i += size
		switch r {
		case '。', '！', '？':
			return i
		case '.', '!', '?':
			if endsSentence(line[:i], line[i:]) {
				return i
			}
		case ',', ';':
			if startsAside(line[i:]) && !hasAnyPrefix(strings.ToLower(line[:min(i, 8)]), conditions) {
				return i
			}
		}
	}
	return len(line)
}

// maxQuoted bounds the search for a closing mark, which keeps splitting linear.
const maxQuoted = 400

// quotedLength returns the length of the quotation or code span that opens at
// s[i], or 0 if none does.
func quotedLength(s string, i int) int {
	var opening, closing string
	switch {
	case s[i] == '`':
		opening, closing = "`", "`"
	case s[i] == '"':
		opening, closing = `"`, `"`
	case s[i] < utf8.RuneSelf:
		return 0
	case strings.HasPrefix(s[i:], "“"):
		opening, closing = "“", "”"
	case strings.HasPrefix(s[i:], "「"):
		opening, closing = "「", "」"
	default:
		return 0
	}
	n := strings.Index(s[i+len(opening):min(len(s), i+maxQuoted)], closing)
	if n < 0 {
		return 0
	}
	return len(opening) + n + len(closing)
}

func endsSentence(before, after string) bool {
	if !strings.HasPrefix(after, " ") {
		return false
	}
	last := before[strings.LastIndexAny(before, " (")+1:]
	switch strings.ToLower(last) {
	case "e.g.", "i.e.", "eg.", "ie.", "vs.", "etc.", "cf.", "z.b.", "approx.", ".", "..":
		return false
	}
	return !strings.HasSuffix(last, "/...")
}

// conditions open a sentence whose rest must not be cut off.
var conditions = []string{"if ", "when", "before ", "after ", "in ", "unless "}

var asides = []string{
	"btw", "fyi", "by the way", "also ", "also,", "remember ", "remember,", "remember:", "note that", "keep in mind",
	"from now on", "going forward", "in future", "in the future", "next time", "for future reference",
}

// startsAside reports whether rest, which follows a comma, changes the subject.
func startsAside(rest string) bool {
	rest = strings.ToLower(rest[:min(len(rest), 40)])
	for _, joiner := range []string{" ", "oh ", "and ", "but ", "please "} {
		rest = strings.TrimPrefix(rest, joiner)
	}
	return len(rest) > 20 && hasAnyPrefix(rest, asides)
}

func hasAnyPrefix(s string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if s != "" && s[0] == prefix[0] && strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
