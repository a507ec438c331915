package project

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hmem-import/internal/git"
)

// ID names a project on every machine: its remote as "host/path" in lower case,
// else "commit:" and its first commit, else "path:" and its root. It holds no
// credentials. A project's ID can change, so test a stored one with [Project.Is].
type ID string

const (
	commitPrefix = "commit:"
	pathPrefix   = "path:"
	// Format 1 stored "local:COMMIT:ROOT", with the commit that the reflog began with.
	formatOnePrefix = "local:"
)

// IsPortable reports whether the ID means the same on another machine.
func (id ID) IsPortable() bool { return id.isRemote() || id.isCommit() }

func (id ID) isCommit() bool { return strings.HasPrefix(string(id), commitPrefix) }

func (id ID) isPath() bool { return strings.HasPrefix(string(id), pathPrefix) }

func (id ID) isRemote() bool {
	return id != "" && !id.isCommit() && !id.isPath() && !strings.HasPrefix(string(id), formatOnePrefix) && !isLocalRemote(string(id))
}

// RemoteID returns the ID of a remote's address, or "" if that is a folder.
func RemoteID(url string) ID {
	if remote := normalizeRemote(url); strings.Contains(url, ":") && !isLocalRemote(remote) {
		return ID(strings.ToLower(remote))
	}
	return ""
}

// CommitID returns the ID of a first commit, or "" if the text is no commit's hash.
func CommitID(hash string) ID {
	if len(hash) != 40 && len(hash) != 64 || strings.Trim(hash, "0123456789abcdef") != "" {
		return ""
	}
	return ID(commitPrefix + hash)
}

// holders know the root of the project that has, or had, each ID on this machine.
type holders struct{ roots map[ID]string }

func (p Project) holderOf(id ID) string {
	if p.holders == nil {
		return ""
	}
	return p.holders.roots[id]
}

// ID returns the project's ID, or "" for the zero project. Without a remote it
// runs git, once for each repository, so do not call it for every session.
//
// Projects made from one template share a first commit. Of those that have no
// remote and are not clones of each other, it names only the first that was seen.
func (p Project) ID() ID {
	id := p.ownID()
	if id.isPath() || id.isCommit() && cmp.Or(p.holderOf(id), p.Root) != p.Root {
		return ID(pathPrefix + p.Root)
	}
	return id
}

func (p Project) ownID() ID {
	switch {
	case p.Root == "" || p.id != "":
		return p.id
	case p.remote() != "":
		return ID(p.remote())
	case p.repo != nil && p.repo.firstCommit() != "":
		return ID(commitPrefix + p.repo.firstCommit())
	}
	return ID(pathPrefix + p.Root)
}

// Is reports whether id was given by this project, by a clone of it, or by the
// upstream of which it is a fork. It holds after a move and after gaining a remote
// and, on a machine that knew the project before, after the remote has changed.
func (p Project) Is(id ID) bool {
	switch holder := p.holderOf(id); {
	case id == "" || p.Root == "":
		return false
	case holder == p.Root:
		return true
	case id.isCommit():
		return holder == "" && (id == p.id || p.repo != nil && id == CommitID(p.repo.firstCommit()))
	case id.isPath():
		return id == ID(pathPrefix+p.Root) && holder == ""
	}
	if local, ok := strings.CutPrefix(string(id), formatOnePrefix); ok {
		commit, root, _ := strings.Cut(local, ":")
		return p.isFormatOne(commit, root)
	}
	remote := strings.ToLower(string(id))
	// Format 1 took a local remote, which is a path, for the identity.
	return string(id) == p.Root || id == p.id || remote == strings.ToLower(p.Remote) || sameRemote(remote, p.remote()) || remote == p.remote() ||
		p.repo != nil && remote == p.repo.remotes().upstream
}

// HasHad is a stricter [Project.Is]: id is the project's own, or is on record as an earlier one.
func (p Project) HasHad(id ID) bool {
	return p.Root != "" && (p.holderOf(id) == p.Root || id == p.ID())
}

