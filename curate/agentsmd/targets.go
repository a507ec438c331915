package agentsmd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"hmem-import/transcripts/project"
)

// Target is a file that a new rule must be written to. It may not exist yet.
type Target struct {
	Path string
	// Agents are the agents that it is written for.
	Agents []string
	// Note tells the user why it is not the file that they might expect.
	Note string
	// Hides is a file that an agent would stop loading if this one were created.
	Hides string
}

// ChosenTarget describes a file that the user has named for a project's rules.
// dir is where the user works.
func ChosenTarget(path, dir string) Target {
	target := Target{Path: path, Hides: cmp.Or(hiddenBy(path, filepath.Dir(path)), hiddenBy(path, dir))}
	if !slices.ContainsFunc(Agents, func(agent string) bool { return loads(agent, path, filepath.Dir(path)) || loads(agent, path, dir) }) {
		target.Note = "no agent loads this file by itself, so point to it from one that is loaded"
	}
	return target
}

// ProjectTargets returns the fewest files in root through which every agent in
// use sees a rule. That is nearly always one file. dir is where the user works:
// root or a directory below it.
func ProjectTargets(root, dir string) []Target {
	var targets []Target
	for _, agent := range inUse() {
		path, note := projectFile(agent, root, dir), ""
		if !slices.ContainsFunc(targets, func(t Target) bool { return t.Path == path }) {
			note = projectNote(path, dir)
		}
		if !loads(agent, path, root) {
			note = fmt.Sprintf("a new AGENTS.md would hide this file from Pi, but %s does not load it; "+
				"`ln -s %s AGENTS.md` lets every agent read it", agent, filepath.Base(path))
		}
		targets = addTarget(targets, agent, Target{Path: path, Note: note})
	}
	return targets
}

func projectFile(agent, root, dir string) string {
	candidates := join(root, "AGENTS.md", "AGENTS.override.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
	chain := Chain(agent, root)
	for _, path := range candidates {
		// A dangling link is chosen too, so that it is reported and not passed over.
		if isDangling(path) || slices.ContainsFunc(chain, func(f File) bool { return SameFile(f.Path, path) }) {
			return path
		}
	}
	for _, path := range join(root, "AGENTS.md", "CLAUDE.md") {
		if loads(agent, path, root) && hiddenBy(path, dir) == "" {
			return path
		}
	}
	// Better a rule that one agent misses, with a warning, than a whole file hidden from another.
	if hidden := hiddenBy(candidates[0], dir); slices.Contains(candidates, hidden) {
		return hidden
	}
	return candidates[0]
}

// loads reports whether agent would load path in dir, if it existed.
func loads(agent, path, dir string) bool {
	return slices.ContainsFunc(withFile(path).chain(agent, dir), func(f File) bool { return SameFile(f.Real, project.RealPath(path)) })
}

// hiddenBy returns a file that an agent would stop loading in dir if path were
// created. Pi is always asked, since a colleague may use it.
func hiddenBy(path, dir string) string {
	if _, exists := (disk{}).file(path); exists {
		return ""
	}
	for _, agent := range slices.Compact(append([]string{Pi}, inUse()...)) {
		before := Chain(agent, dir)
		if len(before) == 0 {
			continue
		}
		after := withFile(path).chain(agent, dir)
		for _, file := range before {
			if !slices.ContainsFunc(after, func(f File) bool { return f.Real == file.Real }) {
				return file.Path
			}
		}
	}
	return ""
}

func projectNote(path, dir string) string {
	if hidden := hiddenBy(path, dir); hidden != "" {
		return "once this file exists, " + ShortPath(hidden) + " is no longer loaded by every agent; move its rules here"
	}
	switch filepath.Base(path) {
	case "AGENTS.md":
		return ""
	case "AGENTS.override.md":
		return "Pi loads this file in place of AGENTS.md"
	}
	if hidden := hiddenBy(filepath.Join(filepath.Dir(path), "AGENTS.md"), dir); hidden != "" {
		return "a new AGENTS.md would hide " + ShortPath(hidden)
	}
	return ""
}

// GlobalTargets returns the global instruction file of each installed agent,
// once where several are linked.
func GlobalTargets() []Target {
	var targets []Target
	for _, agent := range installedAgents() {
		targets = addTarget(targets, agent, globalTarget(agent))
	}
	return targets
}

func globalTarget(agent string) Target {
	if agent == Copilot {
		return Target{Path: filepath.Join(home(Copilot), "copilot-instructions.md")}
	}
	usual := filepath.Join(home(agent), "AGENTS.md")
	chain := Chain(agent, "")
	if len(chain) == 0 || SameFile(chain[0].Path, usual) || isDangling(usual) {
		return Target{Path: usual}
	}
	return Target{Path: chain[0].Path, Note: agent + " loads this file in place of " + ShortPath(usual)}
}

func addTarget(targets []Target, agent string, target Target) []Target {
	i := slices.IndexFunc(targets, func(t Target) bool { return SameFile(t.Path, target.Path) })
	if i < 0 {
		i, targets = len(targets), append(targets, target)
	}
	targets[i].Agents = append(targets[i].Agents, agent)
	targets[i].Note = cmp.Or(target.Note, targets[i].Note)
	return targets
}

func isDangling(path string) bool {
	_, linkErr := os.Lstat(path)
	_, err := os.Stat(path)
	return linkErr == nil && err != nil
}
