package agentsmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
)

// section is a heading with what stands below it, up to the next heading or another tool's block.
type section struct {
	// name is the title, or "Parent > Title" where two sections have one title.
	name, title string
	blocks      []markdown.Block
	start, end  int // the lines below the heading
}

var headingMarks = strings.NewReplacer("`", "", "*", "")

func (d *Draft) sections() []section {
	blocks := d.source.Blocks()
	managed := d.managedBlocks(blocks)
	var all []section
	var titles [7]string
	open, count := false, map[string]int{}
	for i := range blocks {
		b := &blocks[i]
		isHeading, isManaged := b.Kind == markdown.Heading && !b.Nested, managed.holds(b.From)
		if open && (isHeading || isManaged) {
			all[len(all)-1].end, open = b.From, false
		}
		if open {
			all[len(all)-1].blocks = blocks[i-len(all[len(all)-1].blocks) : i+1 : i+1]
		} else if isHeading && !isManaged {
			title := markdown.Printable(headingMarks.Replace(strings.Join(b.Text, " ")))
			clear(titles[b.Level:])
			name := cmp.Or(titles[5], titles[4], titles[3], titles[2], titles[1]) + " > " + title
			all, open = append(all, section{name: name, title: title, start: b.To, end: len(d.source.Lines)}), true
			titles[b.Level] = title
			count[title]++
		}
	}
	for i, s := range all {
		if count[s.title] == 1 || strings.HasPrefix(s.name, " ") {
			all[i].name = s.title
		}
	}
	return all
}

// section returns the first one of this name or title.
func (d *Draft) section(name string) (section, bool) {
	for _, s := range d.sections() {
		if sameHeading(s.name, name) || sameHeading(s.title, name) {
			return s, true
		}
	}
	return section{}, false
}

// sameHeading ignores emphasis, the kind of space, and how an accent is encoded.
func sameHeading(a, b string) bool {
	plain := func(text string) string { return norm.NFC.String(markdown.OneLine(headingMarks.Replace(text))) }
	return strings.EqualFold(plain(a), plain(b))
}

// Sections names those that have prose or a list of their own.
func (d *Draft) Sections() []string {
	var names []string
	for _, s := range d.sections() {
		if s.title != "" && !slices.Contains(names, s.name) && slices.ContainsFunc(s.blocks, func(b markdown.Block) bool { return len(b.Text) > 0 }) {
			names = append(names, s.name)
		}
	}
	return names
}

// CheckSection fails if the file has no such section.
func (d *Draft) CheckSection(name string) error {
	if _, ok := d.section(name); !ok {
		return fmt.Errorf("%s has no section %q; it has: %s", ShortPath(d.Path), name, cmp.Or(strings.Join(d.Sections(), ", "), "none"))
	}
	return nil
}

// lineRanges hold the first and the last line of each range, counted from 0.
type lineRanges [][2]int

func (ranges lineRanges) holds(line int) bool {
	return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= line && line <= r[1] })
}

var (
	htmlComment = lazy.Regexp(`(?s)<!--(.*?)-->`)
	endMarker   = lazy.Regexp(`(?i)^\s*/|(?:^|\PL)end(?:\PL|$)`)
	markerWords = lazy.Regexp(`(?i)\b(?:begin|start|end|of)\b|\s`)
	notLetters  = lazy.Regexp(`\PL+`)
)

// managedBlocks finds what other tools write again: the lines between two comments
// such as "BEGIN X" and "END X", "x:start" and "x:end", or "x" and "/x".
func (d *Draft) managedBlocks(blocks []markdown.Block) (managed lineRanges) {
	type opener struct {
		name string
		line int
	}
	var openers []opener
	for _, b := range blocks {
		if b.Kind != markdown.HTML {
			continue
		}
		for _, comment := range htmlComment.FindAllStringSubmatch(strings.Join(d.source.Lines[b.From:b.To], ""), -1) {
			name := strings.ToLower(markerWords.ReplaceAllString(notLetters.ReplaceAllString(comment[1], " "), ""))
			if !endMarker.MatchString(comment[1]) || !slices.ContainsFunc(openers, func(o opener) bool { return strings.HasPrefix(o.name, name) }) {
				openers = append(openers, opener{name, b.From})
				continue
			}
			i := len(openers) - 1
			for !strings.HasPrefix(openers[i].name, name) {
				i--
			}
			if !strings.Contains(name, "ignore") { // a formatter or a linter writes nothing there
				managed = append(managed, [2]int{openers[i].line, b.To - 1})
			}
			openers = openers[:i]
		}
	}
	return managed
}

// CheckUnmanaged fails for a rule that another tool would write again.
func (d *Draft) CheckUnmanaged(rule Rule) error {
	if d.managedBlocks(d.source.Blocks()).holds(rule.Line - 1) {
		return fmt.Errorf("%s:%d is between the markers of another tool, which would write it again; change it in that tool", ShortPath(d.Path), rule.Line)
	}
	return nil
}
