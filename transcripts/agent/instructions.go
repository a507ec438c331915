package agent

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/project"
)

// Instructions are the instruction files of one agent in one directory.
type Instructions struct {
	// Global and Project are in the order of loading. Paths that do not exist are ignored.
	Global, Project []string
	// Room holds the most bytes that the agent reads of each file, if it cuts files
	// off, and LimitSetting is where that is set.
	Room         map[string]int
	LimitSetting string
	// ImportDepth is how many levels of @path imports the agent follows.
	ImportDepth int
	// IgnoresImports reports a file among Global and Project whose imports it does not follow. It may be nil.
	IgnoresImports func(path string) bool
	// ScopeKey returns the key, if any, with which a file's front matter can limit it
	// to some paths. Such a file is not loaded at the start. ScopeKey may be nil.
	ScopeKey func(path string) string
	// Bridge is the file in the directory that gets an @path line when the agent would
	// not see a promoted rule otherwise. It need not exist. Leave it empty for an
	// agent that loads AGENTS.md wherever there is one.
	Bridge string
}

// Files is the file system as it would be with some files written: their content, by
// real path. The nil value is the disk as it is.
type Files map[string][]byte

// Stat returns the real path and the size of a regular file.
func (f Files) Stat(path string) (resolved string, size int, exists bool) {
	if f.mayHold(path) {
		resolved = project.RealPath(path)
		if content, planned := f[resolved]; planned {
			return resolved, len(content), true
		}
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", 0, false
	}
	return project.RealPath(path), int(info.Size()), true
}

// mayHold spares resolving most paths: only a link leads to a file of another name.
func (f Files) mayHold(path string) bool {
	if len(f) == 0 {
		return false
	}
	for planned := range f {
		if filepath.Base(planned) == filepath.Base(path) {
			return true
		}
	}
	_, err := os.Lstat(path)
	return err == nil
}

// Exists reports whether path is a regular file.
func (f Files) Exists(path string) bool {
	_, _, exists := f.Stat(path)
	return exists
}

// First returns the first of paths that exists, or nothing.
func (f Files) First(paths ...string) []string {
	if i := slices.IndexFunc(paths, f.Exists); i >= 0 {
		return []string{paths[i]}
	}
	return nil
}

// Below returns the paths at any depth below dir that end in suffix.
func (f Files) Below(dir, suffix string) []string {
	var paths []string
	// A folder that cannot be read holds nothing for the agent either.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return nil
	})
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if strings.HasSuffix(path, suffix) && project.Within(path, project.RealPath(dir)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Join returns the path of each name in dir.
func Join(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// Ancestors returns the directories from top, or else from the root of the file
// system, down to dir. It returns none for an empty dir.
func Ancestors(dir, top string) []string {
	if dir == "" {
		return nil
	}
	dirs := []string{dir}
	for dir != top && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}
