package redact

import (
	"database/sql/driver"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Text is a string that has been through a [Redactor]. Whatever stores, shows
// or sends history takes a Text, so the compiler rejects raw input there. The
// zero value is empty, and values can be compared with ==.
type Text struct{ s string }

// String returns the redacted text.
func (t Text) String() string { return t.s }

// IsEmpty reports whether t has no bytes.
func (t Text) IsEmpty() bool { return t.s == "" }

// Len returns the length in bytes.
func (t Text) Len() int { return len(t.s) }

// MarshalText makes a Text a string in JSON. There is no UnmarshalText, since
// that would let any input pose as redacted.
func (t Text) MarshalText() ([]byte, error) { return []byte(t.s), nil }

// Slice returns the bytes from from up to to. The range shrinks as needed to
// stay inside the text and to hold only whole characters.
func (t Text) Slice(from, to int) Text {
	from, to = max(from, 0), min(to, len(t.s))
	for from < to && !utf8.RuneStart(t.s[from]) {
		from++
	}
	for from < to && to < len(t.s) && !utf8.RuneStart(t.s[to]) {
		to--
	}
	if from >= to {
		return Text{}
	}
	return Text{t.s[from:to]}
}

// Truncate returns at most maxRunes characters. If any were cut, the last is "…".
func (t Text) Truncate(maxRunes int) Text {
	if maxRunes <= 0 {
		return Text{}
	}
	if len(t.s) <= maxRunes {
		return t
	}
	runes, last := 0, 0
	for i := range t.s {
		if runes == maxRunes {
			return Text{t.s[:last] + "…"}
		}
		runes, last = runes+1, i
	}
	return t
}

// OneLine trims t and turns each run of white space into one space.
func (t Text) OneLine() Text {
	// Most text is ASCII with single spaces between its words, and needs no copy.
	s, i := t.s, 0
	isPlain := !strings.HasPrefix(s, " ") && !strings.HasSuffix(s, " ") && !strings.Contains(s, "  ")
	for ; isPlain && i+8 <= len(s); i += 8 {
		isPlain = between(eightBytes(s, i), ' ', 0x7f) == 0x80*eachByte
	}
	for ; isPlain && i < len(s); i++ {
		isPlain = s[i] >= ' ' && s[i] < utf8.RuneSelf
	}
	if isPlain {
		return t
	}
	return Text{strings.Join(strings.Fields(s), " ")}
}

// ShortLine is OneLine and then Truncate, without reading further than that needs.
func (t Text) ShortLine(maxRunes int) Text {
	if start := t.Slice(0, 2*maxRunes); start.Len() < t.Len() {
		if start = start.OneLine(); utf8.RuneCountInString(start.s) > maxRunes {
			t = start
		}
	}
	return t.OneLine().Truncate(maxRunes)
}

// Value stores t in a database column.
func (t Text) Value() (driver.Value, error) { return t.s, nil }

// Scan reads t back from the manifest, which only ever holds redacted text.
// It must not be used on an agent's database. NULL is the empty text.
func (t *Text) Scan(column any) error {
	switch v := column.(type) {
	case nil:
		t.s = ""
	case string:
		t.s = v
	case []byte:
		t.s = string(v)
	default:
		return fmt.Errorf("expected a text column, found %T", column)
	}
	return nil
}

// literal is unexported so that other packages can supply only constants.
type literal string

// Builder joins Texts, times and constants into a Text. The zero value is
// ready to use.
type Builder struct{ out []byte }

// WriteText appends t.
func (b *Builder) WriteText(t Text) { b.out = append(b.out, t.s...) }

// WriteLiteral appends a string constant.
func (b *Builder) WriteLiteral(s literal) { b.out = append(b.out, s...) }

// WriteJSONString appends t as a quoted JSON string. It gives the bytes that the library
// does, but passes over plain text eight bytes at a time.
func (b *Builder) WriteJSONString(t Text) {
	s, done := t.s, 0
	b.out = append(b.out, '"')
	for i := nextToEscape(s, 0); i < len(s); i = nextToEscape(s, done) {
		b.out = append(append(b.out, s[done:i]...), escapes()[s[i]]...)
		done = i + 1
	}
	b.out = append(append(b.out, s[done:]...), '"')
}

// escapes has JSON's spelling of each byte up to the backslash.
var escapes = sync.OnceValue(func() *[0x60]string {
	var table [0x60]string
	for c := range table {
		quoted, _ := jsontext.AppendQuote(nil, []byte{byte(c)})
		table[c] = string(quoted[1 : len(quoted)-1])
	}
	return &table
})

// nextToEscape relies on a Text being valid UTF-8.
func nextToEscape(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		bytes := eightBytes(s, i)
		if found := below(bytes, ' ') | below(bytes^'"'*eachByte, 1) | below(bytes^'\\'*eachByte, 1); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// WriteTime appends t, unquoted, as RFC 3339 in UTC with milliseconds.
func (b *Builder) WriteTime(t time.Time) {
	// The standard library writes this layout several times faster than one with a fraction.
	b.out = t.UTC().AppendFormat(b.out, time.RFC3339)
	ms := t.Nanosecond() / int(time.Millisecond)
	b.out = append(b.out[:len(b.out)-len("Z")], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z')
}

// Len returns the number of bytes written.
func (b *Builder) Len() int { return len(b.out) }

// Grow makes room for n more bytes.
func (b *Builder) Grow(n int) { b.out = slices.Grow(b.out, n) }

// Text returns what has been written so far.
func (b *Builder) Text() Text { return Text{string(b.out)} }

// Bytes is Text without a copy. It is valid until Reset.
func (b *Builder) Bytes() []byte { return b.out }

// Reset empties the Builder, and keeps its memory.
func (b *Builder) Reset() { b.out = b.out[:0] }
