package project

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Resolver maps directories to projects. It remembers what it has read, so
// make a new one to see changes on disk. It is safe for concurrent use.
type Resolver struct {
	assigned assignments

	mu        sync.Mutex
	projects  map[string]Project // by directory
	repos     map[string]Project // by common directory; only the repository's own fields
	unlisted  []string           // common directories whose worktrees have not been read
	worktrees map[string]string  // linked worktree -> common directory
	searched  map[string]bool    // folders whose children were examined for repositories
	recorded  map[string]Session // recorded directory -> what an agent said of its repository
	roots     map[string]string  // origin -> the root of all its clones

	records Records
	holders *holders
	here    Project
}

// NewResolver returns a resolver that first rewrites directories by assigned,
// which maps a recorded path (a moved checkout, another machine's path, also a
// Windows one) to a local directory. The longest matching prefix wins.
func NewResolver(assigned map[string]string) *Resolver {
	return &Resolver{
		assigned:  newAssignments(assigned),
		projects:  map[string]Project{},
		repos:     map[string]Project{},
		worktrees: map[string]string{},
		searched:  map[string]bool{},
		recorded:  map[string]Session{},
		roots:     map[string]string{},
		holders:   &holders{roots: map[ID]string{}},
	}
}

// Resolve returns the project of dir, or the zero Project if dir is empty.
//
// A deleted worktree is recognised if its repository lies near it or has been
// resolved before. To place many directories whatever their order, resolve
// them all once and then ask again.
func (r *Resolver) Resolve(dir string) Project { return r.ResolveIn(Session{}, dir) }

// Clones returns p's project as seen from the top of each clone that is here, or p if none is.
func (r *Resolver) Clones(p Project) []Project {
	tops := []string{p.Clone().Root}
	for _, c := range r.Records().Checkouts {
		if c.Root == p.Root && c.Path != tops[0] {
			tops = append(tops, c.Path)
		}
	}
	var clones []Project
	for _, top := range tops {
		if exists(top) {
			clones = append(clones, r.Resolve(top))
		}
	}
	if clones == nil {
		return []Project{p}
	}
	return clones
}

// resolve returns the project that is at dir now.
func (r *Resolver) resolve(dir string) Project {
	p, cached := r.projects[dir]
	if dir != "" && (!cached || (p.Guessed() && (len(r.unlisted) > 0 || r.listed(p.Root) != ""))) {
		p = r.join(r.withinRecorded(r.locate(dir)))
		r.projects[dir] = p
	}
	return p
}

// withinRecorded gives a directory to its checkout, if that has gone or moved.
func (r *Resolver) withinRecorded(p Project) Project {
	if p.repo != nil && !exists(p.CommonDir) { // a worktree that has not been told of the move
		if move := r.moveOf(Project{Dir: p.Root}, time.Time{}); move != nil && exists(move.To) {
			return p.within(r.locate(move.To))
		}
	}
	var nearest *Checkout
	for i := range r.records.Checkouts {
		c := &r.records.Checkouts[i]
		if p.Gone && c.isRepository() && Within(p.Real, c.Path) && (nearest == nil || len(c.Path) > len(nearest.Path)) {
			nearest = c
		}
	}
	if nearest != nil && len(nearest.Path) > len(p.Checkout) && !exists(nearest.Path) {
		p = Project{Root: nearest.Root, Name: baseName(nearest.Path), Dir: p.Dir, Real: p.Real, Gone: true, clone: nearest.Path}
		if id := nearest.ID; id.IsPortable() {
			p.id = id
		}
	}
	return p
}

// join gives a clone the root of its project.
func (r *Resolver) join(p Project) Project {
	if p.holders = r.holders; p.repo == nil || p.clone != "" {
		return p
	}
	if r.roots[p.origin()] == "" {
		r.roots[p.origin()] = p.Root
		// Follow saw only the checkout in use. If this one has moved, the next run will record that.
		for _, c := range r.records.Checkouts {
			if c.isRepository() && r.checkout(p.Root) == nil && !exists(c.Path) &&
				(c.Stamp != "" && c.Stamp == stampOf(p.CommonDir) || p.isCloneOf(c.ID, baseName(c.Path))) {
				r.roots[p.origin()] = c.Root
				break
			}
		}
	}
	p.clone, p.Root = p.Root, r.roots[p.origin()]
	return p
}

