package opencode

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
)

func isRunEvent(record jsonl.Value) bool {
	return record.Get("type").IsString() && record.Get("timestamp").Exists() && len(record.Get("sessionID").Word()) > 0 &&
		(record.Get("part").IsObject() || record.Get("error").Exists())
}

// runs gathers the events of `opencode run --format json`, each a finished part
// of a reply, into sessions.
type runs struct {
	sessions []printed
	byID     map[string]*conversation
}

func (r *runs) add(event jsonl.Value, options transcripts.ReadOptions) {
	at, data := event.Get("timestamp").Time(), event.Get("part")
	messageID := data.Get("messageID").Str()
	created := creationTime(messageID, at)
	c := r.session(event.Get("sessionID").Str(), created)
	if !data.IsObject() {
		return
	}
	if len(c.messages) == 0 || c.messages[len(c.messages)-1].id != messageID {
		c.messages = append(c.messages, message{id: messageID, kind: transcripts.Assistant, created: created})
	}
	reply := &c.messages[len(c.messages)-1]
	reply.parts = append(reply.parts, decodePart(cmp.Or(data.Get("partID").Str(), data.Get("id").Str()), data, options))
}

func (r *runs) session(id string, at time.Time) *conversation {
	if r.byID == nil {
		r.byID = map[string]*conversation{}
	}
	if r.byID[id] == nil {
		r.byID[id] = &conversation{}
		r.sessions = append(r.sessions, printed{header: stored{id: id, created: at}, conversation: r.byID[id], isRun: true})
	}
	return r.byID[id]
}

// creationTime recovers a message's time from the 36 bits of the clock in its
// id and the time of a later event. Version 1 nearly always stores that very
// time, so the reply gets the key that it has in the database.
func creationTime(messageID string, seen time.Time) time.Time {
	const bits, hexDigits = 36, 9
	digits := strings.TrimPrefix(messageID, "msg_")
	low, err := strconv.ParseInt(digits[:min(hexDigits, len(digits))], 16, 64)
	age := time.Duration((seen.UnixMilli()-low)&(1<<bits-1)) * time.Millisecond
	if err != nil || seen.IsZero() || age > time.Hour {
		return seen
	}
	return seen.Add(-age)
}
