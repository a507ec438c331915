package project

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Records are what earlier runs saw on this machine. The caller stores them.
type Records struct {
	// Checkouts are in the order in which they were first seen.
	Checkouts []Checkout
	Moves     []Move
}

// Checkout is a clone's main checkout, or a plain directory, as it was last seen.
type Checkout struct {
	Path string `json:"path"`
	// Root is that of its project: Path, or the Path of an earlier clone.
	Root string `json:"root"`
	// ID is empty where format 1 recorded none.
	ID        ID   `json:"id"`
	FormerIDs []ID `json:"former_ids"`
	// FirstCommit tells a repository whose remote was renamed from an unrelated one. It may be unknown.
	FirstCommit string `json:"first_commit"`
	// Stamp tells this very git directory from any other. See [stampOf].
	Stamp string `json:"stamp"`
	// Used is when the latest session that is known to be its own began.
	Used time.Time `json:"used"`
}

// Move says that the sessions which began in From before Until belong to the checkout at To.
type Move struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	Until time.Time `json:"until"`
	// SameCheckout is false if To is another clone, and the one at From was deleted.
	SameCheckout bool `json:"same_checkout"`
	// Stamp is that of the checkout that left. It may come back, as on a disk that was not mounted.
	Stamp string `json:"stamp"`
}

// NoteFirstCommits completes the records that differ from those stored, and that of the checkout
// in use, which may have been shallow or empty. It runs git for each.
func (r *Resolver) NoteFirstCommits(stored Records) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.records.Checkouts {
		c := &r.records.Checkouts[i]
		isStored := func(old Checkout) bool { return old.Path == c.Path && old.ID == c.ID && old.Stamp == c.Stamp }
		deepened := c.FirstCommit == "" && c.Path == r.here.Root && !r.here.IsShallow()
		if c.Stamp == "" || !deepened && slices.ContainsFunc(stored.Checkouts, isStored) || !exists(c.Path) {
			continue
		}
		if p := r.locate(c.Path); p.repo != nil {
			c.FirstCommit = p.repo.firstCommit()
		}
	}
}

// Records returns what to store for the next run.
func (r *Resolver) Records() Records {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Records{Checkouts: slices.Clone(r.records.Checkouts), Moves: slices.Clone(r.records.Moves)}
}

// Remember adds the checkout that a session ran in to the records.
func (r *Resolver) Remember(p Project, started time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.Root == "" {
		return
	}
	for _, dir := range []string{p.Root, p.Clone().Root} {
		if r.checkout(dir) != nil {
			continue
		}
		c := Checkout{Path: dir, Root: p.Root, ID: cmp.Or(p.id, ID(pathPrefix+dir))}
		if exists(dir) {
			c.ID = ""
			c.refresh(r.locate(dir))
		}
		r.records.Checkouts = append(r.records.Checkouts, c)
	}
	if c := r.checkout(p.Clone().Root); started.After(c.Used) && started.Before(time.Now()) {
		c.Used = time.UnixMilli(started.UnixMilli())
	}
}

func (r *Resolver) checkout(dir string) *Checkout {
	for i := range r.records.Checkouts {
		if r.records.Checkouts[i].Path == dir {
			return &r.records.Checkouts[i]
		}
	}
	return nil
}

// refresh notes what p, which is this checkout, is known by now.
func (c *Checkout) refresh(p Project) {
	stamp := stampOf(p.CommonDir)
	if c.ID.isCommit() && stamp == c.Stamp && p.remote() == "" {
		return // git need not be asked again
	}
	id := p.ownID()
	if id != c.ID && c.ID.IsPortable() && !slices.Contains(c.FormerIDs, c.ID) {
		c.FormerIDs = append(slices.Clip(c.FormerIDs), c.ID)
	}
	c.ID, c.Stamp = id, stamp
}

// isStill reports whether p, which is at the checkout's path, is the same project.
func (c *Checkout) isStill(p Project) bool {
	switch {
	case c.Stamp != "" && c.Stamp == stampOf(p.CommonDir), !c.isRepository(), isHome(c.Path):
		return true
	case p.repo == nil:
		return false
	}
	return p.Is(c.ID)
}

