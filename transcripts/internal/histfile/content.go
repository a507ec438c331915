package histfile

import (
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/redact"
)

// Text returns a message's content, which is a string or a list of blocks. Text
// blocks are joined by line breaks, and all others left out.
func Text(content jsonl.Value) string {
	if content.IsString() {
		return content.Str()
	}
	texts := make([]string, 0, 4)
	for block := range content.All() {
		if block.Get("type").Is("text") {
			texts = append(texts, block.Get("text").Str())
		}
	}
	return strings.Join(texts, "\n")
}

// Prompt is [Text] without recalled memory, and is what a prompt's key is made
// from, so that the key survives a scrub.
func Prompt(content jsonl.Value) string {
	if content.IsString() {
		rest, _ := redact.CutRecalled(content.Str())
		return rest
	}
	texts := make([]string, 0, 4)
	for block := range content.All() {
		if rest, cut := redact.CutRecalled(block.Get("text").Str()); block.Get("type").Is("text") && (rest != "" || len(cut) == 0) {
			texts = append(texts, rest)
		}
	}
	return strings.Join(texts, "\n")
}

// Target returns the argument that says what a tool call is about. Some models'
// arguments are stored as JSON inside a string.
func Target(arguments jsonl.Value) string {
	if arguments.IsString() {
		arguments, _ = jsonl.Parse([]byte(arguments.Str())) // a patch or the like has no target
	}
	for _, name := range transcripts.TargetArguments {
		if target := arguments.Get(name).Str(); target != "" {
			return target
		}
	}
	return ""
}

// HasUnknownBlock reports whether content, which is a block or a list of them, has one that known does not accept.
func HasUnknownBlock(content jsonl.Value, known func(block jsonl.Value) bool) bool {
	if content.IsObject() {
		return !known(content)
	}
	return content.IsArray() && slices.ContainsFunc(slices.Collect(content.All()), func(block jsonl.Value) bool { return !known(block) })
}

// HasPrompt reports whether the user starts a turn in any of the records.
func HasPrompt(records []transcripts.Record) bool {
	return slices.ContainsFunc(records, func(r transcripts.Record) bool { return r.Kind == transcripts.User && !r.InDialog })
}

// FirstPrompt returns the first thing the user said on the branch that ends at current,
// as the title of a session that has none.
func FirstPrompt(records []transcripts.Record, current int) (first string) {
	for i := current; i >= 0 && i < len(records); i = records[i].Parent {
		if r := &records[i]; r.Kind == transcripts.User && !r.Subagent && r.Text != "" && !strings.Contains(r.Text, transcripts.OwnPromptMarker) {
			first = r.Text
		}
	}
	return first
}
