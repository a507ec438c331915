package shared

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// A copy is held in memory while it is read. A session's copies are read until they add up to maxSession.
const (
	maxCopy    = 256 << 20
	maxSession = 2 << 30
)

// Parsed copies are kept for their first reading up to maxKept. A record takes about recordBytes besides its text.
const (
	maxKept     = 32 << 20
	recordBytes = 200
)

// stored is one copy of a session: blobs in a repository, or files.
type stored struct {
	metadata
	path string
	// source is the project in which it lies.
	source project.Project
	author *author
	// content is the same for copies with the same bytes, and changes when they do.
	content string
	size    int64
	// unreadable is the reason, if it is known without trying.
	unreadable string

	repository *repository
	chunks     []object
	files      []string
	// markdown is set for SpecStory's.
	markdown *markdownHeader
	// plain is set if it is known to be for [readPlain].
	plain bool
	kept  atomic.Pointer[parsed]
}

// copyReader reads copies into one buffer, with one git process for each repository.
type copyReader struct {
	blobs map[*repository]*blobReader
	data  []byte
}

// copyReaders spares each session a buffer as long as its transcript.
var copyReaders = sync.Pool{New: func() any { return &copyReader{blobs: map[*repository]*blobReader{}} }}

func newCopyReader() *copyReader {
	reader, _ := copyReaders.Get().(*copyReader)
	return reader
}

// Close ends the processes.
func (r *copyReader) Close() {
	for _, reader := range r.blobs {
		reader.Close()
	}
	clear(r.blobs)
	copyReaders.Put(r)
}

// bytesOf joins a copy's chunks. The result is valid until the next call.
func (r *copyReader) bytesOf(ctx context.Context, c *stored) (data []byte, err error) {
	data = slices.Grow(r.data[:0], int(c.size)+len(c.chunks)+len(c.files))
	for _, path := range c.files {
		if data, err = appendFile(data, path, maxCopy-int64(len(data))); err != nil {
			return nil, err
		}
	}
	for _, chunk := range c.chunks {
		if r.blobs[c.repository] == nil {
			reader, err := c.repository.blobs(ctx)
			if err != nil {
				return nil, err
			}
			r.blobs[c.repository] = reader
		}
		if data, err = r.blobs[c.repository].appendTo(data, chunk); err != nil {
			return nil, err
		}
	}
	r.data = data
	return data, nil
}

// appendFile adds at most limit bytes of a file, and a line break.
func appendFile(data []byte, path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffer := bytes.NewBuffer(data)
	_, err = buffer.ReadFrom(io.LimitReader(file, limit))
	return append(buffer.Bytes(), '\n'), err
}

var (
	errUnknown = errors.New("no reader knows its layout")
	errEmpty   = errors.New("nothing was said in it")
)

// recognize has the agents' own readers describe a copy. The ref's Read uses data.
func (f *Finder) recognize(ctx context.Context, c *stored, data []byte) (transcripts.Ref, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return transcripts.Ref{}, errEmpty
	}
	// The readers would unpack it, to any size.
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return transcripts.Ref{}, errUnknown
	}
	input := transcripts.Input{Path: c.path, Data: data, SharedIn: f.dirOf(c)}
	if c.isPlain(data) {
		transcript, err := readPlain(ctx, input, f.Agents)
		if err != nil {
			return transcripts.Ref{}, err
		}
		read := func(context.Context, transcripts.ReadOptions) (*transcripts.Transcript, error) {
			return transcript, nil
		}
		return transcripts.Ref{Agent: f.agentOf(c), Started: transcript.Records[0].Time, Read: read}, nil
	}
	for _, source := range f.Agents {
		listing, recognized := source.Recognize(ctx, input)
		switch {
		case !recognized:
		case len(listing.Refs) > 0:
			return listing.Refs[max(0, slices.IndexFunc(listing.Refs, func(ref transcripts.Ref) bool { return ref.ID == c.session }))], nil
		case len(listing.Errors) > 0:
			return transcripts.Ref{}, errUnknown
		default:
			return transcripts.Ref{}, errEmpty
		}
	}
	return transcripts.Ref{}, errUnknown
}

