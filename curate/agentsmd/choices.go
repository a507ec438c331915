package agentsmd

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

var fileInPlace = lazy.Regexp(`(?i)^([^#]*?\.md)(?:#|$)`)

// SplitPlace parts "api/AGENTS.md#Testing" into its file and section. Either may be left out.
func SplitPlace(place string) (file, section string) {
	if match := fileInPlace.FindStringSubmatch(place); match != nil {
		file = match[1]
	}
	return file, strings.TrimLeft(place[len(file):], "# ")
}

// JoinPlace is the inverse of [SplitPlace].
func JoinPlace(file, section string) string {
	file = filepath.ToSlash(file)
	if section == "" {
		return file
	}
	return file + "#" + section
}

// Places lists where in a project a rule could go: the sections of usual, and the nested and path-scoped
// files with theirs. A file that some agent in use would miss, or in which a rule would not last, is left out.
func Places(agents agent.List, root, usual string) []string {
	agents = inUse(agents)
	paths := nestedFiles(root)
	for _, file := range Chain(agents[0], root) {
		if file.Paths != "" && !file.Global && file.ImportedBy == "" {
			paths = append(paths, file.Path)
		}
	}
	var files, sections []string
	var seen []File
	for _, path := range slices.Insert(paths, 0, usual) {
		misses := func(a agent.Agent) bool { return !loads(a, path, filepath.Dir(path)) && !loads(a, path, root) }
		source, why := MadeFrom(path)
		draft, err := Open(cmp.Or(source, path), root, UndoState{})
		if err != nil || source == "" && why != "" || holds(seen, draft.Real) || path != usual && slices.ContainsFunc(agents, misses) {
			continue
		}
		name, _ := filepath.Rel(root, path)
		name = filepath.ToSlash(name)
		if seen = append(seen, File{Real: draft.Real}); path != usual {
			files = append(files, name)
		}
		for _, section := range draft.Sections() {
			sections = append(sections, JoinPlace(name, section))
		}
	}
	return append(files, sections...)
}

// nestedFiles passes over what is hidden, deep, or somebody else's.
func nestedFiles(root string) (paths []string) {
	const deepest = 3
	foreign := []string{"node_modules", "vendor", "third_party", "testdata", "fixtures", "build", "dist", "target"}
	_ = filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || dir == root {
			return nil
		}
		if entry.Name()[0] == '.' || slices.Contains(foreign, entry.Name()) || project.GitRoot(dir) == dir {
			return fs.SkipDir
		}
		paths = append(paths, slices.DeleteFunc(agent.Join(dir, "AGENTS.md", "CLAUDE.md"), func(path string) bool { return !agent.Files{}.Exists(path) })...)
		if strings.Count(dir[len(root):], string(filepath.Separator)) >= deepest {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}
