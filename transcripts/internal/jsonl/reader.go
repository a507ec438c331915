// Package jsonl reads files of JSON records quickly, in bounded memory, and
// whatever has happened to them.
//
// Start with [NewReader], call [Reader.Next] until it returns false,
// and take each record apart with the methods of [Value]. [Parse] does the same
// for one document in memory.
//
// Nine tenths of an agent's history is tool output that nobody wants, which is
// why this is not a use of the JSON library: one pass checks a record's grammar
// and notes where its values lie, jumping over each string to its closing
// quote, and only the strings that are asked for get decoded. The inside of a
// string is the one thing left unchecked, so that raw line breaks, invalid
// UTF-8 and lone surrogates cost nothing. A torn record, or two glued together,
// always breaks the grammar and is never taken for a whole one.
package jsonl

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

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
		if r.recoverRecord(err) {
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
	case r.sawNUL && bytes.IndexByte(r.rest()[:n], 0) >= 0:
		// A hole left by a crash can join the start of one record to the end of another.
		return 0, errHole
	case r.damage.afterDamage && !r.fillsLine(n) && !r.isRecord(r.Record()):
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
	r.damage.afterDamage = false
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

// maxProblems keeps a file of another kind from producing a warning per line.
const maxProblems = 100

var (
	errNotRecord = errors.New("not a JSON record")
	errHole      = errors.New("the record is broken by NUL bytes")
)

// A Problem is damage that the reader met. It never quotes the file, which may
// hold secrets.
type Problem struct {
	Line    int
	Message string
}

type damage struct {
	problems    []Problem
	unlisted    int
	lastLine    int
	afterDamage bool  // the last thing read was damaged, so this may be its inside
	wasted      int64 // bytes scanned in vain
}

// report notes a problem, once per line.
func (d *damage) report(line int, message string) {
	switch {
	case line == d.lastLine:
	case len(d.problems) < maxProblems:
		d.problems = append(d.problems, Problem{line, message})
	default:
		d.unlisted++
	}
	d.lastLine = line
}

// Reject lists the current record as a problem, for a reason of the caller's.
func (r *Reader) Reject(message string) { r.damage.report(r.recordLine, message) }

// Problems lists the damage met so far, in the order of the file.
func (r *Reader) Problems() []Problem {
	d := &r.damage
	if d.unlisted == 0 {
		return d.problems
	}
	more := fmt.Sprintf("%d more lines, up to this one, are damaged", d.unlisted)
	return append(slices.Clip(d.problems), Problem{d.lastLine, more})
}

// mayRetry keeps the time spent on recovery in proportion to the stream's size,
// even if every line of it opens a record that never closes.
func (r *Reader) mayRetry() bool {
	return r.damage.wasted < 16*(r.lineEnd+1<<20)
}

func (r *Reader) skipDamagedLine(cause error) {
	r.damage.report(r.line, "skipped: "+cause.Error())
	r.damage.afterDamage = true
	r.skipLine()
}

// recoverRecord deals with a line that starts with damage. It reports whether it
// found a whole record further along, as when an agent appends after a crash.
func (r *Reader) recoverRecord(cause error) bool {
	if errors.Is(cause, errCutShort) && !r.lineEnded {
		// Whatever looks whole in here is a part of the record still being written.
		r.damage.report(r.line, "the last record is unfinished; it will be read once it is complete")
		r.skipLine()
		return false
	}
	pastLimit := errors.Is(cause, errTooDeep) || errors.Is(cause, errTooWide)
	for !pastLimit && r.mayRetry() {
		brace := bytes.IndexByte(r.rest()[1:r.lineLeft()], '{')
		if brace < 0 {
			break
		}
		r.consume(1 + brace)
		if n, err := r.scanRecord(); err == nil && r.endsRecord(n) && r.isRecord(r.Record()) {
			r.damage.report(r.line, "skipped a torn record; the whole one after it on this line was read")
			r.accept(n)
			return true
		}
		r.damage.wasted += int64(len(r.scanner.nodes))
	}
	r.skipDamagedLine(cause)
	return false
}

// endsRecord reports whether what follows the next n bytes could follow a
// record. A nested object is followed by a comma or a bracket.
func (r *Reader) endsRecord(n int) bool {
	after := bytes.TrimLeft(r.rest()[n:], " \t\r")
	return len(after) == 0 || after[0] == '\n' || after[0] == '{' || after[0] == 0
}

// hasRawLineBreak tells a record whose strings span lines from one that is
// only pretty-printed.
func (s *scanner) hasRawLineBreak() bool {
	return slices.ContainsFunc(s.nodes, func(n node) bool {
		return s.text[n.start] == '"' && bytes.IndexByte(s.text[n.start:n.end], '\n') >= 0
	})
}
