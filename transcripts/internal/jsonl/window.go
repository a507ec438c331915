package jsonl

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

const (
	// firstRead is small because a listing wants only the first record.
	firstRead = 2 << 10
	// chunkSize keeps what was just read in the processor's cache while it is scanned.
	chunkSize = 128 << 10
	// growth is steep because only the pages that get filled cost memory,
	// whereas every smaller buffer on the way was filled.
	growth = 8
)

var newline = []byte{'\n'}

// buffers is the memory that reading an ordinary file takes.
type buffers struct {
	text  [2 * chunkSize]byte
	nodes [1024]node
}

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// A window holds the part of a stream that has been read and not yet consumed.
type window struct {
	src      io.Reader
	pooled   *buffers
	buf      []byte
	pos      int   // buf[pos:] is not consumed yet
	offset   int64 // of buf[pos] in the stream
	line     int   // of buf[pos], from 1
	readSize int
	sawNUL   bool  // somewhere in what was read
	err      error // why src gives no more; io.EOF at its end
}

func newWindow(src io.Reader) window {
	pooled, _ := bufferPool.Get().(*buffers)
	return window{src: src, pooled: pooled, buf: pooled.text[:0], line: 1, readSize: firstRead}
}

func (w *window) release() {
	if w.pooled != nil {
		bufferPool.Put(w.pooled)
	}
	w.pooled, w.buf, w.pos = nil, nil, 0
	if w.err == nil {
		w.err = io.EOF
	}
}

// detach empties the window, and returns the stream from the start of what it held.
func (w *window) detach() io.Reader {
	held := bytes.NewReader(bytes.Clone(w.rest()))
	w.buf, w.pos, w.err = w.buf[:0], 0, nil
	return io.MultiReader(held, w.src)
}

func (w *window) rest() []byte { return w.buf[w.pos:] }

func (w *window) full() bool { return len(w.rest()) > maxRecordBytes }

func (w *window) consume(n int) {
	w.line += bytes.Count(w.buf[w.pos:w.pos+n], newline)
	w.pos += n
	w.offset += int64(n)
}

// fill reads one more chunk, which may move rest. It returns false at the end
// of the stream, and when rest is longer than any record may be.
func (w *window) fill() bool {
	if w.err != nil || w.full() {
		return false
	}
	if rest := w.rest(); cap(w.buf)-len(w.buf) < w.readSize || len(rest) == 0 {
		// Moving rest must free at least as much as it copies, or a long record would take quadratic time.
		const largest = maxRecordBytes + chunkSize
		if len(rest) > cap(w.buf)/2 && cap(w.buf) < largest {
			w.buf = make([]byte, 0, min(growth*cap(w.buf)+chunkSize, largest))
		}
		w.buf, w.pos = append(w.buf[:0], rest...), 0
	}
	n, err := io.ReadAtLeast(w.src, w.buf[len(w.buf):len(w.buf)+w.readSize], 1)
	w.sawNUL = w.sawNUL || bytes.IndexByte(w.buf[len(w.buf):len(w.buf)+n], 0) >= 0
	w.buf, w.err = w.buf[:len(w.buf)+n], err
	w.readSize = min(w.readSize*growth, chunkSize)
	return n > 0
}

// double reads until rest is twice as long, and reports whether it grew at all.
func (w *window) double() bool {
	had := len(w.rest())
	for w.fill() && len(w.rest()) < 2*had { //nolint:revive // fill does the work
	}
	return len(w.rest()) > had
}

// lineLength reads to the end of the current line, and returns its length
// without the line break and whether it has one.
func (w *window) lineLength() (n int, ended bool) {
	for {
		if i := bytes.IndexByte(w.rest()[n:], '\n'); i >= 0 {
			return n + i, true
		}
		if n = len(w.rest()); !w.fill() {
			return n, false
		}
	}
}

// skipLine consumes the rest of a line, however long, without holding it.
func (w *window) skipLine() {
	for {
		if i := bytes.IndexByte(w.rest(), '\n'); i >= 0 {
			w.consume(i)
			return
		}
		if w.consume(len(w.rest())); !w.fill() {
			return
		}
	}
}

// failure returns the error that ended the stream early, if one did.
func (w *window) failure() error {
	if errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}
