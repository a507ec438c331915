package decisions

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

func (f *file) parse() {
	rest := textfile.Decode(f.data)
	// Each record is found by its start, so that one that was joined to a torn line is not lost.
	for len(rest) > 0 {
		end := len(rest)
		if next := bytes.Index(rest[1:], recordStart); next >= 0 {
			end = 1 + next
		}
		for text := range bytes.Lines(rest[:end]) {
			if bytes.Contains(text, []byte(`"hmem"`)) {
				f.lines = append(f.lines, line{text, decode(bytes.TrimRight(text, "\x00\x1a"))})
			} else if n := len(f.lines); n > 0 && f.lines[n-1].record == nil && !bytes.Contains(f.lines[n-1].text, []byte(`"hmem"`)) {
				f.lines[n-1].text = f.lines[n-1].text[:len(f.lines[n-1].text)+len(text)] // a file of short lines must not cost more than its size
			} else {
				f.lines = append(f.lines, line{text: rest[:len(text)]})
			}
			rest = rest[len(text):]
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

// Unread returns "file:line" for each line that looks like a record, and is torn or of a later format.
func (f *Folder) Unread() []string {
	var places []string
	for _, file := range f.files {
		number := 1
		for _, line := range file.lines {
			if line.record == nil && bytes.Contains(line.text, []byte(`"hmem"`)) {
				places = append(places, fmt.Sprintf("%s:%d", file.path, number))
			}
			number += bytes.Count(line.text, []byte("\n"))
		}
	}
	return places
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
