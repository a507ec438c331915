package claude

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// call is what a tool's result needs to know of its call.
type call struct {
	tool      string
	questions []question
}

// question is one that the agent put to the user, with the answers that it offered.
type question struct {
	text   string
	labels []string
}

func (r *reader) call(block jsonl.Value) {
	input := block.Get("input")
	c := call{tool: block.Get("name").Str()}
	switch {
	case strings.HasSuffix(c.tool, "AskUserQuestion"): // apps bring their own, behind a prefix
		c.questions = questionsIn(input.Get("questions"))
	case c.tool == "CronCreate", c.tool == "ScheduleWakeup":
		r.scheduled[strings.TrimSpace(input.Get("prompt").Str())] = true
	}
	r.calls[idOf(block.Get("id"))] = c
	r.add(transcripts.Record{Kind: transcripts.ToolCall, Text: histfile.Target(input), Tool: c.tool, Identity: block.Get("id").Str()})
}

func questionsIn(list jsonl.Value) (questions []question) {
	for asked := range list.All() {
		q := question{text: asked.Get("question").Str()}
		for option := range asked.Get("options").All() {
			q.labels = append(q.labels, strings.TrimSpace(cmp.Or(option.Get("label").Str(), option.Str())))
		}
		questions = append(questions, q)
	}
	return questions
}

// results adds the tools' results in a line, and reports whether it has any.
func (r *reader) results(line, content jsonl.Value) (found bool) {
	var c call
	for block := range content.All() {
		if block.Get("type").Is("tool_result") {
			c, found = r.calls[idOf(block.Get("tool_use_id"))], true
			r.result(line, block, c)
		}
	}
	// Text beside a result is a note on approving, unless the tool loads text itself.
	if found && isFromPerson(line) && c.tool != "ToolSearch" && c.tool != "Skill" {
		r.byUser(line, wordsIn(line, content))
	}
	return found
}

// byUser adds words from a tool's dialog.
func (r *reader) byUser(line jsonl.Value, words string) {
	r.said(line, transcripts.Record{Text: strings.TrimSpace(words), InDialog: true})
}

func (r *reader) result(line, block jsonl.Value, c call) {
	failed, details := block.Get("is_error").IsTrue(), line.Get("toolUseResult")
	if !failed && !r.options.ToolOutput && c.questions == nil && !details.Get("answers").IsObject() {
		return
	}
	text := histfile.Text(block.Get("content"))
	switch reason, refused := refusal(line, text); {
	case failed && refused && strings.HasPrefix(reason, "The user wants to clarify"):
		for _, q := range c.questions { // those answered before the user chose to talk instead
			_, rest, _ := strings.Cut(reason, q.text+"\"\n  Answer: ")
			answer, _, _ := strings.Cut(rest, "\n- \"")
			answer, note, _ := strings.Cut(answer, "\n  User notes: ")
			r.answer(line, q, answer, note)
		}
	case failed && refused:
		r.add(transcripts.Record{Kind: transcripts.Interruption})
		r.byUser(line, reason)
	case !failed && details.Get("answers").IsObject() && (c.questions != nil || c.tool == ""):
		r.answers(line, details, c.questions)
	case !failed && c.questions != nil && strings.HasPrefix(text, "User responses:"):
		for i, q := range c.questions {
			_, rest, _ := strings.Cut(text, "\n"+strconv.Itoa(i+1)+". ")
			if i+1 < len(c.questions) {
				rest, _, _ = strings.Cut(rest, "\n"+strconv.Itoa(i+2)+". ")
			}
			r.answer(line, q, rest, "")
		}
	case failed || r.options.ToolOutput:
		r.add(transcripts.Record{Kind: transcripts.ToolResult, Text: text, Failed: failed, Tool: c.tool, Identity: block.Get("tool_use_id").Str()})
	}
}

// refusal reports whether a failed result is the user's "no", and returns the reason given.
func refusal(line jsonl.Value, text string) (reason string, refused bool) {
	if reason = line.Get("userFeedback").Str(); reason != "" {
		return reason, true
	}
	if !strings.HasPrefix(text, "The user doesn't want to") && !strings.HasPrefix(text, "Permission for this tool use was denied") {
		return "", strings.HasPrefix(text, interrupted)
	}
	_, reason, found := strings.Cut(text, "user said:\n")
	if !found {
		_, reason, _ = strings.Cut(text, "reason for the rejection:")
	}
	reason, _, _ = strings.Cut(reason, "\n\nNote: The user's next message")
	reason, _, _ = strings.Cut(reason, "\n\n<system-reminder>")
	return reason, true
}

func (r *reader) answers(line, details jsonl.Value, questions []question) {
	if questions == nil { // the call's line is lost
		questions = questionsIn(details.Get("questions"))
	}
	for _, q := range questions {
		given := details.Get("answers").Get(q.text)
		parts := []string{given.Str()}
		for part := range given.All() {
			parts = append(parts, part.Str())
		}
		r.answer(line, q, strings.TrimPrefix(strings.Join(parts, ", "), ", "), details.Get("annotations").Get(q.text).Get("notes").Str())
	}
}

// answer adds a question, and the user's answer and note.
func (r *reader) answer(line jsonl.Value, q question, answer, note string) {
	given := histfile.SplitAnswer(q.labels, answer)
	if note = strings.TrimSpace(note); !slices.Contains(given, note) {
		given = append(given, note)
	}
	for _, record := range histfile.Answer(q.text, q.labels, given...) {
		if record.Kind == transcripts.User {
			r.said(line, record)
		} else {
			r.add(record)
		}
	}
}