// read joins what the copies of a session have. They come in the order of [readable].
func (f *Finder) read(ctx context.Context, copies []*stored, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
	reader := newCopyReader()
	defer reader.Close()
	var whole *transcripts.Transcript
	var problems []transcripts.Problem
	var failure error
	var spent int64
	var wholeIsOriginal bool
	for rest := slices.Clone(copies); len(rest) > 0; {
		c := rest[0]
		if spent += c.size; spent > maxSession {
			problems = append(problems, transcripts.Problem{Path: c.path, Message: fmt.Sprintf("this and %d smaller copies were not read: the session's copies pass 2 GiB", len(rest)-1)})
			break
		}
		next := c.kept.Swap(nil)
		if next == nil || options.ToolOutput {
			data, err := reader.bytesOf(ctx, c)
			if err != nil {
				return nil, err
			}
			next = f.parse(ctx, c, data, rest[1:], options)
		}
		rest = slices.DeleteFunc(rest[1:], func(other *stored) bool { return next.startsWith[other] })
		switch err := next.err; {
		case errors.Is(err, errEmpty):
		case err != nil:
			failure, problems = err, append(problems, transcripts.Problem{Path: c.path, Message: "this copy was passed over: " + err.Error()})
		case whole == nil:
			whole, wholeIsOriginal = next.transcript, next.isOriginal
		default:
			problems = append(problems, next.transcript.Problems...)
			whole = merge(whole, next.transcript, likenessOf(wholeIsOriginal, next.isOriginal))
		}
	}
	if whole == nil {
		whole = &transcripts.Transcript{Current: transcripts.NoParent}
	} else {
		failure = nil
	}
	whole.Problems = append(whole.Problems, problems...)
	return whole, errors.Join(failure, ctx.Err())
}

// parsed is all that is needed of a copy's bytes.
type parsed struct {
	transcript *transcripts.Transcript
	err        error
	// isOriginal is set for the agent's own file.
	isOriginal bool
	// startsWith has the session's other copies that add nothing to it.
	startsWith map[*stored]bool
}

func (f *Finder) parse(ctx context.Context, c *stored, data []byte, others []*stored, options transcripts.ReadOptions) *parsed {
	p := &parsed{isOriginal: c.markdown == nil && !c.isPlain(data), startsWith: map[*stored]bool{}}
	for _, other := range others {
		p.startsWith[other] = other.isStartOf(data)
	}
	p.transcript, p.err = f.transcriptOf(ctx, c, data, options)
	return p
}

// keep parses a copy that had to be unpacked to be listed, since unpacking is most of the work of reading.
func (f *Finder) keep(ctx context.Context, c *stored, data []byte, others []*stored) {
	if f.keptBytes > maxKept || c.repository == nil {
		return
	}
	p := f.parse(ctx, c, data, others, transcripts.ReadOptions{})
	if p.err != nil {
		return
	}
	p.transcript.Records = slices.Clone(p.transcript.Records) // without the room to grow
	for i := range p.transcript.Records {
		f.keptBytes += recordBytes + len(p.transcript.Records[i].Text)
	}
	c.kept.Store(p)
}

func (f *Finder) transcriptOf(ctx context.Context, c *stored, data []byte, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
	if c.markdown != nil {
		return readMarkdown(string(textfile.Decode(data)), f.Agents), nil
	}
	ref, err := f.recognize(ctx, c, data)
	if err != nil {
		return nil, err
	}
	transcript, err := ref.Read(ctx, transcripts.ReadOptions{ToolOutput: options.ToolOutput})
	if err != nil {
		return nil, err
	}
	for i := range transcript.Records {
		transcript.Records[i].Dir = "" // a directory on another machine
	}
	return transcript, nil
}

// isStartOf tells by the blob's id, so most earlier copies of a growing log are never read.
func (c *stored) isStartOf(data []byte) bool {
	return len(c.chunks) == 1 && c.size <= int64(len(data)) && c.repository.objectID("blob", data[:c.size]) == c.content
}

// objectID is git's name for an object with this content.
func (r *repository) objectID(kind string, data []byte) string {
	hash := sha1.New()
	if r.sha256 {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "%s %d\x00", kind, len(data))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil))
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
