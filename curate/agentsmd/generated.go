package agentsmd

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"hmem-import/inbox/markdown"
	"hmem-import/transcripts/agent"
)

var (
	// Git writes a link so where core.symlinks is off, as is usual on Windows.
	linkAsText    = regexp.MustCompile(`^[\w./-]+\.(?i:md)\s*$`)
	commentBanner = regexp.MustCompile(`(?i)generated (?:by|from|with|file)|auto-?generated|@generated|(?:do not|don't) (?:edit|modify) (?:this file|here|directly|manually|by hand)|DO NOT EDIT\W*$`)
	// Prose must also warn, since a file that was generated once is then kept by hand.
	proseBanner = regexp.MustCompile(`(?i)^\PL*(?:\pL+\PL+)?(?:this (?:file|document) (?:is|was) )?(?:auto(?:matically)?[- ]?)?generated\b.*(?:do not|don't|never) (?:edit|modify)`)
	namedSource = regexp.MustCompile("(?i)\\b(?:source|from|edit)[:\\s`'\"]+([\\w./-]+\\.md)(?:[^\\w.]|\\.\\W|\\.?$)")
)

// bannerBlocks is how far down a banner may stand: below front matter and a title.
const bannerBlocks = 3

// MadeFrom says why a change to a file would not last, or "". source is the file
// to change in its place, if it names one that exists.
func MadeFrom(path string) (source, why string) {
	data, _ := os.ReadFile(path) // Open reports a file that cannot be read
	file, err := markdown.Decode(data)
	if err != nil {
		return "", ""
	}
	var names []string
	if text := file.String(); linkAsText.MatchString(text) {
		names, why = []string{strings.TrimSpace(text)}, "is a symbolic link that was checked out as text"
	}
	blocks := file.Blocks()
	managed := (&Draft{source: file}).managedBlocks(blocks)
	for i, b := range blocks {
		text := markdown.OneLine(strings.Join(file.Lines[b.From:b.To], ""))
		isComment := b.Kind == markdown.HTML && strings.HasPrefix(text, "<!--")
		isBanner := i < bannerBlocks && !managed.holds(b.From) && (isComment && commentBanner.MatchString(text) || proseBanner.MatchString(text))
		if isBanner {
			why = "is generated"
		}
		if isBanner || isComment && why != "" {
			for _, match := range namedSource.FindAllStringSubmatch(text, -1) {
				names = append(names, match[1])
			}
		}
	}
	for _, name := range names {
		for _, named := range []string{filepath.Join(filepath.Dir(path), name), filepath.Join(agent.GitRoot(filepath.Dir(path)), name)} {
			if filepath.IsAbs(named) && (agent.Files{}).Exists(named) && !SameFile(named, path) {
				return named, why
			}
		}
	}
	return "", why
}
