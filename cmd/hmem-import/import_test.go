package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/internal/testkit"
)

func init() { scriptCommands["hindsight"] = fakeHindsight }

// hindsight starts a fake server and names it in $HINDSIGHT_API_URL. Its
// operations end as $WORK/outcome says: empty, fails or hangs.
func fakeHindsight(ts *testscript.TestScript, _ bool, _ []string) {
	server := hindsighttest.New()
	ts.Defer(server.Close)
	outcomeFile := filepath.Join(ts.Getenv("WORK"), "outcome")
	server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome {
		word, _ := os.ReadFile(outcomeFile)
		return map[string]hindsighttest.Outcome{
			"empty": hindsighttest.FindsNothing, "fails": hindsighttest.Fails, "hangs": hindsighttest.Hangs,
		}[strings.TrimSpace(string(word))]
	}})
	ts.Setenv("HINDSIGHT_API_URL", server.URL)
}

// importMachine is a scratch home with Pi history for the project "shop".
type importMachine struct {
	t      *testing.T
	home   string
	server *hindsighttest.Server
}

const importBank = "coding-agent::shop"

func newImportMachine(t *testing.T, sessions int) *importMachine {
	m := &importMachine{t: t, home: t.TempDir(), server: hindsighttest.New()}
	t.Cleanup(m.server.Close)
	generator := testkit.NewGenerator(5)
	var session testkit.Session
	for n := range sessions {
		if n%3 == 1 {
			session = generator.Grow(generator.Fork(session, 1), 1)
		} else {
			session = generator.Session("/src/shop", 1)
		}
		if err := testkit.WritePi(filepath.Join(m.home, ".pi/agent"), session); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func (m *importMachine) command(args ...string) *exec.Cmd {
	cmd := exec.Command("hmem-import", append([]string{"-C", "/src/shop", "project-sessions"}, args...)...)
	cmd.Env = []string{"HOME=" + m.home, "HINDSIGHT_API_URL=" + m.server.URL, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func (m *importMachine) run(args ...string) {
	m.t.Helper()
	if output, err := m.command(args...).CombinedOutput(); err != nil {
		m.t.Fatalf("%v\n%s", err, output)
	}
}

// signalAt runs an import and signals it at its nth request, which the server
// carries out or not, but never answers. It returns the exit code.
func (m *importMachine) signalAt(n int, carriedOut bool, signal os.Signal) int {
	cmd := m.command()
	var requests atomic.Int32
	started, ended := make(chan struct{}), make(chan struct{})
	m.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, _ hindsighttest.Request, serve func(http.ResponseWriter)) {
		if int(requests.Add(1)) != n {
			serve(w)
			return
		}
		if carriedOut {
			serve(httptest.NewRecorder())
		}
		<-started
		if err := cmd.Process.Signal(signal); err != nil {
			m.t.Error(err)
		}
		<-ended
	}})
	defer m.server.SetHooks(hindsighttest.Hooks{})
	defer close(ended)
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	close(started)
	if exit, ok := errors.AsType[*exec.ExitError](cmd.Wait()); ok {
		return exit.ExitCode()
	}
	return 0
}

// expectLike reruns once, and compares with an undisturbed machine.
func (m *importMachine) expectLike(undisturbed *importMachine) {
	m.t.Helper()
	m.run()
	if got, want := m.server.Documents(importBank), undisturbed.server.Documents(importBank); !reflect.DeepEqual(got, want) {
		m.t.Errorf("the server holds %d documents, which differ from the %d of an undisturbed run", len(got), len(want))
	}
	if got, want := m.server.Stats(), undisturbed.server.Stats(); got.Operations != want.Operations || got.Overlaps > 0 {
		m.t.Errorf("%+v, want %d operations and no overlap", got, want.Operations)
	}
	m.server.TakeRequests()
	m.run()
	if requests := m.server.TakeRequests(); slices.ContainsFunc(requests, func(r hindsighttest.Request) bool { return r.Method != http.MethodGet }) {
		m.t.Errorf("a further run wrote to the server: %v", requests)
	}
}

func TestImportSurvivesAKillAtEveryRequest(t *testing.T) {
	const sessions = 4
	undisturbed := newImportMachine(t, sessions)
	undisturbed.run()
	for n := range len(undisturbed.server.TakeRequests()) {
		for _, carriedOut := range []bool{false, true} {
			t.Run(fmt.Sprintf("request %d, carried out %t", n+1, carriedOut), func(t *testing.T) {
				t.Parallel()
				m := newImportMachine(t, sessions)
				if code := m.signalAt(n+1, carriedOut, os.Kill); code != -1 {
					t.Fatalf("exit code %d, want a kill", code)
				}
				m.expectLike(undisturbed)
			})
		}
	}
}

func TestABackfillOfTwoHundredResumesAfterCtrlCAndAKill(t *testing.T) {
	t.Parallel()
	const sessions = 200
	undisturbed, m := newImportMachine(t, sessions), newImportMachine(t, sessions)
	undisturbed.run()
	if code := m.signalAt(100, true, os.Interrupt); code != 130 {
		t.Errorf("exit code %d, want 130", code)
	}
	m.signalAt(100, true, os.Kill)
	var requests atomic.Int32
	m.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, _ hindsighttest.Request, serve func(http.ResponseWriter)) {
		if requests.Add(1)%50 == 0 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		serve(w)
	}})
	m.expectLike(undisturbed)
	documents := m.server.Documents(importBank)
	if len(documents) != sessions {
		t.Errorf("%d documents, want %d", len(documents), sessions)
	}
	for id, document := range documents {
		if said := document.Timestamp[:len("2026-01-01T00:00:00")]; !strings.Contains(document.Text[:80], said) {
			t.Errorf("%s is dated %s, not by its first turn", id, said)
		}
	}
}

func TestImportsAtOnceSendEachDocumentOnce(t *testing.T) {
	t.Parallel()
	undisturbed, m := newImportMachine(t, 6), newImportMachine(t, 6)
	undisturbed.run()
	results := make(chan error)
	const processes = 8
	for range processes {
		go func() { results <- m.command().Run() }()
	}
	for range processes {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
	m.expectLike(undisturbed)
}

func TestADryRunLeavesTheDiskAndTheServerAlone(t *testing.T) {
	t.Parallel()
	m := newImportMachine(t, 3)
	for _, state := range []string{"without a manifest", "with one"} {
		before := m.files()
		m.server.TakeRequests()
		m.run("--dry-run", "--all-leaves")
		if requests := m.server.TakeRequests(); len(requests) > 0 || !reflect.DeepEqual(m.files(), before) {
			t.Errorf("%s: %d requests, or the files changed", state, len(requests))
		}
		m.run("--max-documents", "1")
	}
}

// files maps each path under the home to its content, SQLite's side files apart.
func (m *importMachine) files() map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(m.home, func(path string, _ fs.DirEntry, err error) error {
		if !strings.HasSuffix(path, "-wal") && !strings.HasSuffix(path, "-shm") {
			content, _ := os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	})
	if err != nil {
		m.t.Fatal(err)
	}
	return files
}
