// Package histfile holds what the readers of JSONL histories share: opening a
// file as records, listing many files at once, and the shapes of content that
// every model API has.
package histfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/project"
)

// File is an open history.
type File struct {
	*jsonl.Reader
	path   string
	stream io.ReadCloser
}

// Open starts reading an input; see [jsonl.NewReader] for isRecord.
func Open(input transcripts.Input, isRecord func(jsonl.Value) bool) (*File, error) {
	stream, err := input.Open()
	if err != nil {
		return nil, WithRemedy(err)
	}
	return &File{Reader: jsonl.NewReader(stream, isRecord), path: input.Path, stream: stream}, nil
}

// Close releases the file.
func (f *File) Close() {
	f.Reader.Close()
	_ = f.stream.Close() // nothing was written, so nothing can be lost
}

// Each calls yield with every record until it returns false, and returns the damage met.
func (f *File) Each(ctx context.Context, yield func(jsonl.Value) bool) ([]transcripts.Problem, error) {
	for n := 0; f.Next() && yield(f.Record()); n++ {
		if n%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if err := f.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w: restore the file from a backup, or move it away", f.path, err)
	}
	return Problems(f.path, f.Reader), nil
}

// Problems returns the damage that a reader has met in the file at path.
func Problems(path string, reader *jsonl.Reader) []transcripts.Problem {
	var problems []transcripts.Problem
	for _, problem := range reader.Problems() {
		problems = append(problems, transcripts.Problem{Path: path, Line: problem.Line, Message: problem.Message})
	}
	return problems
}

// Fingerprint changes whenever the file does. It is empty for a pipe.
func (f *File) Fingerprint() string {
	if info := f.stat(); info != nil {
		return Fingerprint(info)
	}
	return ""
}

// Expect guesses how many of something the file holds from their usual size.
// Making room at once spares the collector a quarter of its work.
func (f *File) Expect(bytesEach int64) int {
	const least, most = 8, 1 << 14
	if info := f.stat(); info != nil {
		return int(min(least+info.Size()/bytesEach, most))
	}
	return least
}

func (f *File) stat() fs.FileInfo {
	file, ok := f.stream.(*os.File)
	if !ok {
		return nil
	}
	info, _ := file.Stat() // nil on failure
	return info
}

// Fingerprint sums up a file's size and time of change.
func Fingerprint(info fs.FileInfo) string {
	return strconv.FormatInt(info.Size(), 36) + "@" + strconv.FormatInt(info.ModTime().UnixNano(), 36)
}

// WithRemedy adds what to do about an error from the file system.
func WithRemedy(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: check its permissions", err)
	}
	return err
}

// HoldsNoLine reports whether a file is blank or ends inside its first line, as
// it does in the moment when an agent creates it.
func HoldsNoLine(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const longestFirstLine = 64 << 10
	head, err := io.ReadAll(io.LimitReader(file, longestFirstLine))
	head = bytes.TrimLeft(head, " \t\r\n\ufeff")
	return err == nil && (len(head) == 0 || (head[0] == '{' && !bytes.Contains(head, []byte("\n"))))
}

// Folder is what a folder holds, as sorted paths. A link counts as what it points to.
type Folder struct {
	Exists         bool
	Files, Folders []string
}

// ReadFolder lists a folder. It is no error if there is none.
func ReadFolder(dir string) (Folder, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Folder{}, nil
	}
	folder := Folder{Exists: true}
	for _, entry := range entries {
		path, mode := filepath.Join(dir, entry.Name()), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			if info, err := os.Stat(path); err == nil {
				mode = info.Mode()
			}
		}
		switch {
		case strings.HasPrefix(entry.Name(), "."): // lock folders, editors' and macOS's side files
		case mode.IsDir():
			folder.Folders = append(folder.Folders, path)
		case mode.IsRegular():
			folder.Files = append(folder.Files, path)
		}
	}
	return folder, WithRemedy(err)
}

// HasExtension reports whether path ends in extension, gzipped or not.
func HasExtension(path, extension string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, ".gz"), extension)
}

// Stem returns a file's name without its extension, gzipped or not.
func Stem(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// ListAll calls list for each path, on all cores, and joins the results in order.
func ListAll(ctx context.Context, paths []string, list func(path string) transcripts.Listing) transcripts.Listing {
	results := make([]transcripts.Listing, len(paths))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(paths)) {
		workers.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(paths) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				results[i] = list(paths[i])
			}
		})
	}
	workers.Wait()
	all := transcripts.Listing{Refs: make([]transcripts.Ref, 0, len(paths))}
	for _, result := range results {
		all.Add(result)
	}
	all.Add(Failure(ctx.Err()))
	return all
}

// Failure is a listing of one error, or an empty one for nil.
func Failure(err error) transcripts.Listing {
	if err == nil {
		return transcripts.Listing{}
	}
	return transcripts.Listing{Errors: []error{err}}
}

// Warning is a listing of one file that was passed over.
func Warning(path, message string) transcripts.Listing {
	return transcripts.Listing{Warnings: []transcripts.Problem{{Path: path, Message: message}}}
}

// Absolute is [project.ExpandHome] and then [filepath.Abs], as far as that works.
func Absolute(path string) string {
	path = project.ExpandHome(path)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
