package decisions

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/internal/lazy"
	"hmem-import/internal/safefile"
	"hmem-import/transcripts/textfile"
)

const (
	longestLine   = 1 << 20
	largestFolder = 64 << 20
)

// Folder is the logs in one folder, as they were read.
type Folder struct {
	// Skipped names the files that could not be read.
	Skipped []error
	files   []*file
}

type file struct {
	path  string
	data  []byte
	lines []line
}

// line has a record if this program understands it.
type line struct {
	text   []byte
	record *Record
}

// list returns the ordinary files in dir, the smallest first. A link is none, since it may lead anywhere.
func list(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return int(min(a.Size(), largestFolder) - min(b.Size(), largestFolder)) })
	return files, err
}

// Stamp changes whenever a file in dir does. It reads none of them.
func Stamp(dir string) string {
	files, err := list(dir)
	parts := []string{dir, fmt.Sprint(err)}
	for _, info := range files {
		parts = append(parts, fmt.Sprint(info.Name(), info.Size(), info.ModTime().UnixNano(), info.Mode()))
	}
	return Hash(parts...)
}

// Read reads every file in dir, whatever its name, since each sync tool names its
// conflict copies differently. A missing folder is empty.
func Read(dir string) (*Folder, error) {
	files, err := list(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &Folder{}, err
	}
	folder, room := &Folder{}, int64(largestFolder)
	for _, info := range files {
		f := &file{path: filepath.Join(dir, info.Name())}
		if room -= info.Size(); room < 0 {
			folder.Skipped = append(folder.Skipped, fmt.Errorf("%s takes the folder past %d MiB: move away what is no decision log", f.path, largestFolder>>20))
			continue
		}
		if f.data, err = os.ReadFile(f.path); err != nil {
			folder.Skipped = append(folder.Skipped, err)
			continue
		}
		f.parse()
		folder.files = append(folder.files, f)
	}
	return folder, nil
}

// recordStart is how every record begins, and no string in one can hold it.
var recordStart = []byte(`{"hmem":`)

func looksLikeRecord(text []byte) bool {
	return bytes.Contains(text, []byte(`"hmem"`)) || bytes.Contains(text, []byte(`"subject"`))
}

func (f *file) parse() {
	rest, inRecord := textfile.Decode(f.data), false
	// Each record is found by its start, so that one that was joined to a torn line is not lost.
	for len(rest) > 0 {
		end := len(rest)
		if next := bytes.Index(rest[1:], recordStart); next >= 0 {
			end = 1 + next
		}
		for text := range bytes.Lines(rest[:end]) {
			if looksLikeRecord(text) {
				f.lines = append(f.lines, line{text, decode(bytes.TrimRight(text, "\x00\x1a"))})
			} else if n := len(f.lines); n > 0 && f.lines[n-1].record == nil && !inRecord {
				f.lines[n-1].text = f.lines[n-1].text[:len(f.lines[n-1].text)+len(text)] // a file of short lines must not cost more than its size
			} else {
				f.lines = append(f.lines, line{text: rest[:len(text)]})
			}
			rest, inRecord = rest[len(text):], looksLikeRecord(text)
		}
	}
}

// Records returns those of all files, copies included.
func (f *Folder) Records() []*Record {
	var records []*Record
	for _, file := range f.files {
		for _, line := range file.lines {
			if line.record != nil {
				records = append(records, line.record)
			}
		}
	}
	return records
}

// Unread is a line that looks like a record, and may be a decision that does not count.
type Unread struct {
	Path string
	Line int
	// Later says that a later release wrote it. Otherwise it is damaged.
	Later bool
}

var (
	formatField = lazy.Regexp(`"hmem":([2-9]|[1-9]\d+),`)
	idField     = lazy.Regexp(`"id":"([0-9a-f]{16})"`)
)

