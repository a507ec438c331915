package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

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
	problems []Problem
	unlisted int
	lastLine int
	adrift   bool  // the last thing read was damaged, so this may be its inside
	wasted   int64 // bytes scanned in vain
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
	r.damage.adrift = true
	r.skipLine()
}

// salvage deals with a line that starts with damage. It reports whether it
// found a whole record further along, as when an agent appends after a crash.
func (r *Reader) salvage(cause error) bool {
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