// isUnrelatedTo reports whether p, which is at the checkout's path, is surely another repository.
// A remote can be renamed and a history begun afresh, so remote, history and files must all differ.
func (c *Checkout) isUnrelatedTo(p Project) bool {
	if p.remote() == "" || c.FirstCommit == "" || p.repo.firstCommit() == "" || p.repo.firstCommit() == c.FirstCommit {
		return false
	}
	if !madeAt(p.CommonDir).After(c.Used) {
		return true // it was made elsewhere, and moved here
	}
	entries, _ := os.ReadDir(c.Path) // what cannot be listed shows nothing to have stayed
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		info, err := entry.Info()
		return err == nil && info.ModTime().Before(c.Used)
	})
}

// isRepository is false if nothing but its path is known of it.
func (c *Checkout) isRepository() bool {
	return c.ID != "" && !c.ID.isPath() || c.Stamp != ""
}

// isCloneOf reports whether p is a clone of a repository that had an id and a folder's name.
func (p Project) isCloneOf(id ID, name string) bool {
	if id.isRemote() {
		return sameRemote(strings.ToLower(string(id)), p.remote())
	}
	// Projects made from one template share a first commit, so with a remote the name must agree too.
	return p.hasRemoteHash(id) || p.repo != nil && (p.remote() == "" || p.Name == name) && p.Is(id)
}

// hasRemoteHash reports whether id is an agent's hash of p's remote, which looks like a commit.
func (p Project) hasRemoteHash(id ID) bool {
	return id.isCommit() && p.remote() != "" && slices.ContainsFunc([]string{p.Remote, p.remote()}, func(remote string) bool {
		return id == CommitID(fmt.Sprintf("%x", sha1.Sum([]byte("git-remote:"+remote))))
	})
}

// sameRemote allows for an SSH alias of the host, such as "work" or "example.com-work".
func sameRemote(a, b string) bool {
	hostA, pathA, _ := strings.Cut(a, "/")
	hostB, pathB, _ := strings.Cut(b, "/")
	isAlias := func(alias, host string) bool {
		return !strings.Contains(alias, ".") || strings.HasPrefix(alias, host+"-")
	}
	return pathA != "" && pathA == pathB && (hostA == hostB || isAlias(hostA, hostB) || isAlias(hostB, hostA))
}

// Made returns when the git directory was made, or zero. A copy may seem newer than it is.
func (p Project) Made() time.Time { return madeAt(p.CommonDir) }

// madeAt is when a git directory was made, or zero. Git writes this file once.
func madeAt(common string) time.Time {
	if info, err := os.Stat(filepath.Join(common, "description")); err == nil && common != "" {
		return info.ModTime()
	}
	fields := strings.Fields(strings.Split(firstLine(filepath.Join(common, "logs", "HEAD")), "\t")[0])
	var seconds int64
	if n := len(fields); common != "" && n > 3 && strings.Trim(fields[0], "0") == "" {
		_, _ = fmt.Sscan(fields[n-2], &seconds) // zero says nothing
		return time.Unix(seconds, 0)
	}
	return time.Time{}
}

// stampOf returns what survives a move and a change of remote, and differs in a new clone.
// Whole seconds, as from an archive, tell too little apart without the first commit checked out.
func stampOf(common string) string {
	made := madeAt(common)
	switch {
	case made.IsZero():
		return ""
	case made.Nanosecond() != 0:
		return fmt.Sprint(made.UnixNano())
	}
	return fmt.Sprint(made.Unix(), " ", firstCheckedOut(common))
}

// firstCheckedOut returns the commit that the reflog begins with.
func firstCheckedOut(common string) string {
	if fields := strings.Fields(firstLine(filepath.Join(common, "logs", "HEAD"))); len(fields) > 1 {
		return fields[1]
	}
	return ""
}

// displacedPath is the root of a project whose folder another repository has taken.
// Nothing is there. It ends in the same name, after which a bank may be named.
func displacedPath(root string, until time.Time) string {
	return filepath.Join(root+".until-"+until.UTC().Format("20060102-150405"), path.Base(cleanForeign(root)))
}
