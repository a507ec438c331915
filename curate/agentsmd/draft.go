package agentsmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/safefile"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/project"
)

// DefaultHeading is the heading under which new rules go.
const DefaultHeading = "Learned rules"

// Draft is an instruction file with changes that are not yet written.
type Draft struct {
	// Path is the name that it was opened under, and Real the file itself.
	Path, Real string

	source *markdown.Source // every line has an ending here; see UndoState.Cut
	undo   UndoState
	exists bool
	found  fileRules // as last asked for
}

// Open reads a file for editing; a missing one is empty. It refuses what a
// rewrite would damage or should not reach: a dangling link, hard links, a
// read-only file, and, if within is given, a file outside that directory.
// undo is what [Draft.UndoState] last returned for this file.
func Open(path, within string, undo UndoState) (*Draft, error) {
	d := &Draft{Path: path, Real: project.RealPath(path)}
	if err := d.check(within); err != nil {
		return nil, fmt.Errorf("%s %w", ShortPath(path), err)
	}
	data, err := os.ReadFile(path)
	if d.exists = err == nil; err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if d.source, err = markdown.Decode(data); err != nil {
		return nil, fmt.Errorf("read %s: %w", ShortPath(path), err)
	}
	if d.resume(undo, data); !d.exists {
		d.undo.Folders = len(slices.DeleteFunc(agent.Ancestors(filepath.Dir(d.Real), ""), func(dir string) bool { _, err := os.Stat(dir); return err == nil }))
	}
	return d, nil
}

func (d *Draft) check(within string) error {
	if isDangling(d.Path) {
		target, _ := os.Readlink(d.Path)
		return fmt.Errorf("is a link to %s, which does not exist; create that file, or remove the link", target)
	}
	if within != "" && !project.Within(d.Real, project.RealPath(within)) {
		if d.Real == d.Path {
			return errors.New("is outside the project; choose a file inside it")
		}
		return fmt.Errorf("leads to %s, outside the project; add the rule there yourself, or make it a plain file", ShortPath(d.Real))
	}
	if slices.Contains(strings.Split(filepath.ToSlash(d.Real), "/"), ".git") {
		return fmt.Errorf("leads to %s, which is git's own; make it a plain file", ShortPath(d.Real))
	}
	info, err := os.Stat(d.Path)
	switch {
	case err != nil:
		return nil // reading it will tell a missing file from an unreachable one
	case !info.Mode().IsRegular():
		return errors.New("is not an ordinary file; move it away")
	case info.Mode().Perm()&0o200 == 0:
		return errors.New("is read-only; make it writable (chmod u+w)")
	case safefile.HasHardLinks(info):
		return errors.New("has hard links, which a safe rewrite would break; use a symbolic link instead")
	}
	return nil
}

// Clone returns a copy that can be changed by itself.
func (d *Draft) Clone() *Draft {
	clone, source := *d, *d.source
	source.Lines = slices.Clone(source.Lines)
	clone.source, clone.undo.Gaps = &source, slices.Clone(d.undo.Gaps)
	return &clone
}

// Exists reports whether the file should exist once the draft is written.
func (d *Draft) Exists() bool { return d.exists }

// CheckUnicode fails for a file in a legacy encoding, which new text would make a mixture of two.
func (d *Draft) CheckUnicode() error {
	if err := d.source.CheckUnicode(); err != nil {
		return fmt.Errorf("%s: %w", ShortPath(d.Path), err)
	}
	return nil
}

// IsUTF16 reports whether the file is in an encoding that agents misread.
func (d *Draft) IsUTF16() bool { return d.source.IsUTF16() }

// Bytes returns the content to write.
func (d *Draft) Bytes() []byte {
	data := d.source.Bytes()
	return bytes.TrimSuffix(data, d.source.Encode(d.undo.Cut))
}

// BytesThrough returns the size of the file up to the end of a rule.
func (d *Draft) BytesThrough(rule Rule) int {
	return len(d.source.Encode(markdown.Content(strings.Join(d.source.Lines[:rule.EndLine], ""))))
}

