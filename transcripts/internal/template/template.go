// Package template finds what a person typed in a prompt that an agent expanded
// from a command's template and stored unmarked.
package template

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/textfile"
)

const (
	// minFixed is the least fixed text that tells an expansion from a prompt that happens to start alike.
	minFixed = 20
	maxBytes = 1 << 20
)

var (
	// placeholder is a place for arguments, perhaps with a default, or for a shell command's output.
	placeholder = lazy.Regexp(`\$\{(?:\d+|ARGUMENTS|@)(?::-([^}]*)|[:\d]*)\}|\$(?:ARGUMENTS|@|\d+)|` + "!`[^`]+`")
	frontMatter = lazy.Regexp(`(?s)^---\n(?:.*?\n)??---(?:\n|$)`)
)

// A Template is a command's text, cut at its placeholders.
type Template struct {
	// fixed has the text before each gap, and that after the last.
	fixed []string
	gaps  []gap
	lines map[string]bool
	size  int
}

type gap struct {
	isOutput bool
	fallback string
}

// Parse reads a template without front matter.
func Parse(body string) Template {
	t := Template{lines: map[string]bool{}}
	if !slices.ContainsFunc(placeholder.FindAllString(body, -1), func(found string) bool { return found[0] == '$' }) {
		body += "\n$ARGUMENTS" // they are appended
	}
	done := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(body, -1) {
		t.fixed, done = append(t.fixed, strings.TrimSpace(body[done:at[0]])), at[1]
		t.gaps = append(t.gaps, gap{isOutput: body[at[0]] == '!', fallback: body[max(at[2], 0):max(at[3], 0)]})
	}
	t.fixed = append(t.fixed, strings.TrimSpace(body[done:]))
	for line := range strings.Lines(strings.Join(t.fixed, "\n")) {
		if line = strings.TrimSpace(line); !t.lines[line] {
			t.lines[line], t.size = true, t.size+len(line)
		}
	}
	return t
}

// arguments returns what stands in the gaps, if the prompt is this very template.
func (t *Template) arguments(prompt string) (string, bool) {
	rest, ok := strings.CutPrefix(prompt, t.fixed[0])
	if !ok {
		return "", false
	}
	if rest, ok = strings.CutSuffix(rest, t.fixed[len(t.gaps)]); !ok {
		return "", false
	}
	var typed []string
	isOutput := false
	for i, gap := range t.gaps {
		filled := rest
		// Where arguments and output meet, neither can be told from the other.
		if isOutput = isOutput || gap.isOutput; i+1 < len(t.gaps) {
			if t.fixed[i+1] == "" {
				continue
			}
			if filled, rest, ok = strings.Cut(rest, t.fixed[i+1]); !ok {
				return "", false
			}
		}
		filled = strings.TrimSpace(filled)
		if !isOutput && filled != gap.fallback && !slices.Contains(typed, filled) && filled != "" {
			typed = append(typed, filled)
		}
		isOutput = false
	}
	return strings.Join(typed, " "), true
}

// withoutLines takes the template's lines out of a prompt that has most of them,
// as one does that was expanded before the template was last edited.
func (t *Template) withoutLines(prompt string) (string, bool) {
	if len(prompt) <= t.size/2 {
		return "", false
	}
	var rest strings.Builder
	found, size := map[string]bool{"": true}, 0
	for line := range strings.Lines(prompt) {
		if text := strings.TrimSpace(line); !t.lines[text] {
			rest.WriteString(line)
		} else if !found[text] {
			found[text], size = true, size+len(text)
		}
	}
	return strings.TrimSpace(rest.String()), len(found) > 2 && size > max(t.size/2, 2*minFixed)
}

// Typed returns the person's own words in a prompt, and whether one of the templates gave the rest.
func Typed(templates []Template, prompt string) (typed string, expanded bool) {
	// Our own review is known by its marker, which must stay.
	if strings.Contains(prompt, transcripts.OwnPromptMarker) {
		return prompt, false
	}
	text, best := strings.TrimSpace(strings.ReplaceAll(prompt, "\r\n", "\n")), minFixed-1
	for _, match := range []func(*Template, string) (string, bool){(*Template).arguments, (*Template).withoutLines} {
		for i := range templates {
			if t := &templates[i]; t.size > best {
				if words, ok := match(t, text); ok {
					typed, best, expanded = words, t.size, true
				}
			}
		}
		if expanded {
			return typed, true
		}
	}
	return prompt, false
}

// Read returns the template in a file, or those in the files under a folder whose
// names end in suffix. What cannot be read is no template to the agent either.
func Read(path, suffix string) []Template { return read(path, suffix, 0) }

func read(path, suffix string, depth int) (templates []Template) {
	const deepest = 4 // which also ends a loop of symbolic links
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir() && depth < deepest && info.Name() != "node_modules":
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if entry.Type()&(fs.ModeDir|fs.ModeSymlink) != 0 || strings.HasSuffix(entry.Name(), suffix) {
				templates = append(templates, read(filepath.Join(path, entry.Name()), suffix, depth+1)...)
			}
		}
	case info.Mode().IsRegular() && info.Size() <= maxBytes && strings.HasSuffix(path, suffix):
		data, _ := os.ReadFile(path)
		text := strings.ReplaceAll(string(textfile.Decode(data)), "\r\n", "\n")
		return []Template{Parse(frontMatter.ReplaceAllString(text, ""))}
	}
	return templates
}

// A Cache reads each settings folder once for all the sessions of a listing.
type Cache struct {
	// Load returns the templates of one folder.
	Load    func(folder string) []Template
	folders sync.Map
}

// In returns the templates of the folders. It may be called concurrently.
func (c *Cache) In(folders ...string) (all []Template) {
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			continue
		}
		once, _ := c.folders.LoadOrStore(folder, sync.OnceValue(func() []Template { return c.Load(folder) }))
		if load, ok := once.(func() []Template); ok {
			all = append(all, load()...)
		}
	}
	return all
}
