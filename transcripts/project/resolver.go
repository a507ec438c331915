package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Resolver maps directories to projects. It remembers what it has read, so
// make a new one to see changes on disk. It is safe for concurrent use.
type Resolver struct {
	assigned assignments

	mu        sync.Mutex
	projects  map[string]Project // by recorded directory
	repos     map[string]Project // by common directory; only the repository's own fields
	unlisted  []string           // common directories whose worktrees have not been read
	worktrees map[string]string  // linked worktree -> common directory
	searched  map[string]bool    // folders whose children were examined for repositories
	recorded  map[string]string  // recorded directory -> what an agent said of its repository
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
		recorded:  map[string]string{},
	}
}

// Resolve returns the project of dir, or the zero Project if dir is empty.
//
// A deleted worktree is recognised if its repository lies near it or has been
// resolved before. To place many directories whatever their order, resolve
// them all once and then ask again.
func (r *Resolver) Resolve(dir string) Project {
	if dir == "" {
		return Project{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p, cached := r.projects[dir]
	if !cached || (p.Guessed() && (len(r.unlisted) > 0 || r.listed(p.Root) != "")) {
		p = r.locate(r.assigned.apply(dir))
		r.projects[dir] = p
	}
	if p.Guessed() && p.Dir == dir && r.recorded[dir] != "" {
		if home := r.findRecorded(r.recorded[dir]); home.CommonDir != "" {
			p.Root, p.Name, p.Remote, p.CommonDir, p.repo = home.Root, home.Name, home.Remote, home.CommonDir, home.repo
			r.projects[dir] = p
		}
	}
	return p
}

// ResolveFrom is Resolve for a session that began in start and moved to dir. Outside
// git a subfolder belongs to where the session began, as it does for the memory
// plugins, unless that is the home directory.
func (r *Resolver) ResolveFrom(start, dir string) Project {
	first, p := r.Resolve(start), r.Resolve(dir)
	if first.Root != "" && first.CommonDir == "" && p.CommonDir == "" && !isHome(first.Root) && Within(p.Root, first.Root) {
		return first
	}
	return p
}

// Learn notes what an agent recorded of the repository that dir was in: the
// path of its main checkout, or the "owner/name" of its remote. This places a
// directory that is gone, such as a worktree that git no longer lists, provided
// that the repository is still on this machine. An empty repository says nothing.
func (r *Resolver) Learn(dir, repository string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recorded[dir] == "" {
		r.recorded[dir] = repository
	}
}

func (r *Resolver) findRecorded(repository string) Project {
	if path := r.assigned.apply(repository); filepath.IsAbs(path) {
		if p := r.locate(path); !p.Gone && p.Real == p.Checkout && !isHome(p.Root) {
			return p
		}
		return Project{}
	}
	var found Project
	for _, p := range r.repos {
		if _, path, _ := strings.Cut(p.Remote, "/"); strings.EqualFold(path, repository) {
			if found.Root != "" {
				return Project{} // with two clones, either would be a guess
			}
			found = p
		}
	}
	return found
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
