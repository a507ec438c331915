package claude

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/redact"
)

const usualLineBytes = 3000

// scripts are the entrypoints whose prompts a program wrote. "sdk-ts" is not among
// them, since editors and desktop apps pass on what people type through it.
var scripts = []string{"sdk-cli", "sdk-py", "mcp", "claude-code-github-action"}

// reader turns one file's lines into records.
type reader struct {
	tree
	queue
	file    *histfile.File
	ref     transcripts.Ref
	options transcripts.ReadOptions
	calls   map[id]call
	// scheduled has the prompts that the agent has set a timer to send to itself.
	scheduled        map[string]bool
	title, autoTitle string
	// lostPrompt says why a prompt could not be read, if one could not.
	lostPrompt string
}

func read(ctx context.Context, input transcripts.Input, ref transcripts.Ref, options transcripts.ReadOptions) (*transcripts.Transcript, error) {
	file, err := histfile.Open(input, isRecord)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := reader{
		tree: newTree(options.Room.Take(), file.Expect(usualLineBytes)), file: file, ref: ref, options: options,
		calls: map[id]call{}, scheduled: map[string]bool{},
	}
	problems, err := file.Each(ctx, r.take)
	if err != nil {
		return nil, err
	}
	if r.lostPrompt != "" && !histfile.HasPrompt(r.records) {
		return nil, errors.New(input.Path + " " + r.lostPrompt)
	}
	return &transcripts.Transcript{
		Title:   cmp.Or(r.title, r.autoTitle, histfile.FirstPrompt(r.records, r.tips[r.current])),
		Records: r.records, Current: r.tips[r.current], Problems: problems,
	}, nil
}

func (r *reader) take(line jsonl.Value) bool {
	switch kind := line.Get("type"); {
	case kind.Is("queue-operation"):
		r.queue.take(line)
	case kind.Is("custom-title"):
		r.title = strings.TrimSpace(line.Get("customTitle").Str())
	case kind.Is("ai-title"):
		r.autoTitle = strings.TrimSpace(line.Get("aiTitle").Str())
	case !kind.IsString():
		r.file.Reject("skipped: not a record of a Claude Code session")
	case isUnknownMessage(line):
		r.file.Reject("skipped: it " + unknownLayout(line))
	case (line.Get("uuid").Exists() || isMessage(line)) && r.begin(line):
		r.conversation(line, kind)
		r.end()
	}
	return true
}

func (r *reader) conversation(line, kind jsonl.Value) {
	if len(r.ref.MovedTo) > 0 && line.Get("cwd").Is(r.ref.MovedTo[0]) {
		r.dir = r.ref.MovedTo[0]
	}
	switch string(kind.Word()) {
	case "user":
		r.at = line.Get("timestamp").Time()
		r.user(line)
	case "assistant":
		r.at = line.Get("timestamp").Time()
		r.addAbsorbed(line)
		r.advance()
		r.reply(line.Get("message"))
	case "attachment":
		if attachment := line.Get("attachment"); attachment.Get("type").Is("queued_command") {
			r.at = line.Get("timestamp").Time()
			r.midTurn(line, attachment)
		}
	case "system":
		if line.Get("subtype").Is("compact_boundary") {
			r.advance()
			r.compacted(line.Get("timestamp").Time())
		}
	}
}

func (r *reader) user(line jsonl.Value) {
	content := line.Get("message").Get("content")
	if r.results(line, content) {
		return
	}
	text := histfile.Text(content)
	r.delivered(text)
	r.checkBlocks(line, content)
	switch words := wordsIn(line, content); {
	case line.Get("isCompactSummary").IsTrue():
		r.add(transcripts.Record{Kind: transcripts.Summary, Text: text})
	case strings.HasPrefix(text, interrupted) && words == "":
		r.addAbsorbed(line)
		r.add(transcripts.Record{Kind: transcripts.Interruption})
	case text == "": // only an image
		r.prompt()
	case words == "" || !isFromPerson(line) || line.Get("sourceToolUseID").IsString():
		r.add(transcripts.Record{Kind: transcripts.Injected})
	default:
		r.addAbsorbed(line)
		r.prompt()
		r.said(line, transcripts.Record{Text: words})
	}
}

// checkBlocks warns of a prompt whose words may all be in blocks of an unknown kind.
func (r *reader) checkBlocks(line, content jsonl.Value) {
	known := func(block jsonl.Value) bool {
		kind := block.Get("type")
		return kind.Is("text") && block.Get("text").IsString() || kind.Is("image") || kind.Is("document")
	}
	if isFromPerson(line) && histfile.HasUnknownBlock(content, known) && wordsIn(line, content) == "" {
		r.lostPrompt = unknownLayout(line)
		r.file.Reject("skipped: it " + r.lostPrompt)
	}
}

// midTurn adds what was typed while the agent worked.
func (r *reader) midTurn(line, attachment jsonl.Value) {
	prompt, mode := attachment.Get("prompt"), attachment.Get("commandMode")
	r.delivered(histfile.Text(prompt))
	r.checkBlocks(line, prompt)
	if words := wordsIn(attachment, prompt); words != "" && isFromPerson(attachment) && (mode.Is("prompt") || !mode.Exists()) {
		r.said(line, transcripts.Record{Text: words})
	} else {
		r.add(transcripts.Record{Kind: transcripts.Injected})
	}
}

// addAbsorbed adds the queued messages that the agent had been given before this line.
func (r *reader) addAbsorbed(line jsonl.Value) {
	if r.subagent {
		return
	}
	for _, message := range r.absorbedBefore(r.at) {
		r.said(line, transcripts.Record{Text: message.words, Time: message.typed})
	}
}

// said adds words that stand in the user's place.
func (r *reader) said(line jsonl.Value, record transcripts.Record) {
	if record.Text == "" {
		return
	}
	record.Kind = transcripts.User
	if r.scheduled[record.Text] && !line.Get("promptSource").Is("typed") {
		record.Kind = transcripts.Injected
	}
	record.Scripted = slices.Contains(scripts, string(line.Get("entrypoint").Word())) && !line.Get("origin").Get("kind").Is("human")
	record.Identity, _ = redact.CutRecalled(record.Text)
	r.add(record)
}

func isFromPerson(record jsonl.Value) bool {
	origin := record.Get("origin").Get("kind")
	return !record.Get("isMeta").IsTrue() && (origin.Is("human") || !origin.Exists())
}

func (r *reader) reply(message jsonl.Value) {
	if message.Get("model").Is("<synthetic>") { // the program's own notices, such as of a failed request
		return
	}
	content := message.Get("content")
	if text := histfile.Text(content); text != "" {
		r.add(transcripts.Record{Kind: transcripts.Assistant, Text: text})
	}
	for block := range content.All() {
		if block.Get("type").Is("tool_use") {
			r.call(block)
		}
	}
}
