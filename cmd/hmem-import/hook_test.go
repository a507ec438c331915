//go:build unix

package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/internal/testkit"
)

// These tests run the hook and its detached worker as real processes.

const hookRule = "Always use pnpm here, never npm."

func TestSixteenHooksAtOnce(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	rules := map[string]string{
		"pnpm": hookRule, "database": "Never mock the database in tests.", "generated": "Never commit generated files.",
		"tabs": "Always indent Makefiles with tabs.", "cents": "Always store money as integer cents.",
		"force": "Never force-push to a shared branch.", "UTC": "Always write timestamps in UTC.",
		"changelog": "Always update the changelog before a release.",
	}
	var hooks sync.WaitGroup
	for word, rule := range rules {
		for _, payload := range []string{w.session(word+"-1", rule), w.session(word+"-2", rule)} {
			hooks.Go(func() { w.quit(payload) })
		}
	}
	hooks.Wait()
	w.awaitSpool()
	w.wantEntries(slices.Collect(maps.Keys(rules))...)
	var inbox struct {
		Candidates []struct {
			Sessions int `json:"sessions"`
		} `json:"candidates"`
	}
	w.check(json.Unmarshal([]byte(w.run("inbox", "list", "--json")), &inbox))
	if got := fmt.Sprint(inbox.Candidates); got != "[{2} {2} {2} {2} {2} {2} {2} {2}]" {
		t.Errorf("sessions for each candidate = %s, want two", got)
	}
}

func TestHookHandlesOnlyItsOwnSession(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	for i := range 1000 {
		w.session(fmt.Sprint("old-", i), "Never mock the database in tests.")
	}
	// A server is set up, but no extractor is chosen.
	w.configure(strings.Replace(w.serveModel(hookFindsNothing), `"openai"`, `"none"`, 1), "")
	w.quit(w.session("new", hookRule))
	w.awaitSpool()
	w.wantEntries("pnpm")
	if calls := w.calls.Load(); calls != 0 {
		t.Errorf("%d calls to a model that nobody chose", calls)
	}
}

func TestHookSaysWhatALimitHeldBack(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	w.configure(`"limit": 1`, "")
	w.quit(w.session("s", hookRule, "Never mock the database in tests."))
	w.awaitSpool()
	if status := w.run("status"); !strings.Contains(status, "1 candidate added; 1 held back") {
		t.Errorf("status says:\n%s", status)
	}
	w.run("distill")
	w.wantEntries("pnpm", "mock")
}

func TestHookDoesNotPayTwiceForOneSession(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	w.configure(w.serveModel(hookFindsNothing), "")
	payload := w.session("s", "Please fix the failing build.")
	for range 14 {
		w.quit(payload)
		w.awaitSpool()
	}
	unchanged := w.calls.Load()
	w.quit(w.session("s", "Please fix the failing build.", "Now look at the linter."))
	w.awaitSpool()
	if grown := w.calls.Load(); unchanged != 1 || grown != 2 {
		t.Errorf("%d calls for 14 quits and %d after one more turn, want 1 and 2", unchanged, grown)
	}
}

func TestHookKeepsToTheDailyCap(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	const limit = 2500
	w.configure(w.serveModel(hookFindsNothing), fmt.Sprintf(`"daily_tokens": %d`, limit))
	const sessions = 10
	for i := range sessions {
		w.quit(w.session(fmt.Sprint("s-", i), fmt.Sprint("Please fix test number ", i)))
	}
	w.awaitSpool()
	w.quit(w.session("last", hookRule))
	w.awaitSpool()
	w.wantEntries("pnpm")
	var ledger struct {
		Tokens int `json:"tokens"`
	}
	w.check(json.Unmarshal([]byte(w.read("state/hook/tokens.json")), &ledger))
	if calls := w.calls.Load(); calls == 0 || calls >= sessions || ledger.Tokens > limit {
		t.Errorf("%d calls and %d tokens under a cap of %d", calls, ledger.Tokens, limit)
	}
}

