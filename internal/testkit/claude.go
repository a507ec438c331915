package testkit

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const claudeUsage = `"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":3,"cache_creation_input_tokens":1684,"cache_read_input_tokens":48210,` +
	`"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":1684},"output_tokens":%d,"service_tier":"standard"}`

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

// claudeLog is a session file in the making.
type claudeLog struct {
	bytes.Buffer
	session Session
	lines   int
	parent  string
}

// ClaudePath returns where Claude Code keeps a session under its folder.
func ClaudePath(home string, s Session) string {
	return filepath.Join(home, "projects", notAlphanumeric.ReplaceAllString(s.Dir, "-"), s.ID+".jsonl")
}

// WriteClaude stores a session under Claude Code's folder, in place of any earlier state.
func WriteClaude(home string, s Session) error {
	log := claudeLog{session: s, parent: "null"}
	for _, turn := range s.Turns {
		log.line(turn.At, "user", `"message":{"role":"user","content":%s}`, quote(turn.Prompt))
		for _, step := range turn.Steps {
			log.step(step)
		}
	}
	return writeFile(ClaudePath(home, s), log.Bytes())
}

// step gives each block of a reply a line of its own.
func (l *claudeLog) step(step Step) {
	block := func(fields string, values ...any) {
		l.line(step.At, "assistant", `"message":{"model":"claude-sonnet-4-5","id":"msg_%d","type":"message","role":"assistant","content":[{%s}],`+claudeUsage+`},"requestId":"req_%d"`,
			step.At.UnixMilli(), fmt.Sprintf(fields, values...), 40+len(step.Text)/4, step.At.UnixMilli())
	}
	if step.Thinking != "" {
		block(`"type":"thinking","thinking":%s,"signature":%q`, quote(step.Thinking), strings.Repeat(uuidOf(uint64(step.At.UnixMilli())), 12))
	}
	if step.Text != "" {
		block(`"type":"text","text":%s`, quote(step.Text))
	}
	if call := step.Call; call != nil {
		block(`"type":"tool_use","id":%q,"name":%q,"input":%s`, call.ID, call.Tool, call.arguments("file_path", "old_string", "new_string"))
		l.line(step.At.Add(resultDelay), "user",
			`"message":{"role":"user","content":[{"tool_use_id":%q,"type":"tool_result","content":%s,"is_error":%t}]},"toolUseResult":{"stdout":%s}`,
			call.ID, quote(call.Output), call.Failed, quote(call.Output+call.Diff))
	}
}

func (l *claudeLog) line(at time.Time, kind, fields string, values ...any) {
	l.lines++
	id := fmt.Sprintf("%q", uuidOf(uint64(at.UnixMilli())<<16+uint64(l.lines)))
	fmt.Fprintf(l, `{"parentUuid":%s,"isSidechain":false,"userType":"external","cwd":%s,"sessionId":%q,"version":"2.1.37","gitBranch":"main","type":%q,`,
		l.parent, quote(l.session.Dir), l.session.ID, kind)
	fmt.Fprintf(l, fields, values...)
	fmt.Fprintf(l, `,"uuid":%s,"timestamp":%q}`+"\n", id, iso(at))
	l.parent = id
}
