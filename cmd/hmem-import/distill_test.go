package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"hmem-import/internal/testkit"
)

func init() {
	scriptCommands["pi-said"] = writePiMessages
	scriptCommands["pi-said-much"] = writeManyPiMessages
	scriptCommands["chat-server"] = startChatServer
}

// pi-said DIR DAY MESSAGE... stores a Pi session with the id day-DAY, in which the user
// says each message in DIR on that day of March.
func writePiMessages(ts *testscript.TestScript, _ bool, args []string) {
	day, err := strconv.Atoi(args[1])
	ts.Check(err)
	dir, at := ts.MkAbs(args[0]), time.Date(2026, 3, day, 9, 0, 0, 0, time.UTC)
	session := testkit.Said(fmt.Sprint("day-", day), dir, at.Add(time.Minute), args[2:]...).Unanswered()
	session.Started = at
	folder := filepath.Join(ts.Getenv("HOME"), ".pi/agent/sessions", "-"+strings.ReplaceAll(dir, "/", "-")+"--")
	ts.Check(os.MkdirAll(dir, 0o700))
	ts.Check(os.MkdirAll(folder, 0o700))
	ts.Check(os.WriteFile(filepath.Join(folder, "day-"+args[1]+".jsonl"), testkit.PiFile(session), 0o600))
}

// pi-said-much DIR DAY COUNT is pi-said with COUNT different messages.
func writeManyPiMessages(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	args = args[:2]
	for i := range count {
		args = append(args, fmt.Sprintf("look at ticket %d next, and find out why the totals on its invoice differ from those in the ledger", i))
	}
	writePiMessages(ts, false, args)
}

// chat-server NAME starts an OpenAI-compatible server at $NAME. It answers with the
// file NAME.answer, and writes the latest request's key and body to NAME.request.
func startChatServer(ts *testscript.TestScript, _ bool, args []string) {
	files := ts.MkAbs(args[0])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer, _ := os.ReadFile(files + ".answer")
		if err := os.WriteFile(files+".request", append([]byte("key: "+r.Header.Get("Authorization")+"\n"), body...), 0o600); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, answer)
	}))
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.URL+"/v1")
}
