package testkit

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/mattn/go-sqlite3" // the driver
)

// openCodeSchema is the part of OpenCode 1's schema that holds conversations.
const openCodeSchema = `
CREATE TABLE IF NOT EXISTS session (id text PRIMARY KEY, project_id text NOT NULL, parent_id text, slug text NOT NULL,
	directory text NOT NULL, title text NOT NULL, version text NOT NULL, revert text, agent text,
	time_created integer NOT NULL, time_updated integer NOT NULL, time_archived integer);
CREATE TABLE IF NOT EXISTS message (id text PRIMARY KEY, session_id text NOT NULL,
	time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id text NOT NULL, session_id text NOT NULL,
	time_created integer NOT NULL, time_updated integer NOT NULL, data text NOT NULL);
CREATE INDEX IF NOT EXISTS message_session_time_created_id_idx ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS part_message_id_id_idx ON part (message_id, id);
CREATE INDEX IF NOT EXISTS part_session_idx ON part (session_id);`

const (
	openCodeTokens   = `"cost":0.0236,"tokens":{"total":50088,"input":3,"output":191,"reasoning":0,"cache":{"write":1684,"read":48210}}`
	openCodeSnapshot = `"snapshot":"631dfba5acf254c7622515709d2e90763458e804"`
)

// OpenCode is a database in the layout of OpenCode 1.
type OpenCode struct{ db *sql.DB }

// OpenOpenCode opens the database in a data folder, and creates both if need be.
func OpenOpenCode(dataDir string) (*OpenCode, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(dataDir, "opencode.db")), "/"), RawQuery: "_journal=WAL&_sync=OFF&_txlock=immediate"}
	db, err := sql.Open("sqlite3", address.String())
	if err != nil {
		return nil, err
	}
	if _, err := db.Exec(openCodeSchema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &OpenCode{db}, nil
}

// Close closes the database.
func (o *OpenCode) Close() error { return o.db.Close() }

// OpenCodeID returns the id under which [OpenCode.Write] stores a session.
func OpenCodeID(s Session) string { return "ses_" + strings.ReplaceAll(s.ID, "-", "") }

// Write stores a session, in place of any earlier state.
func (o *OpenCode) Write(s Session) error {
	tx, err := o.db.Begin()
	if err != nil {
		return err
	}
	w := openCodeRows{tx: tx, sessionID: OpenCodeID(s), dir: s.Dir, updated: s.Started}
	w.exec(`DELETE FROM part WHERE session_id = ?`, w.sessionID)
	w.exec(`DELETE FROM message WHERE session_id = ?`, w.sessionID)
	for _, turn := range s.Turns {
		w.message(turn.At, `{"role":"user","time":{"created":%d},"agent":"build","model":{"providerID":"anthropic","modelID":"claude-sonnet-4-5"}}`, turn.At.UnixMilli())
		w.part(`{"type":"text","text":%s}`, quote(turn.Prompt))
		promptID := w.messageID
		for _, step := range turn.Steps {
			w.step(promptID, step)
		}
	}
	w.exec(`REPLACE INTO session (id, project_id, slug, directory, title, version, agent, time_created, time_updated)
		VALUES (?, 'global', 'calm-heron', ?, 'Work in progress', '1.19.5', 'build', ?, ?)`,
		w.sessionID, s.Dir, s.Started.UnixMilli(), w.updated.UnixMilli())
	if w.err != nil {
		return errors.Join(w.err, tx.Rollback())
	}
	return tx.Commit()
}

// openCodeRows writes one session, and keeps the first error.
type openCodeRows struct {
	tx                        *sql.Tx
	sessionID, messageID, dir string
	updated                   time.Time
	rows                      int
	err                       error
}

func (w *openCodeRows) step(promptID string, step Step) {
	start, end := step.At.UnixMilli(), step.At.Add(resultDelay).UnixMilli()
	span, finish := fmt.Sprintf(`"time":{"start":%d,"end":%d}`, start, end), "stop"
	if step.Call != nil {
		finish = "tool-calls"
	}
	w.message(step.At, `{"parentID":%q,"role":"assistant","mode":"build","agent":"build","path":{"cwd":%s,"root":%[2]s},%s,`+
		`"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":%d,"completed":%d},"finish":%q}`,
		promptID, quote(w.dir), openCodeTokens, start, end, finish)
	w.part(`{%s,"type":"step-start"}`, openCodeSnapshot)
	if step.Thinking != "" {
		w.part(`{"type":"reasoning","text":%s,%s}`, quote(step.Thinking), span)
	}
	if step.Text != "" {
		w.part(`{"type":"text","text":%s,%s}`, quote(step.Text), span)
	}
	if call := step.Call; call != nil {
		status, outcome := "completed", "output"
		if call.Failed {
			status, outcome = "error", "error"
		}
		w.part(`{"type":"tool","tool":%q,"callID":%q,"state":{"status":%q,"input":%s,%q:%s,"metadata":{"diff":%s,"truncated":false},%s}}`,
			call.Tool, call.ID, status, call.arguments("filePath", "oldString", "newString"), outcome, quote(call.Output), quote(call.Diff), span)
	}
	w.part(`{"reason":%q,%s,"type":"step-finish",%s}`, finish, openCodeSnapshot, openCodeTokens)
}

func (w *openCodeRows) message(at time.Time, data string, values ...any) {
	w.updated = at
	w.messageID = w.newID("msg")
	w.exec(`INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)`, w.messageID, w.sessionID, at.UnixMilli(), fmt.Sprintf(data, values...))
}

func (w *openCodeRows) part(data string, values ...any) {
	w.exec(`INSERT INTO part VALUES (?1, ?2, ?3, ?4, ?4, ?5)`, w.newID("prt"), w.messageID, w.sessionID, w.updated.UnixMilli(), fmt.Sprintf(data, values...))
}

// newID rises with time, and differs in a fork.
func (w *openCodeRows) newID(prefix string) string {
	w.rows++
	return fmt.Sprintf("%s_%011x%06x%.9s", prefix, w.updated.UnixMilli(), w.rows, strings.TrimPrefix(w.sessionID, "ses_"))
}

func (w *openCodeRows) exec(statement string, values ...any) {
	if w.err == nil {
		_, w.err = w.tx.Exec(statement, values...)
	}
}
