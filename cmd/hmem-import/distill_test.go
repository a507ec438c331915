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
	lines := fmt.Sprintf(`{"type":"session","version":3,"id":"day-%d","timestamp":%q,"cwd":%q}`+"\n", day, at.Format(time.RFC3339), dir)
	parent := "null"
	for i, text := range args[2:] {
		at = at.Add(time.Minute)
		lines += fmt.Sprintf(`{"type":"message","id":"m%d","parentId":%s,"timestamp":%q,"message":{"role":"user","content":%q}}`+"\n",
			i, parent, at.Format(time.RFC3339), text)
		parent = fmt.Sprintf(`"m%d"`, i)
	}
	folder := filepath.Join(ts.Getenv("HOME"), ".pi/agent/sessions", "-"+strings.ReplaceAll(dir, "/", "-")+"--")
	ts.Check(os.MkdirAll(dir, 0o700))
	ts.Check(os.MkdirAll(folder, 0o700))
	ts.Check(os.WriteFile(filepath.Join(folder, "day-"+args[1]+".jsonl"), []byte(lines), 0o600))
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
