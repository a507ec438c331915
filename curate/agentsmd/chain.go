// Package agentsmd reads and edits the instruction files of coding agents:
// AGENTS.md and its relatives.
//
// No two agents load the same files. [Chain] lists what one agent loads in one
// directory, [InForce] gives the rules in all of them, and [ProjectTargets] and
// [GlobalTargets] choose the files in which a new rule will be seen without
// hiding an old one.
//
// A [Draft] is a file with changes that are not yet written. It adds, rewords
// and removes whole rules, can take each change back in any order, and leaves
// every other byte as it was. Nothing in this package writes to disk.
package agentsmd

import (
	"math"
	"path/filepath"
	"slices"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// File is an instruction file that an agent loads.
type File struct {
	// Path is the name under which the agent finds it, and Real the same with
	// symlinks resolved.
	Path, Real string
	// Global says that it is loaded in every project.
	Global bool
	// Size is in bytes.
	Size int
	// Paths are the patterns, if any, to which the file is limited. The agent then
	// loads it only when it works on such a path.
	Paths string
	// Scopable says that it is a kind of file that can be so limited.
	Scopable bool
	// ImportedBy is the file whose @path imports lead to this one, if the agent
	// does not load it by itself.
	ImportedBy string
}

// ruleFileNames are the files that can take a project's rules, best first.
var ruleFileNames = []string{"AGENTS.md", "AGENTS.override.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"}

// Chain returns the files that an agent loads when started in dir, in the order
// in which it loads them. With dir empty it returns the global ones.
func Chain(a agent.Agent, dir string) []File { return chainOn(nil, a, dir) }

func chainOn(disk agent.Files, a agent.Agent, dir string) []File {
	wanted := a.Instructions(disk, dir)
	c := chain{disk: disk}
	for i, path := range slices.Concat(wanted.Global, wanted.Project) {
		if file := c.add(File{Path: path, Global: i < len(wanted.Global)}); file != nil && wanted.ScopeKey != nil {
			key := wanted.ScopeKey(path)
			file.Paths, file.Scopable = c.pathsOf(*file, key), key != ""
		}
	}
	for _, file := range slices.Clone(c.files) {
		if wanted.IgnoresImports == nil || !wanted.IgnoresImports(file.Path) {
			c.addImports(file, wanted.ImportDepth, dir)
		}
	}
	return c.files
}

// chain collects files, each real one once.
type chain struct {
	disk  agent.Files
	files []File
}

// add returns nil if the file is missing, or in the chain already.
func (c *chain) add(file File) *File {
	var exists bool
	file.Real, file.Size, exists = c.disk.Stat(file.Path)
	if !exists || holds(c.files, file.Real) {
		return nil
	}
	c.files = append(c.files, file)
	return &c.files[len(c.files)-1]
}

func holds(files []File, path string) bool {
	return slices.ContainsFunc(files, func(f File) bool { return SameFile(f.Real, path) })
}

// Unloaded returns the instruction files that lie where some agent would look
// for them, and that no agent loads when started in dir. A CONTEXT.md is not
// among them: beside another instruction file, it is a document of some other kind.
func Unloaded(agents agent.List, dir string) []File {
	var c chain
	for _, a := range agents {
		c.files = append(c.files, Chain(a, dir)...)
	}
	loaded := len(c.files)
	for _, a := range agents {
		for _, path := range agent.Join(a.Info().Home, ruleFileNames...) {
			c.add(File{Path: path, Global: true})
		}
	}
	for _, ancestor := range agent.Ancestors(dir, project.GitRoot(dir)) {
		for _, path := range agent.Join(ancestor, ruleFileNames...) {
			c.add(File{Path: path})
		}
	}
	return c.files[loaded:]
}

// Room returns the most bytes of a file that an agent reads when started in dir.
func Room(a agent.Agent, disk agent.Files, path, dir string) int {
	for name, room := range a.Instructions(disk, dir).Room {
		if project.RealPath(name) == project.RealPath(path) {
			return room
		}
	}
	return math.MaxInt
}

// Tokens estimates what text costs in a prompt, at four bytes a token.
func Tokens(text string) int { return (len(text) + 3) / 4 }

// Size returns the bytes of a chain that are loaded at the start.
func Size(chain []File) int {
	size := 0
	for _, file := range chain {
		if file.Paths == "" {
			size += file.Size
		}
	}
	return size
}

// LargestChain returns the heaviest chain that holds path, among those that
// the agents in use load in any of dirs. Files that are limited to paths are left out.
func LargestChain(agents agent.List, disk agent.Files, path string, dirs ...string) (name string, chain []File) {
	resolved := project.RealPath(path)
	chain = []File{{Path: path, Real: resolved, Size: len(disk[resolved])}}
	for _, a := range inUse(agents) {
		for _, dir := range dirs {
			files := chainOn(disk, a, dir)
			if holds(files, resolved) && (name == "" || Size(files) > Size(chain)) {
				name, chain = string(a.Agent()), files
			}
		}
	}
	return name, slices.DeleteFunc(chain, func(f File) bool { return f.Paths != "" })
}

// IsRuleFileName reports whether a file has one of the usual names of a file of rules.
func IsRuleFileName(path string) bool { return slices.Contains(ruleFileNames, filepath.Base(path)) }
