package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/importer/memini/meminitest"
)

func init() {
	scriptCommands["entry-id"] = entryID
	scriptCommands["retype"] = retype
	scriptCommands["note-server"] = noteServer
	scriptCommands["memini-server"] = meminiServer
}

// entry-id NAME sets a variable to the first candidate id in the last output.
func entryID(ts *testscript.TestScript, _ bool, args []string) {
	id := regexp.MustCompile(`\bc-[0-9a-f]{6,}`).FindString(ts.ReadFile("stdout"))
	if id == "" {
		ts.Fatalf("no id in the output")
	}
	ts.Setenv(args[0], id)
}

// retype FILE OLD NEW replaces the first OLD, as a user would in an editor.
func retype(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o600))
}

// note-server start|refuse|serve|list BANK drives a fake Hindsight for promoted notes.
func noteServer(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		server := hindsighttest.New()
		noteServers.Store(ts, server)
		ts.Defer(server.Close)
		ts.Setenv("HINDSIGHT_API_URL", server.URL)
		return
	}
	stored, _ := noteServers.Load(ts)
	switch server := stored.(*hindsighttest.Server); args[0] {
	case "refuse":
		// Unlike an outage, a refusal is not retried for seconds.
		server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, _ hindsighttest.Request, _ func(http.ResponseWriter)) {
			http.Error(w, `{"detail": "bad key"}`, http.StatusUnauthorized)
		}})
	case "serve":
		server.SetHooks(hindsighttest.Hooks{})
	case "list":
		out := ts.Stdout()
		for id, document := range server.Documents(args[1]) {
			fmt.Fprintln(out, id, document.Text)
		}
	}
}

// memini-server start|list drives a fake memini.
func meminiServer(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		server := meminitest.New()
		noteServers.Store(ts, server)
		ts.Defer(server.Close)
		ts.Setenv("MEMINI_BASE_URL", server.URL)
		ts.Setenv("MEMINI_API_KEY", meminitest.Key)
		return
	}
	stored, _ := noteServers.Load(ts)
	fmt.Fprint(ts.Stdout(), strings.Join(stored.(*meminitest.Server).Live(), "\n"))
}

var noteServers sync.Map // by script
