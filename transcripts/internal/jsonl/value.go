package jsonl

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// A Value is one JSON value inside a record. It is valid until the reader moves
// on; the strings it returns are copies.
//
// No method fails. Asking for a member that is absent, or for the string in a
// number, gives a zero result, so that a field whose shape a vendor has changed
// costs only that field.
type Value struct {
	s     *scanner
	index uint32
}

// Parse indexes the one JSON value in text, which must not change while the
// result is in use.
func Parse(text []byte) (Value, error) {
	if len(text) > maxRecordBytes {
		return Value{}, errTooLong
	}
	s := new(scanner)
	end, err := s.scan(text)
	if _, rest := peek(text, end); err == nil && rest < len(text) {
		end, err = rest, errSyntax
	}
	if err != nil {
		return Value{}, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:end], newline), err)
	}
	return Value{s: s}, nil
}

// first is the byte that tells the value's kind, or 0 if the value is absent.
func (v Value) first() byte {
	if v.s == nil {
		return 0
	}
	return v.s.nodes[v.index].first
}

// Exists reports whether the value is present, even as null.
func (v Value) Exists() bool { return v.s != nil }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.first() == '"' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return v.first() == 't' }

// IsFalse reports whether the value is false, which an absent one is not.
func (v Value) IsFalse() bool { return v.first() == 'f' }

// Span returns where the value starts and ends in its record.
func (v Value) Span() (start, end int) {
	if v.s == nil {
		return 0, 0
	}
	n := &v.s.nodes[v.index]
	return int(n.start), int(n.end)
}

// Raw returns the value's JSON text, without copying it.
func (v Value) Raw() []byte {
	if v.s == nil {
		return nil
	}
	start, end := v.Span()
	return v.s.text[start:end:end]
}

// Get returns an object's first member of that name.
func (v Value) Get(name string) Value {
	if !v.IsObject() {
		return Value{}
	}
	if v.s.escapedNames || name == "" {
		return v.getEscaped(name)
	}
	nodes, tag := v.s.nodes, tagOf(name[0], len(name))
	nodes = nodes[:nodes[v.index].next]
	for i := uint(v.index) + 1; i < uint(len(nodes)); i = uint(nodes[i].next) {
		if n := &nodes[i]; n.tag == tag && string(v.s.text[n.name:n.nameEnd]) == name {
			return Value{v.s, uint32(i)}
		}
	}
	return Value{}
}

func (v Value) getEscaped(name string) Value {
	for member := range v.All() {
		if n := &v.s.nodes[member.index]; unquote(v.s.text[n.name:n.nameEnd]) == name {
			return member
		}
	}
	return Value{}
}

// All yields an array's elements, or the values of an object's members.
func (v Value) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.s == nil {
			return
		}
		nodes := v.s.nodes
		for i := v.index + 1; i < nodes[v.index].next; i = nodes[i].next {
			if !yield(Value{v.s, i}) {
				return
			}
		}
	}
}

// Str returns a string's decoded text, as valid UTF-8.
func (v Value) Str() string { return unquote(v.inside()) }

// Word is Str for a short string that will only be compared, as in
// switch string(v.Word()). It seldom copies, and is valid as long as v.
func (v Value) Word() []byte {
	word := v.inside()
	if bytes.IndexByte(word, '\\') >= 0 {
		return []byte(unquote(word))
	}
	return word
}

// Is reports whether the value is the given non-empty string.
func (v Value) Is(word string) bool { return string(v.Word()) == word }

// inside returns the bytes between a string's quotes.
func (v Value) inside() []byte {
	if !v.IsString() {
		return nil
	}
	n := &v.s.nodes[v.index]
	return v.s.text[n.start+1 : n.end-1]
}