// Text returns the content as UTF-8, for a diff.
func (d *Draft) Text() string { return strings.ToValidUTF8(d.source.String(), "\uFFFD") }

// Rules returns the rules as they now stand. The caller must not change them.
func (d *Draft) Rules() []Rule {
	d.found = d.found.of(d.Path, d.source.Blocks())
	return d.found.rules
}

// Find returns the rule with this wording that is nearest to a line.
func (d *Draft) Find(text string, line int) (Rule, bool) { return Nearest(d.Copies(text), line) }

// Copies returns every rule with this wording.
func (d *Draft) Copies(text string) []Rule {
	var rules []Rule
	says, all := isWordingOf(text), d.Rules()
	for i := range all {
		if says(all[i].Text) {
			rules = append(rules, all[i])
		}
	}
	for _, block := range d.source.Blocks() {
		// A line of prose that lacks a full stop runs on into the next rule.
		for i := 0; block.Kind == markdown.Paragraph && i < len(block.Text); i++ {
			if n, line := block.From+i+1, markdown.OneLine(block.Text[i]); says(line) {
				rules = append(rules, Rule{Text: line, File: d.Path, Line: n, EndLine: n, column: block.Columns[i]})
			}
		}
	}
	slices.SortStableFunc(rules, func(a, b Rule) int { return a.Line - b.Line })
	return slices.CompactFunc(rules, func(a, b Rule) bool { return a.Line == b.Line })
}

// Nearest returns the rule that is nearest to a line.
func Nearest(rules []Rule, line int) (Rule, bool) {
	if len(rules) == 0 {
		return Rule{}, false
	}
	distance := func(r Rule) int { return max(r.Line-line, line-r.Line) }
	return slices.MinFunc(rules, func(a, b Rule) int { return distance(a) - distance(b) }), true
}

// HasRule reports whether the content of a file has a rule with this wording.
func HasRule(data []byte, text string) bool {
	source, err := markdown.Decode(data)
	if err != nil {
		return false
	}
	_, found := (&Draft{source: source}).Find(text, 0)
	return found
}

// Add puts a rule under heading, and the heading at the end of the file if there
// is none. It returns the rule's line.
func (d *Draft) Add(text, heading string) (int, error) {
	heading = markdown.EscapeImports(heading, "")
	if _, ok := d.section(heading); !ok {
		if err := d.checkClosed(len(d.source.Lines)); err != nil {
			return 0, err
		}
		eol := d.source.EOL()
		added := []string{"## " + heading + eol, eol}
		if n := len(d.source.Lines); n > 0 && !markdown.IsBlank(d.source.Lines[n-1]) {
			added = slices.Insert(added, 0, eol)
		}
		others := slices.DeleteFunc(slices.Clone(d.undo.AddedHeadings), func(s []string) bool { return d.indexOf(s) < 0 })
		d.undo.AddedHeadings, d.undo.Created = append(others, added), !d.exists || (d.undo.Created && len(others) > 0)
		d.splice(len(d.source.Lines), len(d.source.Lines), added...)
	}
	return d.insert(text, heading, false)
}

// AddToSection is [Draft.Add] for a section that must exist. Among prose, the rule is a paragraph.
func (d *Draft) AddToSection(text, name string) (int, error) { return d.insert(text, name, true) }

// insert takes the first slot in which the rule reads as itself: not as one more item under "Never:".
func (d *Draft) insert(text, name string, prose bool) (int, error) {
	s, ok := d.section(name)
	if !ok {
		return 0, d.CheckSection(name)
	}
	eol, slots := d.source.EOL(), d.slots(s, prose)
	for i, slot := range slots {
		for _, width := range []int{d.wrapWidth(slot.neighbours), 0} {
			trial, line, lines := d.Clone(), slot.line+1, wrap(slot.marker, ruleLine(text, ""), width, eol)
			if slot.spaced {
				line, lines = line+1, slices.Insert(lines, 0, eol)
			}
			trial.splice(slot.line, slot.line, lines...)
			if rule, ok := trial.Find(text, line); ok && rule.Line == line && (rule.Statement() == rule.Text || i == len(slots)-1) {
				trial.exists = true
				trial.noteCounting(rule)
				*d = *trial
				return line, nil
			}
		}
	}
	line := slots[len(slots)-1].line
	return 0, cmp.Or(d.checkClosed(s.end), fmt.Errorf("%s:%d: a rule here would run into the text below it; add a blank line there", ShortPath(d.Path), line+1))
}

