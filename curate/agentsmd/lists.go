package agentsmd

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"hmem-import/inbox/markdown"
	"hmem-import/internal/lazy"
)

// A slot is where a new rule can go, and how its neighbours are written.
type slot struct {
	line int
	// marker starts the rule, and is empty for a paragraph.
	marker string
	// spaced says that a blank line comes before it.
	spaced     bool
	neighbours []markdown.Block
}

var (
	itemStart  = lazy.Regexp(`^\s*(?:[-*+]|\d+[.)])[\s\x{a0}]`)
	itemNumber = lazy.Regexp(`^([\s>]*)(\d{1,9})[.)]`)
	// trailer is a line that parts sections, and is no text of either.
	trailer = lazy.Regexp(`^\s*(?:(?:[-*_] *){3,}|<!--.*-->)?\s*$`)
)

// slots returns the ends of a section's lists, best first: bullets before numbers, which
// may be steps, and later before earlier. The end of the section is last.
func (d *Draft) slots(s section, prose bool) []slot {
	var bullets, numbers []slot
	marker := "- "
	for _, items := range listsOf(s.blocks) {
		last := items[len(items)-1]
		start := d.source.Lines[last.From][:last.Columns[0]]
		if last.Depth > 1 || last.Quoted || !itemStart.MatchString(start) {
			continue
		}
		if marker = ""; taskBox.MatchString(last.Text[0]) {
			continue
		}
		end := s.end
		outside := func(b markdown.Block) bool { return b.From > last.From && b.Depth <= 1 && b.List != last.List }
		if i := slices.IndexFunc(s.blocks, outside); i >= 0 {
			end = s.blocks[i].From
		}
		next := slot{d.endOfText(end, last.To), start, len(items) > 1 && markdown.IsBlank(d.source.Lines[last.From-1]), items}
		if next.line < len(d.source.Lines) && itemStart.MatchString(d.source.Lines[next.line]) {
			next.spaced = false // the blank line would pass for that of the list below
		}
		if n := numberOf(start); n < 0 {
			bullets = slices.Insert(bullets, 0, next)
		} else {
			if len(items) == 1 || numberOf(d.source.Lines[items[0].From]) != n {
				next.marker = withNumber(start, n+1)
			}
			numbers = slices.Insert(numbers, 0, next)
		}
	}
	if prose && len(s.blocks) > 0 {
		marker = ""
	}
	end := slot{d.endOfText(s.end, s.start), marker, true, s.blocks}
	if d.endsAddedHeading(end.line + 1) {
		end.line, end.spaced = end.line+1, false
	}
	return slices.Concat(bullets, numbers, []slot{end})
}

// endOfText goes back from a line over what only parts it from the text above, but not past least.
func (d *Draft) endOfText(line, least int) int {
	for line > least && trailer.MatchString(d.source.Lines[line-1]) {
		line--
	}
	return line
}

// listsOf returns the items of each list.
func listsOf(blocks []markdown.Block) (lists [][]markdown.Block) {
	index := map[int]int{}
	for from, to := 0, 0; from < len(blocks); from = max(to, from+1) {
		list := blocks[from].List
		for to = from; to < len(blocks) && blocks[to].Kind == markdown.Item && blocks[to].List == list; {
			to++
		}
		// Most lists are one run of blocks, which need not be copied.
		if at, known := index[list]; known {
			lists[at] = append(lists[at], blocks[from:to]...)
		} else if to > from {
			index[list], lists = len(lists), append(lists, blocks[from:to:to])
		}
	}
	return lists
}

// wrapWidth returns the width at which sentences are broken, among the neighbours or else
// in the file. It is 0 if they are not, or the neighbours run past it.
func (d *Draft) wrapWidth(neighbours []markdown.Block) int {
	const narrowest, slack = 60, 8
	width := func(line int) int { return utf8.RuneCountInString(markdown.Content(d.source.Lines[line])) }
	var broken []int
	for _, blocks := range [][]markdown.Block{neighbours, d.source.Blocks()} {
		if len(broken) > 0 {
			break
		}
		for _, b := range blocks {
			for i := 1; i < len(b.Text); i++ {
				if w := width(b.From + i - 1); w >= narrowest && !endsRule(b.Text[i-1], b.Text[i]) {
					broken = append(broken, w)
				}
			}
		}
	}
	if slices.Sort(broken); len(broken) == 0 {
		return 0
	}
	most := broken[len(broken)*9/10] // the longest may hold an address that cannot be broken
	unwrapped := 0                   // less the neighbours that are wrapped
	for _, b := range neighbours {
		if len(b.Text) > 1 {
			unwrapped--
		} else if width(b.From) > most+slack {
			unwrapped++
		}
	}
	if unwrapped > 0 {
		return 0
	}
	return most
}

