package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Pattern is a folder, or a glob of folders, with all that lies below. It covers
// them in any spelling: through symlinks, in another letter case, in another
// Unicode form. Use it where to miss a folder is worse than to take one too many.
// It is not safe for concurrent use.
type Pattern struct {
	// folder is set if the pattern, taken literally, exists.
	folder  os.FileInfo
	globs   []string
	covered map[string]bool
}

// NewPattern takes an absolute path, which may have *, **, ?, [a-z] and {a,b}.
func NewPattern(pattern string) *Pattern {
	p := &Pattern{covered: map[string]bool{}}
	if pattern == "" {
		return p
	}
	pattern = cleanForeign(ExpandHome(pattern))
	if !filepath.IsAbs(pattern) { // another system's path
		p.globs = []string{fold(escapeGlob(pattern)), fold(pattern)}
		return p
	}
	p.folder, _ = os.Stat(pattern)
	// The part that exists is no glob, whatever its name holds.
	present := pattern
	for !exists(present) && present != filepath.ToSlash(filepath.Dir(present)) {
		present = filepath.ToSlash(filepath.Dir(present))
	}
	rest := strings.TrimPrefix(pattern[len(present):], "/")
	p.add(present, escapeGlob(rest))
	p.add(present, rest)
	// A wildcard may stand for a symlink. Those behind "**" would take a walk of the whole tree.
	elements := strings.Split(rest, "/")
	for n, element := range elements {
		if element == "" || strings.Contains(element, "**") {
			break
		}
		matches, _ := doublestar.Glob(os.DirFS(present), strings.Join(elements[:n+1], "/")) // a malformed glob counts as a plain path
		for _, match := range matches {
			if path := filepath.Join(present, match); RealPath(path) != path {
				p.add(path, strings.Join(elements[n+1:], "/"))
			}
		}
	}
	return p
}

func (p *Pattern) add(folder, glob string) {
	for _, spelling := range slices.Compact([]string{folder, RealPath(folder)}) {
		whole := strings.TrimSuffix(escapeGlob(cleanForeign(spelling)), "/") + "/" + glob
		p.globs = append(p.globs, fold(strings.TrimSuffix(whole, "/")))
	}
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace

// Covers reports whether the pattern names dir or a folder above it.
func (p *Pattern) Covers(dir string) bool {
	covered, known := p.covered[dir]
	if !known && dir != "" {
		covered = p.covers(dir)
		p.covered[dir] = covered
	}
	return covered
}

func (p *Pattern) covers(dir string) bool {
	// Where both exist the file system decides, so "Clients" beside "clients" stays apart.
	if p.folder != nil && filepath.IsAbs(dir) && exists(dir) {
		return p.isAtOrAbove(filepath.Clean(dir)) || p.isAtOrAbove(RealPath(dir))
	}
	// Asking for a nameless child lets "dir/*" and "dir/**" cover dir itself.
	child := strings.TrimSuffix(fold(cleanForeign(dir)), "/") + "/\x00"
	return slices.ContainsFunc(p.globs, func(glob string) bool {
		if strings.HasPrefix(glob, "/**/") {
			glob = glob[1:] // also on a drive
		}
		return doublestar.MatchUnvalidated(glob+"/**", child)
	})
}

func (p *Pattern) isAtOrAbove(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, p.folder) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}
