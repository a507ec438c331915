package testkit

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

const codexUsage = `{"input_tokens":%d,"cached_input_tokens":0,"output_tokens":%[1]d,"reasoning_output_tokens":0,"total_tokens":%d}`

// codexLog is a session file in the making.
type codexLog struct {
	bytes.Buffer
	tokens int
}

// CodexPath returns where Codex keeps a session under its folder.
func CodexPath(home string, s Session) string {
	return filepath.Join(home, "sessions", s.Started.UTC().Format("2006/01/02/rollout-2006-01-02T15-04-05-")+s.ID+".jsonl")
}

// WriteCodex stores a session under Codex's folder, in place of any earlier state.
func WriteCodex(home string, s Session) error {
	var log codexLog
	log.line(s.Started, "session_meta", `"id":%q,"timestamp":%q,"cwd":%s,"originator":"codex-tui","cli_version":"0.139.0","source":"cli"`, s.ID, iso(s.Started), quote(s.Dir))
	for _, turn := range s.Turns {
		ms := turn.At.UnixMilli()
		id := fmt.Sprintf("%08x-%04x-7000-8000-000000000000", ms>>16, ms&0xffff)
		log.line(turn.At, "event_msg", `"type":"task_started","turn_id":%q`, id)
		log.line(turn.At, "turn_context", `"turn_id":%q,"cwd":%s,"model":"gpt-5"`, id, quote(s.Dir))
		log.line(turn.At, "response_item", `"type":"message","role":"user","content":[{"type":"input_text","text":%s}]`, quote(turn.Prompt))
		log.line(turn.At, "event_msg", `"type":"user_message","message":%s`, quote(turn.Prompt))
		for _, step := range turn.Steps {
			log.step(step)
		}
	}
	return writeFile(CodexPath(home, s), log.Bytes())
}

func (l *codexLog) step(step Step) {
	if step.Thinking != "" {
		l.line(step.At, "response_item", `"type":"reasoning","summary":[{"type":"summary_text","text":%s}],"encrypted_content":%q`,
			quote(step.Thinking), strings.Repeat(uuidOf(uint64(step.At.UnixMilli())), 12))
	}
	if step.Text != "" {
		l.line(step.At, "event_msg", `"type":"agent_message","message":%s`, quote(step.Text))
		l.line(step.At, "response_item", `"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]`, quote(step.Text))
	}
	if call := step.Call; call != nil {
		status := map[bool]int{true: 1}[call.Failed]
		l.line(step.At, "response_item", `"type":"function_call","name":%q,"arguments":%s,"call_id":%q`, call.Tool, quote(call.arguments("path", "old", "new")), call.ID)
		l.line(step.At.Add(resultDelay), "response_item", `"type":"function_call_output","call_id":%q,"output":%s`,
			call.ID, quote(fmt.Sprintf("Wall time: 0.5 seconds\nProcess exited with code %d\nOutput:\n%s", status, call.Output)))
	}
	used := 40 + len(step.Text)/4
	l.tokens += used
	l.line(step.At.Add(resultDelay), "event_msg", `"type":"token_count","info":{"total_token_usage":%s,"last_token_usage":%s,"model_context_window":258400}`,
		fmt.Sprintf(codexUsage, l.tokens, 2*l.tokens), fmt.Sprintf(codexUsage, used, 2*used))
}

func (l *codexLog) line(at time.Time, kind, fields string, values ...any) {
	fmt.Fprintf(l, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", iso(at), kind, fmt.Sprintf(fields, values...))
}
