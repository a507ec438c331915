package copilot

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

const scopedSuffix = ".instructions.md"

func (source) Instructions(files agent.Files, dir string) agent.Instructions {
	return agent.Instructions{
		Global: globalInstructions(files), Project: projectInstructions(files, dir), ImportDepth: 8, ScopeKey: scopeKey,
		IgnoresImports: func(path string) bool { return scopeKey(path) != "" || filepath.Base(path) == "GEMINI.md" },
	}
}

func scopeKey(path string) string {
	switch {
	case strings.Contains(filepath.ToSlash(path), "/.claude/rules/"):
		return "paths"
	case strings.HasSuffix(path, scopedSuffix):
		return "applyTo"
	}
	return ""
}

func globalInstructions(files agent.Files) []string {
	paths := append(agent.Join(Home(), "copilot-instructions.md"), files.Below(filepath.Join(Home(), "instructions"), scopedSuffix)...)
	for dir := range strings.SplitSeq(os.Getenv("COPILOT_CUSTOM_INSTRUCTIONS_DIRS"), ",") {
		if dir = strings.TrimSpace(dir); dir != "" {
			paths = append(paths, filepath.Join(dir, "AGENTS.md"))
			paths = append(paths, files.Below(filepath.Join(dir, ".github", "instructions"), scopedSuffix)...)
		}
	}
	return paths
}

func projectInstructions(files agent.Files, dir string) (paths []string) {
	root := cmp.Or(project.GitRoot(dir), dir)
	for _, ancestor := range agent.Ancestors(dir, root) {
		paths = append(paths, agent.Join(ancestor, ".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")...)
		if ancestor != root && ancestor != dir {
			paths = append(paths, filepath.Join(ancestor, ".claude", "CLAUDE.md"))
			continue
		}
		paths = append(paths, files.Below(filepath.Join(ancestor, ".github", "instructions"), scopedSuffix)...)
		paths = append(paths, files.Below(filepath.Join(ancestor, ".claude", "rules"), ".md")...)
	}
	return paths
}