// wrap breaks no code span, and starts no line with what would open a block.
func wrap(marker, text string, width int, eol string) []string {
	words := strings.Fields(text)
	for i := len(words) - 1; i > 0; i-- {
		if strings.Count(strings.Join(words[:i], ""), "`")%2 == 1 || markdown.EscapeStart(words[i]) != words[i] {
			words = slices.Replace(words, i-1, i+1, words[i-1]+" "+words[i])
		}
	}
	var lines []string
	line := marker
	for i, word := range words {
		if i > 0 && width > 0 && utf8.RuneCountInString(line+word) >= width {
			lines, line = append(lines, line+eol), strings.Repeat(" ", utf8.RuneCountInString(marker))
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	return append(lines, line+eol)
}

// ownsBlankLine reports whether the blank line above a rule is there for that rule alone.
func (d *Draft) ownsBlankLine(rule Rule) bool {
	from, lines := rule.Line-1, d.source.Lines
	shared := rule.EndLine < len(lines) && itemStart.MatchString(lines[rule.EndLine]) ||
		slices.ContainsFunc(d.undo.Gaps, func(g removedRule) bool { return !g.Spaced && (g.Line == from || g.Line == rule.EndLine) })
	return from > 0 && markdown.IsBlank(lines[from-1]) && !shared && !d.endsAddedHeading(from)
}

// numberOf returns an item's number, or -1.
func numberOf(line string) int {
	match := itemNumber.FindStringSubmatch(line)
	if match == nil {
		return -1
	}
	n, _ := strconv.Atoi(match[2])
	return n
}

func withNumber(line string, n int) string {
	at := itemNumber.FindStringSubmatchIndex(line)
	if numberOf(line) == n {
		return line // with any zeros before it
	}
	return line[:at[4]] + strconv.Itoa(n) + line[at[5]:]
}

// noteCounting remembers that a rule's list counts up by one, if it does.
func (d *Draft) noteCounting(rule Rule) {
	for _, items := range listsOf(d.source.Blocks()) {
		first := numberOf(d.source.Lines[items[0].From])
		counts := first >= 0 && len(items) > 1 && slices.ContainsFunc(items, func(b markdown.Block) bool { return b.From == rule.Line-1 })
		for i, item := range items {
			counts = counts && numberOf(d.source.Lines[item.From]) == first+i
		}
		// A list that has lost an item may count up by chance.
		near := func(g removedRule) bool { return g.Line >= items[0].From-1 && g.Line <= items[len(items)-1].To+1 }
		if !counts || slices.ContainsFunc(d.undo.Gaps, near) && !slices.ContainsFunc(items, func(b markdown.Block) bool { return d.noteOn(b) >= 0 }) {
			continue
		}
		for _, item := range items {
			if d.noteOn(item) < 0 {
				d.undo.Counting = append(slices.Clip(d.undo.Counting), countedItem{hash(item.Text[0]), first})
			}
		}
	}
}

func (d *Draft) noteOn(item markdown.Block) int {
	sum := hash(item.Text[0])
	return slices.IndexFunc(d.undo.Counting, func(c countedItem) bool { return c.Sum == sum })
}

// renumber makes the noted items count up by one again.
func (d *Draft) renumber() {
	if len(d.undo.Counting) == 0 {
		return
	}
	for _, items := range listsOf(d.source.Blocks()) {
		first := -1
		for i, item := range items {
			if line, at := &d.source.Lines[item.From], d.noteOn(item); at >= 0 && numberOf(*line) >= 0 {
				if first < 0 {
					first = d.undo.Counting[at].First
				}
				*line = withNumber(*line, first+i)
			}
		}
	}
}
