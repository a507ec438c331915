package agentsmd

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// Target is a file that a new rule must be written to. It may not exist yet.
type Target struct {
	Path string
	// Section, if set, takes the rule in place of the usual heading.
	Section string
	// Agents are the agents that it is written for.
	Agents []string
	// Note tells the user why it is not the file that they might expect.
	Note string
	// Hides is a file that an agent would stop loading if this one were created.
	Hides string
	// Bridges are for those of the agents that do not load it yet.
	Bridges []Bridge
}

// A Bridge makes an agent load a target.
type Bridge struct {
	Agent agent.Agent
	// Path is a file that the agent loads. It is to import the target or, for an agent
	// that follows no imports, to be a link to it.
	Path string
	Link bool
}

// ChosenTarget describes a file that the user has named for a project's rules.
// dir is where the user works.
func ChosenTarget(agents agent.List, path, dir string) Target {
	target := Target{Path: path, Hides: cmp.Or(hiddenBy(agents, path, filepath.Dir(path)), hiddenBy(agents, path, dir))}
	if !slices.ContainsFunc(agents, func(a agent.Agent) bool { return loads(a, path, filepath.Dir(path)) || loads(a, path, dir) }) {
		target.Note = "no agent loads this file by itself, so point to it from one that is loaded"
	}
	return target
}

// ProjectTargets returns the fewest files in root through which every agent in
// use sees a rule. That is nearly always one file. dir is where the user works:
// root or a directory below it.
func ProjectTargets(agents agent.List, root, dir string) []Target {
	var targets []Target
	for _, a := range inUse(agents) {
		target, bridge := Target{}, Bridge{Agent: a, Path: a.Instructions(nil, root).Bridge}
		if bridge.Path != "" {
			target.Path = commonFile(agents, root, dir)
		} else {
			target.Path, bridge.Path, bridge.Link = projectFile(agents, a, root, dir), filepath.Join(root, ruleFileNames[0]), true
		}
		if !slices.ContainsFunc(targets, func(t Target) bool { return t.Path == target.Path }) {
			target.Note = projectNote(agents, a, target.Path, dir)
		}
		if bridge.Path != target.Path && !loads(a, target.Path, root) {
			target.Bridges = []Bridge{bridge}
		}
		targets = addTarget(targets, a, target)
	}
	return targets
}

// projectFile returns the file for an agent that follows no bridge of its own.
func projectFile(agents agent.List, a agent.Agent, root, dir string) string {
	chain := slices.DeleteFunc(Chain(a, root), func(f File) bool { return f.ImportedBy != "" })
	for _, path := range agent.Join(root, ruleFileNames...) {
		// A dangling link is chosen too, so that it is reported and not passed over.
		if isDangling(path) || holds(chain, path) {
			return path
		}
	}
	for _, path := range agent.Join(root, "AGENTS.md", "CLAUDE.md") {
		if loads(a, path, root) && hiddenBy(agents, path, dir) == "" {
			return path
		}
	}
	return commonFile(agents, root, dir)
}

// commonFile returns AGENTS.md, or the file that a new one would hide.
func commonFile(agents agent.List, root, dir string) string {
	candidates := agent.Join(root, ruleFileNames...)
	if hidden := hiddenBy(agents, candidates[0], dir); slices.Contains(candidates, hidden) {
		return hidden
	}
	return candidates[0]
}

// withFile is the disk on which path exists.
func withFile(path string) agent.Files {
	if (agent.Files{}).Exists(path) {
		return nil
	}
	return agent.Files{project.RealPath(path): nil}
}

// loads reports whether an agent would load path in dir, if it existed.
func loads(a agent.Agent, path, dir string) bool {
	return holds(chainOn(withFile(path), a, dir), project.RealPath(path))
}

// hiddenBy returns a file that an agent would stop loading in dir if path were created.
// For the files that can take rules beside it every agent is asked, since a colleague may use any.
func hiddenBy(agents agent.List, path, dir string) string {
	disk, used := withFile(path), inUse(agents).Names()
	if disk == nil {
		return ""
	}
	for _, a := range agents {
		before := slices.DeleteFunc(Chain(a, dir), func(f File) bool {
			return !slices.Contains(used, string(a.Agent())) && !slices.Contains(agent.Join(filepath.Dir(path), ruleFileNames...), f.Path)
		})
		if len(before) == 0 {
			continue
		}
		after := chainOn(disk, a, dir)
		if i := slices.IndexFunc(before, func(f File) bool { return !holds(after, f.Real) }); i >= 0 {
			return before[i].Path
		}
	}
	return ""
}

func projectNote(agents agent.List, a agent.Agent, path, dir string) string {
	if hidden := hiddenBy(agents, path, dir); hidden != "" {
		return "once this file exists, " + ShortPath(hidden) + " is no longer loaded by every agent; move its rules here"
	}
	switch filepath.Base(path) {
	case "AGENTS.md":
		return ""
	case "AGENTS.override.md":
		return a.Info().Title + " loads this file in place of AGENTS.md"
	}
	if hidden := hiddenBy(agents, filepath.Join(filepath.Dir(path), "AGENTS.md"), dir); hidden != "" {
		return "a new AGENTS.md would hide " + ShortPath(hidden)
	}
	return ""
}

// GlobalTargets returns the global instruction file of each installed agent,
// once where several are linked.
func GlobalTargets(agents agent.List) []Target {
	var targets []Target
	for _, a := range agents.Filter(agent.Used) {
		targets = addTarget(targets, a, globalTarget(a))
	}
	return targets
}

// globalTarget returns the usual file, unless the agent loads another in its place.
func globalTarget(a agent.Agent) Target {
	usual := a.Info().GlobalRules
	before, after := Chain(a, ""), chainOn(withFile(usual), a, "")
	if len(before) == 0 || isDangling(usual) || holds(after, project.RealPath(usual)) && holds(after, before[0].Real) {
		return Target{Path: usual}
	}
	return Target{Path: before[0].Path, Note: string(a.Agent()) + " loads this file in place of " + ShortPath(usual)}
}

func addTarget(targets []Target, a agent.Agent, target Target) []Target {
	i := slices.IndexFunc(targets, func(t Target) bool { return SameFile(t.Path, target.Path) })
	if i < 0 {
		i, targets = len(targets), append(targets, Target{Path: target.Path})
	}
	targets[i].Agents = append(targets[i].Agents, string(a.Agent()))
	targets[i].Bridges = append(targets[i].Bridges, target.Bridges...)
	targets[i].Note = cmp.Or(target.Note, targets[i].Note)
	return targets
}

func isDangling(path string) bool {
	_, linkErr := os.Lstat(path)
	_, err := os.Stat(path)
	return linkErr == nil && err != nil
}
