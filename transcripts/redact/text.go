package redact

import (
	"database/sql/driver"
	"fmt"
	"strings"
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
	for i := range len(t.s) {
		// Most text is ASCII with single spaces between its words, and needs no copy.
		if c := t.s[i]; c < ' ' || c >= utf8.RuneSelf || (c == ' ' && (i == 0 || i == len(t.s)-1 || t.s[i-1] == ' ')) {
			return Text{strings.Join(strings.Fields(t.s), " ")}
		}
	}
	return t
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
// ready to use; it must not be copied after the first write.
type Builder struct {
	out     strings.Builder
	scratch []byte
}

// WriteText appends t.
func (b *Builder) WriteText(t Text) { b.out.WriteString(t.s) }

// WriteLiteral appends a string constant.
func (b *Builder) WriteLiteral(s literal) { b.out.WriteString(string(s)) }

// WriteJSONString appends t as a quoted JSON string.
func (b *Builder) WriteJSONString(t Text) {
	// The only error is invalid UTF-8, which a Text does not hold.
	b.scratch, _ = jsontext.AppendQuote(b.scratch[:0], t.s)
	b.out.Write(b.scratch)
}

// WriteTime appends t, unquoted, as RFC 3339 in UTC with milliseconds.
func (b *Builder) WriteTime(t time.Time) {
	// The standard library writes this layout several times faster than one with a fraction.
	b.scratch = t.UTC().AppendFormat(b.scratch[:0], time.RFC3339)
	ms := t.Nanosecond() / int(time.Millisecond)
	b.out.Write(b.scratch[:len(b.scratch)-len("Z")])
	b.out.Write([]byte{'.', byte('0' + ms/100), byte('0' + ms/10%10), byte('0' + ms%10), 'Z'})
}

// Len returns the number of bytes written.
func (b *Builder) Len() int { return b.out.Len() }

// Grow makes room for n more bytes.
func (b *Builder) Grow(n int) { b.out.Grow(n) }

// Text returns what has been written so far.
func (b *Builder) Text() Text { return Text{b.out.String()} }