// Unread leaves out a last line that may still be being written or copied, and
// what is left of a record that is there whole in another place.
func (f *Folder) Unread() []Unread {
	var unread []Unread
	var ids map[string]bool
	for _, file := range f.files {
		number := 1
		for i, line := range file.lines {
			at := Unread{Path: file.path, Line: number}
			number += bytes.Count(line.text, []byte("\n"))
			if line.record != nil || !looksLikeRecord(line.text) {
				continue
			}
			if ids == nil {
				ids = map[string]bool{}
				for _, r := range f.Records() {
					ids[r.ID] = true
				}
			}
			text := bytes.TrimRight(line.text, "\x00\x1a\r\n")
			_, err := jsontext.NewDecoder(bytes.NewReader(text)).ReadValue()
			id, isCut := idField.FindStringSubmatch(string(text)), errors.Is(err, io.ErrUnexpectedEOF) && bytes.HasPrefix(text, recordStart)
			isLast := i == len(file.lines)-1 && !bytes.HasSuffix(line.text, []byte("\n"))
			if isCut && (isLast || id == nil && f.hasWhole(text)) || id != nil && ids[id[1]] {
				continue
			}
			at.Later = err == nil && formatField.MatchString(string(text))
			unread = append(unread, at)
		}
	}
	return unread
}

func (f *Folder) hasWhole(start []byte) bool {
	return slices.ContainsFunc(f.files, func(file *file) bool {
		return slices.ContainsFunc(file.lines, func(l line) bool { return l.record != nil && bytes.HasPrefix(l.text, start) })
	})
}

// Logs counts the files that hold a record.
func (f *Folder) Logs() int {
	logs := 0
	for _, file := range f.files {
		if slices.ContainsFunc(file.lines, func(l line) bool { return l.record != nil }) {
			logs++
		}
	}
	return logs
}

// Erasure says what has to leave the files.
type Erasure struct {
	// Wordings take the place of the records' own, and Removed records lose their lines.
	Wordings map[*Record]Wording
	Removed  map[*Record]bool
	// Torn reports whether a line that cannot be read must lose its wording.
	Torn func(head, wording string) bool
}

// Erase rewrites the files that hold something to erase. Every other line stays as it is.
func (f *Folder) Erase(e Erasure) (wrote bool, err error) {
	var errs []error
	for _, file := range f.files {
		var data []byte
		changed := false
		for _, line := range file.lines {
			text := e.applyTo(line)
			data, changed = append(data, text...), changed || !bytes.Equal(text, line.text)
		}
		if changed {
			wrote, errs = true, append(errs, safefile.ReplaceIf(file.path, file.data, data, safefile.PrivateFile))
		}
	}
	return wrote, errors.Join(errs...)
}

func (e Erasure) applyTo(l line) []byte {
	ending := l.text[len(bytes.TrimRight(l.text, "\r\n")):]
	if l.record == nil {
		head, wording, found := bytes.Cut(l.text, []byte(`,"wording":`))
		if found && bytes.HasPrefix(head, recordStart) && e.Torn(string(head), string(bytes.TrimSpace(wording))) {
			if bytes.HasSuffix(bytes.TrimSpace(wording), []byte("}}")) {
				return slices.Concat(head, []byte("}"), ending) // a whole record of a later format
			}
			return slices.Concat(head, ending)
		}
		return l.text
	}
	if e.Removed[l.record] {
		return nil
	}
	wording, ok := e.Wordings[l.record]
	if !ok {
		return l.text
	}
	// The caller may have changed the record that it was given.
	stored := decode(bytes.TrimRight(l.text, "\x00\x1a"))
	stored.Wording = wording
	return append(stored.encode(), ending...)
}

// Append adds records to the log at path, on a line of their own. A new file gets perm.
func Append(path string, records []*Record, perm fs.FileMode) error {
	if len(records) == 0 {
		return nil
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file: remove it", path)
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var lines []byte
	text := textfile.Decode(old)
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		lines = append(lines, '\n')
	}
	for _, r := range records {
		lines = append(append(lines, r.encode()...), '\n')
	}
	if !bytes.HasSuffix(old, text) {
		return safefile.ReplaceIf(path, old, append(text, lines...), perm) // it was saved as UTF-16
	}
	return safefile.Append(path, lines, perm)
}

// FileName returns this machine's name for its log in a shared folder, and keeps the
// random part in stateDir. Two machines that come to share a name lose nothing by it.
func FileName(stateDir string) (string, error) {
	path := filepath.Join(stateDir, "machine-id")
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text() + "\n")
		err = safefile.Replace(path, id, safefile.PrivateFile)
	}
	host, _ := os.Hostname() // it only tells copies of one state folder apart
	return Hash(strings.TrimSpace(string(id)), host, stateDir) + ".jsonl", err
}
