package jsonl

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"hmem-import/transcripts/textfile"
)

const (
	utf8BOM   = "\xef\xbb\xbf"
	gzipMagic = "\x1f\x8b\x08"
)

// A Reader yields the whole JSON objects of a stream. They are usually one to a
// line, but may be pretty-printed, run together or wrapped in an array, and the
// stream may be gzipped, UTF-16 or start with a byte order mark. Damage costs
// only the damaged record, and is listed by [Reader.Problems].
type Reader struct {
	window
	scanner  scanner
	isRecord func(Value) bool
	plain    bool

	recordLine   int
	recordOffset int64

	lineEnd   int64 // offset of the end of the line being read
	lineEnded bool  // a line break is at lineEnd
	inArray   bool
	damage    damage
}

// NewReader reads records from src. Inside a damaged line, isRecord tells a
// record worth recovering from an object that was merely nested in the broken
// one, so it should be strict. Sound lines are yielded without asking it.
func NewReader(src io.Reader, isRecord func(Value) bool) *Reader {
	r := &Reader{window: newWindow(src), isRecord: isRecord, plain: true, lineEnd: -1}
	r.scanner.nodes = r.pooled.nodes[:0]
	if r.startsWith(gzipMagic) {
		archive, err := gzip.NewReader(r.detach())
		if r.src, r.plain = archive, false; err != nil {
			r.err = fmt.Errorf("reading gzip header: %w", err)
		}
	}
	// UTF-8, which has neither byte, is spared the decoder's copying.
	if r.startsWith("\xff") || r.startsWith("\xfe") {
		r.src, r.plain = textfile.NewReader(r.detach()), false
	}
	return r
}

// Close releases the reader's memory.
func (r *Reader) Close() { r.release() }

// Record returns the record that Next found. It is valid until Next or Close is called.
func (r *Reader) Record() Value { return Value{s: &r.scanner} }

// Line returns the line on which the record starts, from 1.
func (r *Reader) Line() int { return r.recordLine }

// Offset returns where the record starts in the stream's text, and whether that
// is also its offset in the stream, as it is unless that is gzipped or UTF-16.
func (r *Reader) Offset() (offset int64, plain bool) { return r.recordOffset, r.plain }

// InArray reports whether the records are wrapped in an array.
func (r *Reader) InArray() bool { return r.inArray }

// Err returns the I/O error that made Next stop early, if any.
func (r *Reader) Err() error {
	if err := r.failure(); !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return nil // a cut-off archive is damage like any other
}

// Next moves to the next record, and returns false at the end of the stream.
func (r *Reader) Next() bool { return r.next(maxProblems + 1) }

// Sniff is Next for a stream that may not be JSON at all: it gives up after a
// few damaged lines.
func (r *Reader) Sniff() bool { return r.next(4) }

func (r *Reader) next(tooManyProblems int) bool {
	for len(r.damage.problems) < tooManyProblems && r.skipFiller() {
		if r.offset > r.lineEnd {
			n, ended := r.lineLength()
			r.lineEnd, r.lineEnded = r.offset+int64(n), ended
			if n > maxRecordBytes {
				r.skipDamagedLine(errTooLong)
				continue
			}
		}
		n, err := r.scanRecord()
		if err == nil {
			r.accept(n)
			return true
		}
		if r.salvage(err) {
			return true
		}
	}
	if errors.Is(r.failure(), io.ErrUnexpectedEOF) {
		r.damage.report(r.line, "the compressed file is cut short; what came before was read")
	}
	return false
}

// lineLeft is the number of bytes between the reader's place and the end of its line.
func (r *Reader) lineLeft() int { return int(r.lineEnd - r.offset) }

// skipFiller consumes what may stand between records, and reports whether
// anything follows.
func (r *Reader) skipFiller() bool {
	for len(r.rest()) > 0 || r.fill() {
		rest := r.rest()
		switch c := rest[0]; {
		case c == '\n' || c == '\r' || c == ' ' || c == '\t':
			_, n := peek(rest, 0)
			r.consume(n)
		case c == 0:
			r.damage.report(r.line, "skipped NUL bytes, as a crash leaves them")
			r.consume(len(rest) - len(bytes.TrimLeft(rest, "\x00")))
		case c == utf8BOM[0] && r.startsWith(utf8BOM): // not only at the start: files get concatenated
			r.consume(len(utf8BOM))
		case c == '[' && r.recordLine == 0 && !r.inArray && r.damage.lastLine == 0:
			r.inArray = true
			r.consume(1)
		case (c == ',' || c == ']') && r.inArray, c == endOfFileMark:
			r.consume(1)
		default:
			return true
		}
	}
	return false
}

// endOfFileMark is the Ctrl-Z that Windows' copy command appends.
const endOfFileMark = 0x1a

func (r *Reader) startsWith(prefix string) bool {
	for len(r.rest()) < len(prefix) && r.fill() { //nolint:revive // fill does the work
	}
	return bytes.HasPrefix(r.rest(), []byte(prefix))
}

// scanRecord indexes the object at the reader's place, and returns its length.
func (r *Reader) scanRecord() (int, error) {
	if r.rest()[0] != '{' {
		return 0, errNotRecord
	}
	n, err := r.scanLines()
	switch {
	case err != nil:
		return 0, err
	case bytes.IndexByte(r.rest()[:n], 0) >= 0:
		// A hole left by a crash can join the start of one record to the end of another.
		return 0, errHole
	case r.damage.adrift && !r.fillsLine(n) && !r.isRecord(r.Record()):
		return 0, errNotRecord
	}
	return n, nil
}

// scanLines scans the current line, and further ones if the value runs on.
func (r *Reader) scanLines() (int, error) {
	n, err := r.scanner.scan(r.rest()[:r.lineLeft()])
	if err == nil {
		return n, nil
	}
	r.damage.wasted += int64(n)
	if !errors.Is(err, errCutShort) || !r.lineEnded || !r.mayRetry() {
		return 0, err
	}
	for {
		if n, err = r.scanner.scan(r.rest()); err == nil {
			return n, nil
		}
		r.damage.wasted += int64(n)
		switch {
		case errors.Is(err, errSyntax):
			return 0, errCutShort // what follows is not its continuation
		case !errors.Is(err, errCutShort):
			return 0, err
		case r.full():
			return 0, errTooLong
		case !r.double():
			return 0, err
		}
	}
}

// fillsLine reports whether the next n bytes are all that is left of the line.
func (r *Reader) fillsLine(n int) bool {
	left := r.lineLeft()
	_, next := peek(r.rest()[:left], n)
	return next == left
}

// accept makes the n bytes just scanned the current record.
func (r *Reader) accept(n int) {
	r.recordLine, r.recordOffset = r.line, r.offset
	r.damage.adrift = false
	if n <= r.lineLeft() { // no line break to count
		r.pos += n
		r.offset += int64(n)
		return
	}
	if r.scanner.hasRawLineBreak() {
		r.damage.report(r.line, "the record has raw line breaks inside a string; it was read all the same")
	}
	r.consume(n)
}
