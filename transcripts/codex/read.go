package codex

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
	"hmem-import/transcripts/internal/template"
)

// reader turns the lines of a rollout and its bases into records.
type reader struct {
	transcripts.Transcript
	options transcripts.ReadOptions
	// movedTo reports whether the session is also listed under a directory.
	movedTo func(dir string) bool
	// templates are the saved prompts, which old releases expanded.
	templates []template.Template

	part
	turn
	// at is the time of the line being read.
	at time.Time
	// branch has the prompts of the current branch, which a rollback counts.
	branch []promptPlace
	// conversation sums up the first thread's id and the prompts since. It is the
	// origin of messages from releases that gave turns no ids.
	conversation string
	// reviewing says that the next prompt is the one that Codex writes for its reviewer.
	reviewing bool
	lastReply string
	goal      string
	// tools has the name of each call, and labels every answer that a question offered.
	tools  map[string]string
	labels []string
	// asked is the agent's latest questions.
	asked string
}

// part is the state of one file.
type part struct {
	rollout
	file      *histfile.File
	inherited bool
	// threads are the ids in its headers: its own, and those that a fork copied.
	threads []string
	// paused is set by the first pause between two lines. A fork writes its copies before it.
	paused bool
	// prompts counts those that were read, and missed those that are stored in an unknown way.
	prompts, missed int
	// unreadable is set by a message whose blocks are of an unknown kind.
	unreadable bool
	// known and unknown count the lines by their type.
	known, unknown int
	// sent is a message to the model that looks typed, until its event confirms it.
	sent []string
}

// turn is the state of one prompt and the work that follows it.
type turn struct {
	turnID string
	// began is zero unless turnID is a UUID with a time in it.
	began time.Time
	cwd   string
	// setsGoal says that the model has called its tool for that.
	setsGoal bool
}

// promptPlace is a prompt's record, and what the conversation was before it.
type promptPlace struct {
	record       int
	conversation string
}

func newReader(options transcripts.ReadOptions, movedTo func(string) bool) *reader {
	return &reader{
		Transcript: transcripts.Transcript{Records: options.Room.Take()},
		options:    options, movedTo: movedTo, tools: map[string]string{}, labels: []string{"None of the above"},
		templates: template.Read(filepath.Join(Home(), "prompts"), ".md"),
	}
}

func (r *reader) read(ctx context.Context, own rollout, locate locator) (*transcripts.Transcript, error) {
	if err := r.readWithBases(ctx, own, math.MaxInt64, locate, nil); err != nil {
		return nil, err
	}
	r.Title = cmp.Or(r.Title, histfile.FirstPrompt(r.Records, r.Current))
	return &r.Transcript, nil
}

// readWithBases reads a rollout's lines below the ordinal end, after those that it
// inherits. later are the paths of the rollouts that inherit from it.
func (r *reader) readWithBases(ctx context.Context, own rollout, end int64, locate locator, later []string) error {
	if own.base != "" {
		path, later := locate(own.base), append(later, own.input.Path)
		base, err := readHeader(transcripts.Input{Path: path})
		if err == nil && !slices.Contains(later, path) {
			err = r.readWithBases(ctx, base, min(end, own.baseEnd), locate, later)
		}
		if err != nil {
			r.warn(own, "its first turns are in another session's file, which is gone or cannot be read; only the later ones were read")
		}
	}
	file, err := open(own.input, maxUnpacked)
	if err != nil {
		return err
	}
	defer file.Close()
	r.part = part{rollout: own, file: file, inherited: len(later) > 0, threads: []string{own.id, own.forkedFrom}}
	r.turn, r.conversation = turn{}, cmp.Or(r.conversation, own.forkedFrom, own.id)
	// This record makes a rewind the thread's latest copy, even before anything is said in it.
	r.Append(transcripts.Record{Time: own.started})
	problems, err := file.Each(ctx, func(line jsonl.Value) bool {
		return (!r.inherited || line.Get("ordinal").Int() < end) && r.take(line)
	})
	const bookkeeping = 5 // lines that a session without a turn may have
	switch {
	case err != nil || r.inherited: // a base's damage is reported with its own session
		return err
	case r.missed > 0 && r.prompts == 0 && len(problems) == 0, r.unreadable && !histfile.HasPrompt(r.Records), r.known == 0 && r.unknown > bookkeeping:
		return own.unknownLayout()
	case r.missed > 0 && len(problems) == 0:
		r.warn(own, fmt.Sprintf("prompts that are stored in an unknown way and were not read: %d; update hmem-import", r.missed))
	}
	r.Problems = append(r.Problems, problems...)
	return nil
}

func (r *reader) warn(about rollout, message string) {
	r.Problems = append(r.Problems, transcripts.Problem{Path: about.input.Path, Message: message})
}

