package agentsmd

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"hmem-import/inbox/markdown"
	"hmem-import/transcripts/project"
)

// addImports adds what a file's @path imports lead to. A project's file may have come
// with a clone, so its imports are followed only inside the project, or its own folder.
func (c *chain) addImports(file File, depth int, dir string) {
	if depth == 0 || !file.IsProse() {
		return
	}
	data := c.read(file)
	source, err := markdown.Decode(data)
	if err != nil || !bytes.Contains(data, []byte("@")) {
		return
	}
	top := cmp.Or(file.ImportedBy, file.Path)
	for _, path := range source.Imports() {
		if path = project.ExpandHome(path); !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(file.Path), path)
		}
		inside := func(dir string) bool { return project.Within(project.RealPath(path), project.RealPath(dir)) }
		if !file.Global && !inside(cmp.Or(project.GitRoot(dir), dir)) && !inside(filepath.Dir(top)) {
			continue
		}
		if imported := c.add(File{Path: path, Global: file.Global, Paths: file.Paths, ImportedBy: top}); imported != nil {
			c.addImports(*imported, depth-1, dir)
		}
	}
}

// IsProse reports whether a file can hold rules. An imported package.json or .env
// takes up room in the prompt, and is not read.
func (f File) IsProse() bool {
	return f.ImportedBy == "" || slices.Contains([]string{".md", ".markdown", ".mdc", ".mdx", ".txt"}, strings.ToLower(filepath.Ext(f.Real)))
}

// read returns nothing for a file that cannot be read, which is reported with its rules.
func (c *chain) read(file File) []byte {
	data, planned := c.disk[file.Real]
	if !planned {
		data, _ = os.ReadFile(file.Path)
	}
	return data
}

// pathsOf returns the patterns under a key of the front matter, or "" if they match every path.
func (c *chain) pathsOf(file File, key string) string {
	if key == "" {
		return ""
	}
	source, err := markdown.Decode(c.read(file))
	if err != nil {
		return ""
	}
	var front map[string]any
	if yaml.Unmarshal([]byte(source.FrontMatter()), &front) != nil {
		// An unquoted **/*.go is common, and is not YAML.
		_, rest, _ := strings.Cut("\n"+source.FrontMatter(), "\n"+key+":")
		line, _, _ := strings.Cut(rest, "\n")
		front = map[string]any{key: strings.Trim(line, " \r\"'")}
	}
	values, isList := front[key].([]any)
	if !isList {
		values = []any{front[key]}
	}
	var patterns []string
	for _, value := range values {
		text, _ := value.(string)
		for pattern := range strings.SplitSeq(text, ",") {
			if pattern = strings.TrimSpace(pattern); slices.Contains([]string{"*", "**", "**/*"}, pattern) {
				return ""
			} else if pattern != "" {
				patterns = append(patterns, pattern)
			}
		}
	}
	return strings.Join(patterns, ",")
}

// AddImport puts an @path line for target at the top of the file, below any front matter.
// It reports false if the line is there already.
func (d *Draft) AddImport(target string) bool {
	if slices.Contains(d.source.Imports(), d.importOf(target)[1:]) {
		return false
	}
	at, eol := 0, d.source.EOL()
	if blocks := d.source.Blocks(); len(blocks) > 0 && blocks[0].Kind == markdown.FrontMatter {
		at = blocks[0].To
	}
	lines := []string{d.importOf(target) + eol}
	if at < len(d.source.Lines) {
		lines = append(lines, eol)
	}
	d.splice(at, at, lines...)
	d.undo.CreatedForImport, d.exists = !d.exists, true
	return true
}

// RemoveImport takes out what [Draft.AddImport] put in, if it is still there.
func (d *Draft) RemoveImport(target string) {
	from := slices.IndexFunc(d.source.Lines, func(line string) bool { return strings.TrimSpace(line) == d.importOf(target) })
	if from < 0 {
		return
	}
	to := from + 1
	if to < len(d.source.Lines) && markdown.IsBlank(d.source.Lines[to]) {
		to++
	}
	d.splice(from, to)
	d.exists, d.undo.CreatedForImport = len(d.source.Lines) > 0 || !d.undo.CreatedForImport, false
}

func (d *Draft) importOf(target string) string {
	// The agent resolves it from the name under which it finds the file. Both paths are absolute.
	path, _ := filepath.Rel(filepath.Dir(d.Path), target)
	return "@" + filepath.ToSlash(path)
}
