package jsonl

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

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
