package readersuite

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/opencode/opencodetest"
)

const (
	testdata = "../../../testdata"
	workDir  = "/home/dev/src/shop"
)

// A script is a session in no agent's format.
type script struct {
	id      string
	parent  string // what it was forked from, for the agents that record it
	started int    // in seconds, like a turn's time
	turns   []turn
	// delegated is the thread of a subagent.
	delegated []turn
}

type turn struct {
	at         int
	role, text string
}

func user(at int, text string) turn      { return turn{at, "user", text} }
func assistant(at int, text string) turn { return turn{at, "assistant", text} }

func clock(seconds int) time.Time { return time.Unix(1790000000+int64(seconds), 0).UTC() }

// A writer stores a session under a home folder as one agent would, in place of
// any earlier state. Message ids differ from session to session, as in an
// OpenCode fork, so that nothing can rely on them.
type writer struct {
	name           string
	write          func(t *testing.T, home string, s script)
	lacksSubagents bool
}

var writers = []writer{
	{name: "Pi", write: writePi, lacksSubagents: true},
	{name: "Copilot", write: writeCopilot},
	{name: "Codex", write: withChild(writeCodex)},
	{name: "Claude Code", write: writeClaude},
	{name: "Gemini", write: writeGemini},
	{name: "OpenCode legacy", write: withChild(writeLegacy)},
	{name: "OpenCode 1", write: withChild(writeV1)},
	{name: "OpenCode 2", write: withChild(writeV2)},
}

type object = map[string]any

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	check(t, err)
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeLines(t *testing.T, path string, records []object) {
	var text strings.Builder
	for _, record := range records {
		text.WriteString(encode(t, record) + "\n")
	}
	histtest.WriteFile(t, path, text.String())
}

func textPart(text string) object { return object{"type": "text", "text": text} }

func writePi(t *testing.T, home string, s script) {
	records := []object{{"type": "session", "version": 3, "id": s.id, "timestamp": clock(s.started), "cwd": workDir}}
	folder := filepath.Join(piDir(home), "sessions/--home-dev-src-shop--")
	if s.parent != "" {
		records[0]["parentSession"] = filepath.Join(folder, s.parent+".jsonl")
	}
	var parent any
	for i, turn := range s.turns {
		id := fmt.Sprint(s.id, i)
		records = append(records, object{
			"type": "message", "id": id, "parentId": parent, "timestamp": clock(turn.at),
			"message": object{"role": turn.role, "content": []object{textPart(turn.text)}, "stopReason": "stop"},
		})
		parent = id
	}
	writeLines(t, filepath.Join(folder, s.id+".jsonl"), records)
}

func writeCopilot(t *testing.T, home string, s script) {
	records := []object{{
		"type": "session.start", "id": s.id, "timestamp": clock(s.started),
		"data": object{"sessionId": s.id, "version": 1, "startTime": clock(s.started), "context": object{"cwd": workDir}},
	}}
	for i, turn := range append(s.turns[:len(s.turns):len(s.turns)], s.delegated...) {
		event := object{"type": turn.role + ".message", "id": fmt.Sprint(s.id, i), "timestamp": clock(turn.at), "data": object{"content": turn.text}}
		if i >= len(s.turns) {
			event["agentId"] = "helper"
		}
		records = append(records, event)
	}
	if s.parent != "" {
		notice := object{"infoType": "fork", "message": "Forked from a session (" + s.parent + ")"}
		records = append(records, object{"type": "session.info", "id": "notice", "timestamp": clock(s.started), "data": notice})
	}
	writeLines(t, filepath.Join(copilotDir(home), "session-state", s.id, "events.jsonl"), records)
}

// withChild stores a subagent's thread as OpenCode does, in a session of its own.
func withChild(write func(t *testing.T, home string, s script, parentID any)) func(*testing.T, string, script) {
	return func(t *testing.T, home string, s script) {
		write(t, home, s, nil)
		if s.delegated != nil {
			write(t, home, script{id: s.id + "child", started: s.delegated[0].at, turns: s.delegated}, s.id)
		}
	}
}

func (turn turn) times() object {
	return object{"created": clock(turn.at).UnixMilli(), "completed": clock(turn.at).UnixMilli()}
}

func writeLegacy(t *testing.T, home string, s script, parentID any) {
	put := func(path string, value object) {
		histtest.WriteFile(t, filepath.Join(openCodeDir(home), "storage", path+".json"), encode(t, value))
	}
	check(t, os.RemoveAll(filepath.Join(openCodeDir(home), "storage/message", s.id)))
	put("session/global/"+s.id, object{"id": s.id, "parentID": parentID, "directory": workDir, "time": turn{at: s.started}.times()})
	for i, turn := range s.turns {
		id := fmt.Sprint("msg_", s.id, i)
		put("message/"+s.id+"/"+id, object{"id": id, "role": turn.role, "time": turn.times()})
		put("part/"+id+"/prt_1", textPart(turn.text))
	}
}

// openDatabase gives a database the real schema and the session's row, and
// returns a function that runs SQL on it.
func openDatabase(t *testing.T, home, version, table string, s script, parentID any) func(string, ...any) {
	path := filepath.Join(openCodeDir(home), "opencode.db")
	exec := func(statements string, args ...any) { check(t, opencodetest.Exec(path, statements, args...)) }
	schema, _, _ := strings.Cut(string(histtest.ReadFile(t, filepath.Join(testdata, "opencode", version, "linear.sql"))), "\nINSERT ")
	exec(schema + "\nCOMMIT")
	exec(`INSERT OR IGNORE INTO `+table+` (id, parent_id, project_id, slug, directory, title, version, time_created, time_updated)
		VALUES (?, ?, 'global', '', ?, '', '', ?, 0)`, s.id, parentID, workDir, clock(s.started).UnixMilli())
	return exec
}

func writeV1(t *testing.T, home string, s script, parentID any) {
	exec := openDatabase(t, home, "sqlite-1.19.5", "session", s, parentID)
	exec("DELETE FROM message WHERE session_id = ?; DELETE FROM part WHERE session_id = ?", s.id, s.id)
	for i, turn := range s.turns {
		id, at := fmt.Sprint("msg_", s.id, i), clock(turn.at).UnixMilli()
		exec("INSERT INTO message VALUES (?, ?, ?, ?, ?); INSERT INTO part VALUES (?, ?, ?, 0, 0, ?)",
			id, s.id, at, at, encode(t, object{"role": turn.role, "time": turn.times()}), "prt_"+id, id, s.id, encode(t, textPart(turn.text)))
	}
}

func writeV2(t *testing.T, home string, s script, parentID any) {
	exec := openDatabase(t, home, "sqlite-2.2.5", "session_v2", s, parentID)
	exec("DELETE FROM session_message WHERE session_id = ?", s.id)
	for i, turn := range s.turns {
		data := object{"time": turn.times(), "text": turn.text}
		if turn.role == "assistant" {
			data = object{"time": turn.times(), "content": []object{textPart(turn.text)}}
		}
		at := clock(turn.at).UnixMilli()
		exec("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", fmt.Sprint("msg_", s.id, i), s.id, turn.role, i, at, at, encode(t, data))
	}
}
