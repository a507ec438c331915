package opencode

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// Instructions looks up the version only where the two would load different files.
func (s source) Instructions(files agent.Files, dir string) agent.Instructions {
	global, home := s.Info().GlobalRules, project.ExpandHome("~")

	// Version 1 takes every file, up to the git root, of the first name that has any.
	version1 := agent.Instructions{Global: files.First(global, filepath.Join(home, ".claude", "CLAUDE.md"))}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md", "CONTEXT.md"} {
		if version1.Project == nil {
			version1.Project = filesNamed(files, name, agent.Ancestors(dir, project.GitRoot(dir)))
		}
	}

	// Version 2 knows no other name, and climbs past the git root to the home directory.
	top := cmp.Or(project.GitRoot(dir), dir)
	if realHome := project.RealPath(home); project.Within(dir, realHome) {
		top = realHome
	}
	version2 := agent.Instructions{Global: files.First(global), Project: filesNamed(files, "AGENTS.md", agent.Ancestors(dir, top))}

	if slices.Equal(version1.Global, version2.Global) && slices.Equal(version1.Project, version2.Project) || !HasRunVersion2(context.Background()) {
		return version1
	}
	return version2
}

func filesNamed(files agent.Files, name string, dirs []string) (paths []string) {
	for _, dir := range dirs {
		paths = append(paths, files.First(filepath.Join(dir, name))...)
	}
	return paths
}
