package hooks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts/agent"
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

// readPayload stops at the end of a JSON value, in case the caller keeps the pipe open.
// Its errors never quote the payload, which may hold a prompt.
func readPayload(input io.Reader) (agent.Payload, error) {
	var data bytes.Buffer
	source := io.TeeReader(io.LimitReader(&timeoutReader{input: input}, maxPayloadBytes+1), &data)
	err := jsontext.NewDecoder(source, lenient).SkipValue()
	if err != nil {
		// It may be in another encoding, whose end only the caller can show.
		_, err = io.Copy(io.Discard, source)
	}
	switch {
	case data.Len() > maxPayloadBytes:
		return agent.Payload{}, fmt.Errorf("the payload is larger than %d MB", maxPayloadBytes>>20)
	case err != nil:
		return agent.Payload{}, fmt.Errorf("read the payload: %w", err)
	}
	return parsePayload(data.Bytes())
}

// timeoutReader gives up on a caller that has fallen silent. Our own work is not
// timed, so a busy machine costs no job.
type timeoutReader struct {
	input io.Reader
	err   error
}

func (r *timeoutReader) Read(p []byte) (int, error) {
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

func parsePayload(data []byte) (agent.Payload, error) {
	text := textfile.Decode(data)
	if strings.TrimSpace(string(text)) == "" {
		return agent.Payload{}, errors.New("the payload is empty")
	}
	p := agent.Payload{Raw: text}
	if json.Unmarshal(text, &p, lenient) != nil {
		return agent.Payload{}, errors.New("the payload is not the JSON object that a hook is given")
	}
	if p.SessionID == "" && len(p.Sessions) == 0 {
		return agent.Payload{}, errors.New("the payload names no session")
	}
	return p, nil
}

func isPlainID(id string) bool {
	forbidden := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	return strings.Trim(id, ".") != "" && len(id) <= maxIDBytes && !strings.ContainsFunc(id, forbidden)
}