func (d *Draft) checkClosed(line int) error {
	if blocks := d.source.Blocks(); len(blocks) > 0 && blocks[len(blocks)-1].Unclosed && line == len(d.source.Lines) {
		return fmt.Errorf("%s:%d: a code block or comment opens here and would swallow the rule; close it", ShortPath(d.Path), blocks[len(blocks)-1].From+1)
	}
	return nil
}

// endsAddedHeading reports whether the line above is the blank one of a heading that was added.
func (d *Draft) endsAddedHeading(line int) bool {
	return slices.ContainsFunc(d.undo.AddedHeadings, func(s []string) bool { from := d.indexOf(s); return from >= 0 && from+len(s) == line })
}

// ruleLine returns text as it is written after a bullet, in place of the rule old if there is one.
func ruleLine(text, old string) string {
	return markdown.EscapeStart(markdown.EscapeImports(markdown.OneLine(text), old))
}

// Reword gives a rule new wording where it stands, and returns the lines that
// it had, for [Draft.Revert].
func (d *Draft) Reword(rule Rule, text string) (old []byte) {
	lines := d.source.Lines[rule.Line-1 : rule.EndLine]
	old = []byte(strings.Join(lines, ""))
	line := lines[0][:rule.column] + ruleLine(text, rule.Text) + markdown.Ending(lines[len(lines)-1])
	d.splice(rule.Line-1, rule.EndLine, line)
	d.noteCounting(rule)
	return old
}

// Trim cuts some of its sentences from a rule, and leaves the others as they are
// wrapped. It returns the lines that the rule had, for [Draft.Revert], and its new text.
func (d *Draft) Trim(rule Rule, sentences []string) (old []byte, kept string, err error) {
	text := strings.Join(d.source.Lines[rule.Line-1:rule.EndLine], "")
	old = []byte(text)
	for _, sentence := range sentences {
		words := strings.ReplaceAll(regexp.QuoteMeta(sentence), " ", `[\s>]+`)
		if at := regexp.MustCompile(words + `[\s>]+[^\s>]`).FindStringIndex(text); at != nil {
			_, size := utf8.DecodeLastRuneInString(text[:at[1]])
			text = text[:at[0]] + text[at[1]-size:]
		} else if at := regexp.MustCompile(`[\s>]+` + words).FindStringIndex(text); at != nil {
			text = text[:at[0]] + text[at[1]:]
		}
	}
	d.splice(rule.Line-1, rule.EndLine, markdown.SplitLines(text)...)
	kept = strings.Join(slices.DeleteFunc(rule.Sentences(), func(s string) bool { return slices.Contains(sentences, s) }), " ")
	if left, ok := d.Find(kept, rule.Line); !ok || left.Line != rule.Line {
		return nil, "", fmt.Errorf("%s:%d: the old rule cannot be cut out cleanly; remove it by hand", ShortPath(d.Path), rule.Line)
	}
	return old, kept, nil
}

// Revert puts back the lines that [Draft.Reword] or [Draft.Trim] replaced with rule.
func (d *Draft) Revert(rule Rule, old []byte) {
	lines := markdown.SplitLines(string(old))
	if ending := markdown.Ending(d.source.Lines[rule.EndLine-1]); ending != markdown.Ending(string(old)) {
		lines = withEnding(lines, ending) // the file has been converted since
	}
	d.splice(rule.Line-1, rule.EndLine, lines...)
	d.renumber()
}

