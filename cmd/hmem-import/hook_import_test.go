//go:build unix

package main

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
)

func hookImporting(t *testing.T) (*hookWorld, *hindsighttest.Server) {
	t.Helper()
	t.Parallel()
	server := hindsighttest.New()
	t.Cleanup(server.Close)
	w := newHookWorld(t)
	w.hindsight = server.URL
	w.configure(`"extractor": "none"`, `"import": true`)
	return w, server
}

func TestHookUploadsAnUnchangedSessionOnce(t *testing.T) {
	w, server := hookImporting(t)
	payload := w.session("s", hookRule)
	for range 14 {
		w.quit(payload)
		w.awaitSpool()
	}
	unchanged := server.Stats().Operations
	w.quit(w.session("s", hookRule, "Now look at the linter."))
	w.awaitSpool()
	if grown := server.Stats().Operations; unchanged != 1 || grown != 2 {
		t.Errorf("%d uploads for 14 quits and %d after one more turn, want 1 and 2", unchanged, grown)
	}
	if status := w.run("status", "--json"); !regexp.MustCompile(`1 document sent \(\d+ B\)`).MatchString(status) {
		t.Errorf("status does not give the update's size:\n%s", status)
	}
}

func TestHookDistillsThoughItsImportFails(t *testing.T) {
	w, server := hookImporting(t)
	server.SetHooks(hindsighttest.Hooks{Intercept: func(out http.ResponseWriter, _ hindsighttest.Request, _ func(http.ResponseWriter)) {
		http.Error(out, `{"detail": "No key, so no pnpm."}`, http.StatusUnauthorized)
	}})
	w.quit(w.session("s", hookRule))
	w.await("the failure to show", func() bool { return strings.Contains(w.run("status"), "import into Hindsight did not finish") })
	w.wantEntries("pnpm")
	if log := w.read("state/hook/log.jsonl"); strings.Contains(log, "pnpm") {
		t.Errorf("the log quotes the server:%s", log)
	}

	server.SetHooks(hindsighttest.Hooks{})
	w.run("hook", "retry")
	if documents := server.Documents("coding-agent::shop"); len(documents) != 1 || w.jobs() != 0 {
		t.Errorf("after a retry: documents %+v, %d jobs", documents, w.jobs())
	}
}
