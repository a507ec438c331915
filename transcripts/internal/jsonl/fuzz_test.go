package jsonl

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

func addSeeds(f *testing.F) {
	f.Helper()
	for _, seed := range []string{
		record("a"), record("a")[:30] + record("b") + "\n", "{\"t\":\"a\nb\"}\n{}", `[0,-0.1E+2,1e5,01]`, ` {"a" : [ ] } `,
		`{"\u0069d":"\ud83e\uddfe \ud83e \u0000 \q \u12","a long name of a member":"\\\\"}`, "\xff\xfe{\x00}\x00", `{"a":1,}`,
	} {
		f.Add([]byte(seed))
	}
}

// blankStrings empties every string, whose insides the scanner does not check.
func blankStrings(text []byte) []byte {
	var out []byte
	inside := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inside = !inside
			out = append(out, c)
		case !inside:
			out = append(out, c)
		case c == '\\':
			i++
		}
	}
	return out
}

// FuzzParse holds the scanner to the grammar and the values of jsontext.
func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text)
		if valid := jsontext.Value(blankStrings(text)).IsValid(lenient...); valid != (err == nil) {
			t.Fatalf("jsontext finds it valid: %v; Parse: %v", valid, err)
		}
		if utf8.Valid(text) && jsontext.Value(text).IsValid(lenient...) {
			compare(t, v, jsontext.NewDecoder(bytes.NewReader(text), lenient...))
		}
	})
}

func compare(t *testing.T, v Value, dec *jsontext.Decoder) {
	t.Helper()
	token, _ := dec.ReadToken()
	switch kind := token.Kind(); kind {
	case '"':
		if v.Str() != token.String() || string(v.Word()) != token.String() {
			t.Fatalf("decoded %q, want %q", v.Str(), token.String())
		}
	case '{', '[':
		for inner := range v.All() {
			if kind == '{' {
				if name, _ := dec.ReadToken(); nameOf(inner) != name.String() || !v.Get(name.String()).Exists() {
					t.Fatalf("member %q, want %q", nameOf(inner), name.String())
				}
			}
			compare(t, inner, dec)
		}
		if closing, _ := dec.ReadToken(); closing.Kind() != kind+2 {
			t.Fatalf("%s ended before %v", v.Raw(), closing)
		}
	default:
		if string(v.Raw()) != token.String() {
			t.Fatalf("read %s, want %v", v.Raw(), token)
		}
	}
}

// FuzzReader checks that every record is whole and lies where the reader says,
// and that no damage swallows a sound line after it.
func FuzzReader(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, damage []byte) {
		text := string(damage) + "\n" + record("last") + "\n"
		r := NewReader(iotest.HalfReader(strings.NewReader(text)), hasID)
		defer r.Close()
		last := ""
		for r.Next() {
			last = string(r.Record().Raw())
			if !jsontext.Value(blankStrings([]byte(last))).IsValid(lenient...) {
				t.Fatalf("yielded %q", last)
			}
			if at, plain := r.Offset(); plain && (!strings.HasPrefix(text[at:], last) || r.Line() != 1+strings.Count(text[:at], "\n")) {
				t.Fatalf("%q is not at offset %d, line %d", last, at, r.Line())
			}
		}
		if r.plain && errors.Is(r.err, io.EOF) && last != record("last") {
			t.Fatalf("the last record read is %q", last)
		}
	})
}

// nameOf returns the name that a value has in its object.
func nameOf(v Value) string {
	n := &v.s.nodes[v.index]
	return unquote(v.s.text[n.name:n.nameEnd])
}