func (p Project) isFormatOne(commit, root string) bool {
	if p.repo == nil || commit == "" {
		return root == p.Root
	}
	if p.Remote == normalizeRemote(root) {
		return true
	}
	return (root == p.Root || !exists(root)) && (commit == firstCheckedOut(p.CommonDir) || commit == p.repo.firstCommit())
}

// remote is the origin on a server, in lower case, or "".
func (p Project) remote() string {
	if p.repo != nil {
		return p.repo.remotes().origin
	}
	if isLocalRemote(p.Remote) {
		return ""
	}
	return strings.ToLower(p.Remote)
}

// origin is the same for all clones of a repository: its remote, or else the
// git directory that they were cloned from.
func (p Project) origin() string { return cmp.Or(p.repo.remotes().origin, p.repo.remotes().source) }

// repository holds what is costly to find out about a git directory.
type repository struct {
	remotes     func() remotes
	firstCommit func() string
	stamp       func() string
}

func newRepository(common string) *repository {
	return &repository{
		remotes:     sync.OnceValue(func() remotes { return readRemotes(common) }),
		firstCommit: sync.OnceValue(func() string { return firstCommit(common) }),
		stamp:       sync.OnceValue(func() string { return stampOf(common) }),
	}
}

// remotes say where a repository came from.
type remotes struct {
	// origin and upstream are on a server, and in lower case.
	origin, upstream string
	// source is the git directory on this machine that it was cloned from, or else its own.
	source string
}

// readRemotes looks through clones of local folders to the repository that has a server.
func readRemotes(common string) remotes {
	found := remotes{source: common}
	for range 4 {
		config := repositoryConfig(found.source)
		if url := config.get("remote.upstream.url"); url != "" && found.upstream == "" {
			found.upstream = serverRemote(found.source, url)
		}
		urls := config.remoteURLs()
		if len(urls) == 0 {
			break
		}
		if found.origin = serverRemote(found.source, urls[0]); found.origin != "" {
			break
		}
		if config.get("core.bare") == "true" {
			break // a bare copy of a folder is how a new repository is started from it
		}
		folder := relativeTo(filepath.Dir(found.source), ExpandHome(strings.TrimPrefix(urls[0], "file://")))
		source := commonDirAt(RealPath(strings.TrimSuffix(folder, "/.git")))
		if source == "" {
			found.source = filepath.Join(folder, ".git")
			break
		}
		found.source = source
	}
	return found
}

// serverRemote returns a URL as an ID, or "" if it names a folder.
func serverRemote(common, url string) string {
	return string(RemoteID(Project{CommonDir: common}.expandAlias(url)))
}

// expandAlias spells out a short form such as "gh:acme/app". A whole URL stays,
// since a mirror that one machine is sent to is still the same project.
func (p Project) expandAlias(url string) string {
	if host, _, _ := strings.Cut(url, ":"); strings.Contains(url, "://") || strings.Contains(host, ".") {
		return url
	}
	return p.gitConfig().rewriteURL(url)
}

func isLocalRemote(remote string) bool {
	return strings.HasPrefix(remote, "/") || strings.HasPrefix(remote, ".") || IsWindowsPath(remote)
}

// firstCommit returns the oldest commit that a branch starts with, so that neither
// merged histories nor a later orphan branch change it. A shallow clone has none.
func firstCommit(common string) string {
	if exists(filepath.Join(common, "shallow")) {
		return ""
	}
	// With --missing, a partial clone does not try to fetch.
	fields := strings.Fields(git.Output(context.Background(), common, "", "--git-dir=.", "--no-replace-objects", "rev-list",
		"--timestamp", "--first-parent", "--max-parents=0", "--missing=allow-any", "--ignore-missing", "HEAD", "--branches", "--"))
	oldest, oldestTime := "", int64(0)
	for line := range slices.Chunk(fields[:len(fields)&^1], 2) {
		at, _ := strconv.ParseInt(line[0], 10, 64) // git prints a number
		if oldest == "" || at < oldestTime || at == oldestTime && line[1] < oldest {
			oldest, oldestTime = line[1], at
		}
	}
	return oldest
}
