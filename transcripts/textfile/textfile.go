// Package textfile reads small text files as people and their editors save
// them: with or without a byte-order mark, in UTF-8 or UTF-16, and JSON with
// comments and trailing commas.
package textfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

// Encoding is how a file's text was stored. The zero value is plain UTF-8.
type Encoding struct {
	mark string
	// order is nil for UTF-8.
	order interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
}

// Decode returns a file's text as UTF-8 without a byte-order mark, and how to
// store it the same way again. Line endings are left alone.
func Decode(data []byte) ([]byte, Encoding) {
	encoding := detect(data)
	data = data[len(encoding.mark):]
	if encoding.order == nil {
		return data, encoding
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = encoding.order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units))), encoding
}

// Encode is the inverse of [Decode].
func (e Encoding) Encode(text []byte) []byte {
	data := []byte(e.mark)
	if e.order == nil {
		return append(data, text...)
	}
	for _, unit := range utf16.Encode(bytes.Runes(text)) {
		data = e.order.AppendUint16(data, unit)
	}
	return data
}

func detect(data []byte) Encoding {
	for _, encoding := range []Encoding{
		{mark: "\xef\xbb\xbf"},
		{mark: "\xff\xfe", order: binary.LittleEndian},
		{mark: "\xfe\xff", order: binary.BigEndian},
	} {
		if bytes.HasPrefix(data, []byte(encoding.mark)) {
			return encoding
		}
	}
	// Our files start with ASCII, so unmarked UTF-16 shows in its zero bytes.
	if len(data) >= 4 && len(data)%2 == 0 {
		switch [4]bool{data[0] == 0, data[1] == 0, data[2] == 0, data[3] == 0} {
		case [4]bool{false, true, false, true}:
			return Encoding{order: binary.LittleEndian}
		case [4]bool{true, false, true, false}:
			return Encoding{order: binary.BigEndian}
		}
	}
	return Encoding{}
}

// LineAt returns the 1-based line that holds the byte at offset.
func LineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}
