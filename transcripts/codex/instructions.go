package codex

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

var instructionNames = []string{"AGENTS.override.md", "AGENTS.md"}

func (codex) Instructions(files agent.Files, dir string) agent.Instructions {
	// A blank override is passed over here, but not in a project.
	global := slices.DeleteFunc(agent.Join(Home(), instructionNames...), func(path string) bool {
		return filepath.Base(path) != "AGENTS.md" && isBlank(files, path)
	})
	loaded := agent.Instructions{Global: files.First(global...), Room: map[string]int{}}

	settings, _ := readConfig() // Codex does not start with broken settings, so the defaults are as good as any
	dirs := agent.Ancestors(dir, projectRoot(dir, settings.RootMarkers))
	if len(dirs) > 0 && settings.trusts(dirs[0]) {
		for _, each := range dirs {
			_ = settings.overlay(filepath.Join(each, ".codex", configFile))
		}
	}
	loaded.LimitSetting = "project_doc_max_bytes in its " + configFile
	room := settings.MaxBytes
	for _, each := range dirs {
		for _, path := range files.First(agent.Join(each, slices.Concat(instructionNames, settings.OtherNames)...)...) {
			loaded.Room[path] = max(room, 0)
			if _, size, _ := files.Stat(path); room > 0 {
				loaded.Project, room = append(loaded.Project, path), room-size
			}
		}
	}
	return loaded
}

func isBlank(files agent.Files, path string) bool {
	resolved, _, exists := files.Stat(path)
	content, planned := files[resolved]
	if exists && !planned {
		content, _ = os.ReadFile(path) // what cannot be read gives the agent nothing either
	}
	return len(bytes.TrimSpace(content)) == 0
}

// projectRoot returns the nearest directory that has one of the markers, or else dir.
func projectRoot(dir string, markers []string) string {
	for _, ancestor := range slices.Backward(agent.Ancestors(dir, "")) {
		for _, marker := range agent.Join(ancestor, markers...) {
			if _, err := os.Lstat(marker); err == nil {
				return ancestor
			}
		}
	}
	return dir
}

// trusts reports whether Codex reads a project's own settings. A worktree has its main checkout's trust.
func (c *config) trusts(root string) bool {
	if entry, listed := c.Projects[root]; listed || len(c.Projects) == 0 {
		return entry.Trust == "trusted"
	}
	return c.Projects[project.NewResolver(nil).Resolve(root).Root].Trust == "trusted"
}
