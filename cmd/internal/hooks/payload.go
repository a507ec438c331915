package hooks

import (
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

// payloadWait bounds the wait for a caller that never finishes its payload.
var payloadWait = 2 * time.Second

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

func readPayload(input io.Reader) (payload, error) {
	type result struct {
		data []byte
		err  error
	}
	read := make(chan result, 1)
	go func() {
		data, err := readValue(input)
		read <- result{data, err}
	}()
	select {
	case r := <-read:
		if r.err != nil {
			return payload{}, r.err
		}
		return parsePayload(r.data)
	case <-time.After(payloadWait):
		return payload{}, fmt.Errorf("no whole payload arrived within %s", payloadWait)
	}
}

// readValue stops at the end of a JSON value, in case the caller keeps the pipe open.
func readValue(input io.Reader) ([]byte, error) {
	var data []byte
	block := make([]byte, 64<<10)
	for {
		n, err := input.Read(block)
		data = append(data, block[:n]...)
		switch {
		case len(data) > maxPayloadBytes:
			return nil, fmt.Errorf("the payload is larger than %d MB", maxPayloadBytes>>20)
		case errors.Is(err, io.EOF) || jsontext.Value(data).IsValid():
			return data, nil
		case err != nil:
			return nil, fmt.Errorf("read the payload: %w", err)
		}
	}
}

func parsePayload(data []byte) (payload, error) {
	text, _ := textfile.Decode(data)
	if strings.TrimSpace(string(text)) == "" {
		return payload{}, errors.New("the payload is empty")
	}
	var p payload
	if json.Unmarshal(text, &p, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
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
