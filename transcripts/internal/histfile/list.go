package histfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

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
