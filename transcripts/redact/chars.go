package redact

import "strings"

// A charset says which bytes belong to it.
type charset [256]bool

var (
	lower     = newCharset("a-z")
	upper     = newCharset("A-Z")
	digit     = newCharset("0-9")
	letter    = newCharset("a-z", "A-Z")
	alnum     = newCharset("a-z", "A-Z", "0-9")
	word      = newCharset("a-z", "A-Z", "0-9", "_")
	hex       = newCharset("a-f", "A-F", "0-9")
	upperNum  = newCharset("A-Z", "0-9")
	base64URL = newCharset("a-z", "A-Z", "0-9", "_-")
	base64Std = newCharset("a-z", "A-Z", "0-9", "+/=")
	base64Any = newCharset("a-z", "A-Z", "0-9", "+/=_-")
	dotted    = newCharset("a-z", "A-Z", "0-9", "._-")
	blank     = newCharset(" \t")
	lineChar  = allBut("\n")
	space     = newCharset(" \t\n\r")
)

// newCharset takes ranges such as "a-z" and plain lists of bytes.
func newCharset(members ...string) *charset {
	var set charset
	for _, m := range members {
		if len(m) == 3 && m[1] == '-' {
			for c := int(m[0]); c <= int(m[2]); c++ {
				set[c] = true
			}
			continue
		}
		for i := range len(m) {
			set[m[i]] = true
		}
	}
	return &set
}

// allBut returns the set of every byte except those listed.
func allBut(excluded string) *charset {
	set := newCharset("\x00-\xff")
	for i := range len(excluded) {
		set[excluded[i]] = false
	}
	return set
}

// skip returns the first position from i on that holds no member.
func (set *charset) skip(s string, i int) int {
	for i < len(s) && set[s[i]] {
		i++
	}
	return i
}

// skipAtMost is skip for callers that may yet reject what they find. The limit
// keeps repeated attempts on one long run linear.
func (set *charset) skipAtMost(s string, i, limit int) int {
	return set.skip(s[:min(i+limit, len(s))], i)
}

// skipBack returns the start of the members that end at i, at most limit back.
func (set *charset) skipBack(s string, i, limit int) int {
	for stop := max(i-limit, 0); i > stop && set[s[i-1]]; {
		i--
	}
	return i
}

func (set *charset) count(s string) int {
	n := 0
	for i := range len(s) {
		if set[s[i]] {
			n++
		}
	}
	return n
}

func (set *charset) all(s string) bool { return set.skip(s, 0) == len(s) }

func (set *charset) any(s string) bool {
	for i := range len(s) {
		if set[s[i]] {
			return true
		}
	}
	return false
}

// byteAt returns s[i], or 0 outside s.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

// hasPrefixFold ignores the case of ASCII letters.
func hasPrefixFold(s, prefix string) bool {
	if len(s) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if diff := s[i] ^ prefix[i]; diff != 0 && (diff != 'a'-'A' || !letter[s[i]]) {
			return false
		}
	}
	return true
}

// ahead returns at most limit bytes from s[i] on.
func ahead(s string, i, limit int) string { return s[min(i, len(s)):min(i+limit, len(s))] }

// restOfLine is ahead, but stops at a newline.
func restOfLine(s string, i, limit int) string {
	line, _, _ := strings.Cut(ahead(s, i, limit), "\n")
	return line
}

func longestRun(set *charset, s string) int {
	longest := 0
	for i := 0; i < len(s); i++ {
		end := set.skip(s, i)
		longest, i = max(longest, end-i), end
	}
	return longest
}

func isMixedCase(s string) bool { return lower.any(s) && upper.any(s) }

// A wordSet holds lower-case words.
type wordSet map[string]bool

func newWordSet(list string) wordSet {
	set := make(wordSet, strings.Count(list, " ")+1)
	for w := range strings.FieldsSeq(list) {
		set[w] = true
	}
	return set
}

// has ignores case.
func (set wordSet) has(w string) bool {
	if len(w) >= 32 || !upper.any(w) {
		return len(w) < 32 && set[w]
	}
	var buffer [32]byte
	for i := range len(w) {
		if buffer[i] = w[i]; upper[w[i]] {
			buffer[i] += 'a' - 'A'
		}
	}
	return set[string(buffer[:len(w)])]
}

// eachByte times a byte gives eight of it, for tests on eight bytes at once.
const eachByte = 0x0101010101010101

func eightBytes(s string, i int) uint64 {
	s = s[i : i+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// below sets the top bit of the first of eight bytes that is less than limit, which is ASCII,
// and perhaps of some after it.
func below(bytes uint64, limit byte) uint64 {
	return (bytes - uint64(limit)*eachByte) &^ bytes & (0x80 * eachByte)
}

// between sets the top bit of each of eight bytes that is from low to high, which are ASCII.
func between(bytes uint64, low, high byte) uint64 {
	ascii := bytes & (0x7f * eachByte)
	return (ascii + uint64(0x80-low)*eachByte) &^ (ascii + uint64(0x7f-high)*eachByte) &^ bytes & (0x80 * eachByte)
}

// startsWord reports whether a word may start at s[i], also after an escape
// that was never decoded, such as \n or %20.
func startsWord(s string, i int) bool {
	return !alnum[byteAt(s, i-1)] || byteAt(s, i-2) == '\\' || byteAt(s, i-3) == '%'
}

// looksRandom tells generated strings from names made of words: the former
// keep switching between lower case, upper case and digits.
func looksRandom(s string) bool {
	switches, chars := 0, alnum.count(s)
	for i := 1; i < len(s); i++ {
		a, b := s[i-1], s[i]
		if alnum[a] && alnum[b] && (digit[a] != digit[b] || lower[a] && upper[b] || upper[a] && upper[b] && lower[byteAt(s, i+1)]) {
			switches++
		}
	}
	if digit.any(s) {
		return switches >= 2 && switches*10 >= chars
	}
	return switches >= 4 && switches*5 >= chars
}
