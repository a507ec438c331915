package hooks

import (
	"bytes"
	"context"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// An Outcome is how a job, or a call of the hook, ended.
type Outcome string

// The outcomes.
const (
	Done    Outcome = "done"
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
)

// An Event is one line of the log.
type Event struct {
	Time    time.Time         `json:"time"`
	Agent   transcripts.Agent `json:"agent,omitempty"`
	Session string            `json:"session,omitempty"`
	Outcome Outcome           `json:"outcome"`
	Detail  string            `json:"detail"`
}

// String says what happened, to which session.
func (e Event) String() string {
	subject := string(e.Agent)
	if e.Session != "" {
		subject += " session " + e.Session
	}
	return strings.TrimSpace(subject + " " + string(e.Outcome) + ": " + e.Detail)
}

const (
	// The log is two files of this size at most.
	maxLogBytes    = 64 << 10
	maxDetailBytes = 500
	logLockWait    = 200 * time.Millisecond
)

func (s State) logFile() string { return s.path("log.jsonl") }

// record adds an event to the log. A failure to do so has nowhere to go; Health looks
// for its usual causes.
func (s State) record(event Event) Event {
	event.Time, event.Detail = time.Now().UTC().Truncate(time.Second), clip(event.Detail)
	line, err := json.Marshal(event)
	if err != nil || os.MkdirAll(s.dir, safefile.PrivateDir) != nil {
		return event
	}
	s.rotateLog(len(line) + 1)
	// The line break comes first, so that a torn line does not spoil the next one.
	_ = safefile.Append(s.logFile(), append([]byte{'\n'}, line...), safefile.PrivateFile)
	return event
}

func (s State) rotateLog(adding int) {
	isFull := func() bool {
		info, err := os.Stat(s.logFile())
		return err == nil && info.Size()+int64(adding) > maxLogBytes
	}
	if !isFull() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), logLockWait)
	defer cancel()
	unlock, err := safefile.Lock(ctx, s.path("log.lock"))
	if err != nil {
		return
	}
	defer unlock()
	if isFull() {
		_ = os.Rename(s.logFile(), s.logFile()+".1")
	}
}

// events returns the log, oldest first.
func (s State) events() []Event {
	var events []Event
	for _, file := range []string{s.logFile() + ".1", s.logFile()} {
		for line := range bytes.Lines(agent.ReadTail(file, 2*maxLogBytes)) {
			var event Event
			if json.Unmarshal(line, &event) == nil {
				events = append(events, event)
			}
		}
	}
	return events
}

// clip makes a message one short line.
func clip(message string) string {
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxDetailBytes {
		message = message[:maxDetailBytes] + "…"
	}
	return strings.ToValidUTF8(message, "")
}
