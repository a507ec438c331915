package project

import (
	"os"
	"path/filepath"
)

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
