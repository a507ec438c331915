package redact

import (
	"path"
	"slices"
	"strings"
)

// injectedElements are the tags that plugins and agents put around text of their own.
var injectedElements = []string{
	// Hindsight's plugins
	"hindsight-memory", "hindsight-mental-models", "mental_models", "hindsight_memories", "hindsight_memory",
	"hindsight_bank", "hindsight_knowledge", "hindsight_knowledge_refresh", "relevant_memories", "user_feedback",
	// memini
	"memini-context", "memini-recall", "memini-pretool", "memini-memory-directive", "memini-compact-recovery",
	// Agents' wrappers for hook output and reminders
	"hook_prompt", "task-notification", "system-reminder", "system_reminder", "system_notification",
	// Agents' wrappers for instruction files
	"project_context", "project_instructions", "user_instructions", "custom_instruction", "custom_instructions",
	"environment_context",
}

// injectedOpenings start a text that a plugin wrote from beginning to end.
var injectedOpenings = []string{"[HINDSIGHT]", "[MEMORY TRIGGER DETECTED]", "[COMPACTION CONTEXT INJECTION]"}

var instructionFiles = []string{"agents.md", "agents.override.md", "claude.md", "gemini.md", "copilot-instructions.md"}

// instructionsHeading introduces an instruction file wrapped in <INSTRUCTIONS>.
const instructionsHeading = "# AGENTS.md instructions"

// StripInjected returns a message without the recalled memories, reminders and
// instruction files that were added to it; it is empty if nothing else was there.
// A tag that is only mentioned, unclosed or in backticks, stays. Text with
// nothing to remove is returned as it is.
func StripInjected(s string) string {
	start := strings.TrimSpace(s)
	if slices.ContainsFunc(injectedOpenings, func(opening string) bool { return strings.HasPrefix(start, opening) }) {
		return ""
	}
	blocks := findInjected(s)
	if len(blocks) == 0 {
		return s
	}
	var out strings.Builder
	done := 0
	for _, block := range blocks {
		out.WriteString(s[done:max(block.from, done)])
		done = block.to
		if startsLine(s, block.from) {
			done = space.skip(s, done)
		} else if blank[s[block.from-1]] {
			done = blank.skip(s, done)
		}
	}
	out.WriteString(s[done:])
	return strings.TrimSpace(out.String())
}

// findInjected returns the outermost injected elements, in order.
func findInjected(s string) []span {
	var blocks []span
	var open map[string]tag
	for t, ok := nextTag(s, 0); ok; t, ok = nextTag(s, t.to) {
		opening, isOpen := open[t.name]
		switch {
		case t.closes && isOpen:
			blocks = appendOutermost(blocks, span{opening.from, t.to})
			delete(open, t.name)
		case t.closes, isOpen && opening.opensBlock(s):
			// A stray end tag, or a recalled memory that mentions its own wrapper.
		default:
			if t, injected := asInjected(s, t); injected {
				if open == nil {
					open = map[string]tag{}
				}
				open[t.name] = t
			}
		}
	}
	for _, t := range open {
		// A message that is one unclosed block was cut short, not typed.
		if t.from == space.skip(s, 0) && t.opensBlock(s) {
			return []span{{0, len(s)}}
		}
	}
	return blocks
}

func appendOutermost(blocks []span, block span) []span {
	for len(blocks) > 0 && blocks[len(blocks)-1].to > block.from {
		block.from = min(block.from, blocks[len(blocks)-1].from)
		blocks = blocks[:len(blocks)-1]
	}
	return append(blocks, block)
}

// asInjected reports whether t opens injected text, and widens it over a
// heading that belongs to it.
func asInjected(s string, t tag) (tag, bool) {
	if byteAt(s, t.from-1) == '`' {
		return t, false
	}
	switch t.name {
	case "INSTRUCTIONS":
		before := s[max(t.from-maxTagLen, 0):t.from]
		heading := strings.LastIndex(before, instructionsHeading)
		if heading < 0 || strings.Contains(strings.TrimSpace(before[heading:]), "\n") {
			return t, false
		}
		t.from -= len(before) - heading
		return t, true
	case "file": // a file attached with @
		name := path.Base(strings.ReplaceAll(strings.TrimRight(s[t.from:t.to], `"'> `), `\`, "/"))
		return t, slices.Contains(instructionFiles, strings.ToLower(name[strings.LastIndexAny(name, `"'`)+1:]))
	}
	return t, slices.Contains(injectedElements, t.name)
}

var memoryToolVerbs = []string{
	"answer", "briefing", "forget", "get", "history", "list", "recall", "remember", "save", "search", "store", "update",
}

// IsMemoryTool reports whether a tool reads or writes long-term memory. Its
// calls and results must be left out. The name may carry an MCP server's prefix.
func IsMemoryTool(name string) bool {
	name = strings.ToLower(name)
	if strings.Contains(name, "hindsight") || strings.Contains(name, "memini") || strings.HasPrefix(name, "memory_") {
		return true
	}
	// Behind an unknown prefix the verb decides: get_memory_usage is no memory tool.
	if before, verb, ok := strings.Cut(name, "memory_"); ok && !alnum[byteAt(before, len(before)-1)] {
		return slices.Contains(memoryToolVerbs, verb)
	}
	return name == "store_memory" || name == "vote_memory" // an agent's built-in memory
}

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

const maxTagLen = 1024

// A tag is the start or the end of an XML-like element.
type tag struct {
	span
	name   string
	closes bool
}

// nextTag returns the first tag at or after s[from]. Empty elements such as
// <br/> are passed over.
func nextTag(s string, from int) (tag, bool) {
	for {
		at := strings.IndexByte(s[from:], '<')
		if at < 0 {
			return tag{}, false
		}
		if t, ok := tagAt(s, from+at); ok {
			return t, true
		}
		from += at + 1
	}
}

// tagAt reads the tag whose "<" is s[at].
func tagAt(s string, at int) (tag, bool) {
	closes, nameFrom := byteAt(s, at+1) == '/', at+1
	if closes {
		nameFrom++
	}
	nameTo := base64URL.skip(s, nameFrom)
	if nameTo == nameFrom || byteAt(s, nameTo) != '>' && !space[byteAt(s, nameTo)] {
		return tag{}, false
	}
	end := nameTo + strings.IndexAny(s[nameTo:min(nameTo+maxTagLen, len(s))], "<>")
	if end < nameTo || s[end] == '<' || s[end-1] == '/' {
		return tag{}, false
	}
	return tag{span{at, end + 1}, s[nameFrom:nameTo], closes}, true
}

// opensBlock reports whether the tag has a line to itself, as a program would write it.
func (t tag) opensBlock(s string) bool {
	next := byteAt(s, blank.skipAtMost(s, t.to, maxIndent))
	return startsLine(s, t.from) && (next == '\n' || next == '\r')
}

const maxIndent = 64

func startsLine(s string, i int) bool {
	i = blank.skipBack(s, i, maxIndent)
	return i == 0 || s[i-1] == '\n'
}
