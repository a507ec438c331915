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
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/project"
)

// The agents, named as in the rest of the program.
const (
	Pi       = "pi"
	Copilot  = "copilot"
	OpenCode = "opencode"
)

// Agents lists every agent whose instruction files are known.
var Agents = []string{Pi, Copilot, OpenCode}

// File is an instruction file that an agent loads.
type File struct {
	// Path is the name under which the agent finds it, and Real the same with
	// symlinks resolved.
	Path, Real string
	// Global says that it is loaded in every project.
	Global bool
	// Size is in bytes.
	Size int
}

// Chain returns the files that agent loads when started in dir, in the order
// in which it loads them. With dir empty it returns the global ones.
func Chain(agent, dir string) []File { return disk{}.chain(agent, dir) }

// Unloaded returns the instruction files that lie where some agent would look
// for them, and that no agent loads when started in dir. A CONTEXT.md is not
// among them: beside another instruction file, it is a document of some other kind.
func Unloaded(dir string) []File {
	loaded := map[string]bool{}
	for _, agent := range Agents {
		for _, file := range Chain(agent, dir) {
			loaded[file.Real] = true
		}
	}
	var global, local []string
	for _, agent := range Agents {
		global = append(global, join(home(agent), piNames...)...)
	}
	for _, ancestor := range ancestors(dir, gitRoot(dir)) {
		local = append(local, join(ancestor, piNames...)...)
	}
	return slices.DeleteFunc(disk{}.files(global, local), func(f File) bool { return loaded[f.Real] })
}

// disk is the file system as it would be if some files, given by real path,
// were written with these sizes.
type disk map[string]int

func withFile(path string) disk { return disk{project.RealPath(path): 0} }

func (d disk) chain(agent, dir string) []File {
	switch agent {
	case Pi:
		return d.files(d.first(join(home(Pi), piNames...)), d.piProject(dir))
	case Copilot:
		return d.files(d.copilotGlobal(), d.copilotProject(dir))
	case OpenCode:
		return d.openCode(dir)
	}
	return nil
}

// Pi takes one file from each directory: the first of these.
var piNames = []string{"AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"}

func (d disk) piProject(dir string) []string {
	var paths []string
	shadowed := enclosingCheckout(gitRoot(dir))
	for _, ancestor := range ancestors(dir, "") {
		if ancestor != shadowed || len(d.first(join(gitRoot(dir), piNames...))) == 0 {
			paths = append(paths, d.first(join(ancestor, piNames...))...)
		}
	}
	return paths
}

func (d disk) copilotGlobal() []string {
	paths := join(home(Copilot), "copilot-instructions.md")
	paths = append(paths, d.filesBelow(filepath.Join(home(Copilot), "instructions"), ".instructions.md")...)
	for dir := range strings.SplitSeq(os.Getenv("COPILOT_CUSTOM_INSTRUCTIONS_DIRS"), ",") {
		if dir = strings.TrimSpace(dir); dir != "" {
			paths = append(paths, filepath.Join(dir, "AGENTS.md"))
			paths = append(paths, d.filesBelow(filepath.Join(dir, ".github", "instructions"), ".instructions.md")...)
		}
	}
	return paths
}

func (d disk) copilotProject(dir string) []string {
	if dir == "" {
		return nil
	}
	root := gitRoot(dir)
	if root == "" {
		root = dir
	}
	paths := join(root, ".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
	paths = append(paths, filepath.Join(dir, "AGENTS.md"))
	paths = append(paths, d.filesBelow(filepath.Join(root, ".github", "instructions"), ".instructions.md")...)
	return append(paths, d.filesBelow(filepath.Join(root, ".claude", "rules"), ".md")...)
}

// openCode asks for the version only where the two would load different files.
func (d disk) openCode(dir string) []File {
	global := filepath.Join(home(OpenCode), "AGENTS.md")
	version1 := d.files(d.first([]string{global, filepath.Join(userHome(), ".claude", "CLAUDE.md")}), d.openCode1Project(dir))

	// Version 2 knows no other name, and climbs past the git root to the home directory.
	top := cmp.Or(gitRoot(dir), dir)
	if realHome := project.RealPath(userHome()); project.Within(dir, realHome) {
		top = realHome
	}
	version2 := d.files([]string{global}, named("AGENTS.md", ancestors(dir, top)))
	if !slices.Equal(version1, version2) && opencode.HasRunVersion2(context.Background()) {
		return version2
	}
	return version1
}

// openCode1Project takes every file, up to the git root, of the first name that has any.
func (d disk) openCode1Project(dir string) []string {
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"} {
		if paths := named(name, ancestors(dir, gitRoot(dir))); len(d.first(paths)) > 0 {
			return paths
		}
	}
	return nil
}

func named(name string, dirs []string) []string {
	paths := make([]string, len(dirs))
	for i, dir := range dirs {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}

// first returns the first of paths that exists, if any does.
func (d disk) first(paths []string) []string {
	for _, path := range paths {
		if _, ok := d.file(path); ok {
			return []string{path}
		}
	}
	return nil
}

// files describes those of the paths that exist, each real file once.
func (d disk) files(global, local []string) []File {
	var files []File
	for i, path := range slices.Concat(global, local) {
		file, ok := d.file(path)
		if ok && !slices.ContainsFunc(files, func(f File) bool { return SameFile(f.Real, file.Real) }) {
			file.Global = i < len(global)
			files = append(files, file)
		}
	}
	return files
}

func (d disk) file(path string) (File, bool) {
	if d.mayPlan(path) {
		resolved := project.RealPath(path)
		if size, planned := d[resolved]; planned {
			return File{Path: path, Real: resolved, Size: size}, true
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return File{}, false
	}
	return File{Path: path, Real: project.RealPath(path), Size: int(info.Size())}, info.Mode().IsRegular()
}

// mayPlan spares resolving most paths: only a link leads to a file of another name.
func (d disk) mayPlan(path string) bool {
	if len(d) == 0 {
		return false
	}
	for planned := range d {
		if filepath.Base(planned) == filepath.Base(path) {
			return true
		}
	}
	_, err := os.Lstat(path)
	return err == nil
}

func (d disk) filesBelow(dir, suffix string) []string {
	var paths []string
	// A folder that cannot be read holds nothing for the agent either.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return nil
	})
	for _, path := range slices.Sorted(maps.Keys(d)) {
		if strings.HasSuffix(path, suffix) && project.Within(path, project.RealPath(dir)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// DefaultBudget is the most bytes that one agent's chain of files should hold.
// Some agents cut longer instructions off, and new rules are at the end.
const DefaultBudget = 32 << 10

// Tokens estimates what text costs in a prompt, at four bytes a token.
func Tokens(text string) int { return (len(text) + 3) / 4 }

// Size returns the bytes in a chain of files.
func Size(chain []File) int {
	size := 0
	for _, file := range chain {
		size += file.Size
	}
	return size
}

// LargestChain returns the heaviest chain that holds path, among those that
// the agents in use load in any of dirs. sizes gives, by real path, the sizes
// of files whose changes are not yet written.
func LargestChain(path string, sizes map[string]int, dirs ...string) (agent string, chain []File) {
	resolved := project.RealPath(path)
	chain = []File{{Path: path, Real: resolved, Size: sizes[resolved]}}
	for _, a := range inUse() {
		for _, dir := range dirs {
			files := disk(sizes).chain(a, dir)
			holds := slices.ContainsFunc(files, func(f File) bool { return f.Real == resolved })
			if holds && (agent == "" || Size(files) > Size(chain)) {
				agent, chain = a, files
			}
		}
	}
	return agent, chain
}
