package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Changes say how stored roots and paths must follow what [Resolver.Follow] has found.
type Changes struct {
	// Moved maps the Path of each checkout that has left to its new one.
	Moved map[string]string
	// Joined maps roots, after any move, to the root of the project that they turn out to be clones of.
	Joined map[string]string
	// paths are those of all the checkouts before.
	paths []string
}

// IsEmpty reports whether all that is stored is still right.
func (c Changes) IsEmpty() bool { return len(c.Moved)+len(c.Joined) == 0 }

// Path returns where a file is now. It moves with the nearest checkout above it.
func (c Changes) Path(file string) string {
	nearest := ""
	for _, dir := range c.paths {
		if len(dir) > len(nearest) && Within(file, dir) {
			nearest = dir
		}
	}
	if to, moved := c.Moved[nearest]; moved {
		return rebase(file, nearest, to)
	}
	return file
}

// Root returns what a project's root is now.
func (c Changes) Root(root string) string {
	root = c.Path(root)
	return cmp.Or(c.Joined[root], root)
}

// rebase returns the counterpart in to of a path in from.
func rebase(path, from, to string) string {
	rest, _ := below(path, from)
	return filepath.Join(to, filepath.FromSlash(rest))
}

// NeedsHistory reports whether a checkout has gone of which only its sessions can say what it was.
func (r Records) NeedsHistory() bool {
	return slices.ContainsFunc(r.Checkouts, func(c Checkout) bool { return c.ID == "" && !exists(c.Path) })
}

// Follow compares the records with the disk, for a command that runs in dir. From
// then on the resolver knows where each checkout has moved, and which are clones of
// one project. Call it before any Resolve, and after any Learn.
func (r *Resolver) Follow(stored Records, dir string) Changes {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = Records{Checkouts: slices.Clone(stored.Checkouts), Moves: slices.Clone(stored.Moves)}
	f := &follower{Resolver: r, Changes: Changes{Moved: map[string]string{}, Joined: map[string]string{}}, present: map[string]Project{}}
	left := f.survey()
	if r.here = r.locate(r.assigned.apply(dir)); !r.here.Gone && exists(r.here.Root) {
		f.arrive(r.here)
	}
	// A folder comes before the repositories inside it, which may have moved with it.
	slices.SortStableFunc(left, func(a, b Checkout) int { return len(a.Path) - len(b.Path) })
	for _, c := range left {
		f.trace(c)
	}
	f.updateRecords()
	f.joinClones()
	return f.Changes
}

type follower struct {
	*Resolver
	Changes
	// present are the recorded checkouts that are still in place, and arrivals those that nothing is known of.
	present  map[string]Project
	arrivals []Project
	moves    []Move
}

// survey returns the checkouts that are no longer at their paths.
func (f *follower) survey() (left []Checkout) {
	for i := range f.records.Checkouts {
		c := &f.records.Checkouts[i]
		f.paths = append(f.paths, c.Path)
		if !filepath.IsAbs(c.Path) || !exists(c.Path) {
			c.ID = cmp.Or(c.ID, f.recordedIn(c.Path), ID(pathPrefix+c.Path))
			left = append(left, *c)
			continue
		}
		switch p := f.locate(c.Path); {
		case p.Root == c.Path && c.isStill(p):
			if f.present[c.Path] = p; c.Stamp == "" {
				f.arrive(p)
			}
			// A shallow or empty repository is asked for its first commit only when it is used.
			if !c.ID.isPath() || p.remote() != "" || c.Stamp == "" {
				c.refresh(p)
			}
		case p.Real != c.Path || c.isRepository():
			left = append(left, *c)
			if p.Root == p.Real {
				f.arrive(p)
			}
		}
	}
	return left
}

func (f *follower) arrive(p Project) {
	_, present := f.present[p.Root]
	isNew := !present || f.checkout(p.Root).Stamp == ""
	if isNew && !slices.ContainsFunc(f.arrivals, func(other Project) bool { return other.Root == p.Root }) {
		f.arrivals = append(f.arrivals, p)
	}
}

// trace finds out what became of a checkout that has left its path.
func (f *follower) trace(c Checkout) {
	move := Move{From: c.Path, Until: time.Now(), Stamp: c.Stamp}
	var occupant Project
	if filepath.IsAbs(c.Path) && exists(c.Path) {
		if occupant = f.locate(c.Path); occupant.Root == c.Path && occupant.repo != nil {
			if move.Until = madeAt(occupant.CommonDir); !move.Until.After(c.Used) {
				move.Until = c.Used.Add(time.Millisecond) // it was made elsewhere, and moved here
			}
		}
	}
	switch p := f.successor(c, occupant); {
	case p.Root == c.Path:
		f.present[c.Path] = p
		f.checkout(c.Path).refresh(p)
		return
	case p.Root != "":
		move.To, move.SameCheckout = p.Root, f.isSameCheckout(c, p)
		f.present[p.Root] = p
	case occupant.Root == c.Path && occupant.repo != nil:
		move.To, move.SameCheckout = displacedPath(c.Path, move.Until), true
	default:
		return
	}
	move.Until = time.UnixMilli(move.Until.UnixMilli())
	f.Moved[c.Path], f.moves = move.To, append(f.moves, move)
}

