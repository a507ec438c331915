package agentsmd

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// Target is a file that a new rule must be written to. It may not exist yet.
type Target struct {
	Path string
	// Agents are the agents that it is written for.
	Agents []string
	// Note tells the user why it is not the file that they might expect.
	Note string
}

// ProjectTargets returns the fewest files in root through which every agent in
// use sees a rule. That is nearly always one file. dir is where the user works:
// root or a directory below it.
func ProjectTargets(root, dir string) []Target {
	var targets []Target
	for _, agent := range inUse() {
		path := projectFile(agent, root, dir)
		targets = addTarget(targets, agent, Target{Path: path, Note: projectNote(path, dir)})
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
		loads := slices.ContainsFunc(withFile(path).chain(agent, root), func(f File) bool { return f.Path == path })
		if loads && hiddenBy(path, dir) == "" {
			return path
		}
	}
	return candidates[0]
}

// hiddenBy returns a file that an agent in use would stop loading in dir if
// path were created.
func hiddenBy(path, dir string) string {
	for _, agent := range inUse() {
		after := withFile(path).chain(agent, dir)
		for _, file := range Chain(agent, dir) {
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
	for _, agent := range Installed() {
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
	targets[i].Note = cmp.Or(targets[i].Note, target.Note)
	return targets
}

func isDangling(path string) bool {
	_, linkErr := os.Lstat(path)
	_, err := os.Stat(path)
	return linkErr == nil && err != nil
}
