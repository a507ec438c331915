package opencode

import (
	"cmp"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/redact"
)

// surveyPersona is the agent as which Hindsight's plugin explores a repository.
const surveyPersona = "hindsight-survey"

// A message is what all layouts agree on. An assistant's is one step of the model.
type message struct {
	id      string
	kind    transcripts.Kind
	created time.Time
	// promptID names the user's message that a version 1 reply answers.
	promptID string
	// streaming is set while the text may still change, and running while tools may.
	streaming, running bool
	aborted            bool
	parts              []part
}

type partKind int

const (
	otherPart partKind = iota
	textPart
	injectedPart
	toolPart
	// subtaskPart is the expanded template of a command that runs as a subagent.
	subtaskPart
)

// A part is a piece of text, or a tool call together with its result.
type part struct {
	id   string
	kind partKind
	// text is the target, for a tool.
	text string

	tool, callID, result string
	failed, refused      bool
	// dialog is what the user was asked and answered while the tool ran.
	dialog []transcripts.Record
}

// decodeMessage reads a message of version 1 or the legacy layout, without its
// parts. It reports false for a shape that it does not know.
func decodeMessage(id string, data jsonl.Value) (message, bool) {
	times := data.Get("time")
	m := message{id: id, created: times.Get("created").Time()}
	switch string(data.Get("role").Word()) {
	case "user":
		m.kind = transcripts.User
	case "assistant":
		m.kind, m.promptID = transcripts.Assistant, data.Get("parentID").Str()
		if data.Get("summary").IsTrue() {
			m.kind = transcripts.Summary
		}
		m.aborted = data.Get("error").Get("name").Is("MessageAbortedError")
		m.running = !hasEnded(data)
		m.streaming = m.running
	default:
		return m, false
	}
	if data.Get("agent").Is(surveyPersona) {
		m.kind = transcripts.Injected
	}
	return m, true
}

func hasEnded(reply jsonl.Value) bool {
	return reply.Get("time").Get("completed").Int() != 0 || reply.Get("error").IsObject() || reply.Get("finish").IsString()
}

// decodeMessageV2 reads a message of version 2, which holds its own parts. It
// reports false for an unknown type that has something to say.
func decodeMessageV2(id, messageType string, data jsonl.Value, options transcripts.ReadOptions) (message, bool) {
	times := data.Get("time")
	m := message{id: id, created: times.Get("created").Time()}
	switch messageType {
	case "user":
		m.kind, m.parts = transcripts.User, []part{{kind: textPart, text: withoutMigrationNotes(data.Get("text").Str())}}
	case "assistant":
		m.kind, m.aborted = transcripts.Assistant, data.Get("error").Get("type").Is("aborted")
		m.running = !hasEnded(data)
		m.streaming = m.running && times.Get("streamed").Int() == 0
		for item := range data.Get("content").All() {
			m.parts = append(m.parts, decodePart("", item, options))
		}
	case "compaction":
		m.kind, m.parts = transcripts.Summary, []part{{kind: textPart, text: data.Get("summary").Str()}}
		m.streaming = data.Get("status").Is("running")
		m.running = m.streaming
	case "shell": // a command that the user ran; version 1 stores it as the assistant's
		m.kind, m.parts = transcripts.Assistant, []part{{kind: toolPart, tool: "shell", text: data.Get("command").Str()}}
	case "synthetic", "system", "skill":
		m.kind = transcripts.Injected
	default:
		return m, strings.HasSuffix(messageType, "-switched") || !data.Get("text").Exists() && !data.Get("content").Exists()
	}
	return m, true
}

// withoutMigrationNotes removes what the migration to version 2 appends to a
// prompt for each file that was attached by its path.
func withoutMigrationNotes(prompt string) string {
	for strings.HasSuffix(prompt, "]") {
		lastLine := strings.LastIndexByte(prompt, '\n') + 1
		if !strings.HasPrefix(prompt[lastLine:], "[Attachment unavailable after migration: ") {
			break
		}
		prompt = strings.TrimSuffix(strings.TrimSuffix(prompt[:lastLine], "\n"), "\n")
	}
	return prompt
}

// decodePart reads a part of any version. Tool output stays undecoded unless it is needed.
func decodePart(id string, data jsonl.Value, options transcripts.ReadOptions) part {
	switch string(data.Get("type").Word()) {
	case "text":
		if data.Get("synthetic").IsTrue() || data.Get("ignored").IsTrue() {
			return part{id: id, kind: injectedPart}
		}
		return part{id: id, kind: textPart, text: data.Get("text").Str()}
	case "subtask":
		return part{id: id, kind: subtaskPart, text: data.Get("prompt").Str()}
	case "tool":
		state := data.Get("state")
		p := part{
			id: id, kind: toolPart, text: histfile.Target(state.Get("input")),
			tool:   cmp.Or(data.Get("tool").Str(), data.Get("name").Str()),
			callID: data.Get("callID").Str(),
			// A command that exits with an error is stored as completed.
			failed: state.Get("status").Is("error") || state.Get("metadata").Get("exit").Int() != 0,
		}
		if p.callID == "" {
			p.callID = data.Get("id").Str()
		}
		if p.failed || options.ToolOutput {
			p.result = resultOf(state)
		}
		if reason := refusalIn(state.Get("error")); reason != "" {
			p.result, p.refused, p.dialog = histfile.Refused, true, histfile.Refusal(reason)
		} else if p.tool == "question" {
			p.dialog = answersIn(state)
		}
		return p
	}
	return part{id: id}
}

func resultOf(state jsonl.Value) string {
	failure := state.Get("error")
	return cmp.Or(failure.Str(), failure.Get("message").Str(), state.Get("output").Str(), histfile.Text(state.Get("content")))
}

// prose lists the message's texts, and counts the parts that only pose as text.
func (m *message) prose() (texts []string, injected int) {
	for i := range m.parts {
		switch p := &m.parts[i]; {
		case p.kind == injectedPart:
			injected++
		case p.kind != textPart || p.text == "":
		case m.kind == transcripts.User && len(m.parts) > 1 && redact.StripInjected(p.text) == "":
			// Joined to the prompt, a plugin's unmarked part would take the prompt with it.
			injected++
		default:
			texts = append(texts, p.text)
		}
	}
	return texts, injected
}
