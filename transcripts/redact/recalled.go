package redact

import (
	"slices"
	"strings"
)

// Recalled is a block of recalled memory that a plugin put into a text.
type Recalled struct {
	Tag   string
	Bytes int
}

// CutRecalled is [StripInjected] for recalled memory alone: an agent's own
// reminders and instruction files stay. It also lists what it cut.
func CutRecalled(s string) (rest string, cut []Recalled) {
	const deepestWrapper = 3
	blocks := findRecalled(s, 0, deepestWrapper)
	if len(blocks) == 0 {
		return s, nil
	}
	var out strings.Builder
	done := 0
	for _, block := range blocks {
		cut = append(cut, Recalled{Tag: block.name, Bytes: block.to - block.from})
		out.WriteString(s[done:max(block.from, done)])
		if done = block.to; startsLine(s, block.from) {
			done = space.skip(s, done)
		}
	}
	out.WriteString(s[done:])
	return strings.TrimSpace(out.String()), cut
}

// findRecalled returns the blocks in s[from:], each as its opening tag widened
// over the whole element. It looks inside agents' wrappers too.
func findRecalled(s string, from, depth int) []tag {
	var blocks []tag
	for _, element := range findInjected(s[from:]) {
		element = span{from + element.from, from + element.to}
		opening, ok := nextTag(s[:element.to], element.from)
		switch {
		case ok && holdsMemory(opening.name):
			blocks = append(blocks, tag{span: element, name: opening.name})
		case ok && depth > 0:
			blocks = append(blocks, findRecalled(s[:element.to], opening.to, depth-1)...)
		}
	}
	return blocks
}

func holdsMemory(element string) bool {
	return strings.HasPrefix(element, "hindsight") || strings.HasPrefix(element, "memini") ||
		slices.Contains([]string{"mental_models", "relevant_memories", "user_feedback"}, element)
}
