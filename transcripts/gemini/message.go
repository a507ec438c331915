package gemini

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

type speaker uint8

const (
	byUser speaker = iota
	byModel
	// byProgram is a notice on the screen.
	byProgram
)

// message is what is needed of one stored message.
type message struct {
	id      string
	time    time.Time
	speaker speaker
	// text is the content, as the model saw it.
	text string
	// display is what the screen showed in place of a prompt, if hasDisplay is set.
	display    string
	hasDisplay bool
	// isString marks a prompt from before 0.28, when no display text was kept.
	isString bool
	// toolResponse marks a prompt that carries tools' results back to the model.
	toolResponse bool
	// synthetic marks a reply that no model gave just then.
	synthetic bool
	// calls are the records of a reply's tool calls.
	calls []transcripts.Record
}

// parseMessage reports false for a record of unknown shape.
func parseMessage(stored jsonl.Value, toolOutput bool) (*message, bool) {
	content, display := stored.Get("content"), stored.Get("displayContent")
	m := &message{id: stored.Get("id").Str(), time: stored.Get("timestamp").Time(), text: textOf(content)}
	switch string(stored.Get("type").Word()) {
	case "user":
		m.isString, m.display, m.hasDisplay = content.IsString(), textOf(display), display.IsArray() || display.IsString()
		for part := range content.All() {
			m.toolResponse = m.toolResponse || part.Get("functionResponse").Exists()
		}
		return m, content.IsString() || content.IsArray() || content.IsObject()
	case "gemini":
		m.speaker = byModel
		m.synthetic = content.IsArray() && len(content.Raw()) > len("[]") && !stored.Get("model").Exists() && !stored.Get("toolCalls").Exists()
		for call := range stored.Get("toolCalls").All() {
			m.calls = append(m.calls, callRecords(call, m.time, toolOutput)...)
		}
	case "info", "warning", "error":
		m.speaker = byProgram
	default:
		return nil, false
	}
	return m, true
}

func isKnownPart(part jsonl.Value) bool {
	return part.IsString() || part.Get("text").IsString() ||
		slices.ContainsFunc([]string{"inlineData", "fileData", "functionResponse"}, func(key string) bool { return part.Get(key).Exists() })
}

// textOf joins the text of content, which is a string, a part, or a list of both.
func textOf(content jsonl.Value) string {
	switch {
	case content.IsString():
		return content.Str()
	case content.Get("thought").IsTrue():
		return ""
	case content.IsObject():
		return content.Get("text").Str()
	}
	var text strings.Builder
	for part := range content.All() {
		text.WriteString(textOf(part))
	}
	return text.String()
}

// callRecords returns a tool call, its result, and what the user answered to it.
func callRecords(call jsonl.Value, replied time.Time, toolOutput bool) []transcripts.Record {
	tool, id, args := call.Get("name").Str(), call.Get("id").Str(), call.Get("args")
	target := cmp.Or(histfile.Target(args), args.Get("absolute_path").Str(), args.Get("dir_path").Str())
	// The call's own time changes as it advances.
	records := []transcripts.Record{{Kind: transcripts.ToolCall, Time: replied, Tool: tool, Text: target, Identity: id}}
	response := responseOf(call.Get("result"), id)
	finished := call.Get("timestamp").Time()
	if finished.IsZero() {
		finished = replied
	}
	failure := response.Get("error")
	failed := failure.Exists() || call.Get("status").Is("error")
	if said := answers(tool, args, response.Get("output")); len(said) > 0 && !failed {
		for _, record := range said {
			record.Time = finished
			records = append(records, record)
		}
	} else if failed || toolOutput && response.Exists() {
		records = append(records, transcripts.Record{
			Kind: transcripts.ToolResult, Time: replied, Tool: tool, Identity: id, Failed: failed,
			Text: cmp.Or(failure.Str(), response.Get("output").Str(), call.Get("resultDisplay").Str()),
		})
	}
	return records
}

// responseOf picks a call's response. Its result may hold those of parallel calls too.
func responseOf(result jsonl.Value, id string) jsonl.Value {
	var first jsonl.Value
	for part := range result.All() {
		response := part.Get("functionResponse")
		if response.Get("id").Is(id) && response.Exists() {
			return response.Get("response")
		}
		if !first.Exists() {
			first = response.Get("response")
		}
	}
	return first
}

// answers returns what the user said in a tool's dialog, after the question that it answers.
func answers(tool string, args, output jsonl.Value) []transcripts.Record {
	var records []transcripts.Record
	switch tool {
	case "ask_user":
		result, _ := jsonl.Parse([]byte(output.Str())) // a dismissed dialog gives a sentence
		number := 0
		for question := range args.Get("questions").All() {
			var options []string
			if question.Get("type").Is("yesno") {
				options = []string{"Yes", "No"}
			}
			for option := range question.Get("options").All() {
				options = append(options, option.Get("label").Str())
			}
			given := []string{result.Get("answers").Get(strconv.Itoa(number)).Str()}
			if question.Get("multiSelect").IsTrue() {
				given = histfile.SplitAnswer(options, given[0])
			}
			records = append(records, histfile.Answer(question.Get("question").Str(), options, given...)...)
			number++
		}
	case "exit_plan_mode":
		if feedback, rejected := strings.CutPrefix(output.Str(), "Plan rejected. User feedback: "); rejected {
			feedback, _, _ = strings.Cut(feedback, "\n\nThe plan is stored at: ")
			records = append(records, transcripts.Record{Kind: transcripts.User, Text: feedback, InDialog: true})
		}
	}
	return records
}
