package gemini

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

const (
	defaultInstructions = "GEMINI.md"
	importDepth         = 5
)

func (source) Instructions(files agent.Files, dir string) agent.Instructions {
	names := instructionNames(dir)
	loaded := agent.Instructions{Global: agent.Join(home(), names...), ImportDepth: importDepth}
	if dir == "" {
		return loaded
	}
	for _, ancestor := range agent.Ancestors(dir, cmp.Or(project.GitRoot(dir), dir)) {
		loaded.Project = append(loaded.Project, agent.Join(ancestor, names...)...)
	}
	if folder := projectFolders(home())[dir]; folder != "" {
		// The notes that the agent keeps on the project, outside it.
		loaded.Project = append(loaded.Project, filepath.Join(home(), "tmp", folder, "memory", "MEMORY.md"))
	}
	here := agent.Join(dir, names...)
	loaded.Bridge = append(files.First(here...), here[0])[0]
	return loaded
}

// instructionNames returns those of context.fileName, and then the default, which is always loaded.
func instructionNames(dir string) []string {
	merged, _ := readSettings(dir) // Gemini CLI does not start with a broken file, and says why.
	var given, names []string
	if json.Unmarshal(merged.Context.FileName, &given) != nil {
		given = make([]string, 1)
		_ = json.Unmarshal(merged.Context.FileName, &given[0]) // Anything else names no file.
	}
	for _, text := range append(given, defaultInstructions) {
		// A repository's settings must not lead a promotion out of the directory.
		if file := filepath.Clean(strings.TrimSpace(text)); file != "." && filepath.IsLocal(file) && !slices.Contains(names, file) {
			names = append(names, file)
		}
	}
	return names
}