// isSameCheckout takes a checkout without a stamp to have moved, so that its opt-outs hold, unless p was there before.
func (f *follower) isSameCheckout(c Checkout, p Project) bool {
	if c.Stamp != "" {
		return c.Stamp == stampOf(p.CommonDir)
	}
	return filepath.IsAbs(c.Path) && f.checkout(p.Root) == nil && madeAt(p.CommonDir).Before(c.Used)
}

// successor returns the checkout that takes over from one that has left, if any.
func (f *follower) successor(c Checkout, occupant Project) Project {
	if to := f.assigned.apply(c.Path); f.assigned.covers(c.Path) && exists(to) {
		return f.locate(to)
	}
	if !c.isRepository() && occupant.Root == occupant.Real && occupant.Root != "" {
		return occupant // a link leads to where it is now
	}
	others := f.arrivals
	for _, parent := range f.moves {
		if to := rebase(c.Path, parent.From, parent.To); Within(c.Path, parent.From) && exists(to) {
			if p := f.locate(to); !c.isRepository() {
				return p
			} else if p.Root == to {
				others = append([]Project{p}, others...)
			}
		}
	}
	replaced := occupant.Root == c.Path && occupant.repo != nil
	if replaced && (c.FirstCommit == "" || occupant.repo.firstCommit() != c.FirstCommit) {
		others = append(slices.Clip(others), f.movedBeside(c))
	}
	if i := slices.IndexFunc(others, func(p Project) bool { return c.Stamp != "" && c.Stamp == stampOf(p.CommonDir) }); i >= 0 {
		return others[i]
	}
	clone := slices.IndexFunc(others, func(p Project) bool { return p.isCloneOf(c.ID, baseName(c.Path)) })
	switch {
	case clone >= 0 && (!replaced || c.Stamp == ""):
		return others[clone]
	case replaced && !c.isUnrelatedTo(occupant):
		return occupant // where nothing tells, the project is the one at its path
	case clone >= 0:
		return others[clone]
	}
	for _, clone := range f.records.Checkouts {
		if p, present := f.present[clone.Path]; present && (clone.Root == c.Root || c.ID.isRemote() && p.isCloneOf(c.ID, "")) {
			return p
		}
	}
	return Project{}
}

// movedBeside finds a checkout that was renamed to make room for another.
func (f *follower) movedBeside(c Checkout) Project {
	parent := filepath.Dir(c.Path)
	entries, _ := os.ReadDir(parent) // it is found later, when a command runs in it
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if _, present := f.present[dir]; entry.IsDir() && !present && c.Stamp != "" && c.Stamp == stampOf(filepath.Join(dir, ".git")) {
			return f.locate(dir)
		}
	}
	return Project{}
}

// updateRecords gives each checkout its new path, and adds the one in use.
func (f *follower) updateRecords() {
	for i := range f.records.Moves {
		earlier := &f.records.Moves[i]
		if at := slices.IndexFunc(f.moves, func(m Move) bool { return m.From == earlier.To }); at >= 0 {
			earlier.To, earlier.SameCheckout = f.moves[at].To, earlier.SameCheckout && f.moves[at].SameCheckout
		}
	}
	f.records.Moves = append(f.records.Moves, f.moves...)

	before := f.records.Checkouts
	f.records.Checkouts = nil
	for _, c := range before {
		to, moved := f.Moved[c.Path]
		c.Path, c.Root = cmp.Or(to, c.Path), cmp.Or(f.Moved[c.Root], c.Root)
		if p, present := f.present[c.Path]; present && moved {
			c.refresh(p)
		}
		if twin := f.checkout(c.Path); twin == nil {
			f.records.Checkouts = append(f.records.Checkouts, c)
		} else if twin.FormerIDs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(twin.FormerIDs, c.FormerIDs)))); c.Used.After(twin.Used) {
			twin.Used = c.Used
		}
	}
	if here := f.here; !here.Gone && exists(here.Root) {
		if f.checkout(here.Root) == nil {
			f.records.Checkouts = append(f.records.Checkouts, Checkout{Path: here.Root, Root: here.Root})
		}
		if c := f.checkout(here.Root); here.repo != nil || !c.isRepository() {
			c.refresh(here)
			f.present[here.Root] = here
		}
	}
}

// joinClones gives all clones of a repository the root of the first that was seen.
func (f *follower) joinClones() {
	for i := range f.records.Checkouts {
		c := &f.records.Checkouts[i]
		p, present := f.present[c.Path]
		if !present || p.repo == nil {
			continue
		}
		root := cmp.Or(f.roots[p.origin()], c.Path)
		if first, present := f.present[c.Root]; present && p.remote() == "" && first.Root != c.Path && isLocalRemote(p.Remote) && !exists(p.origin()) {
			root = c.Root // the folder that it was cloned from has moved
		}
		if c.Root == c.Path && root != c.Path {
			f.Joined[c.Path] = root
		}
		c.Root, f.roots[p.origin()] = root, root
	}
	holders := f.holders.roots
	for i := range f.records.Checkouts {
		c := &f.records.Checkouts[i]
		c.Root = cmp.Or(f.Joined[c.Root], c.Root)
		for _, id := range append([]ID{c.ID}, c.FormerIDs...) {
			if holders[id] == "" || id == c.ID && id.isRemote() {
				holders[id] = c.Root
			}
		}
	}
}
