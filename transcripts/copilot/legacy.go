package copilot

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// isLegacy recognises the oldest layout, in which a session is one object.
func isLegacy(record jsonl.Value) bool {
	return record.Get("sessionId").IsString() && (record.Get("chatMessages").IsArray() || record.Get("timeline").IsArray())
}

// legacyDamage says where a file that starts like such an object is broken. It
// returns nil for any other file.
func legacyDamage(input transcripts.Input) error {
	const sniffBytes, mostBytes = 256, 128 << 20
	stream, err := input.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	buffered := bufio.NewReader(stream)
	head, _ := buffered.Peek(sniffBytes) // a shorter file is all head
	if !bytes.Contains(head, []byte(`"sessionId"`)) || !bytes.Contains(head, []byte(`"chatMessages"`)) {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(buffered, mostBytes+1))
	if err == nil {
		_, err = jsonl.Parse(bytes.TrimPrefix(data, []byte("\ufeff")))
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w: mend it, restore it from a backup, or move it away", input.Path, err)
	}
	return nil
}

// legacy reads such an object, from a file of its own or from the event that
// carried it over. It holds the conversation twice: the timeline has what was
// typed and when, so the model's copy is used only where it holds more.
func (r *reader) legacy(session jsonl.Value) {
	records, chat := r.fromTimeline(session), r.fromChat(session)
	if countProse(chat) > countProse(records) {
		records = chat
	}
	for _, record := range records {
		if r.at = record.Time; r.at.IsZero() {
			r.at = session.Get("startTime").Time()
		}
		r.add(record)
	}
}

func countProse(records []transcripts.Record) (n int) {
	for _, record := range records {
		if (record.Kind == transcripts.User || record.Kind == transcripts.Assistant) && record.Text != "" {
			n++
		}
	}
	return n
}

func (r *reader) fromTimeline(session jsonl.Value) (records []transcripts.Record) {
	for entry := range session.Get("timeline").All() {
		record := transcripts.Record{Time: entry.Get("timestamp").Time(), Text: entry.Get("text").Str()}
		switch string(entry.Get("type").Word()) {
		case "user":
			record.Kind = transcripts.User
		case "copilot":
			record.Kind = transcripts.Assistant
		case "tool_call_completed":
			record.Kind, record.Text = transcripts.ToolCall, histfile.Target(entry.Get("arguments"))
			record.Tool, record.Identity = entry.Get("name").Str(), entry.Get("callId").Str()
			result := entry.Get("result")
			if failed := result.Get("type").Is("failure"); failed || r.options.ToolOutput {
				records = append(records, record)
				record.Kind, record.Text, record.Failed = transcripts.ToolResult, result.Get("log").Str(), failed
			}
		default:
			continue
		}
		records = append(records, record)
	}
	return records
}

func (r *reader) fromChat(session jsonl.Value) (records []transcripts.Record) {
	names := map[string]string{}
	for message := range session.Get("chatMessages").All() {
		content := message.Get("content")
		switch string(message.Get("role").Word()) {
		case "user":
			records = append(records, transcripts.Record{Kind: transcripts.User, Text: withoutReminders(histfile.Text(content))})
		case "assistant":
			records = append(records, transcripts.Record{Kind: transcripts.Assistant, Text: histfile.Text(content)})
			for call := range message.Get("tool_calls").All() {
				id, function := call.Get("id").Str(), call.Get("function")
				names[id] = function.Get("name").Str()
				records = append(records, transcripts.Record{
					Kind: transcripts.ToolCall, Tool: names[id], Identity: id, Text: histfile.Target(function.Get("arguments")),
				})
			}
		case "tool":
			if id := message.Get("tool_call_id").Str(); r.options.ToolOutput {
				records = append(records, transcripts.Record{Kind: transcripts.ToolResult, Tool: names[id], Identity: id, Text: histfile.Text(content)})
			}
		}
	}
	return records
}

// withoutReminders cuts the blocks that Copilot appended to a prompt.
func withoutReminders(prompt string) string {
	for strings.HasSuffix(strings.TrimSpace(prompt), "</reminder>") {
		start := strings.LastIndex(prompt, "<reminder>")
		if start < 0 {
			break
		}
		prompt = strings.TrimRight(prompt[:start], "\r\n")
	}
	return prompt
}