func withEnding(lines []string, ending string) []string {
	for i, line := range lines {
		lines[i] = markdown.Content(line) + ending
	}
	return lines
}

// Remove takes a rule out, and remembers its position under key. It returns
// the rule's lines, for [Draft.Restore].
func (d *Draft) Remove(rule Rule, key string) (old []byte, err error) {
	if err := d.checkRemovable(rule); err != nil {
		return nil, err
	}
	from, lines := rule.Line-1, d.source.Lines
	spaced := d.ownsBlankLine(rule) && (rule.EndLine == len(lines) || markdown.IsBlank(lines[rule.EndLine]))
	if spaced {
		from--
	}
	old = []byte(strings.Join(lines[from:rule.EndLine], ""))
	d.noteCounting(rule)
	d.openGap(removedRule{key, from, spaced}, rule.EndLine)
	d.renumber()
	return old, nil
}

func (d *Draft) checkRemovable(rule Rule) error {
	if rule.hasChildren {
		return fmt.Errorf("%s:%d: the rule has more text nested under it; remove it by hand", ShortPath(d.Path), rule.Line)
	}
	return nil
}

// Restore puts back, where they were, the lines that [Draft.Remove] took out,
// unless somebody else has put the rule's text back already.
func (d *Draft) Restore(key, text string, old []byte) {
	lines := markdown.SplitLines(string(old))
	if d.undo.Foreign {
		lines = withEnding(lines, d.source.EOL())
		if _, back := d.Find(text, 0); back {
			lines = nil
		}
	}
	d.closeGap(key, lines)
	d.renumber()
	d.exists = true
}

// Withdraw takes out a rule that [Draft.Add] put in. With the last bullet go
// the heading and the file, if Add made them and nobody else has used them.
func (d *Draft) Withdraw(rule Rule) error {
	if err := d.checkRemovable(rule); err != nil {
		return err
	}
	from := rule.Line - 1
	if d.ownsBlankLine(rule) {
		from--
	}
	d.noteCounting(rule)
	d.splice(from, rule.EndLine)
	d.renumber()
	for _, added := range slices.Backward(d.undo.AddedHeadings) {
		d.removeAddedHeading(added)
	}
	return nil
}

// indexOf returns where a run of lines last occurs, whatever their endings, or -1.
func (d *Draft) indexOf(run []string) int {
	same := func(a, b string) bool { return markdown.Content(a) == markdown.Content(b) }
	from := len(d.source.Lines) - len(run)
	for from >= 0 && !slices.EqualFunc(d.source.Lines[from:from+len(run)], run, same) {
		from--
	}
	return max(from, -1)
}

// removeAddedHeading takes out an added heading, unless something stands or has stood under it.
func (d *Draft) removeAddedHeading(added []string) {
	lines, from := d.source.Lines, d.indexOf(added)
	if from < 0 {
		return
	}
	to := from + len(added)
	next := slices.IndexFunc(lines[to:], func(line string) bool { return !markdown.IsBlank(line) })
	used := next >= 0 && !strings.HasPrefix(lines[to+next], "## ") && !strings.HasPrefix(lines[to+next], "# ")
	if used || slices.ContainsFunc(d.undo.Gaps, func(g removedRule) bool { return g.Line >= to-1 && g.Line <= to }) {
		return
	}
	others := slices.DeleteFunc(slices.Clone(d.undo.AddedHeadings), func(s []string) bool { return slices.Equal(s, added) })
	if next == 0 && len(added) > 2 {
		// One blank line stays before the heading that follows, and goes with it if that is ours.
		if i := slices.IndexFunc(others, func(s []string) bool { return d.indexOf(s) == to }); i >= 0 {
			others[i] = slices.Concat(lines[to-1:to], others[i])
		}
		to--
	}
	d.splice(from, to)
	d.exists = len(d.source.Lines) > 0 || !d.undo.Created
	d.undo.AddedHeadings, d.undo.Created = others, d.undo.Created && len(others) > 0
}
