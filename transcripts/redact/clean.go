package redact

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

const (
	escape = 0x1b
	bell   = 0x07
)

var (
	printable    = newCharset(" -~", "\n\t")
	csiParameter = newCharset(" -?")
	intermediate = newCharset(" -/")
)

// clean removes what could drive a terminal or hide inside a secret, and makes
// every line end in a bare newline. Clean text is returned without a copy.
func clean(s string) string {
	var out strings.Builder
	done := 0
	for i := skipPrintable(s, 0); i < len(s); i = skipPrintable(s, i) {
		width, keep := classify(s, i)
		if !keep {
			out.WriteString(s[done:i])
			if s[i] == '\r' && endsLineAlone(s, i) {
				out.WriteByte('\n')
			}
			done = i + width
		}
		i += width
	}
	if done == 0 {
		return s
	}
	out.WriteString(s[done:])
	return out.String()
}

func skipPrintable(s string, i int) int {
	for ; i < len(s)-7; i += 8 {
		// Each sum has the top bit of the bytes from some value up. What a byte beyond ASCII carries over spoils only later ones.
		bytes := eightBytes(s, i)
		fromSpace, tabOrNewline := bytes+(0x80-' ')*eachByte, (bytes+(0x80-'\t')*eachByte)&^(bytes+(0x7f-'\n')*eachByte)
		if others := (bytes | (bytes + eachByte) | ^(fromSpace | tabOrNewline)) & (0x80 * eachByte); others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	return printable.skip(s, i)
}

// endsLineAlone reports whether the carriage return at s[i] stands for a newline,
// as in text pasted into a terminal. One in the middle of a key does not.
func endsLineAlone(s string, i int) bool {
	if next := byteAt(s, i+1); next == '\n' || next == '\r' {
		return false
	}
	before, after := s[base64URL.skipBack(s, i, judged):i], s[i+1:base64URL.skipAtMost(s, i+1, judged)]
	joined := before + after
	isKey := before != "" && after != "" && len(joined) >= 20 && looksRandom(joined)
	return !isKey
}

// classify measures the character or escape sequence at s[i], which is not
// printable ASCII, and says whether it stays.
func classify(s string, i int) (width int, keep bool) {
	if s[i] == escape {
		return escapeEnd(s, i+1) - i, false
	}
	r, width := utf8.DecodeRuneInString(s[i:])
	switch {
	case r == '\u009b': // the one-character form of ESC [
		return csiEnd(s, i+width) - i, false
	case r < '\u00a0', r == utf8.RuneError && width == 1:
		return width, false
	case r >= '\u200c' && r <= '\u200f':
		// Joiners and direction marks matter to emoji and to many scripts,
		// but inside ASCII they can only hide something.
		return width, endsInLetterOrSymbol(s[:i])
	}
	return width, !isInvisible(r)
}

func endsInLetterOrSymbol(s string) bool {
	r, _ := utf8.DecodeLastRuneInString(s)
	return r > '\u00ad' && r != utf8.RuneError && !isInvisible(r) && (r < '\u200c' || r > '\u200f')
}

func isInvisible(r rune) bool {
	switch {
	case r == '\u00ad', r == '\u200b', r == '\ufeff': // soft hyphen, zero-width space, byte order mark
	case r >= '\u202a' && r <= '\u202e': // direction overrides
	case r >= '\u2060' && r <= '\u2069': // word joiner, invisible operators, direction isolates
	case r >= 0xe0000 && r <= 0xe007f: // tags, an invisible copy of ASCII
	default:
		return false
	}
	return true
}

// escapeEnd returns the end of the sequence whose ESC stands just before s[i].
// Where no known sequence follows, only the ESC goes.
func escapeEnd(s string, i int) int {
	switch c := byteAt(s, i); {
	case c == '[':
		return csiEnd(s, i+1)
	case strings.IndexByte("]PX^_", c) >= 0:
		return controlStringEnd(s, i)
	case strings.IndexByte("()*+#%", c) >= 0: // character sets, as in ESC ( B
		if end := intermediate.skip(s, i); printable[byteAt(s, end)] && s[end] >= '0' {
			return end + 1
		}
	case strings.IndexByte(`78=>\`, c) >= 0:
		return i + 1
	}
	return i
}

func csiEnd(s string, i int) int {
	if end := csiParameter.skip(s, i); byteAt(s, end) >= '@' && s[end] <= '~' {
		return end + 1
	}
	return i
}

// controlStringEnd skips a window title, a hyperlink's address or the like.
// One that is not closed on its line is left as text.
func controlStringEnd(s string, i int) int {
	for end := i; end < len(s) && s[end] != '\n'; end++ {
		switch {
		case s[end] == bell:
			return end + 1
		case s[end] == escape && byteAt(s, end+1) == '\\':
			return end + 2
		case s[end] == escape:
			return i
		}
	}
	return i
}
