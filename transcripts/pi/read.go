package pi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

const usualEntryBytes = 1700

// reader turns one file's entries into records.
type reader struct {
	tree
	file      *histfile.File
	sessionID string
	options   transcripts.ReadOptions
	name      string
	edits     []edit
}

func read(ctx context.Context, input transcripts.Input, sessionID string, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
	file, err := histfile.Open(input, isEntry)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := reader{tree: newTree(options.Room.Take(), file.Expect(usualEntryBytes)), file: file, sessionID: sessionID, options: options}
	problems, err := file.Each(ctx, r.take)
	if err != nil {
		return nil, err
	}
	r.linkLateParents()
	r.moveTo(options.Leaf)
	r.applyEdits()
	records, current := r.parentsFirst()
	return &transcripts.Transcript{
		Title: cmp.Or(r.name, histfile.FirstPrompt(records, current)), Records: records, Current: current, Problems: problems,
	}, nil
}

// take adds one entry, and reports whether to read on.
func (r *reader) take(entry jsonl.Value) bool {
	entryType := entry.Get("type").Word()
	switch {
	case string(entryType) == "session" && isHeader(entry) && !entry.Get("id").Is(r.sessionID):
		// Reading on would file its messages under this session's project.
		r.file.Reject("another session starts here and was not read; give each session as a file of its own")
		return false
	case string(entryType) == "session":
		return true
	case len(entryType) == 0 || (!entry.Get("timestamp").Exists() && !entry.Get("id").Exists() && !entry.Get("message").Exists()):
		r.file.Reject("skipped: not an entry of a Pi session")
		return true
	}
	at := timeOf(entry)
	if !r.begin(idOf(entry.Get("id").Word()), entry.Get("parentId"), at) {
		return true
	}
	switch string(entryType) {
	case "message":
		r.message(entry.Get("message"))
	case "compaction":
		r.add(transcripts.Record{Kind: transcripts.Summary, Text: entry.Get("summary").Str()})
	case "custom_message":
		r.add(transcripts.Record{Kind: transcripts.Injected})
	case "session_info":
		r.name = strings.TrimSpace(entry.Get("name").Str())
	case "context_edit":
		r.edits = append(r.edits, readEdit(entry, len(r.records)))
	default:
		if slices.Contains(recallTypes, string(entryType)) {
			r.add(transcripts.Record{Kind: transcripts.Injected})
		}
	}
	r.end()
	return true
}

func timeOf(entry jsonl.Value) time.Time {
	if at := entry.Get("timestamp").Time(); !at.IsZero() {
		return at
	}
	return entry.Get("message").Get("timestamp").Time()
}

func (r *reader) message(message jsonl.Value) {
	content := message.Get("content")
	if custom := message.Get("customType"); custom.Exists() && slices.Contains(recallTypes, string(custom.Word())) {
		r.add(transcripts.Record{Kind: transcripts.Injected})
		return
	}
	switch string(message.Get("role").Word()) {
	case "user":
		r.add(transcripts.Record{Kind: transcripts.User, Text: withoutSkill(histfile.Text(content)), Identity: histfile.Prompt(content)})
	case "assistant":
		r.reply(content)
		if message.Get("stopReason").Is("aborted") {
			r.add(transcripts.Record{Kind: transcripts.Interruption})
		}
	case "toolResult":
		if failed := message.Get("isError").IsTrue(); failed || r.options.ToolOutput {
			r.add(transcripts.Record{
				Kind: transcripts.ToolResult, Text: histfile.Text(content), Failed: failed,
				Tool: message.Get("toolName").Str(), Identity: message.Get("toolCallId").Str(),
			})
		}
		for _, record := range answers(message.Get("details")) {
			r.add(record)
		}
	case "system", "custom", "hookMessage":
		r.add(transcripts.Record{Kind: transcripts.Injected})
	case "":
		r.file.Reject("skipped: the message has no role")
	}
}

func (r *reader) reply(content jsonl.Value) {
	if text := histfile.Text(content); text != "" {
		r.add(transcripts.Record{Kind: transcripts.Assistant, Text: text})
	}
	for block := range content.All() {
		if block.Get("type").Is("toolCall") {
			r.add(transcripts.Record{
				Kind: transcripts.ToolCall, Text: histfile.Target(block.Get("arguments")),
				Tool: block.Get("name").Str(), Identity: block.Get("id").Str(),
			})
		}
	}
}