// take adds one line, and reports whether to read on.
func (r *reader) take(line jsonl.Value) bool {
	payload := line.Get("payload")
	if r.bare {
		r.item(line)
		r.addUnconfirmedPrompt()
		return true
	}
	if !payload.IsObject() || !line.Get("type").IsString() {
		r.file.Reject("skipped: not a line of a Codex session")
		return true
	}
	if line.Get("type").Is("response_item") && !payload.Get("role").Is("developer") {
		r.addUnconfirmedPrompt()
	}
	const pause = 500 * time.Millisecond
	at := line.Get("timestamp").Time()
	r.at, r.paused = at, r.paused || r.known > 0 && at.Sub(r.at) > pause
	switch string(line.Get("type").Word()) {
	case "session_meta":
		return r.header(payload)
	case "event_msg":
		r.event(payload)
	case "response_item":
		r.item(payload)
	case "turn_context":
		r.enterTurn(payload)
		if dir := payload.Get("cwd").Str(); dir != "" && !r.inherited && !r.isCopy() && r.movedTo(dir) {
			r.cwd = dir
		}
	case "compacted":
		r.add(transcripts.Record{Kind: transcripts.Summary, Text: summary(payload.Get("message").Str())})
	default:
		r.unknown++
		return true
	}
	r.known++
	return true
}

func (r *reader) header(header jsonl.Value) bool {
	id, parent := header.Get("id").Str(), header.Get("forked_from_id").Str()
	switch {
	case r.known == 0 && id != r.id:
		r.threads = append(r.threads, id, parent)
		r.forkedFrom, r.conversation = cmp.Or(r.forkedFrom, id), cmp.Or(parent, id)
	case !slices.Contains(r.threads, id):
		// Reading on would file its messages under this session's project.
		r.file.Reject("another session starts here and was not read; give each session as a file of its own")
		return false
	}
	return true
}

// enterTurn takes note of the turn that a line names.
func (r *reader) enterTurn(payload jsonl.Value) {
	id := payload.Get("turn_id")
	if len(id.Word()) == 0 || id.Is(r.turnID) {
		return
	}
	r.turn = turn{turnID: id.Str()}
	if parsed, err := uuid.Parse(r.turnID); err == nil && parsed.Version() == 7 {
		r.began = time.Unix(parsed.Time().UnixTime()).UTC()
	}
}

// isCopy reports whether the line is one that a legacy fork took from its parent.
func (r *reader) isCopy() bool {
	if r.began.IsZero() {
		return r.forkedFrom != "" && r.base == "" && !r.paused
	}
	return r.forkedFrom != "" && r.began.Before(r.started)
}

func (r *reader) add(record transcripts.Record) {
	record.Time, record.Origin, record.Dir = r.at, r.turnID, r.cwd
	if r.began.IsZero() {
		record.Origin = r.conversation
	}
	if r.isCopy() {
		record.Time = cmp.Or(r.began, r.started.Add(-time.Millisecond))
	}
	// Codex can import other agents' sessions. Reading the copies would count every word twice.
	if strings.HasPrefix(r.turnID, "external-import-") {
		record = transcripts.Record{Kind: transcripts.Injected, Time: record.Time}
	}
	r.Append(record)
}

// event reads what Codex shows to the user. Prompts are taken from here, because
// the model's copy has the same role as everything that Codex injects.
func (r *reader) event(event jsonl.Value) {
	switch string(event.Get("type").Word()) {
	case "task_started", "turn_started":
		r.enterTurn(event)
	case "user_message":
		r.prompt(event, event.Get("message").Str())
	case "item_completed":
		r.completedItem(event)
	case "entered_review_mode":
		r.startReview(event)
	case "exited_review_mode":
		r.reviewing = false
	case "turn_aborted":
		if r.reviewing = false; event.Get("reason").Is("interrupted") {
			r.add(transcripts.Record{Kind: transcripts.Interruption})
		}
	case "thread_rolled_back":
		r.rollBack(event.Get("num_turns").Int())
	case "thread_goal_updated":
		r.updateGoal(event.Get("goal").Get("objective").Str())
	case "thread_name_updated":
		r.Title = strings.TrimSpace(event.Get("thread_name").Str())
	}
}

func (r *reader) completedItem(event jsonl.Value) {
	switch item := event.Get("item"); string(item.Get("type").Word()) {
	case "UserMessage":
		r.enterTurn(event)
		if content := item.Get("content"); r.canRead(content) {
			r.prompt(item, texts(content)...)
		}
	case "EnteredReviewMode":
		r.startReview(item)
	case "ExitedReviewMode":
		r.reviewing = false
	}
}

