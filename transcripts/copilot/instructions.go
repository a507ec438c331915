package copilot

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"hmem-import/transcripts/agent"
)

const scopedSuffix = ".instructions.md"

func (source) Instructions(files agent.Files, dir string) agent.Instructions {
	return agent.Instructions{Global: globalInstructions(files), Project: projectInstructions(files, dir)}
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

func projectInstructions(files agent.Files, dir string) []string {
	if dir == "" {
		return nil
	}
	root := cmp.Or(agent.GitRoot(dir), dir)
	paths := agent.Join(root, ".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
	paths = append(paths, filepath.Join(dir, "AGENTS.md"))
	paths = append(paths, files.Below(filepath.Join(root, ".github", "instructions"), scopedSuffix)...)
	return append(paths, files.Below(filepath.Join(root, ".claude", "rules"), ".md")...)
}
