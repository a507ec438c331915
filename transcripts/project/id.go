package project

import (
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

// ID returns the project's ID, or "" for the zero project. Without a remote it
// runs git, once for each repository, so do not call it for every session.
func (p Project) ID() ID {
	switch {
	case p.Root == "":
		return ""
	case p.remote() != "":
		return ID(p.remote())
	case p.repo != nil && p.repo.firstCommit() != "":
		return ID(commitPrefix + p.repo.firstCommit())
	}
	return ID(pathPrefix + p.Root)
}

// Is reports whether id was given by this project, by a clone of it, or by the
// upstream of which it is a fork. It holds after a move and after gaining a remote.
func (p Project) Is(id ID) bool {
	if id == "" || p.Root == "" {
		return false
	}
	if root, ok := strings.CutPrefix(string(id), pathPrefix); ok {
		return root == p.Root
	}
	if commit, ok := strings.CutPrefix(string(id), commitPrefix); ok {
		return p.repo != nil && commit != "" && commit == p.repo.firstCommit()
	}
	if local, ok := strings.CutPrefix(string(id), formatOnePrefix); ok {
		commit, root, _ := strings.Cut(local, ":")
		return p.isFormatOne(commit, root)
	}
	remote := strings.ToLower(string(id))
	// Format 1 took a local remote, which is a path, for the identity.
	return string(id) == p.Root || remote == strings.ToLower(p.Remote) || remote == p.remote() ||
		p.repo != nil && remote == p.repo.remotes().upstream
}

func (p Project) isFormatOne(commit, root string) bool {
	if p.repo == nil || commit == "" {
		return root == p.Root
	}
	if p.Remote == normalizeRemote(root) {
		return true
	}
	return (root == p.Root || !exists(root)) && (commit == readReflog(p.CommonDir).firstCommit() || commit == p.repo.firstCommit())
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

// repository holds what is costly to find out about a git directory.
type repository struct {
	remotes     func() remotes
	firstCommit func() string
}

func newRepository(common string) *repository {
	return &repository{
		remotes:     sync.OnceValue(func() remotes { return readRemotes(common) }),
		firstCommit: sync.OnceValue(func() string { return firstCommit(common) }),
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
		folder := relativeTo(filepath.Dir(found.source), ExpandHome(strings.TrimPrefix(urls[0], "file://")))
		source := commonDirAt(RealPath(strings.TrimSuffix(folder, "/.git")))
		if source == "" {
			break
		}
		found.source = source
	}
	return found
}

// serverRemote returns a URL as an ID, or "" if it names a folder.
func serverRemote(common, url string) string {
	url = Project{CommonDir: common}.expandAlias(url)
	if remote := normalizeRemote(url); strings.Contains(url, ":") && !isLocalRemote(remote) {
		return strings.ToLower(remote)
	}
	return ""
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
