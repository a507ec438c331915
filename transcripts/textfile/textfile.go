// Package textfile reads small text files as people and their editors save
// them: in UTF-8, or in UTF-16 with a byte-order mark, and JSON with
// comments and trailing commas.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text without its byte-order mark, and as UTF-8 if the
// mark says UTF-16. Line endings are left alone.
func Decode(data []byte) []byte {
	// The decoder replaces what it cannot decode, so it never fails.
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// LineAt returns the 1-based line that holds the byte at offset.
func LineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}
