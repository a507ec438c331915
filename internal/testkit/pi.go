package testkit

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

const piUsage = `"api":"anthropic-messages","provider":"anthropic","model":"claude-sonnet-4-5",` +
	`"usage":{"input":%d,"output":%d,"cacheRead":48210,"cacheWrite":1684,"totalTokens":50088,` +
	`"cost":{"input":0.000009,"output":0.002865,"cacheRead":0.014463,"cacheWrite":0.006315,"total":0.023652}}`

// piLog is a session file in the making.
type piLog struct {
	bytes.Buffer
	entries int
}

// PiPath returns where Pi keeps a session under its agent folder.
func PiPath(agentDir string, s Session) string {
	folder := "--" + strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(s.Dir, "/")) + "--"
	name := strings.NewReplacer(":", "-", ".", "-").Replace(iso(s.Started)) + "_" + s.ID + ".jsonl"
	return filepath.Join(agentDir, "sessions", folder, name)
}

// WritePi stores a session under Pi's agent folder, in place of any earlier state.
func WritePi(agentDir string, s Session) error { return writeFile(PiPath(agentDir, s), PiFile(s)) }

// PiFile returns a session as Pi stores it.
func PiFile(s Session) []byte {
	var log piLog
	parent := ""
	if s.ForkedFrom != "" {
		parent = fmt.Sprintf(`,"parentSession":%s`, quote(s.ForkedFrom))
	}
	fmt.Fprintf(&log, `{"type":"session","version":3,"id":%q,"timestamp":%q,"cwd":%s%s}`+"\n", s.ID, iso(s.Started), quote(s.Dir), parent)
	for _, turn := range s.Turns {
		log.message(turn.At, `"role":"user","content":[{"type":"text","text":%s}]`, quote(turn.Prompt))
		for _, step := range turn.Steps {
			log.step(step)
		}
	}
	return log.Bytes()
}

func (l *piLog) step(step Step) {
	var blocks []string
	if step.Thinking != "" {
		signature := strings.Repeat(uuidOf(uint64(step.At.UnixMilli())), 12)
		blocks = append(blocks, fmt.Sprintf(`{"type":"thinking","thinking":%s,"thinkingSignature":%q}`, quote(step.Thinking), signature))
	}
	if step.Text != "" {
		blocks = append(blocks, fmt.Sprintf(`{"type":"text","text":%s}`, quote(step.Text)))
	}
	call, stopReason := step.Call, "stop"
	if call != nil {
		stopReason = "toolUse"
		blocks = append(blocks, fmt.Sprintf(`{"type":"toolCall","id":%q,"name":%q,"arguments":%s}`,
			call.ID, call.Tool, call.arguments("path", "oldText", "newText")))
	}
	l.message(step.At, `"role":"assistant","content":[%s],`+piUsage+`,"stopReason":%q`,
		strings.Join(blocks, ","), l.entries, 40+len(step.Text)/4, stopReason)
	if call != nil {
		l.message(step.At.Add(resultDelay),
			`"role":"toolResult","toolCallId":%q,"toolName":%q,"content":[{"type":"text","text":%s}],"details":{"diff":%s},"isError":%t`,
			call.ID, call.Tool, quote(call.Output), quote(call.Diff), call.Failed)
	}
}

func (l *piLog) message(at time.Time, fields string, values ...any) {
	parent := "null"
	if l.entries > 0 {
		parent = fmt.Sprintf(`"%08x"`, l.entries)
	}
	l.entries++
	fmt.Fprintf(l, `{"type":"message","id":"%08x","parentId":%s,"timestamp":%q,"message":{`, l.entries, parent, iso(at))
	fmt.Fprintf(l, fields, values...)
	fmt.Fprintf(l, `,"timestamp":%d}}`+"\n", at.UnixMilli())
}