// prompt adds a message that came through the input box, or as if it had.
func (r *reader) prompt(message jsonl.Value, parts ...string) {
	stored := strings.Join(parts, "")
	r.branch = append(r.branch, promptPlace{len(r.Records), r.conversation})
	if r.began.IsZero() {
		r.conversation = fmt.Sprintf("%x", sha256.Sum256([]byte(r.conversation+stored)))
	}
	r.prompts++
	r.sent = nil
	record := transcripts.Record{Kind: transcripts.User, Text: r.typedWords(parts), Identity: stored}
	// Only interactive clients give a message their own id: a person has then resumed what a program began.
	record.Trimmed, record.Scripted = record.Text != strings.Join(parts, "\n"), r.scripted && !message.Get("client_id").IsString()
	if r.reviewing {
		record = transcripts.Record{Kind: transcripts.Injected}
	}
	r.reviewing = false
	r.add(record)
}

// addUnconfirmedPrompt adds a message that no event confirmed, or counts it as missed. Releases
// without turn ids wrote none for what was typed during a turn.
func (r *reader) addUnconfirmedPrompt() {
	switch {
	case r.sent == nil:
	case r.began.IsZero() && (!r.paginated || r.turnID != ""):
		r.prompt(jsonl.Value{}, r.sent...)
	case r.subagentOf == "" && !r.isCopy():
		r.missed++
	}
	r.sent = nil
}

// startReview adds the words typed after /review, if any.
func (r *reader) startReview(request jsonl.Value) {
	r.reviewing = true
	if words := request.Get("target").Get("instructions").Str(); words != "" {
		r.add(transcripts.Record{Kind: transcripts.User, Text: words, Scripted: r.scripted})
	}
}

// updateGoal adds the words typed after /goal. Each report of progress repeats them.
func (r *reader) updateGoal(objective string) {
	if objective != r.goal && !r.setsGoal {
		r.add(transcripts.Record{Kind: transcripts.User, Text: objective, Scripted: r.scripted})
	}
	r.goal, r.setsGoal = objective, false
}

func (r *reader) rollBack(prompts int64) {
	kept := max(0, int64(len(r.branch))-prompts)
	if kept < int64(len(r.branch)) {
		first := r.branch[kept]
		r.Current, r.conversation, r.branch = r.Records[first.record].Parent, first.conversation, r.branch[:kept]
	}
}

// item reads what was sent to the model or came from it.
func (r *reader) item(item jsonl.Value) {
	switch string(item.Get("type").Word()) {
	case "message":
		r.message(item)
	case "function_call", "custom_tool_call", "local_shell_call", "web_search_call":
		r.toolCall(item)
	case "function_call_output", "custom_tool_call_output":
		r.toolResult(item)
	}
}

func (r *reader) message(message jsonl.Value) {
	role, content := message.Get("role"), message.Get("content")
	if !role.Is("user") && !role.Is("assistant") {
		r.add(transcripts.Record{Kind: transcripts.Injected})
		return
	}
	if !r.canRead(content) {
		return
	}
	parts := slices.DeleteFunc(texts(content), func(part string) bool {
		return strings.HasPrefix(part, "<image") || part == "</image>"
	})
	text := strings.Join(parts, "\n")
	switch {
	case role.Is("assistant"):
		r.lastReply, _, _ = strings.Cut(text, "<oai-mem-citation>") // recalled memory
		r.add(transcripts.Record{Kind: transcripts.Assistant, Text: r.lastReply, Identity: text})
	case strings.HasPrefix(text, "<skill>") && strings.Contains(text, transcripts.OwnPromptMarker) && len(r.branch) > 0:
		// The prompt only names our skill, whose text follows it.
		r.Records[r.branch[len(r.branch)-1].record].Text += "\n" + transcripts.OwnPromptMarker
	case isContext(text):
		r.add(transcripts.Record{Kind: transcripts.Injected})
	case r.Records[r.Current].Kind == transcripts.User && r.Records[r.Current].Identity == strings.Join(parts, ""):
		// Its event came first.
	case text != "":
		r.sent = parts
	}
}

// canRead warns of content that has no text, and a block of an unknown kind.
func (r *reader) canRead(content jsonl.Value) bool {
	known := func(block jsonl.Value) bool {
		return block.Get("text").IsString() || textless.Match(block.Get("type").Word())
	}
	if !histfile.HasUnknownBlock(content, known) || texts(content) != nil {
		return true
	}
	r.unreadable = true
	r.file.Reject("skipped: a message in a layout that this hmem-import does not know; update hmem-import")
	return false
}

// texts returns the text of each block that has one.
func texts(content jsonl.Value) []string {
	var parts []string
	for block := range content.All() {
		if text := block.Get("text"); text.IsString() {
			parts = append(parts, text.Str())
		}
	}
	return parts
}

// summary returns a compaction's summary without the line with which Codex introduces it.
func summary(message string) string {
	if strings.HasPrefix(message, "Another language model started to solve this problem") {
		_, message, _ = strings.Cut(message, "\n")
	}
	return message
}
