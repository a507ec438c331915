//go:build unix

package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"hmem-import/internal/testkit"
)

// hookWorld is a user with a project, a Pi history and a model server.
type hookWorld struct {
	t       testing.TB
	program string
	home    string
	// hindsight is the test's own server, so that no default is ever reached.
	hindsight string
	calls     atomic.Int64
}

func newHookWorld(t testing.TB) *hookWorld {
	t.Helper()
	w := &hookWorld{t: t, program: "hmem-import", home: t.TempDir()}
	tripwire := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request to Hindsight: %s %s", r.Method, r.URL)
	}))
	t.Cleanup(tripwire.Close)
	w.hindsight = tripwire.URL
	w.write("shop/README.md", "")
	t.Cleanup(w.awaitWorkers)
	return w
}

func (w *hookWorld) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *hookWorld) write(path, content string) string {
	w.t.Helper()
	path = filepath.Join(w.home, path)
	w.check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.check(os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (w *hookWorld) read(path string) string {
	content, _ := os.ReadFile(filepath.Join(w.home, path))
	return string(content)
}

// session writes a Pi session in which the user says these things, and returns the
// payload of its quit.
func (w *hookWorld) session(id string, said ...string) string {
	w.t.Helper()
	dir := filepath.Join(w.home, "shop")
	// Messages with one text and one time would be copies of each other.
	started := time.Unix(1_780_000_000+int64(crc32.ChecksumIEEE([]byte(id))%1e6), 0)
	lines := string(testkit.PiFile(testkit.Said(id, dir, started, said...).Unanswered()))
	file := w.write(".pi/agent/sessions/--shop--/"+id+".jsonl", lines)
	return fmt.Sprintf(`{"reason":"quit","cwd":%q,"sessions":[{"id":%q,"file":%q}]}`, dir, id, file)
}

func (w *hookWorld) command(args ...string) *exec.Cmd {
	cmd := exec.Command(w.program, args...)
	cmd.Dir = filepath.Join(w.home, "shop")
	cmd.Env = []string{
		"HOME=" + w.home, "HMEM_HOME=" + filepath.Join(w.home, "state"), "PATH=" + os.Getenv("PATH"),
		"HINDSIGHT_API_URL=" + w.hindsight, "GORACE=atexit_sleep_ms=0",
	}
	return cmd
}

func (w *hookWorld) run(args ...string) string {
	w.t.Helper()
	out, err := w.command(args...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

// hook prepares Pi's call on quit.
func (w *hookWorld) hook(payload string) *exec.Cmd {
	cmd := w.command("hook", "run", "--agent", "pi")
	// The pipe is filled first, since the hook gives up on a caller that is slow to speak.
	input, caller, err := os.Pipe()
	w.check(err)
	w.t.Cleanup(func() { _ = input.Close() })
	_, err = caller.WriteString(payload)
	w.check(errors.Join(err, caller.Close()))
	cmd.Stdin = input
	return cmd
}

// quit returns once the hook's output is closed, so a worker that held it would hang here.
func (w *hookWorld) quit(payload string) {
	w.t.Helper()
	if out, err := w.hook(payload).CombinedOutput(); err != nil || len(out) > 0 {
		w.t.Errorf("hook run: %v: %s", err, out)
	}
}

func (w *hookWorld) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("gave up waiting for %s; the log has:%s", what, w.read("state/hook/log.jsonl"))
		}
	}
}

func (w *hookWorld) jobs() int {
	jobs, _ := filepath.Glob(filepath.Join(w.home, "state/hook/jobs/[a-z]*.json"))
	return len(jobs)
}

func (w *hookWorld) awaitSpool() {
	w.t.Helper()
	w.await("the spool to empty", func() bool { return w.jobs() == 0 })
}

// awaitWorkers keeps the scratch home from being removed under a worker.
func (w *hookWorld) awaitWorkers() {
	for _, name := range []string{"standby.lock", "worker.lock"} {
		lock := flock.New(filepath.Join(w.home, "state/hook", name))
		if lock.Lock() == nil {
			defer lock.Close()
		}
	}
	// A worker that has yet to take its first lock may still create a file.
	w.await("the home to be removed", func() bool { return os.RemoveAll(w.home) == nil })
}

// configure writes the user's settings. Even a session of one message goes to the model.
func (w *hookWorld) configure(distill, hook string) {
	w.write(".config/hmem-import/config.json", `{"distill": {"min_user_messages": 1, `+distill+`}, "hook": {`+hook+`}}`)
}

// serveModel starts an OpenAI-compatible server, and returns the settings that choose it.
func (w *hookWorld) serveModel(answer func(r *http.Request) string) string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.calls.Add(1)
		fmt.Fprintf(out, `{"choices": [{"finish_reason": "stop", "message": {"content": %q}}]}`, answer(r))
	}))
	w.t.Cleanup(func() {
		server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	return fmt.Sprintf(`"extractor": "openai", "model": "m", "base_url": %q`, server.URL+"/v1")
}

func hookNeverAnswers(r *http.Request) string {
	<-r.Context().Done()
	return ""
}

func hookFindsNothing(*http.Request) string { return `{"memories": []}` }

// wantEntries checks the inbox file itself, which no command has tidied yet.
func (w *hookWorld) wantEntries(words ...string) {
	w.t.Helper()
	headings := regexp.MustCompile(`(?m)^## .*`).FindAllString(w.read("state/inbox.md"), -1)
	for _, word := range words {
		if strings.Count(strings.Join(headings, "\n"), word) != 1 {
			w.t.Errorf("want one entry about %s", word)
		}
	}
	if len(headings) != len(words) || w.t.Failed() {
		w.t.Fatalf("entries = %q, want %d; the log has:%s", headings, len(words), w.read("state/hook/log.jsonl"))
	}
}
