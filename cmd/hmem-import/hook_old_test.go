//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hmem-import/internal/testkit"
)

// The worker passes over old sessions. These tests have the ones that it must not pass over.

// store writes a Pi session as of its last message, and returns its path and the payload of its quit.
func (w *hookWorld) store(s testkit.Session) (path, payload string) {
	w.t.Helper()
	path, last := w.write(".pi/agent/sessions/--shop--/"+s.ID+".jsonl", string(testkit.PiFile(s))), s.Turns[len(s.Turns)-1].At
	w.check(os.Chtimes(path, last, last))
	return path, fmt.Sprintf(`{"reason":"quit","cwd":%q,"sessions":[{"id":%q,"file":%q}]}`, s.Dir, s.ID, path)
}

func (w *hookWorld) saidAgo(id string, age time.Duration, prompts ...string) testkit.Session {
	return testkit.Said(id, filepath.Join(w.home, "shop"), time.Now().Add(-age), prompts...)
}

func (w *hookWorld) finish(payload string) {
	w.t.Helper()
	w.quit(payload)
	w.awaitSpool()
}

func TestHookKnowsTheSecretsOfOldRelatives(t *testing.T) {
	t.Parallel()
	const secret, week = "kq83Zp1xLm42", 7 * 24 * time.Hour
	names, uses := "Log in with DB_PASSWORD="+secret, "From now on, always log in with "+secret+" on staging."
	for _, quitting := range []string{"parent", "fork"} {
		w := newHookWorld(t)
		parent, fork := w.saidAgo("parent", 2*week, "Hello."), w.saidAgo("fork", week)
		old, resumed := &fork, &parent
		if quitting == "fork" {
			old, resumed = resumed, old
		}
		old.Turns = append(old.Turns, w.saidAgo("", time.Since(old.Started)-time.Hour, names).Turns...)
		resumed.Turns = append(resumed.Turns, w.saidAgo("", 0, uses).Turns...)
		payloads := map[string]string{}
		fork.ForkedFrom, payloads["parent"] = w.store(parent)
		_, payloads["fork"] = w.store(fork)
		w.finish(payloads[quitting])
		if w.wantEntries("staging"); strings.Contains(w.read("state/inbox.md"), secret) {
			t.Errorf("after the %s quit, the inbox has the secret that the other named", quitting)
		}
	}
}

func TestHookKeepsOutWhatAnOldOptedOutSessionSaid(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	w.write(".config/hmem-import/config.json", `{"exclude": {"sessions": ["private"]}}`)
	private, copied := w.saidAgo("private", 48*time.Hour, "Never mock the database in tests."), w.saidAgo("copied", 0, hookRule)
	copied.Turns = append(private.Turns, copied.Turns...)
	w.store(private)
	_, payload := w.store(copied)
	w.finish(payload)
	w.wantEntries("pnpm")
}

func TestHookWithdrawsAnOldSessionThatWasOptedOutSince(t *testing.T) {
	t.Parallel()
	for _, exclusion := range []string{`"sessions": ["private"]`, `"paths": ["~/shop/secret"]`} {
		w := newHookWorld(t)
		w.store(w.saidAgo("first", 72*time.Hour, "Hello."))
		private := w.saidAgo("private", 48*time.Hour, "Never mock the database in tests.")
		if strings.Contains(exclusion, "paths") {
			private.Dir = filepath.Dir(w.write("shop/secret/README.md", ""))
		}
		w.store(private)
		w.run("distill", "--all-projects")
		w.wantEntries("database")
		w.write(".config/hmem-import/config.json", `{"exclude": {`+exclusion+`}}`)
		_, payload := w.store(w.saidAgo("new", 0, hookRule))
		w.finish(payload)
		w.wantEntries("pnpm")
	}
}

func TestHookPicksUpASessionThatWasKilledAfterItsLastSearch(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	w.run("hook", "install", "--agent", "pi")
	_, first := w.store(w.saidAgo("first", 0, "Hello."))
	w.finish(first)
	w.await("the search", func() bool { return w.read("state/hook/searched.json") != "" })
	w.store(w.saidAgo("killed", 0, hookRule))
	_, next := w.store(w.saidAgo("next", 0, "Hello again."))
	w.quit(next)
	w.await("the killed session", func() bool { return strings.Contains(w.read("state/hook/log.jsonl"), `"killed"`) })
	w.wantEntries("pnpm")
}
