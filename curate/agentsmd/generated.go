package agentsmd

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/git"
	"hmem-import/internal/lazy"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// The reasons that [MadeFrom] gives.
const (
	Generated  = "is generated"
	LinkAsText = "is a symbolic link that was checked out as text"
)

const (
	generated = `(?:auto(?:matically)?[- ]?)?generated\b`
	doNotEdit = `(?:do not|don't|never) (?:edit|modify)`
)

var (
	// Git writes a link so where core.symlinks is off, as is usual on Windows.
	linkAsText = lazy.Regexp(`^[\w./-]*[./][\w-]+\s*$`)
	// With aboutItself taken out, a subject that is left is something else.
	aboutItself   = lazy.Regexp(`(?i)\b(?:this(?: \w+)?|it\W?|the file|these instructions|contents?|below) (?:is|are|was|were|has been) `)
	aboutOthers   = lazy.Regexp(`(?i)\b(?:is|are|was|were|originally|initially) ` + generated + `.*|generated (?:files|code) \pL.*|.*\bnow (?:maintained|kept|edited) (?:by hand|manually).*`)
	commentBanner = lazy.Regexp(`(?i)generated (?:by|from|with|file)|auto-?generated|@generated|^\W*` + generated + `\s*[.,;:!-]|^<!--\s*source:\s*[\w./-]+\.md\s*-->|` +
		doNotEdit + ` (?:this file|here|directly|manually|by hand)|DO NOT EDIT\W*$`)
	// Prose must also warn, since a file that was generated once is then kept by hand.
	proseBanner = lazy.Regexp(`(?i)^\PL*(?:\pL+\PL+)?(?:` + generated + `.*(?:` + doNotEdit + `|edit \S+ instead|be overwritten)|` +
		doNotEdit + `(?: this file| directly| manually| by hand)*\s*[^\pL\s]+\s+` + generated + `(?: (?:by|from|with|file)\b|\W*$))`)
	namedSource = lazy.Regexp("(?i)\\b(?:source|from|edit)[:\\s`'\"]+([\\w./-]+\\.md)(?:[^\\w.]|\\.\\W|\\.?$)")
)

// bannerBlocks is how far down a banner may stand: below front matter and a title.
const bannerBlocks = 3

// MadeFrom says why a change to a file would not last, or "". source is the file
// to change in its place, if it names one that exists and takes rules.
func MadeFrom(path string) (source, why string) {
	data, _ := os.ReadFile(path) // Open reports a file that cannot be read
	file, err := markdown.Decode(data)
	if err != nil {
		return "", ""
	}
	var names []string
	if text := file.String(); linkAsText.MatchString(text) || text != "" && (agent.Files{}).Exists(filepath.Join(filepath.Dir(path), text)) {
		names, why = []string{strings.TrimSpace(text)}, LinkAsText
	}
	blocks := file.Blocks()
	managed := (&Draft{source: file}).managedBlocks(blocks)
	for i, b := range blocks {
		if i >= bannerBlocks && b.Kind != markdown.HTML {
			continue
		}
		text := markdown.OneLine(strings.Join(file.Lines[b.From:b.To], ""))
		isComment := b.Kind == markdown.HTML && strings.HasPrefix(text, "<!--")
		claim := aboutOthers.ReplaceAllString(aboutItself.ReplaceAllString(strings.ReplaceAll(text, filepath.Base(path), "it"), ""), "")
		isBanner := i < bannerBlocks && !managed.holds(b.From) && (isComment && commentBanner.MatchString(claim) || proseBanner.MatchString(claim))
		if isBanner {
			why = Generated
		}
		if isBanner || isComment && why != "" {
			for _, match := range namedSource.FindAllStringSubmatch(text, -1) {
				names = append(names, match[1])
			}
		}
	}
	for _, name := range names {
		for _, named := range []string{filepath.Join(filepath.Dir(path), name), filepath.Join(project.GitRoot(filepath.Dir(path)), name)} {
			if filepath.IsAbs(named) && (agent.Files{}).Exists(named) && !SameFile(named, path) && takesRules(named) {
				return named, why
			}
		}
	}
	return "", why
}

// takesRules reports whether a source is Markdown that is the project's own, and not written for people.
func takesRules(source string) bool {
	name := strings.ToLower(filepath.Base(source))
	return filepath.Ext(name) == ".md" && !strings.HasPrefix(name, "readme.") && !git.Ignores(context.Background(), project.RealPath(source))
}