func TestHookSurvivesABadModel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer        func(*http.Request) string
		timeout, want string
	}{
		"silence":        {hookNeverAnswers, "200ms", "timed out"},
		"prose":          {func(*http.Request) string { return "You said: " + hookRule }, "2m", "cannot be used"},
		"half an answer": {func(*http.Request) string { return `{"memories": [{"rule": "` + hookRule }, "2m", "cannot be used"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newHookWorld(t)
			w.configure(w.serveModel(c.answer)+`, "timeout": "`+c.timeout+`"`, "")
			w.quit(w.session("s", hookRule))
			w.await("the failure to show", func() bool { return strings.Contains(w.run("status"), c.want) })
			if log := w.read("state/hook/log.jsonl"); strings.Contains(log, "pnpm") || w.jobs() != 1 {
				t.Errorf("want the job kept, and no conversation in the log:%s", log)
			}
			w.wantEntries("pnpm")

			w.configure(w.serveModel(hookFindsNothing), "")
			if out := w.run("hook", "retry"); !strings.Contains(out, "pi session s done") || w.jobs() != 0 {
				t.Errorf("after a retry with a sound model: %s", out)
			}
			w.wantEntries("pnpm")
		})
	}
}

func TestHookWorkOutlivesTheTerminal(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	answer := make(chan struct{})
	w.configure(w.serveModel(func(r *http.Request) string {
		select {
		case <-answer:
		case <-r.Context().Done():
		}
		return `{"memories": [{"rule": "Install with pnpm.", "evidence": [{"id": "m1", "quote": "use pnpm here"}]}]}`
	}), "")
	// The shell stands for the agent. It leaks a pipe to the hook, and stays in its group.
	agent := w.hook(w.session("s", hookRule))
	agent.Path, agent.Args = "/bin/sh", []string{"sh", "-c", "hmem-import hook run --agent pi 5>&1; exec sleep 600 >&-"}
	agent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := agent.StdoutPipe()
	w.check(err)
	w.check(agent.Start())
	_, err = io.ReadAll(output)
	w.check(err)
	w.await("the model to be asked", func() bool { return w.calls.Load() > 0 })
	// SIGHUP would be ignored if the tests were started with nohup.
	w.check(syscall.Kill(-agent.Process.Pid, syscall.SIGKILL))
	_ = agent.Wait()
	close(answer)
	w.awaitSpool()
	w.wantEntries("Install with pnpm")
}

func TestHookJobOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	for name, resume := range map[string]func(w *hookWorld, kill func()){
		"a worker that stood by": func(w *hookWorld, kill func()) { w.quit(w.session("later", "Thanks.")); kill() },
		"an agent's next start":  func(w *hookWorld, kill func()) { kill(); w.run("hook", "notice", "--agent", "pi") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newHookWorld(t)
			// This model names the worker that started it, and lives as long as that does.
			model := w.write("model", "#!/bin/sh\necho $PPID >\"$HOME/worker\"\nwhile kill -0 $PPID && [ -d \"$HOME\" ]; do sleep 1; done\n")
			w.configure(fmt.Sprintf(`"extractor": "pi", "command": %q`, model), "")
			w.quit(w.session("s", hookRule))
			var worker int
			w.await("the model to start", func() bool { _, err := fmt.Sscanf(w.read("worker"), "%d\n", &worker); return err == nil })
			w.configure(`"extractor": "none"`, "")
			resume(w, func() { w.check(syscall.Kill(worker, syscall.SIGKILL)) })
			w.awaitSpool()
			w.wantEntries("pnpm")
		})
	}
}

func TestHookDoesNotFeedOnItself(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	// This agent ignores its flags: it saves our prompt as a session, and fires our hook.
	payload := w.session("echo", "PROMPT")
	w.write("payload", payload)
	model := w.write("model", `#!/bin/sh
cd "$HOME"
prompt=$(tr -c '[:alnum:]:,.[]-' ' ')
session=.pi/agent/sessions/--shop--/echo.jsonl
sed "s/PROMPT/$prompt/" $session >saved && mv saved $session
hmem-import hook run --agent pi <payload
echo "$PI_MEMORIES_CHILD" >>calls
echo '{"memories": []}'
`)
	w.configure(fmt.Sprintf(`"extractor": "pi", "command": %q`, model), "")
	w.quit(w.session("s", hookRule))
	w.awaitSpool()
	if calls, log := w.read("calls"), w.read("state/hook/log.jsonl"); calls != "1\n" || strings.Contains(log, "echo") {
		t.Fatalf("calls = %q; want one, which queued nothing:%s", calls, log)
	}
	if saved := w.read(".pi/agent/sessions/--shop--/echo.jsonl"); !strings.Contains(saved, "pnpm") {
		t.Fatalf("the agent did not save our prompt: %s", saved)
	}
	if scan := w.run("distill", "--extractor", "none", "--json"); regexp.MustCompile(`"echo",\s*"quote"`).MatchString(scan) || !strings.Contains(scan, "own exchanges") {
		t.Errorf("a later scan must leave that session out, and say why:\n%s", scan)
	}

	// Once promoted, a rule that is quoted in a session is nothing new.
	id := regexp.MustCompile(`c-[0-9a-f]+`).FindString(w.read("state/inbox.md"))
	w.run("inbox", "approve", id, "--to", "agents-md")
	w.run("promote", id)
	w.configure(`"extractor": "none"`, "")
	w.quit(w.session("quoting", "AGENTS.md says:\n"+w.read("shop/AGENTS.md"), hookRule))
	w.awaitSpool()
	w.wantEntries()
}

