package claude

import (
	"slices"
	"strings"
	"time"

	"hmem-import/transcripts/internal/histfile"
	"hmem-import/transcripts/internal/jsonl"
)

// queued is a message that was typed while the agent worked.
type queued struct {
	text, words string
	// absorbed is when it was handed to the agent in mid-turn, if it was.
	typed, absorbed time.Time
	// sent says that it left the queue to start a turn.
	sent bool
}

// queue follows the log of waiting messages. Before release 2.1.98, one that was
// handed over in mid-turn is recorded nowhere else.
type queue struct{ waiting []queued }

func (q *queue) take(line jsonl.Value) {
	content, at := line.Get("content"), line.Get("timestamp").Time()
	text := strings.TrimSpace(histfile.Text(content))
	switch operation := line.Get("operation"); {
	case operation.Is("enqueue"):
		// Commands wait for the end of the turn, and background tasks queue JSON.
		if words := wordsIn(line, content); words != "" && !isCommand(words) && !strings.HasPrefix(words, `{"`) {
			q.waiting = append(q.waiting, queued{text: text, words: words, typed: at})
		}
	case operation.Is("popAll"): // taken back into the editor
		q.waiting = slices.DeleteFunc(q.waiting, func(m queued) bool { return m.absorbed.IsZero() })
	case operation.Is("dequeue") && len(q.waiting) > 0:
		q.waiting[len(q.waiting)-1].sent = true
	case operation.Is("remove") && text != "":
		q.delivered(text)
	case operation.Is("remove"):
		// It does not say which, and counting fails, since tasks' notices also leave
		// unlogged. But all that waits is handed over at once.
		for i := range q.waiting {
			if q.waiting[i].absorbed.IsZero() {
				q.waiting[i].absorbed = at
			}
		}
	}
}

// delivered forgets the messages that have a record of their own, which may join several.
func (q *queue) delivered(text string) {
	q.waiting = slices.DeleteFunc(q.waiting, func(m queued) bool {
		return strings.Contains("\n"+strings.TrimSpace(text)+"\n", "\n"+m.text+"\n")
	})
}

// compacted notes a compaction, which can swallow the record of the prompt that set it off.
func (q *queue) compacted(at time.Time) {
	for i := range q.waiting {
		if q.waiting[i].sent {
			q.waiting[i].absorbed = at
		}
	}
}

// absorbedBefore takes out the messages that were handed over before then.
func (q *queue) absorbedBefore(then time.Time) (messages []queued) {
	q.waiting = slices.DeleteFunc(q.waiting, func(m queued) bool {
		handedOver := !m.absorbed.IsZero() && !m.absorbed.After(then)
		if handedOver {
			messages = append(messages, m)
		}
		return handedOver
	})
	return messages
}
