package copilot

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// usualStepBytes is the size of the events around one reply of the model.
const usualStepBytes = 6000

var hashSeed = maphash.MakeSeed()

// session is what the listing learned of a file.
type session struct {
	input transcripts.Input
	id    string
	dirs  []string
}

// reader turns one file's events into records.
type reader struct {
	session
	threads
	file    *histfile.File
	options transcripts.ReadOptions
	// toolNames has the name of each call, since results carry only its id.
	toolNames map[string]string
	seen      map[uint64]bool
	questions map[string]question
	audience  audience
	// prompts counts those of the main thread.
	prompts int
}

func (s session) read(ctx context.Context, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
	file, err := histfile.Open(s.input, isRecord)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	steps := file.Expect(usualStepBytes)
	r := reader{
		session: s, threads: newThreads(2 * steps), file: file, options: options,
		toolNames: make(map[string]string, steps), seen: make(map[uint64]bool, 2*steps), questions: map[string]question{},
	}
	problems, err := file.Each(ctx, r.take)
	if err != nil {
		return nil, err
	}
	space := readWorkspace(s.input)
	r.markScripted(space.field("client_name"))
	return &transcripts.Transcript{
		Title:   cmp.Or(space.title(), histfile.FirstPrompt(r.records, r.main.last)),
		Records: r.records, Current: r.main.last, Problems: problems,
	}, nil
}

// take adds one event, and reports whether to read on.
func (r *reader) take(event jsonl.Value) bool {
	switch {
	case startsAnother(event, r.id):
		r.file.Reject("another session starts here and was not read; give each session as a file of its own")
		return false
	case isLegacy(event):
		r.legacy(event)
	case !event.Get("type").IsString():
		r.file.Reject("skipped: not an event of a Copilot CLI session")
	default:
		r.event(event)
	}
	return true
}

func (r *reader) event(event jsonl.Value) {
	var handle func(r *reader, data jsonl.Value)
	switch string(event.Get("type").Word()) {
	case "user.message":
		handle = (*reader).prompt
	case "assistant.message":
		handle = (*reader).reply
	case "tool.execution_complete":
		handle = func(r *reader, data jsonl.Value) {
			r.toolResult(data)
			r.dialog(data)
		}
	case "hook.end":
		handle = (*reader).hookEnd
	case "session.task_complete":
		handle = (*reader).taskComplete
	case "session.compaction_complete":
		handle = (*reader).compaction
	case "session.import_legacy":
		handle = func(r *reader, data jsonl.Value) { r.legacy(data.Get("legacySession")) }
	case "abort":
		handle = func(r *reader, _ jsonl.Value) { r.add(transcripts.Record{Kind: transcripts.Interruption}) }
	case "system.message":
		handle = (*reader).systemPrompt
	case "tool.execution_start":
		r.toolStart(event.Get("data"))
		return
	default:
		r.move(newDir(event))
		return
	}
	if !r.isRepeat(event) {
		r.enter(event)
		handle(r, event.Get("data"))
	}
}

// isRepeat reports whether the same line was read before.
func (r *reader) isRepeat(event jsonl.Value) bool {
	id := event.Get("id").Raw()
	key := maphash.Bytes(hashSeed, id) ^ uint64(event.Get("timestamp").Time().UnixMilli())
	repeat := len(id) > 0 && r.seen[key]
	r.seen[key] = true
	return repeat
}

func (r *reader) move(dir string) {
	if dir == "" {
		return
	}
	if !slices.Contains(r.dirs, dir) && dir != r.dir {
		r.file.Reject("the session moves to a directory that workspace.yaml does not account for; `hmem-import file` on this file imports that part too")
	}
	r.dir = dir
}

