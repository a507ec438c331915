package jsonl

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
)

const (
	utf8BOM   = "\xef\xbb\xbf"
	gzipMagic = "\x1f\x8b\x08"
)

// decode puts in front of the stream whatever turns it into UTF-8 text, and
// reports whether it was that already.
func (r *Reader) decode() (plain bool) {
	plain = true
	if r.startsWith(gzipMagic) {
		plain = false
		archive, err := gzip.NewReader(r.detach())
		if r.src = archive; err != nil {
			r.err = fmt.Errorf("reading gzip header: %w", err)
		}
	}
	if order, ok := r.utf16Order(); ok {
		plain = false
		r.src = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(r.detach())
	}
	return plain
}

// utf16Order recognises UTF-16 by its byte order mark, or by the NUL beside the
// brace and the quote that open the first record.
func (r *Reader) utf16Order() (unicode.Endianness, bool) {
	if r.startsWith("\xff\xfe") || r.startsWith("{\x00\"\x00") {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, r.startsWith("\xfe\xff") || r.startsWith("\x00{\x00\"")
}

// detach empties the window, and returns the stream from the start of what it held.
func (w *window) detach() io.Reader {
	held := bytes.NewReader(bytes.Clone(w.rest()))
	w.buf, w.pos, w.err = w.buf[:0], 0, nil
	return io.MultiReader(held, w.src)
}
