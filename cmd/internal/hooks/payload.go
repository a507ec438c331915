package hooks

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/textfile"
)

const (
	// Real payloads have a few hundred bytes.
	maxPayloadBytes = 1 << 20
	// An id must fit into a job's file name.
	maxIDBytes = 150
)

// payloadWait is how long a caller may be silent before its payload is whole.
var payloadWait = 2 * time.Second

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// The reasons that our own plugins give. Any other, such as Pi's reload, means nothing.
const (
	reasonQuit = "quit"
	// A terminal of OpenCode 2 shows the session, and will report the quit.
	reasonOpen = "open"
	// OpenCode 2's service has ended a turn. Without a terminal, no quit follows.
	reasonTurn = "turn"
)

// payload is what an agent says on standard input. Its errors never quote it, since
// it may hold a prompt.
type payload struct {
	Reason   string           `json:"reason"`
	Cwd      string           `json:"cwd"`
	PID      int              `json:"pid"`
	Sessions []payloadSession `json:"sessions"`

	// Copilot CLI names one session, in camelCase or in snake_case.
	SessionID string         `json:"sessionId,case:ignore"`
	Timestamp jsontext.Value `json:"timestamp"`
}

type payloadSession struct {
	ID   string `json:"id"`
	File string `json:"file"`
	Leaf string `json:"leaf"`
}

// readPayload stops at the end of a JSON value, in case the caller keeps the pipe open.
func readPayload(input io.Reader) (payload, error) {
	var data bytes.Buffer
	source := io.TeeReader(io.LimitReader(&impatientReader{input: input}, maxPayloadBytes+1), &data)
	err := jsontext.NewDecoder(source, lenient).SkipValue()
	if err != nil {
		// It may be in another encoding, whose end only the caller can show.
		_, err = io.Copy(io.Discard, source)
	}
	switch {
	case data.Len() > maxPayloadBytes:
		return payload{}, fmt.Errorf("the payload is larger than %d MB", maxPayloadBytes>>20)
	case err != nil:
		return payload{}, fmt.Errorf("read the payload: %w", err)
	}
	return parsePayload(data.Bytes())
}

// impatientReader gives up on a caller that has fallen silent. Our own work is not
// timed, so a busy machine costs no job.
type impatientReader struct {
	input io.Reader
	err   error
}

func (r *impatientReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	// A read that is given up goes on, and must not write into p.
	block, done := make([]byte, len(p)), make(chan error, 1)
	go func() {
		n, err := r.input.Read(block)
		block = block[:n]
		done <- err
	}()
	select {
	case r.err = <-done:
		return copy(p, block), r.err
	case <-time.After(payloadWait):
		r.err = fmt.Errorf("it is incomplete, and nothing more came for %s", payloadWait)
		return 0, r.err
	}
}

func parsePayload(data []byte) (payload, error) {
	text := textfile.Decode(data)
	if strings.TrimSpace(string(text)) == "" {
		return payload{}, errors.New("the payload is empty")
	}
	var p payload
	if json.Unmarshal(text, &p, lenient) != nil {
		return payload{}, errors.New("the payload is not the JSON object that a hook is given")
	}
	if p.SessionID != "" {
		p.Sessions = append(p.Sessions, payloadSession{ID: p.SessionID})
	}
	if len(p.Sessions) == 0 {
		return payload{}, errors.New("the payload names no session")
	}
	return p, nil
}

// reasonFor translates Copilot CLI's reasons: it gives one only when a session ends.
func (p payload) reasonFor(agent transcripts.Agent) string {
	if agent == transcripts.Copilot && p.Reason != "" {
		return reasonQuit
	}
	return p.Reason
}

func (p payload) job(agent transcripts.Agent, session payloadSession, now time.Time) (Job, error) {
	if !isPlainID(session.ID) {
		return Job{}, errors.New("the payload has a session id that no agent would give")
	}
	job := Job{Agent: agent, Session: session.ID, Leaf: session.Leaf, Queued: now, Ended: p.time()}
	// The worker runs elsewhere, and may have another agent's environment.
	job.Dir, _ = filepath.Abs(cmp.Or(p.Cwd, "."))
	switch {
	case agent == transcripts.Copilot:
		job.Path = filepath.Join(copilot.Home(), "session-state", session.ID, "events.jsonl")
	case filepath.IsAbs(session.File):
		job.Path = filepath.Clean(session.File)
	case session.File != "":
		job.Path = filepath.Join(job.Dir, session.File)
	case agent == transcripts.OpenCode:
		job.Path = openCodeStore()
	}
	return job, nil
}

func isPlainID(id string) bool {
	forbidden := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	return strings.Trim(id, ".") != "" && len(id) <= maxIDBytes && !strings.ContainsFunc(id, forbidden)
}

// time reads Copilot CLI's timestamp, which is in milliseconds or a string.
func (p payload) time() time.Time {
	var millis int64
	if json.Unmarshal(p.Timestamp, &millis) == nil && millis > 0 && millis < 1e14 {
		return time.UnixMilli(millis)
	}
	var at time.Time
	_ = json.Unmarshal(p.Timestamp, &at) // Without a time, any shutdown will do.
	return at
}
