package claude

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

const importDepth = 4

func (source) Instructions(files agent.Files, dir string) agent.Instructions {
	loaded := agent.Instructions{ImportDepth: importDepth, ScopeKey: scopeKey}
	for _, folder := range []string{policyFolder, Home()} {
		loaded.Global = slices.Concat(loaded.Global, agent.Join(folder, "CLAUDE.md"), files.Below(filepath.Join(folder, "rules"), ".md"))
	}
	if dir == "" {
		return loaded
	}
	// In a home folder, .claude/CLAUDE.md is the global file and not the project's.
	inProject := func(folder string, names ...string) []string {
		return slices.DeleteFunc(agent.Join(folder, names...), func(path string) bool { return slices.Contains(loaded.Global, path) })
	}
	known := sync.OnceValue(func() state {
		known, _ := readState() // a broken file says nothing
		return known
	})
	folders := agent.Ancestors(dir, "")
	// One of these, in any folder above, hides every AGENTS.md.
	hasOwn := slices.ContainsFunc(folders, func(folder string) bool {
		return files.First(inProject(folder, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")...) != nil
	})
	readsAgentsMD := !hasOwn && !predatesAgentsMD(known().Release)
	for _, folder := range folders {
		loaded.Project = append(loaded.Project, inProject(folder, "CLAUDE.md", ".claude/CLAUDE.md")...)
		if rules := filepath.Join(folder, ".claude", "rules"); !project.Within(rules, Home()) {
			loaded.Project = append(loaded.Project, files.Below(rules, ".md")...)
		}
		if loaded.Project = append(loaded.Project, filepath.Join(folder, "CLAUDE.local.md")); readsAgentsMD {
			loaded.Project = append(loaded.Project, agent.Join(folder, "AGENTS.md", ".claude/AGENTS.md")...)
		}
	}
	// What a file further up imports lies outside dir, and so waits for the user's approval.
	loaded.IgnoresImports = func(path string) bool {
		return !project.Within(path, dir) && !slices.Contains(loaded.Global, path) &&
			!known().Projects[dir].ImportsApproved && !known().Projects[project.GitRoot(dir)].ImportsApproved
	}
	loaded.Bridge = append(files.First(inProject(dir, "CLAUDE.md", ".claude/CLAUDE.md")...), filepath.Join(dir, "CLAUDE.md"))[0]
	return loaded
}

// predatesAgentsMD is true up to 2.1.240, the last release known not to read that file.
func predatesAgentsMD(release string) bool {
	var major, minor, patch int
	_, err := fmt.Sscanf(release, "%d.%d.%d", &major, &minor, &patch)
	return err == nil && slices.Compare([]int{major, minor, patch}, []int{2, 1, 240}) <= 0
}

func scopeKey(path string) string {
	if strings.Contains(filepath.ToSlash(path), "/.claude/rules/") || project.Within(path, filepath.Join(Home(), "rules")) {
		return "paths"
	}
	return ""
}
