//go:build e2e

package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// A Sandbox is one user's machine in small: a scratch home, a git repository in it,
// and an environment that takes nothing from the real one but PATH.
type Sandbox struct {
	Home    string
	Project string            // the repository; its name is unique in the run
	Env     map[string]string // tests may change it

	t testing.TB
}

var sandboxes atomic.Int64

// NewSandbox makes a sandbox that lasts as long as the test. Until Connect is called,
// its Hindsight address is a server that fails the test on any request.
func NewSandbox(t testing.TB) *Sandbox {
	t.Helper()
	number := sandboxes.Add(1)
	root := filepath.Join(run.dir, fmt.Sprint(number))
	s := &Sandbox{Home: filepath.Join(root, "home"), t: t}
	s.Project = filepath.Join(s.Home, "src", fmt.Sprintf("shop-%d", number))
	tripwire := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request to Hindsight: %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(tripwire.Close)
	s.Env = map[string]string{
		"HOME":                s.Home,
		"TMPDIR":              filepath.Join(root, "tmp"),
		"PATH":                filepath.Join(run.dir, "bin") + ":" + os.Getenv("PATH"),
		"SHELL":               "/bin/sh",
		"LANG":                "C.UTF-8",
		"GIT_CONFIG_NOSYSTEM": "1",
		"HINDSIGHT_API_URL":   tripwire.URL,
	}
	must(t, os.MkdirAll(s.Env["TMPDIR"], 0o700))
	must(t, os.MkdirAll(s.Project, 0o700))
	s.Exec("git", "init", "--quiet").OK()
	return s
}

// Connect points the sandbox at the real server, and returns the project's default bank.
func (s *Sandbox) Connect(h *Hindsight) *Bank {
	s.Env["HINDSIGHT_API_URL"], s.Env["HINDSIGHT_API_KEY"] = h.URL, h.Key
	return h.Bank(s.t, "coding-agent::"+filepath.Base(s.Project))
}

// Path resolves a path that is relative to the home.
func (s *Sandbox) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Home, path)
}

// Write creates a file and its folders, and returns its full path.
func (s *Sandbox) Write(path, content string) string {
	s.t.Helper()
	path = s.Path(path)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Read returns a file's content, or nothing if there is no such file.
func (s *Sandbox) Read(path string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.Path(path))
	if !errors.Is(err, fs.ErrNotExist) {
		must(s.t, err)
	}
	return string(content)
}

// Command prepares a program to run in the project. It is killed when the test ends.
func (s *Sandbox) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.Project
	cmd.Env = []string{"PWD=" + s.Project}
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Run runs hmem-import in the project.
func (s *Sandbox) Run(args ...string) Result {
	s.t.Helper()
	return s.Exec(Binary(s.t), args...)
}

// Exec runs any program in the project.
func (s *Sandbox) Exec(program string, args ...string) Result {
	s.t.Helper()
	return s.Wait(s.Command(program, args...))
}

// Wait runs a prepared command to its end.
func (s *Sandbox) Wait(cmd *exec.Cmd) Result {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode(), t: s.t, cmd: cmd}
}

// A Result is what a program printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int

	t   testing.TB
	cmd *exec.Cmd
}

// Exits fails the test unless the program ended with that code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("%s: exit code %d, want %d\nstdout: %s\nstderr: %s", r.cmd, r.Code, code, r.Stdout, r.Stderr)
	}
	return r
}

// OK fails the test unless the program succeeded.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exits(0)
}

// JSON decodes the standard output into value.
func (r Result) JSON(value any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), value); err != nil {
		r.t.Fatalf("%s: %v\nstdout: %s\nstderr: %s", r.cmd, err, r.Stdout, r.Stderr)
	}
}