func (r *reader) prompt(data jsonl.Value) {
	if !data.Get("content").Exists() {
		r.file.Reject("skipped: the message has no content")
		return
	}
	text, source := histfile.Text(data.Get("content")), data.Get("source").Str()
	delegated := r.thread != r.main && strings.HasPrefix(source, "agent-")
	if (source != "" && source != "user" && !delegated) || r.thread.wasToldByHook(text) {
		r.add(transcripts.Record{Kind: transcripts.Injected})
		return
	}
	typed := withoutSkills(text)
	if data.Get("isAutopilotContinuation").IsTrue() {
		typed = ""
	}
	if typed != "" && r.thread == r.main {
		r.prompts++
	}
	r.add(transcripts.Record{Kind: transcripts.User, Text: typed, Trimmed: typed != text, Identity: histfile.Prompt(data.Get("content"))})
}

func (r *reader) reply(data jsonl.Value) {
	r.say(histfile.Text(data.Get("content")))
	for request := range data.Get("toolRequests").All() {
		id, name, arguments := request.Get("toolCallId").Str(), request.Get("name").Str(), request.Get("arguments")
		r.toolNames[id] = name
		switch name {
		case "task":
			r.delegate(id, arguments.Get("prompt").Str())
		case questionTool:
			r.questions[id] = questionIn(arguments)
		}
		r.add(transcripts.Record{Kind: transcripts.ToolCall, Tool: name, Identity: id, Text: histfile.Target(arguments)})
	}
}

func (r *reader) say(text string) {
	if text != "" {
		r.thread.lastReply = text
		r.add(transcripts.Record{Kind: transcripts.Assistant, Text: text})
	}
}

// taskComplete takes autopilot's final answer, which may be in no message.
func (r *reader) taskComplete(data jsonl.Value) {
	if summary := data.Get("summary").Str(); strings.TrimSpace(summary) != strings.TrimSpace(r.thread.lastReply) {
		r.say(summary)
	}
}

func (r *reader) compaction(data jsonl.Value) {
	if !data.Get("success").IsFalse() {
		r.add(transcripts.Record{Kind: transcripts.Summary, Text: data.Get("summaryContent").Str()})
	}
}

// hookEnd notes the text of a hook that kept the agent from stopping. Copilot
// sends it on as a prompt with nothing to tell it from the user's.
func (r *reader) hookEnd(data jsonl.Value) {
	if output := data.Get("output"); output.Get("decision").Is("block") {
		r.thread.hookTexts = append(r.thread.hookTexts, strings.TrimSpace(output.Get("reason").Str()))
	}
}

// toolStart names a call whose request was lost to damage.
func (r *reader) toolStart(data jsonl.Value) {
	if id := data.Get("toolCallId"); r.toolNames[string(id.Word())] == "" {
		if r.toolNames[id.Str()] = data.Get("toolName").Str(); data.Get("toolName").Is(questionTool) {
			r.questions[id.Str()] = questionIn(data.Get("arguments"))
		}
	}
}

func (r *reader) toolResult(data jsonl.Value) {
	output := data.Get("result").Get("content")
	failed := data.Get("success").IsFalse() || data.Get("shellExecution").Get("exitCode").Int() != 0 || endsInFailure(output)
	if data.Get("isUserRequested").IsTrue() || (!failed && !r.options.ToolOutput) {
		return
	}
	id := data.Get("toolCallId").Str()
	record := transcripts.Record{
		Kind: transcripts.ToolResult, Tool: r.toolNames[id], Identity: id, Failed: failed,
		Text: cmp.Or(data.Get("error").Get("message").Str(), data.Get("error").Str(), output.Str()),
	}
	if strings.HasPrefix(record.Text, refusalPrefix) {
		record.Text, record.Trimmed = histfile.Refused, true
	}
	r.add(record)
}

// endsInFailure reads the exit code that older releases give only as the last
// line of a shell's output, without decoding the rest.
func endsInFailure(output jsonl.Value) bool {
	raw, ok := bytes.CutSuffix(output.Raw(), []byte(`>"`))
	return ok && !bytes.HasSuffix(raw, []byte(" 0")) &&
		bytes.HasSuffix(bytes.TrimRight(raw, "-0123456789"), []byte("<exited with exit code "))
}
