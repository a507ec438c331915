package main

import (
	"net/http"
	"net/http/httptest"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// tick-note DIR FILE ticks Hindsight in the first entry that the file lists.
	scriptCommands["tick-note"] = func(ts *testscript.TestScript, _ bool, args []string) {
		id := regexp.MustCompile(`c-[0-9a-f]+`).FindString(ts.ReadFile(args[1]))
		ts.Check(ts.Exec("hmem-import", "-C", args[0], "inbox", "approve", id, "--to", "hindsight"))
	}
	// forget-listed DIR FILE previews forgetting the first document that the file lists.
	scriptCommands["forget-listed"] = func(ts *testscript.TestScript, _ bool, args []string) {
		id := regexp.MustCompile(`hmem:\S+`).FindString(ts.ReadFile(args[1]))
		ts.Check(ts.Exec("hmem-import", "-C", args[0], "forget", "--document", id, "--dry-run", "--check-server"))
	}
	// closed-server names in $HINDSIGHT_API_URL a server that refuses every request.
	scriptCommands["closed-server"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
		ts.Defer(server.Close)
		ts.Setenv("HINDSIGHT_API_URL", server.URL)
	}
}
