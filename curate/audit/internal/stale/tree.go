package stale

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/curate/audit/internal/git"
	"hmem-import/curate/audit/internal/lazy"
)

// tree is a checkout. It is listed only if something is not where a rule says.
type tree struct {
	root    string
	list    func() []string
	listed  []string
	defined map[*runner]definitions
}

func (t *tree) files() []string {
	if t.list != nil {
		t.listed, t.list = t.list(), nil
	}
	return t.listed
}

// has reports whether name is there, from dir or from any other folder: rules
// often shorten a path, or leave out the extension of a module.
func (t *tree) has(dir, name string) bool {
	if t.exists(path.Join(dir, name)) || t.exists(name) {
		return true
	}
	module := strings.TrimSuffix(name, ".js") // as TypeScript imports have it
	return slices.ContainsFunc(t.files(), func(file string) bool {
		if strings.HasPrefix(name, file+"/") { // in a submodule
			return true
		}
		return strings.Contains(file, module) && (holds(file, name) || holds(strings.TrimSuffix(file, path.Ext(file)), module)) && t.exists(file)
	})
}

// tracks reports whether git still lists name.
func (t *tree) tracks(name string) bool {
	return slices.ContainsFunc(t.files(), func(file string) bool { return strings.Contains(file, name) && holds(file, name) })
}

// commonName matches what any folder may hold, so that one elsewhere is no sign of a move.
var commonName = lazy.Regexp(`(?i)^(index|main|mod|lib|src|readme|agents|__init__|package|types?|utils?|config|tests?|docs?|pages?|routes?|layout|services?|components?|models?|api|hooks|scripts)(\.|$)`)

// namesake returns the only file or folder with the same last element as name.
func (t *tree) namesake(name string) string {
	base, found := path.Base(name), ""
	if commonName().MatchString(base) {
		return ""
	}
	for _, file := range t.files() {
		at := strings.Index("/"+file+"/", "/"+base+"/")
		if at < 0 || file[:at+len(base)] == found || !t.exists(file) {
			continue
		}
		if found != "" {
			return ""
		}
		found = file[:at+len(base)]
	}
	return found
}

func (t *tree) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(t.root, name))
	return err == nil
}

func (t *tree) isDir(name string) bool {
	info, err := os.Stat(filepath.Join(t.root, name))
	return err == nil && info.IsDir()
}

// mostFiles bounds the walk of a folder that is no repository, such as a home directory.
const mostFiles = 100_000

func listFiles(ctx context.Context, root string) []string {
	files := git.Files(ctx, root)
	if len(files) > 0 {
		return files
	}
	// A folder that cannot be read is passed over, and the walk has no other error.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(files) == mostFiles || ctx.Err() != nil:
			return fs.SkipAll
		case err == nil && entry.IsDir() && isScratch(entry.Name()):
			return fs.SkipDir
		case err == nil && !entry.IsDir():
			files = append(files, name)
		}
		return nil
	})
	return files
}
