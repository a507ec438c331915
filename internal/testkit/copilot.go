package testkit

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

const (
	copilotUsage = `"usage":{"model":"claude-sonnet-4.5","inputTokens":48210,"outputTokens":191,"cacheReadTokens":46526,"cacheWriteTokens":0,` +
		`"cost":1.0,"duration":1580,"timeToFirstTokenMs":151.847384,"initiator":"agent","interactionType":"conversation-agent",` +
		`"isByok":false,"isAuto":false,"maxPromptTokens":128000,"transport":"http","requestBodyBytes":48756,"apiEndpoint":"/chat/completions"}`
	copilotTelemetry = `"toolTelemetry":{"properties":{"customTimeout":"false","executionMode":"sync","detached":"false"},` +
		`"metrics":{"commandTimeout":30000.0,"context_token_limit":128000.0,"context_current_tokens":10633.0,"result_token_count":150}}`
)

// copilotLog is an events.jsonl in the making.
type copilotLog struct {
	bytes.Buffer
	events uint64
	parent string
}

// WriteCopilot stores a session under Copilot CLI's home, in place of any earlier state.
func WriteCopilot(home string, s Session) error {
	log := copilotLog{parent: "null"}
	log.event(s.Started, "session.start",
		`"sessionId":%q,"version":1,"producer":"copilot-agent","copilotVersion":"1.0.102","startTime":%q,"context":{"cwd":%s}`,
		s.ID, iso(s.Started), quote(s.Dir))
	log.event(s.Started.Add(time.Millisecond), "system.message", `"role":"system","content":%s`,
		quote(strings.Repeat("You are a coding agent. Keep changes small, and say what you checked.\n", 300)))
	for _, turn := range s.Turns {
		log.event(turn.At, "user.message", `"content":%s,"transformedContent":%s,"delivery":"idle"`,
			quote(turn.Prompt), quote("<current_datetime>"+iso(turn.At)+"</current_datetime>\n\n"+turn.Prompt))
		for i, step := range turn.Steps {
			log.step(i, step)
		}
	}
	dir := filepath.Join(home, "session-state", s.ID)
	workspace := fmt.Sprintf("id: %s\ncwd: %s\nname: Work in progress\nuser_named: false\ncreated_at: %s\nupdated_at: %[3]s\n", s.ID, s.Dir, iso(s.Started))
	return errors.Join(writeFile(filepath.Join(dir, "workspace.yaml"), []byte(workspace)), writeFile(filepath.Join(dir, "events.jsonl"), log.Bytes()))
}

func (l *copilotLog) step(number int, step Step) {
	l.event(step.At, "assistant.turn_start", `"turnId":"%d"`, number)
	l.event(step.At, "session.usage_record", "%s", copilotUsage)
	const message = `"model":"claude-sonnet-4.5","content":%s,"reasoningText":%s,"toolRequests":[%s]`
	if call := step.Call; call == nil {
		l.event(step.At, "assistant.message", message, quote(step.Text), quote(step.Thinking), "")
	} else {
		name, arguments := strings.Replace(call.Tool, "read", "view", 1), call.arguments("path", "old_str", "new_str")
		l.event(step.At, "assistant.message", message, quote(step.Text), quote(step.Thinking),
			fmt.Sprintf(`{"toolCallId":%q,"name":%q,"arguments":%s,"type":"function"}`, call.ID, name, arguments))
		l.event(step.At, "tool.execution_start", `"toolCallId":%q,"toolName":%q,"arguments":%s`, call.ID, name, arguments)
		outcome := fmt.Sprintf(`"success":true,"result":{"content":%s,"detailedContent":%s}`, quote(call.Output), quote(call.Diff))
		if call.Failed {
			outcome = fmt.Sprintf(`"success":false,"error":{"message":%s,"code":"failure"}`, quote(call.Output))
		}
		l.event(step.At.Add(resultDelay), "tool.execution_complete", `"toolCallId":%q,%s,%s`, call.ID, outcome, copilotTelemetry)
	}
	l.event(step.At.Add(resultDelay), "assistant.turn_end", `"turnId":"%d"`, number)
}

func (l *copilotLog) event(at time.Time, kind, fields string, values ...any) {
	l.events++
	id := uuidOf(uint64(at.UnixMilli())<<16 + l.events)
	fmt.Fprintf(l, `{"type":%q,"data":{`, kind)
	fmt.Fprintf(l, fields, values...)
	fmt.Fprintf(l, `},"id":%q,"timestamp":%q,"parentId":%s}`+"\n", id, iso(at), l.parent)
	l.parent = `"` + id + `"`
}
