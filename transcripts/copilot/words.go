package copilot

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

const (
	questionTool  = "ask_user"
	planTool      = "exit_plan_mode"
	refusalPrefix = histfile.Refused + " User feedback: "
)

// question is the arguments of ask_user: choices in older releases, a form in newer ones.
type question struct {
	Question string   `json:"question"`
	Message  string   `json:"message"`
	Choices  []string `json:"choices"`
	Form     struct {
		Fields map[string]any `json:"properties"`
	} `json:"requestedSchema"`
}

func questionIn(arguments jsonl.Value) (q question) {
	raw := arguments.Raw()
	if arguments.IsString() {
		raw = []byte(arguments.Str())
	}
	_ = json.Unmarshal(raw, &q) // a model may write anything; the answer is read all the same
	return q
}

// stringsIn lists every text in a form, which covers each way to offer an option or a default.
func stringsIn(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			all = append(all, stringsIn(item)...)
		}
	case map[string]any:
		for _, item := range value {
			all = append(all, stringsIn(item)...)
		}
	}
	return all
}

func (q question) answered(result jsonl.Value) []transcripts.Record {
	asked, content := cmp.Or(q.Question, q.Message), result.Get("content").Str()
	if chosen, ok := strings.CutPrefix(content, "User selected: "); ok {
		return histfile.Answer(asked, []string{chosen}, chosen)
	}
	answer, ok := strings.CutPrefix(content, "User responded: ")
	if !ok || strings.HasPrefix(answer, "The user is not available") { // autopilot's reply
		return nil
	}
	answers, options := []string{answer}, slices.Concat(q.Choices, stringsIn(q.Form.Fields))
	if q.Form.Fields == nil {
		return histfile.Answer(asked, options, answer)
	}
	if form, ok := strings.CutPrefix(result.Get("detailedContent").Str(), "User responded:\n"); ok {
		answers = []string{""}
		for line := range strings.Lines(form) {
			if name, value, _ := strings.Cut(line, ": "); q.Form.Fields[name] != nil {
				answers = append(answers, value)
			} else {
				answers[len(answers)-1] += line
			}
		}
	}
	options = append(options, "true", "false")
	for _, answer := range answers { // several ticks make one answer
		if !slices.ContainsFunc(strings.Split(strings.TrimSpace(answer), ", "), func(tick string) bool { return !slices.Contains(options, tick) }) {
			options = append(options, answer)
		}
	}
	return histfile.Answer(asked, options, answers...)
}

// dialog adds what the user typed into a tool's dialog. It goes to the main thread
// even if a subagent made the call.
func (r *reader) dialog(data jsonl.Value) {
	var records []transcripts.Record
	id, result := data.Get("toolCallId").Word(), data.Get("result")
	if reason, refused := strings.CutPrefix(data.Get("error").Get("message").Str(), refusalPrefix); refused {
		records = histfile.Refusal(reason)
	} else if tool := r.toolNames[string(id)]; tool == questionTool {
		records = r.questions[string(id)].answered(result)
	} else if tool == planTool {
		if _, feedback, found := strings.Cut(result.Get("content").Str(), "User feedback:"); found {
			feedback, _, _ = strings.Cut(feedback, "\n\nPlease update the plan based on this feedback")
			records = histfile.Refusal(feedback)
		}
	}
	for _, record := range records {
		r.thread = r.main
		r.add(record)
	}
}

// withoutSkills cuts the text of the skills that Copilot loaded in the user's name.
func withoutSkills(prompt string) string {
	for strings.HasPrefix(strings.TrimSpace(prompt), `<skill-context name="`) {
		_, prompt, _ = strings.Cut(prompt, "</skill-context>")
		prompt = strings.TrimSpace(prompt)
	}
	return prompt
}

// audience is what the system prompts say of who is at the other end. The log has no other sign of it.
type audience struct {
	// known is set by one of Copilot's own system prompts.
	known bool
	// canAnswer means that the agent may ask questions, and atTerminal that it runs as the command.
	canAnswer, atTerminal bool
}

func (r *reader) systemPrompt(data jsonl.Value) {
	r.add(transcripts.Record{Kind: transcripts.Injected})
	if text, a := data.Get("content").Raw(), &r.audience; r.thread == r.main && !a.canAnswer {
		has := func(section string) bool { return bytes.Contains(text, []byte(section)) }
		a.known, a.canAnswer, a.atTerminal = a.known || has("<tools>"), has("<ask_user>"), a.atTerminal || has("<self_documentation>")
	}
}

// markScripted marks the prompts of a program that drives Copilot. Editors pass on
// people's words by the same routes, so unless the client is the bare SDK, a second
// prompt is taken for a conversation.
func (r *reader) markScripted(client string) {
	if !r.audience.known || r.audience.canAnswer || r.audience.atTerminal || client != "sdk" && r.prompts > 1 {
		return
	}
	for i := range r.records {
		r.records[i].Scripted = r.records[i].Kind == transcripts.User
	}
}
