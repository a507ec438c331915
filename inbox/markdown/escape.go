package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/util"

	"hmem-import/internal/lazy"
)

// Escape returns text as one line of Markdown that shows as that text,
// wherever in a line it is put: it can start no block, comment, box or link.
// Harmless code spans stay as they are, for the person who reads the source.
func Escape(text string) string {
	text = Printable(text)
	var out strings.Builder
	out.Grow(len(text))
	spans := true
	for i := 0; i < len(text); {
		if text[i] == '`' && spans {
			span := codeSpanAt(text, i)
			if spans = span != "" && !looksLikeOurs(span); spans {
				out.WriteString(span)
				i += len(span)
				continue
			}
			// An escaped backtick could still close a later span, so none follow.
		}
		if isSyntax(text, i) {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
		i++
	}
	return EscapeStart(out.String())
}

// Even in a code span these would fool a script that searches the bytes.
var lookalikes = []string{"<!--", "[ ]", "[x]", "[X]", "](", "```"}

func looksLikeOurs(text string) bool {
	return slices.ContainsFunc(lookalikes, func(part string) bool { return strings.Contains(text, part) })
}

var entity = lazy.Regexp(`^&#?\w{1,32};`)

func isSyntax(text string, i int) bool {
	before, after := text[:i], text[i+1:]
	switch text[i] {
	case '\\', '`', '*', '[', ']', '<':
		return true
	case '!':
		return strings.HasSuffix(before, "<")
	case '_':
		return !endsInWord(before) || !startsWithWord(after)
	case '~':
		return strings.Count(text, "~") > 1
	case '&':
		return entity.MatchString(text[i:])
	case '#':
		return strings.Trim(after, "#") == "" && !endsInWord(before) // would close a heading
	case ':':
		return strings.HasPrefix(after, "//")
	case '.':
		return strings.EqualFold(before[max(0, i-3):], "www")
	case '@':
		return i > 0 && text[i-1] != ' '
	}
	return false
}

func endsInWord(text string) bool {
	r, _ := utf8.DecodeLastRuneInString(text)
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

func startsWithWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

var blockStart = lazy.Regexp("^(?:\\d{1,9}[.)](?: |$)|[-+*](?: |$)|#{1,6}(?: |$)|[><|]|```|~~~|[-=_* ]+$|\\[[ xX]\\])")

// EscapeStart keeps a line from opening a heading, list, quote, fence or
// comment, and leaves the rest of it alone.
func EscapeStart(line string) string {
	if first, _ := utf8.DecodeRuneInString(line); unicode.IsLetter(first) || !blockStart.MatchString(line) {
		return line
	}
	digits := len(line) - len(strings.TrimLeft(line, "0123456789"))
	return line[:digits] + `\` + line[digits:]
}

// mention matches an "@path" at the start of a text, without the punctuation that follows it.
var mention = lazy.Regexp(`^\\*@[^\s\x60。，、]*[^\s\x60。，、.,;:!?)\]}>"'”’*_~]`)

// EscapeImports makes a code span of each "@path", which an agent would take as
// an order to load that file. A backslash does not stop every agent. E-mail
// addresses stay, and so do the imports that old has, since those are meant.
func EscapeImports(text, old string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	var out strings.Builder
	fence := "`"
	for i := 0; i < len(text); {
		size := 1
		switch path := mention.FindString(text[i:]); {
		case path != "" && (i == 0 || !util.IsAlphaNumeric(text[i-1])) && !slices.Contains(strings.Fields(old), path):
			if i += len(path); strings.HasSuffix(out.String(), "`") {
				out.WriteByte(' ')
			}
			if out.WriteString(fence + path + fence); strings.HasPrefix(text[i:], "`") {
				out.WriteByte(' ')
			}
			continue
		case text[i] == '`':
			if size = len(codeSpanAt(text, i)); size == 0 {
				size = backticksAt(text, i)
				fence = strings.Repeat("`", max(len(fence), size+1)) // or it would close this one
			}
		case text[i] == '\\' && i+1 < len(text) && strings.Contains("\\`", text[i+1:i+2]):
			size = 2
		}
		out.WriteString(text[i : i+size])
		i += size
	}
	return out.String()
}

// Imports returns the path of each "@path" that stands outside code and comments.
func (s *Source) Imports() []string {
	var paths []string
	for _, block := range s.Blocks() {
		text := strings.Join(block.Text, "\n")
		for i := 0; i < len(text); i++ {
			if text[i] == '`' {
				i += max(len(codeSpanAt(text, i)), backticksAt(text, i)) - 1
			} else if text[i] == '@' && (i == 0 || !util.IsAlphaNumeric(text[i-1])) && mention.MatchString(text[i:]) {
				paths = append(paths, mention.FindString(text[i:])[1:])
			}
		}
	}
	return paths
}

// Unescape removes the backslashes that Markdown would not show.
func Unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		size := 1
		switch {
		case text[i] == '`':
			size = max(len(codeSpanAt(text, i)), backticksAt(text, i))
		case text[i] == '\\' && i+1 < len(text) && util.IsPunct(text[i+1]):
			i++
		}
		out.WriteString(text[i : i+size])
		i += size
	}
	return out.String()
}

// CodeSpan returns text as a code span, whatever backticks it holds, or else
// escaped if it could pass for a comment, box or link.
func CodeSpan(text string) string {
	if text = Printable(text); text == "" || looksLikeOurs(text) || strings.Contains(text, "``") {
		return Escape(text)
	}
	if strings.Contains(text, "`") {
		return "`` " + text + " ``"
	}
	return "`" + text + "`"
}

// FirstCodeSpan returns what the first code span in a line holds.
func FirstCodeSpan(line string) string {
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '`':
			fence, span := backticksAt(line, i), codeSpanAt(line, i)
			if span != "" {
				return strings.TrimSpace(span[fence : len(span)-fence])
			}
			i += fence - 1
		}
	}
	return ""
}

// codeSpanAt returns the span that opens at text[i], if it is closed.
func codeSpanAt(text string, i int) string {
	fence := backticksAt(text, i)
	for j := i + fence; j < len(text); j++ {
		run := backticksAt(text, j)
		if run == fence {
			return text[i : j+run]
		}
		j += run
	}
	return ""
}

func backticksAt(text string, i int) int {
	return len(text[i:]) - len(strings.TrimLeft(text[i:], "`"))
}

// invisible are the zero-width spaces, and the tags and selectors that can encode
// any text. The joiners are not among them: scripts and emoji need those.
var invisible = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x200b, Hi: 0x200b, Stride: 1}, {Lo: 0x2060, Hi: 0x2064, Stride: 1}, {Lo: 0xfeff, Hi: 0xfeff, Stride: 1}},
	R32: []unicode.Range32{{Lo: 0xe0000, Hi: 0xe01ef, Stride: 1}},
}

// Printable returns text as one line, without the characters that steer a
// terminal, reverse the direction of writing, or spell words that only a model sees.
func Printable(text string) string {
	if isPlainLine(text) {
		return text
	}
	return OneLine(strings.Map(func(r rune) rune {
		if !unicode.IsSpace(r) && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, invisible)) {
			return -1
		}
		return r
	}, text))
}

// isPlainLine is the common case: visible ASCII, with single spaces between words.
func isPlainLine(text string) bool {
	previous := byte(' ')
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' || (text[i] == ' ' && previous == ' ') {
			return false
		}
		previous = text[i]
	}
	return previous != ' '
}
