// Package project decides which repository a directory belongs to.
//
// Make one [Resolver] for a run and ask it about each session's recorded
// directory. Subdirectories, linked worktrees, symlinks and clones all give
// the same [Project.Root]; a submodule is a project of its own. Git's files
// are read directly. Git is run only for the first commit, which is the [ID] of
// a repository without a remote. [Resolver.Follow] keeps track of moves.
package project

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Project is the repository, or the plain directory, that a session ran in.
// The zero value means that the session recorded no directory.
//
// Compare projects by Root: the fields from Dir on describe the one directory
// that was asked about.
type Project struct {
	// Root identifies the project on this machine: the main checkout with symlinks
	// resolved, the folder of a bare repository, or outside git the directory itself.
	// Of several clones it is the one that was seen first.
	Root string
	// Name is the last element of its own clone's root, less the ".git" of a bare repository.
	Name string
	// Remote is the origin as "host/path", with no scheme or credentials.
	Remote string
	// CommonDir is the git directory that all worktrees share; empty outside git.
	CommonDir string
	// repo is nil outside git.
	repo *repository
	// clone is the root of the clone that holds Dir.
	clone string
	// id is what is on record for a repository that is not on this machine.
	id      ID
	holders *holders

	// Dir is the directory asked about, after assignments, with symlinks kept.
	Dir string
	// Real is Dir with symlinks resolved.
	Real string
	// Checkout is the top of the working tree that holds Dir. It differs from
	// Root in a linked worktree, and is empty outside git or where nothing says.
	Checkout string
	// Gone says that the directory asked about does not exist on this machine.
	Gone bool
	// Was is the directory asked about, if its checkout has since moved to where Dir is.
	Was string
}

// Clone returns the project with the root of the clone that holds Dir. Settings
// and the memory plugins go by that.
func (p Project) Clone() Project {
	p.Root = cmp.Or(p.clone, p.Root)
	return p
}

// within returns p's directory as a part of another project.
func (p Project) within(other Project) Project {
	other.Dir, other.Real, other.Checkout, other.Gone, other.Was = p.Dir, p.Real, p.Checkout, p.Gone, p.Was
	return other
}

// Guessed reports that the directory is gone and nothing says where it
// belonged, so that Root is merely the recorded path.
func (p Project) Guessed() bool { return p.Gone && p.CommonDir == "" }

// GitConfig returns a value of the repository's git configuration, or else of
// the user's, such as "user.email". It may hold credentials.
func (p Project) GitConfig(key string) string { return p.gitConfig().get(key) }

// OriginURL returns the origin as git fetches it, after any insteadOf, and without
// the credentials that it may hold.
func (p Project) OriginURL() string {
	config := p.gitConfig()
	origin := config.rewriteURL(config.get("remote.origin.url"))
	if scheme, _, found := strings.Cut(origin, "://"); found {
		return scheme + "://" + normalizeRemote(origin)
	}
	if user, _, found := strings.Cut(origin, "@"); found && user != "git" {
		return "ssh://" + normalizeRemote(origin)
	}
	return origin
}

func (p Project) gitConfig() gitConfig {
	files := userGitConfigs()
	if p.CommonDir != "" {
		files = append(files, filepath.Join(p.CommonDir, "config"))
	}
	return readGitConfig(p.CommonDir, files...)
}

// HasRemote reports whether any of the repository's remotes is this one.
func (p Project) HasRemote(remote string) bool {
	if p.CommonDir == "" {
		return false
	}
	for _, url := range repositoryConfig(p.CommonDir).remoteURLs() {
		if strings.EqualFold(normalizeRemote(url), remote) {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// RemoteName returns the last element of the origin on a server, in lower case, or "".
func (p Project) RemoteName() string {
	remote := p.remote()
	if remote == "" && p.id.isRemote() {
		remote = string(p.id)
	}
	return remote[strings.LastIndex(remote, "/")+1:]
}

// IsCommit reports whether the ID is a first commit.
func (id ID) IsCommit() bool { return id.isCommit() }

// IsShallow reports whether the clone lacks the start of its history.
func (p Project) IsShallow() bool {
	return p.CommonDir != "" && exists(filepath.Join(p.CommonDir, "shallow"))
}

// NeedsHistoryFor reports whether only the history that a shallow clone lacks could show that id is its own.
func (p Project) NeedsHistoryFor(id ID) bool { return id.isCommit() && p.IsShallow() }