func (r *Resolver) locate(dir string) Project {
	if !filepath.IsAbs(dir) {
		// Another system's path, or one relative to who knows what.
		root := cleanForeign(dir)
		return Project{Root: root, Name: baseName(root), Dir: dir, Real: root, Gone: true}
	}
	dir = filepath.Clean(dir)
	present, resolved := resolveExisting(dir)
	gone := present != resolved

	checkout, common := discover(present)
	if gone {
		if worktree := r.findDeletedWorktree(present, resolved); len(worktree) > len(checkout) {
			checkout, common = worktree, r.worktrees[worktree]
		} else if isHome(checkout) {
			// A dotfiles repository says nothing about a checkout deleted below it.
			checkout, common = "", ""
		}
	}
	p := Project{Root: resolved, Name: baseName(resolved)}
	if common != "" {
		p = r.repository(checkout, common)
	}
	p.Dir, p.Real, p.Checkout, p.Gone = dir, resolved, checkout, gone
	return p
}

func (r *Resolver) repository(checkout, common string) Project {
	if p, ok := r.repos[common]; ok {
		return p
	}
	config := repositoryConfig(common)
	p := Project{Root: mainRoot(checkout, common, config), CommonDir: common, repo: newRepository(common)}
	p.Name = baseName(p.Root)
	if name := strings.TrimSuffix(p.Name, ".git"); p.Root == common && name != "" {
		p.Name = name
	}
	if urls := config.remoteURLs(); len(urls) > 0 {
		p.Remote = normalizeRemote(urls[0])
	}
	r.repos[common] = p
	r.unlisted = append(r.unlisted, common)
	return p
}

// assignments rewrite recorded directories, longest prefix first.
type assignments []assignment

type assignment struct{ from, to string }

func newAssignments(assigned map[string]string) assignments {
	var list assignments
	for from, to := range assigned {
		to = ExpandHome(to)
		if absolute, err := filepath.Abs(to); err == nil {
			to = absolute
		}
		list = append(list, assignment{cleanForeign(ExpandHome(from)), to})
	}
	slices.SortFunc(list, func(a, b assignment) int {
		return cmp.Or(len(b.from)-len(a.from), strings.Compare(a.from, b.from), strings.Compare(a.to, b.to))
	})
	return list
}

// AssignmentWord returns the value of --assign, quoted if a shell would split or expand it.
func AssignmentWord(from, to string) string {
	text := from + "=" + to
	if !regexp.MustCompile(`[^\w/=.:@+-]`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (list assignments) covers(dir string) bool {
	return slices.ContainsFunc(list, func(a assignment) bool { return Within(dir, a.from) })
}

func (list assignments) apply(dir string) string {
	for _, a := range list {
		// A checkout moved into a subfolder of its old place must not move again.
		if Within(a.to, a.from) && Within(dir, a.to) {
			return dir
		}
		if rest, ok := below(dir, a.from); ok {
			return filepath.Join(a.to, filepath.FromSlash(rest))
		}
	}
	return dir
}

// findDeletedWorktree returns the listed worktree that held dir, if any.
// Worktrees usually lie beside their repository or in a folder beside it.
func (r *Resolver) findDeletedWorktree(present, dir string) string {
	for range 3 {
		r.searchChildren(present)
		present = filepath.Dir(present)
	}
	for _, common := range r.unlisted {
		for _, worktree := range linkedWorktrees(common) {
			r.worktrees[worktree] = common
		}
	}
	r.unlisted = nil
	return r.listed(dir)
}

func (r *Resolver) listed(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, ok := r.worktrees[dir]; ok {
			return dir
		}
	}
	return ""
}

func (r *Resolver) searchChildren(folder string) {
	// The root's children are system folders and mounts, which may be slow to wake.
	if r.searched[folder] || folder == filepath.Dir(folder) {
		return
	}
	r.searched[folder] = true
	children, _ := os.ReadDir(folder) // an unreadable folder lists no worktree
	for _, child := range children {
		if !child.IsDir() {
			continue
		}
		if common := commonDirAt(filepath.Join(folder, child.Name())); common != "" {
			r.unlisted = append(r.unlisted, common)
		}
	}
}
