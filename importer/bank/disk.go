package bank

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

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
