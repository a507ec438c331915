package bank

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"hmem-import/transcripts/project"
	"hmem-import/transcripts/textfile"
)

// disk reads the plugins' files, each once.
type disk struct {
	// root goes before every path, and gitConfig answers for git. The plugins
	// hash absolute paths, so tests must be able to stage any path.
	root      string
	gitConfig func(project.Project, string) string

	documents map[string]document
	patterns  map[string]*project.Pattern
}

func newDisk() *disk {
	return &disk{gitConfig: project.Project.GitConfig, documents: map[string]document{}, patterns: map[string]*project.Pattern{}}
}

// local returns where path is on this machine. Another system's path is
// nowhere, and must not be taken as relative to the current directory.
func (d *disk) local(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	return d.root + path
}

func isMissing(err error) bool {
	if denied, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrPermission) {
		return !inOwnFolder(denied.Path)
	}
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) ||
		errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENAMETOOLONG)
}

// inOwnFolder reports whether path itself, or a hidden folder on the way to it,
// can be seen. If not, it lies in somebody else's home, and is as good as gone.
func inOwnFolder(path string) bool {
	for seen := path; seen != filepath.Dir(seen); seen = filepath.Dir(seen) {
		if _, err := os.Lstat(seen); err == nil {
			return seen == path || strings.Contains(seen, string(filepath.Separator)+".")
		}
	}
	return false
}

// exists is also true of what cannot be examined, so that reading it fails aloud.
func (d *disk) exists(path string) bool {
	_, err := os.Lstat(d.local(path))
	return !isMissing(err)
}

// firstExisting returns the first of the paths that exists, or "".
func (d *disk) firstExisting(paths ...string) string {
	for _, path := range paths {
		if d.exists(path) {
			return path
		}
	}
	return ""
}

// open refuses pipes and devices, which a checkout can link to.
func (d *disk) open(path string) (*os.File, error) {
	info, err := os.Stat(d.local(path))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file: remove it", path)
	}
	return os.Open(d.local(path))
}

// readStart returns the text of the first megabyte of a file.
func (d *disk) readStart(path string) ([]byte, error) {
	file, err := d.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 1<<20))
	text := textfile.Decode(data)
	return text, err
}

func (d *disk) read(path string) document {
	doc, ok := d.documents[path]
	if ok {
		return doc
	}
	if d.exists(path) {
		doc = d.parse(path)
	}
	doc.path = path
	d.documents[path] = doc
	return doc
}

func (d *disk) parse(path string) document {
	start, err := d.readStart(path)
	if err != nil {
		return document{err: err}
	}
	// A crash can leave an opt-out like this.
	if len(bytes.TrimSpace(start)) == 0 {
		return document{err: fmt.Errorf("%s:1: the file is empty: write {} in it, or remove it", path)}
	}
	return parseDocument(textfile.ReadJSONC(d.local(path)))
}

func inHome(elements ...string) string {
	home, _ := os.UserHomeDir() // with no home the path is relative, and so nowhere
	return filepath.Join(append([]string{home}, elements...)...)
}

// envDir returns the directory that a variable names, or fallback.
func envDir(name, fallback string) string {
	dir := os.Getenv(name)
	if dir == "" {
		return fallback
	}
	if absolute, err := filepath.Abs(project.ExpandHome(dir)); err == nil {
		return absolute
	}
	return dir
}

// inCheckout returns a path below dir, or "" for a session with no directory.
func inCheckout(dir string, elements ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(append([]string{dir}, elements...)...)
}

// relevantError returns the error of an agent's own settings file, unless the
// file plainly names no memory plugin. Such a file is not our business.
func (d *disk) relevantError(doc document) error {
	if doc.err == nil {
		return nil
	}
	if text, err := d.readStart(doc.path); err == nil && !bytes.Contains(text, []byte("hindsight")) {
		return nil
	}
	return doc.err
}

// document is a JSON file or a value in one, with its place, or else the reason
// why the file could not be parsed.
type document struct {
	path  string
	text  []byte
	value *hujson.Value // nil if the file is missing or broken
	err   error
}

func parseDocument(file *textfile.JSONC, err error) document {
	if err != nil {
		return document{err: err}
	}
	value, err := hujson.Parse(file.Standard)
	if err != nil || value.Value.Kind() != '{' {
		return document{path: file.Path, err: fmt.Errorf("%s:1: not a JSON object: correct or remove the file", file.Path)}
	}
	return document{path: file.Path, text: file.Standard, value: &value}
}

// at returns the part of the document under the given keys.
func (doc document) at(keys ...string) document {
	for _, key := range keys {
		parent := doc
		doc.value = nil
		for name, member := range parent.members() {
			if name == key { // as in JavaScript, the last of a repeated key wins
				doc = member
			}
		}
	}
	if doc.value != nil && doc.value.Value.Kind() == 'n' {
		doc.value = nil
	}
	return doc
}

// members yields an object's members in the file's order.
func (doc document) members() iter.Seq2[string, document] {
	return func(yield func(string, document) bool) {
		if !doc.is('{') {
			return
		}
		members := doc.value.Value.(*hujson.Object).Members
		for i := range members {
			doc.value = &members[i].Value
			if !yield(members[i].Name.Value.(hujson.Literal).String(), doc) {
				return
			}
		}
	}
}

func (doc document) elements() []document {
	if !doc.is('[') {
		return nil
	}
	values := doc.value.Value.(*hujson.Array).Elements
	elements := make([]document, len(values))
	for i := range values {
		doc.value = &values[i]
		elements[i] = doc
	}
	return elements
}

func (doc document) is(kind hujson.Kind) bool {
	return doc.value != nil && doc.value.Value.Kind() == kind
}

// String returns the value if it is a string, and otherwise "".
func (doc document) String() string {
	if !doc.is('"') {
		return ""
	}
	return doc.value.Value.(hujson.Literal).String()
}

func (doc document) raw() []byte { return doc.text[doc.value.StartOffset:doc.value.EndOffset] }

// place names the value's file and line.
func (doc document) place() string {
	return fmt.Sprintf("%s:%d", doc.path, textfile.LineAt(doc.text, doc.value.StartOffset))
}
