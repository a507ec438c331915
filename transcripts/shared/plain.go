package shared

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// A plain transcript is a list of messages, each with a speaker and content. That is Entire's
// compact form, what it makes that form from for the agents that have no reader here (such as
// Cursor and Droid), and the chunks into which it cuts a long session of Gemini CLI.

// geminiChunk starts such a chunk, which has lost the session's header.
const geminiChunk = `{"messages":`

func (c *stored) isPlain(data []byte) bool {
	return c.plain || c.markdown == nil && bytes.HasPrefix(data, []byte(geminiChunk))
}

// cursorQuery is what was typed, among the context that Cursor adds.
var (
	cursorQuery = lazy.Regexp(`(?s)<user_query>(.*)</user_query>`)
	cursorClock = lazy.Regexp(`^\s*<timestamp>[^<]*</timestamp>`)
)

func speakerIn(message jsonl.Value) transcripts.Kind {
	switch cmp.Or(message.Get("role").Str(), message.Get("message").Get("role").Str(), message.Get("type").Str()) {
	case "user":
		return transcripts.User
	case "assistant", "gemini":
		return transcripts.Assistant
	}
	return transcripts.Other
}

type plainReader struct {
	transcripts.Transcript
	agents agent.List
	// turn is the id of the last prompt.
	turn string
}

func readPlain(ctx context.Context, input transcripts.Input, agents agent.List) (*transcripts.Transcript, error) {
	file, err := histfile.Open(input, func(record jsonl.Value) bool { return speakerIn(record) != transcripts.Other })
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := &plainReader{agents: agents}
	r.Current = transcripts.NoParent
	r.Problems, err = file.Each(ctx, func(record jsonl.Value) bool {
		r.take(record)
		for message := range record.Get("messages").All() {
			r.take(message)
		}
		return true
	})
	if err == nil && len(r.Records) == 0 {
		err = errUnknown
	}
	r.Title = histfile.FirstPrompt(r.Records, r.Current)
	return &r.Transcript, err
}

func (r *plainReader) take(message jsonl.Value) {
	record := transcripts.Record{Kind: speakerIn(message), Time: cmp.Or(message.Get("ts"), message.Get("timestamp")).Time()}
	isHidden := message.Get("isMeta").IsTrue() || message.Get("message").Get("visibility").Is("llm_only")
	if record.Kind == transcripts.Other || isHidden {
		return
	}
	content := cmp.Or(message.Get("content"), message.Get("message").Get("content"))
	texts, turn := []string{content.Str()}, ""
	var calls []transcripts.Record
	for block := range content.All() {
		switch block.Get("type").Str() {
		case "", "text":
			texts, turn = append(texts, block.Get("text").Str()), block.Get("id").Str()
		case "tool_use":
			call := transcripts.Record{Kind: transcripts.ToolCall, Time: record.Time, Tool: block.Get("name").Str(), Text: histfile.Target(block.Get("input"))}
			call.Identity = cmp.Or(block.Get("id").Str(), call.Tool)
			calls = append(calls, call)
		}
	}
	if record.Kind == transcripts.User {
		// What an agent adds in the user's place, such as a skill's body, has the id of the prompt.
		if turn != "" && turn == r.turn {
			return
		}
		r.turn = turn
		for i := range texts {
			texts[i] = r.typed(texts[i])
		}
	}
	if record.Text = strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n"); record.Text != "" {
		r.Append(record)
	}
	for _, call := range calls {
		r.Append(call)
	}
}

func (r *plainReader) typed(text string) string {
	if query := cursorQuery.FindStringSubmatch(text); query != nil {
		text = query[1]
	}
	return typedWords(r.agents, strings.TrimSpace(cursorClock.ReplaceAllString(text, "")), transcripts.Record{})
}

// typedWords asks every agent: early files name none, and a session may have been carried over from another.
func typedWords(agents agent.List, text string, before transcripts.Record) string {
	for _, each := range agents {
		if cleaner, ok := each.(agent.PromptCleaner); ok {
			text = cleaner.TypedWords(text, before)
		}
	}
	return text
}
