package markdown

import (
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"hmem-import/internal/lazy"
)

// Kind is the type of a [Block].
type Kind int

// The kinds of block. Containers are not blocks: a quoted paragraph is a
// Paragraph, and a list is its Items.
const (
	FrontMatter Kind = iota
	Heading
	Item // the first paragraph of a list item
	Paragraph
	Code
	HTML
)

// Block is a run of lines with one role.
type Block struct {
	Kind Kind
	// From and To give the lines as Source.Lines[From:To]. A fenced block's
	// closing fence is not among them.
	From, To int
	// Columns holds the byte at which the text starts in each line of a
	// Heading, Item or Paragraph, and Text holds that text.
	Columns []int
	Text    []string
	// Level is a heading's level.
	Level int
	// Nested is set inside a list or a quote, and Quoted inside a quote.
	Nested, Quoted bool
	// Depth counts the lists around the block, and List tells the innermost from all others.
	Depth, List int
	// HasChildren says that an Item holds further blocks.
	HasChildren bool
	// Unclosed marks a fence or an HTML block that runs to the end of the file.
	Unclosed bool
}

// Inline syntax is never needed, and leaving it out halves the time.
var blockParser = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))

// parse takes the first lines, as many as skipped, for front matter.
func parse(lines []string, skipped int) *parsed {
	w := walker{starts: make([]int, len(lines)), blocks: make([]Block, 0, len(lines)*2/3)}
	if skipped > 0 {
		w.blocks = append(w.blocks, Block{Kind: FrontMatter, To: skipped})
	}
	size := 0
	for _, line := range lines {
		size += len(line)
	}
	w.text = make([]byte, 0, size+1)
	// goldmark knows neither front matter nor a lone CR, so it is shown a copy.
	for i, line := range lines {
		w.starts[i] = len(w.text)
		if i >= skipped {
			w.text = append(w.text, withPlainSpace(Content(line))...)
		}
		w.text = append(w.text, '\n')
	}
	w.copy = string(w.text)
	w.walk(blockParser.Parse(text.NewReader(w.text)), Block{})
	return &parsed{blocks: w.blocks, front: skipped, lists: w.lists}
}

var markerAndNoBreakSpace = lazy.Regexp(`^([ \t>]*(?:#{1,6}|[-*+]|\d{1,9}[.)]))\x{a0}`)

// withPlainSpace lets a no-break space follow a "#" or a bullet: Option-space
// types one, and it looks no different. The line keeps its length in bytes.
func withPlainSpace(line string) string {
	if !strings.Contains(line, "\u00a0") {
		return line
	}
	return markerAndNoBreakSpace.ReplaceAllString(line, "$1  ")
}

// FrontMatter returns the lines between the fences at the top, if there are any.
func (s *Source) FrontMatter() string {
	if n := s.frontMatter(); n > 0 {
		return strings.Join(s.Lines[1:n-1], "")
	}
	return ""
}

var frontMatterKey = lazy.Regexp(`^[\w"'-][^:=]*[:=]`)

// frontMatter returns the number of lines of YAML or TOML at the top.
func (s *Source) frontMatter() int {
	if len(s.Lines) == 0 {
		return 0
	}
	fence := strings.TrimSpace(s.Lines[0])
	if fence != "---" && fence != "+++" {
		return 0
	}
	keyed := false
	for i, line := range s.Lines[1:] {
		switch line = strings.TrimSpace(line); {
		case line == fence || line == "...":
			return i + 2
		case line == "" || line[0] == '#':
		case frontMatterKey.MatchString(line):
			keyed = true
		case !keyed:
			return 0 // a rule across the page, with prose below it
		}
	}
	return 0
}

type walker struct {
	text   []byte
	copy   string // of text, so that blocks can share it
	starts []int
	blocks []Block
	lists  int
}

func (w *walker) lineAt(offset int) int { return sort.SearchInts(w.starts, offset+1) - 1 }

// walk adds the blocks below parent, each starting from the flags of within.
func (w *walker) walk(parent ast.Node, within Block) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b := within
		switch n := node.(type) {
		case *ast.Heading:
			w.addHeading(n, b)
		case *ast.Paragraph, *ast.TextBlock:
			b.Kind = Paragraph
			if parent.Kind() == ast.KindListItem && node.PreviousSibling() == nil {
				b.Kind, b.HasChildren = Item, node.NextSibling() != nil
			}
			if node.Lines().Len() > 0 {
				w.blocks = append(w.blocks, w.withText(node, b))
			}
		case *ast.CodeBlock:
			w.addRaw(node, b, Code, false)
		case *ast.FencedCodeBlock:
			w.addRaw(node, b, Code, true)
		case *ast.HTMLBlock:
			w.addRaw(node, b, HTML, !n.HasClosure() && w.lacksCloser(n))
		default:
			b.Nested, b.Quoted = true, b.Quoted || node.Kind() == ast.KindBlockquote
			if node.Kind() == ast.KindList {
				w.lists++
				b.Depth, b.List = b.Depth+1, w.lists
			}
			w.walk(node, b)
		}
	}
}

// lacksCloser reports whether an HTML block needs an end tag and has none in
// its first line. The other kinds end at a blank line.
func (w *walker) lacksCloser(n *ast.HTMLBlock) bool {
	if n.HTMLBlockType > ast.HTMLBlockType5 || n.Lines().Len() == 0 {
		return false
	}
	first := n.Lines().At(0)
	closer := [...]string{1: "</", 2: "-->", 3: "?>", 4: ">", 5: "]]>"}[n.HTMLBlockType]
	return !strings.Contains(w.copy[first.Start:first.Stop], closer)
}

func (w *walker) withText(node ast.Node, b Block) Block {
	lines := node.Lines()
	b.From = w.lineAt(lines.At(0).Start)
	b.To = b.From + lines.Len()
	b.Columns, b.Text = make([]int, lines.Len()), make([]string, lines.Len())
	for i := range lines.Len() {
		segment := lines.At(i)
		b.Columns[i] = segment.Start - w.starts[b.From+i]
		b.Text[i] = strings.TrimSpace(w.copy[segment.Start:segment.Stop])
	}
	return b
}

func (w *walker) addHeading(n *ast.Heading, b Block) {
	b.Kind, b.Level = Heading, n.Level
	if n.Lines().Len() == 0 {
		b.From = w.lineAt(n.Pos())
		b.To = b.From + 1
	} else {
		b = w.withText(n, b)
		if start := w.starts[b.From]; !strings.Contains(w.copy[start:start+b.Columns[0]], "#") {
			b.To++ // the underline
		}
	}
	w.blocks = append(w.blocks, b)
}

func (w *walker) addRaw(node ast.Node, b Block, kind Kind, needsCloser bool) {
	b.Kind, b.From = kind, w.lineAt(node.Pos())
	b.To = b.From + 1
	if lines := node.Lines(); lines.Len() > 0 {
		b.To = w.lineAt(lines.At(lines.Len()-1).Start) + 1
	}
	b.Unclosed = needsCloser && b.To == len(w.starts) && !b.Nested
	if html, ok := node.(*ast.HTMLBlock); ok && html.HasClosure() {
		b.To = w.lineAt(html.ClosureLine.Start) + 1
	}
	w.blocks = append(w.blocks, b)
}
