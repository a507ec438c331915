// Package textfile reads small text files as people and their editors save
// them: with or without a byte-order mark, in UTF-8 or UTF-16, and JSON with
// comments and trailing commas.
package textfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

// encoding is how a file's text was stored. The zero value is plain UTF-8.
type encoding struct {
	mark string
	// order is nil for UTF-8.
	order binary.ByteOrder
}

// Decode returns a file's text as UTF-8 without a byte-order mark. Line endings are left alone.
func Decode(data []byte) []byte {
	stored := detect(data)
	data = data[len(stored.mark):]
	if stored.order == nil {
		return data
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = stored.order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

func detect(data []byte) encoding {
	for _, stored := range []encoding{
		{mark: "\xef\xbb\xbf"},
		{mark: "\xff\xfe", order: binary.LittleEndian},
		{mark: "\xfe\xff", order: binary.BigEndian},
	} {
		if bytes.HasPrefix(data, []byte(stored.mark)) {
			return stored
		}
	}
	// Our files start with ASCII, so unmarked UTF-16 shows in its zero bytes.
	if len(data) >= 4 && len(data)%2 == 0 {
		switch [4]bool{data[0] == 0, data[1] == 0, data[2] == 0, data[3] == 0} {
		case [4]bool{false, true, false, true}:
			return encoding{order: binary.LittleEndian}
		case [4]bool{true, false, true, false}:
			return encoding{order: binary.BigEndian}
		}
	}
	return encoding{}
}

// LineAt returns the 1-based line that holds the byte at offset.
func LineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}
