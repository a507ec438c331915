package codex

import (
	"bytes"
	"cmp"
	"strings"

	"hmem-import/internal/lazy"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// questionTool is also how the name of its asynchronous form begins.
const questionTool = "request_user_input"

func (r *reader) toolCall(call jsonl.Value) {
	id, name := call.Get("call_id").Str(), cmp.Or(call.Get("name").Str(), strings.TrimSuffix(call.Get("type").Str(), "_call"))
	if server := call.Get("namespace").Str(); strings.HasPrefix(server, "mcp") {
		name = strings.TrimRight(server, "_") + "__" + name
	}
	r.tools[id] = name
	r.setsGoal = r.setsGoal || name == "create_goal"
	arguments := call.Get("action")
	if text := call.Get("arguments"); text.IsString() {
		arguments, _ = jsonl.Parse([]byte(text.Str())) // a model may write anything; there is no target then
	}
	if strings.HasPrefix(name, questionTool) {
		if r.asked = r.questions(arguments.Get("questions")); name != questionTool { // the answers come as a prompt
			r.add(transcripts.Record{Kind: transcripts.Assistant, Text: r.asked, InDialog: true})
		}
		return
	}
	r.add(transcripts.Record{Kind: transcripts.ToolCall, Tool: name, Identity: id, Text: cmp.Or(target(arguments), inputTarget(call))})
}

func target(arguments jsonl.Value) string {
	command := arguments.Get("command")
	if !command.IsArray() {
		return cmp.Or(arguments.Get("cmd").Str(), histfile.Target(arguments))
	}
	var words []string
	for word := range command.All() {
		words = append(words, word.Str())
	}
	if len(words) == 3 && (words[1] == "-lc" || words[1] == "-c") {
		return words[2]
	}
	return strings.Join(words, " ")
}

// inputTarget returns the first file of a patch, or a script.
func inputTarget(call jsonl.Value) string {
	input := call.Get("input").Str()
	if !strings.HasPrefix(input, "*** Begin Patch") {
		return input
	}
	_, rest, _ := strings.Cut(input, " File: ")
	path, _, _ := strings.Cut(rest, "\n")
	return strings.Clone(path) // which lets go of the patch
}

// questions returns what the agent asks, and keeps the options that it offers.
func (r *reader) questions(questions jsonl.Value) string {
	var asked []string
	for question := range questions.All() {
		asked = append(asked, cmp.Or(question.Get("question").Str(), question.Get("title").Str()))
		for option := range question.Get("options").All() {
			r.labels = append(r.labels, cmp.Or(option.Str(), option.Get("label").Str()))
		}
	}
	return strings.Join(asked, "\n")
}

// answers adds the questions that the turn waited on, and the person's answers.
func (r *reader) answers(output jsonl.Value) {
	result, _ := jsonl.Parse([]byte(output.Str())) // a refused question has a plain message
	var given []string
	for question := range result.Get("answers").All() {
		for answer := range question.Get("answers").All() {
			given = append(given, strings.TrimPrefix(answer.Str(), "user_note: "))
		}
	}
	for _, record := range histfile.Answer(r.asked, r.labels, given...) {
		r.add(record)
	}
}

func (r *reader) toolResult(result jsonl.Value) {
	id, output := result.Get("call_id").Word(), result.Get("output")
	name := r.tools[string(id)]
	if name == questionTool {
		r.answers(output)
		return
	}
	if failed := hasFailed(output.Raw()); failed || r.options.ToolOutput {
		r.add(transcripts.Record{Kind: transcripts.ToolResult, Tool: name, Identity: string(id), Text: outputText(output), Failed: failed})
	}
}

var refusal = lazy.Regexp(`^"(?:[\w ]{1,40} (?:failed|rejected)\b|failed to |unsupported )`)

// hasFailed judges an output by its JSON text, to spare decoding most of a history.
// Codex stores no flag, only what it told the model.
func hasFailed(raw []byte) bool {
	if bytes.HasPrefix(raw, []byte(`"{\"output\":`)) {
		const metadataBytes = 100
		_, code, found := bytes.Cut(raw[max(0, len(raw)-metadataBytes):], []byte(`\"exit_code\":`))
		return found && !bytes.HasPrefix(code, []byte("0"))
	}
	if head, _, found := bytes.Cut(raw, []byte(`\nOutput:\n`)); found {
		for _, label := range []string{`\nProcess exited with code `, `"Exit code: `} {
			if _, code, found := bytes.Cut(head, []byte(label)); found {
				return !bytes.HasPrefix(code, []byte("0"))
			}
		}
	}
	return refusal.Match(raw[:min(len(raw), 64)])
}

// outputText returns an output without the timings and ids that Codex puts around it.
func outputText(output jsonl.Value) string {
	text := cmp.Or(output.Str(), strings.Join(texts(output), "\n"))
	if strings.HasPrefix(text, `{"output":`) {
		wrapped, _ := jsonl.Parse([]byte(text))
		return cmp.Or(wrapped.Get("output").Str(), text)
	}
	if head, printed, found := strings.Cut(text, "\nOutput:\n"); found && strings.Contains(head, "Wall time") {
		return printed
	}
	return text
}
