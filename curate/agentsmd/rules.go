package agentsmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
	"hmem-import/transcripts/agent"
)

// Rule is a list item, a table row or a piece of prose in an instruction file.
// Prose is cut wherever a sentence ends at the end of a line.
type Rule struct {
	// Text is the rule as one line, with its inline Markdown but no bullet.
	Text string
	// File is the path under which it was read.
	File string
	// Line and EndLine are its first and last line, counted from 1.
	Line, EndLine int
	// Section is the nearest heading above it.
	Section string
	// Scope holds the headings and parent items that may narrow where it applies, one to
	// a line. The file's title and headings such as "Rules" are left out.
	Scope string
	// Bullet says that it is a list item.
	Bullet bool
	// Global, Scopable, Agents, Paths and ImportedBy say who loads the file, and when; see [File].
	// Only [InForce] sets them.
	Global, Scopable  bool
	Agents            []string
	Paths, ImportedBy string

	column      int // of the text, in the first line
	hasChildren bool
	leadIns     string // one to a line, the outermost first
}

// InForce returns the rules that any agent loads in dir, or with dir empty the
// global ones. A file that cannot be read is named in the error, and the rules
// of the other files are still returned.
func InForce(agents agent.List, dir string) ([]Rule, error) {
	var files []File
	loadedBy := map[string][]string{}
	for _, a := range agents {
		for _, file := range Chain(a, dir) {
			if loadedBy[file.Real] == nil && file.IsProse() {
				files = append(files, file)
			}
			loadedBy[file.Real] = append(loadedBy[file.Real], string(a.Agent()))
		}
	}
	var all []Rule
	var errs []error
	for _, file := range files {
		rules, err := ReadRules(file.Path)
		errs = append(errs, err)
		for _, rule := range rules {
			rule.Global, rule.Agents, rule.Paths, rule.ImportedBy = file.Global, loadedBy[file.Real], file.Paths, file.ImportedBy
			rule.Scopable = file.Scopable
			if file.Paths != "" {
				rule.Scope = strings.TrimSpace("In files matching `" + file.Paths + "`\n" + rule.Scope)
			}
			all = append(all, rule)
		}
	}
	return all, errors.Join(errs...)
}

// ReadRules returns the rules of one file. Headings, code blocks, comments, imports
// and front matter hold none.
func ReadRules(path string) ([]Rule, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read instructions: %w", err)
	}
	source, err := markdown.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return rulesOf(path, source.Blocks()), nil
}

func rulesOf(path string, blocks []markdown.Block) []Rule { return fileRules{}.of(path, blocks).rules }

// fileRules is the rules that were found in some blocks.
type fileRules struct {
	blocks []markdown.Block
	rules  []Rule
}

// of finds the rules of an edited file. Those above the first change are taken over.
func (old fileRules) of(path string, blocks []markdown.Block) fileRules {
	same := 0
	for same < min(len(blocks), len(old.blocks)) && isSameBlock(&blocks[same], &old.blocks[same]) {
		same++
	}
	if same == len(blocks) && same == len(old.blocks) {
		return old
	}
	kept := len(old.rules)
	for same < len(old.blocks) && kept > 0 && old.rules[kept-1].Line > old.blocks[same].From {
		kept--
	}
	rules := append(make([]Rule, 0, len(old.rules)+1), old.rules[:kept]...)
	var above outline
	section := ""
	for i := range blocks {
		if i < same && blocks[i].Kind == markdown.Item && !blocks[i].HasChildren && len(above.parents) == 0 {
			continue // it introduces nothing
		}
		block := blocks[i]
		if block.Kind == markdown.Heading {
			section = markdown.OneLine(strings.Join(block.Text, " "))
			above.heading(block.Level, section)
		}
		if block.Kind != markdown.Item && block.Kind != markdown.Paragraph {
			continue
		}
		for _, rule := range splitBlock(block) {
			rule.File, rule.Section, rule.leadIns = path, section, above.leadIns(rule, block)
			rule.Scope = above.scope(rule)
			if i >= same {
				rules = append(rules, rule)
			}
		}
	}
	return fileRules{blocks, rules}
}

func isSameBlock(a, b *markdown.Block) bool {
	return a.Kind == b.Kind && a.From == b.From && a.To == b.To && a.Level == b.Level && a.Nested == b.Nested && a.HasChildren == b.HasChildren &&
		slices.Equal(a.Text, b.Text) && slices.Equal(a.Columns, b.Columns)
}

var (
	sentenceEnd  = lazy.Regexp(`[.!?。！？][*_)"'”]*$`)
	abbreviation = lazy.Regexp(`(?i)\b(e\.g|i\.e|vs|cf|approx)\.$`)
	tableRuler   = lazy.Regexp(`^[|:\s-]*\|[|:\s-]*$`)
	importLines  = lazy.Regexp(`^@\S+( @\S+)*$`)
	taskBox      = lazy.Regexp(`^\[[ xX]\]\s+`)
	typedBullet  = lazy.Regexp(`^[•◦▪‣–]\s+`)
)

func splitBlock(block markdown.Block) []Rule {
	var rules []Rule
	bullet := block.Kind == markdown.Item
	for from, to := 0, 1; to <= len(block.Text); to++ {
		next := ""
		if to < len(block.Text) {
			if next = block.Text[to]; bullet || !endsRule(block.Text[to-1], next) {
				continue
			}
		}
		marker := taskBox.FindString(block.Text[from]) + typedBullet.FindString(block.Text[from])
		text := markdown.OneLine(strings.Join(block.Text[from:to], " ")[len(marker):])
		if text != "" && !importLines.MatchString(text) && !tableRuler.MatchString(text) && !tableRuler.MatchString(next) {
			rules = append(rules, Rule{
				Text: text, Line: block.From + from + 1, EndLine: block.From + to, Bullet: bullet || marker != "",
				column: block.Columns[from] + len(marker), hasChildren: block.HasChildren,
			})
		}
		from = to
	}
	return rules
}

func endsRule(line, next string) bool {
	return endsSentence(line) || strings.HasPrefix(line, "|") || strings.HasPrefix(next, "|") || typedBullet.MatchString(next)
}

func endsSentence(text string) bool {
	return sentenceEnd.MatchString(text) && !abbreviation.MatchString(text)
}

// Sentences cuts a rule into its sentences, to compare each by itself.
func (r Rule) Sentences() []string {
	var sentences []string
	words := strings.Fields(r.Text)
	from, inCode := 0, false
	for i, word := range words {
		inCode = inCode != (strings.Count(word, "`")%2 == 1)
		if i == len(words)-1 || (!inCode && endsSentence(word)) {
			sentences, from = append(sentences, strings.Join(words[from:i+1], " ")), i+1
		}
	}
	return sentences
}

// HasChildren reports whether more text is nested under the rule.
func (r Rule) HasChildren() bool { return r.hasChildren }

// IsTableRow reports whether the rule is a row of a table.
func (r Rule) IsTableRow() bool { return strings.HasPrefix(r.Text, "|") }

// Says reports whether the rule has this wording, apart from white space and
// the escapes that we or a formatter add.
func (r Rule) Says(text string) bool { return isWordingOf(text)(r.Text) }

func isWordingOf(text string) func(wording string) bool {
	bare := func(text string) string { return markdown.Unescape(markdown.EscapeImports(text, "")) }
	text = markdown.OneLine(text)
	escaped, plain := markdown.EscapeStart(text), bare(text)
	return func(wording string) bool { return wording == text || wording == escaped || bare(wording) == plain }
}
