package histfile

import (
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

// FirstPrompt returns the first thing the user said, as the title of a session that has none.
func FirstPrompt(records []transcripts.Record) string {
	for i := range records {
		if record := &records[i]; record.Kind == transcripts.User && !record.Subagent && record.Text != "" {
			return record.Text
		}
	}
	return ""
}
