package pi

import (
	"os"
	"path/filepath"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

func (source) Instructions(files agent.Files, dir string) agent.Instructions {
	// Pi takes one file from each directory.
	fileIn := func(dir string) []string {
		return files.First(agent.Join(dir, "AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")...)
	}
	loaded := agent.Instructions{Global: fileIn(AgentDir())}
	root := project.GitRoot(dir)
	shadowed := enclosingCheckout(root)
	for _, ancestor := range agent.Ancestors(dir, "") {
		if ancestor != shadowed || fileIn(root) == nil {
			loaded.Project = append(loaded.Project, fileIn(ancestor)...)
		}
	}
	return loaded
}

// enclosingCheckout returns the main checkout in which a linked worktree lies.
func enclosingCheckout(worktree string) string {
	if git, err := os.Stat(filepath.Join(worktree, ".git")); worktree == "" || err == nil && git.IsDir() {
		return ""
	}
	if root := project.NewResolver(nil).Resolve(worktree).Root; root != project.RealPath(worktree) {
		return root
	}
	return ""
}
