package copilot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
)

// thread is the main conversation, or one subagent's.
type thread struct {
	last      int // index of its last record
	lastReply string
	// hookTexts are the prompts that hooks have asked for and Copilot has yet to send.
	hookTexts []string
}

// wasToldByHook reports whether a prompt is one that hooks asked for. Each
// request excuses one prompt, so the user can still type the same words later.
func (t *thread) wasToldByHook(prompt string) bool {
	prompt = strings.TrimSpace(prompt)
	asked := len(t.hookTexts)
	t.hookTexts = slices.DeleteFunc(t.hookTexts, func(text string) bool { return text == prompt })
	return len(t.hookTexts) < asked
}

// threads untangles the events of the agents that share a log.
type threads struct {
	records   []transcripts.Record
	main      *thread
	subagents map[string]*thread
	// tasks has the prompt of each call that may start a subagent.
	tasks map[string]transcripts.Record

	// Where the event that is being read belongs.
	thread *thread
	at     time.Time
	dir    string
}

func newThreads(records int) threads {
	main := &thread{last: transcripts.NoParent}
	return threads{
		records: make([]transcripts.Record, 0, records), main: main, thread: main,
		subagents: map[string]*thread{}, tasks: map[string]transcripts.Record{},
	}
}

// enter turns to the thread of an event. Newer releases mark a subagent's events
// with its id, and older ones with the call that started it.
func (t *threads) enter(event jsonl.Value) {
	agentID, callID := event.Get("agentId").Str(), event.Get("data").Get("parentToolCallId").Str()
	if id := cmp.Or(agentID, callID); id == "" {
		t.thread = t.main
	} else if t.thread = t.subagents[id]; t.thread == nil {
		t.thread = &thread{last: transcripts.NoParent}
		t.subagents[id] = t.thread
		// The older ones save no event for its prompt.
		if task, ok := t.tasks[callID]; ok && agentID == "" {
			t.at = task.Time
			t.add(task)
		}
	}
	t.at = event.Get("timestamp").Time()
}

func (t *threads) delegate(callID, prompt string) {
	t.tasks[callID] = transcripts.Record{Kind: transcripts.User, Time: t.at, Text: prompt}
}

func (t *threads) add(record transcripts.Record) {
	record.Parent, record.Time, record.Dir, record.Subagent = t.thread.last, t.at, t.dir, t.thread != t.main
	t.thread.last = len(t.records)
	t.records = append(t.records, record)
}