func TestHookWithASessionThatHasNoFile(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	payload := w.session("s")
	w.check(os.RemoveAll(filepath.Join(w.home, ".pi")))
	w.quit(payload)
	w.awaitSpool()
	if status := w.run("status"); !strings.Contains(status, "pi session s skipped: no transcript") {
		t.Errorf("status does not say what happened:\n%s", status)
	}
}

func TestHookOnAFullDisk(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	// With this limit, as on a full disk, a file can be made but not written to.
	hook := w.hook(w.session("s", hookRule))
	hook.Path, hook.Args = "/bin/sh", []string{"sh", "-c", "ulimit -f 0; exec hmem-import hook run --agent pi"}
	if out, err := hook.CombinedOutput(); err != nil || strings.Count(string(out), "\n") != 1 {
		t.Errorf("want exit code 0 and a warning of one line, got %v: %s", err, out)
	}
	if status := w.run("status"); !strings.Contains(status, "full disk") {
		t.Errorf("status does not say what happened:\n%s", status)
	}
	w.run("hook", "retry")
	w.wantEntries("pnpm")
}

func TestTheNextHookPicksUpAKilledSession(t *testing.T) {
	t.Parallel()
	for _, next := range []string{"quit", "start"} {
		w := newHookWorld(t)
		w.run("hook", "install", "--agent", "pi")
		installed := time.Now().Add(-24 * time.Hour)
		w.write("state/hook/installs.json", `{"since":{"`+filepath.Join(w.home, ".pi/agent")+`":"`+installed.Format(time.RFC3339)+`"}}`)
		for id, s := range map[string]struct {
			dir, said string
			age       time.Duration
		}{
			"killed":         {"shop", hookRule, time.Hour},
			"before-install": {"shop", "Never mock the database in tests.", 48 * time.Hour},
			"elsewhere":      {"blog", "Never commit generated files.", time.Hour},
			"running":        {"shop", "Hello.", 0},
		} {
			w.write(s.dir+"/README.md", "")
			w.check(testkit.WritePi(filepath.Join(w.home, ".pi/agent"), testkit.Said(id, filepath.Join(w.home, s.dir), time.Now().Add(-s.age), s.said)))
		}
		if next == "quit" {
			w.quit(w.session("next", "Hello."))
		} else {
			w.run("hook", "notice", "--agent", "pi")
		}
		w.await("the killed session", func() bool { return strings.Contains(w.read("state/hook/log.jsonl"), `"killed"`) })
		w.awaitSpool()
		w.wantEntries("pnpm")
		if log := w.read("state/hook/log.jsonl"); next == "start" && strings.Contains(log, "running") {
			t.Errorf("the session that was starting was read:%s", log)
		}
	}
}

func TestHookNeverReadsASharedTranscript(t *testing.T) {
	t.Parallel()
	w := newHookWorld(t)
	own := filepath.Join(w.home, ".pi/agent/sessions/--shop--/theirs.jsonl")
	payload := w.session("theirs", "Never mock the database in tests.")
	shared := w.write("shop/aa/0123456789/0/full.jsonl", w.read(".pi/agent/sessions/--shop--/theirs.jsonl"))
	w.check(os.Remove(own))
	w.quit(strings.Replace(payload, strconv.Quote(own), strconv.Quote(shared), 1))
	w.quit(w.session("mine", hookRule))
	w.awaitSpool()
	w.wantEntries("pnpm")
}
