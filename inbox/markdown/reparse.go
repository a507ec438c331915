package markdown

import "slices"

// parsed is the blocks of some lines. It never changes, so copies of a Source share it.
type parsed struct {
	lines  []string
	blocks []Block
	// front is the number of lines of front matter, and lists the highest Block.List.
	front, lists int
}

// Blocks returns the file's blocks in order. The caller must not change them.
//
// After a change to Lines it parses only from the list item or heading above the
// change to the heading below it, so that many small edits cost little each.
func (s *Source) Blocks() []Block {
	if s.parsed != nil && slices.Equal(s.parsed.lines, s.Lines) {
		return s.parsed.blocks
	}
	front := s.frontMatter()
	if s.parsed = s.parsed.after(s.Lines, front); s.parsed == nil {
		s.parsed = parse(s.Lines, front)
	}
	s.parsed.lines = slices.Clone(s.Lines)
	return s.parsed.blocks
}

// after returns the blocks of edited lines, or nil if they must be parsed whole.
func (p *parsed) after(lines []string, front int) *parsed {
	if p == nil || p.front != front {
		return nil
	}
	above, below, shorter := 0, 0, min(len(lines), len(p.lines))
	for above < shorter && lines[above] == p.lines[above] {
		above++
	}
	for above+below < shorter && lines[len(lines)-1-below] == p.lines[len(p.lines)-1-below] {
		below++
	}
	first := len(p.blocks) - 1
	for first >= 0 && (p.blocks[first].From >= above || !p.standsAlone(&p.blocks[first])) {
		first--
	}
	if first < 0 {
		return nil
	}
	last, shift := first+1, len(lines)-len(p.lines)
	for last < len(p.blocks) && (p.blocks[last].From < len(p.lines)-below || !isPlainHeading(&p.blocks[last])) {
		last++
	}
	start, end := &p.blocks[first], len(lines)
	if last < len(p.blocks) {
		end = p.blocks[last].To + shift
	}
	part := parse(lines[start.From:end], 0)
	if len(part.blocks) == 0 || part.blocks[0].From != 0 || part.blocks[0].Kind != start.Kind {
		return nil
	}
	// The change may have opened a fence or a comment that takes the heading in.
	if closing := &part.blocks[len(part.blocks)-1]; last < len(p.blocks) && (!isPlainHeading(closing) || closing.To != end-start.From) {
		return nil
	}
	for i := range part.blocks {
		b := &part.blocks[i]
		b.From, b.To = b.From+start.From, b.To+start.From
		if b.List == 1 && start.Kind == Item {
			b.List = start.List
		} else if b.List > 0 {
			b.List += p.lists
		}
	}
	blocks := slices.Concat(p.blocks[:first], part.blocks, p.blocks[min(last+1, len(p.blocks)):])
	for i := first + len(part.blocks); i < len(blocks); i++ {
		blocks[i].From, blocks[i].To = blocks[i].From+shift, blocks[i].To+shift
	}
	return &parsed{blocks: blocks, front: front, lists: p.lists + part.lists}
}

// standsAlone reports whether a block's first line closes all that is open above it.
func (p *parsed) standsAlone(b *Block) bool {
	isItem := b.Kind == Item && b.Depth == 1 && !b.Quoted
	return isPlainHeading(b) || isItem && !IsBlank(p.lines[b.From][:b.Columns[0]]) && p.lines[b.From][0] > ' '
}

func isPlainHeading(b *Block) bool { return b.Kind == Heading && !b.Nested && b.To == b.From+1 }
