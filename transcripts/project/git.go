package project

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// discover walks up from dir as git does. It returns the top of the working
// tree (or the bare repository itself) and the common git directory.
func discover(dir string) (checkout, common string) {
	checkout = nearest(dir, func(dir string) bool {
		common = commonDirAt(dir)
		return common != ""
	})
	return checkout, common
}

// GitRoot returns the nearest folder at or above dir that has a ".git", or "". That is
// how agents find the top of a working tree: it need not be valid, and links stay.
func GitRoot(dir string) string {
	return nearest(dir, func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		return err == nil
	})
}

// nearest returns the first of dir and the folders above it that fits, or "".
func nearest(dir string, fits func(string) bool) string {
	for dir != "" && !fits(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// commonDirAt returns the common git directory of the checkout or bare
// repository whose top is dir.
func commonDirAt(dir string) string {
	gitDir := gitDirAt(dir)
	if gitDir == "" {
		return ""
	}
	if common := firstLine(filepath.Join(gitDir, "commondir")); common != "" {
		return RealPath(relativeTo(gitDir, common))
	}
	// A pruned worktree still names the place where it was listed.
	if list := filepath.Dir(gitDir); filepath.Base(list) == "worktrees" && !exists(gitDir) {
		return filepath.Dir(list)
	}
	return gitDir
}

func gitDirAt(dir string) string {
	entry := filepath.Join(dir, ".git")
	info, err := os.Stat(entry)
	switch {
	case err != nil:
		if filepath.Base(dir) != ".git" && isGitDir(dir) {
			return dir
		}
	case info.IsDir():
		return RealPath(entry)
	default:
		if target, ok := strings.CutPrefix(firstLine(entry), "gitdir:"); ok {
			return RealPath(relativeTo(dir, strings.TrimSpace(target)))
		}
	}
	return ""
}

func isGitDir(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) &&
		exists(filepath.Join(dir, "refs"))
}

// mainRoot returns the one directory that stands for all worktrees of common.
func mainRoot(checkout, common string, config gitConfig) string {
	parent, name := filepath.Dir(common), filepath.Base(common)
	if worktree := config.get("core.worktree"); worktree != "" { // a submodule
		return RealPath(relativeTo(common, worktree))
	}
	bare := config.get("core.bare") == "true"
	switch {
	case name == ".git", name == ".bare", gitDirAt(parent) == common:
		return parent
	case !bare && gitDirAt(checkout) == common: // git init --separate-git-dir
		return checkout
	}
	return common
}

// linkedWorktrees returns the worktrees that git lists, deleted ones included.
func linkedWorktrees(common string) []string {
	list := filepath.Join(common, "worktrees")
	entries, _ := os.ReadDir(list) // most repositories have none
	var worktrees []string
	for _, entry := range entries {
		gitDir := filepath.Join(list, entry.Name())
		if link := firstLine(filepath.Join(gitDir, "gitdir")); link != "" {
			worktrees = append(worktrees, RealPath(filepath.Dir(relativeTo(gitDir, link))))
		}
	}
	return worktrees
}

func relativeTo(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

func firstLine(path string) string {
	line, _, _ := strings.Cut(readStart(path, 8<<10), "\n")
	return strings.TrimSpace(line)
}

// readStart returns the start of a regular file. To git too, a file that
// cannot be read says nothing.
func readStart(path string, limit int64) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return strings.TrimPrefix(string(data), "\ufeff")
}