// Int returns a number without its fraction.
func (v Value) Int() int64 {
	if c := v.first(); c != '-' && c-'0' > 9 {
		return 0
	}
	if n, err := strconv.ParseInt(string(v.Raw()), 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(string(v.Raw()), 64); err == nil && f > -1<<62 && f < 1<<62 {
		return int64(f)
	}
	return 0
}

// Time reads an RFC 3339 string or a number of Unix milliseconds, in UTC.
// Anything else, or a year that could not be written back, is the zero time.
func (v Value) Time() time.Time {
	t, ok := usualTime(v.inside())
	if ok {
		return t
	}
	if v.IsString() {
		if t.UnmarshalText(v.Word()) != nil {
			t = looseTime(v.Str())
		}
	} else if ms := v.Int(); ms > 0 {
		t = time.UnixMilli(ms)
	}
	const year10000 = 253402300800
	if seconds := t.Unix(); seconds < 0 || seconds >= year10000 {
		return time.Time{}
	}
	return t.UTC()
}

// usualTime reads the one spelling that agents write, quicker than the library.
// It leaves the days that not every month has to that.
func usualTime(text []byte) (t time.Time, ok bool) {
	const layout = "2000-00-00T00:00:00.000Z"
	if len(text) != len(layout) {
		return t, false
	}
	// Eight bytes at a time: a digit may differ from the layout by up to 9, and a sign not at all.
	var wrong uint64
	for i, digits := range [...]uint64{0x00_09_09_00_09_09_00_00, 0x09_09_00_09_09_00_09_09, 0x00_09_09_09_00_09_09_00} {
		differs := binary.LittleEndian.Uint64(text[8*i:]) ^ binary.LittleEndian.Uint64([]byte(layout)[8*i:])
		wrong |= (differs | (differs + (0x7f*ones - digits))) & highs
	}
	two := func(i int) int { return int(text[i]-'0')*10 + int(text[i+1]-'0') }
	month, day, hour, minute, second := two(5), two(8), two(11), two(14), two(17)
	if wrong != 0 || month < 1 || month > 12 || day < 1 || day > 28 || hour > 23 || minute > 59 || second > 59 {
		return t, false
	}
	return time.Date(2000+two(2), time.Month(month), day, hour, minute, second, (two(20)*10+int(text[22]-'0'))*1e6, time.UTC), true
}

// looseTime reads the spellings that other tools turn RFC 3339 into. With no zone it is UTC.
func looseTime(text string) time.Time {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700", "Z07", ""} {
		if t, err := time.Parse("2006-01-02T15:04:05"+zone, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// A Parser is [Parse] for many small documents in turn, such as a database's
// rows. It reuses its memory, so a result is valid only until the next call.
type Parser struct{ scanner scanner }

// Parse indexes the one JSON value in text.
func (p *Parser) Parse(text []byte) (Value, error) {
	if len(text) <= maxRecordBytes {
		if end, err := p.scanner.scan(text); err == nil && end == len(text) {
			return Value{s: &p.scanner}, nil
		}
	}
	return Parse(text) // for trailing space, or to word the error
}

var simpleEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// unquote decodes the inside of a JSON string. Lone surrogates and invalid
// UTF-8 become U+FFFD, and a backslash that starts no escape stays as it is.
func unquote(raw []byte) string {
	if !utf8.Valid(raw) {
		raw = bytes.ToValidUTF8(raw, []byte(string(utf8.RuneError)))
	}
	slash := bytes.IndexByte(raw, '\\')
	if slash < 0 {
		return string(raw)
	}
	var out strings.Builder
	out.Grow(len(raw))
	for ; slash >= 0; slash = bytes.IndexByte(raw, '\\') {
		out.Write(raw[:slash])
		r, size := unescape(raw[slash:])
		out.WriteRune(r)
		raw = raw[slash+size:]
	}
	out.Write(raw)
	return out.String()
}

// unescape decodes the escape that starts raw.
func unescape(raw []byte) (r rune, size int) {
	if len(raw) > 1 && simpleEscapes[raw[1]] != 0 {
		return rune(simpleEscapes[raw[1]]), 2
	}
	r, ok := codeUnit(raw)
	if !ok {
		return '\\', 1
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	low, _ := codeUnit(raw[6:])
	if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
		return pair, 12
	}
	return utf8.RuneError, 6
}

// codeUnit reads a \uXXXX escape.
func codeUnit(raw []byte) (rune, bool) {
	if len(raw) < 6 || raw[0] != '\\' || raw[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], raw[2:6]); err != nil {
		return 0, false
	}
	return rune(unit[0])<<8 | rune(unit[1]), true
}
