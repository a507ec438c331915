//go:build e2e

// Package harness runs the built program, the real Hindsight server and the real
// coding agents for the end-to-end tests, with loopback as the only network.
//
// A test starts with [NewSandbox], a scratch home that holds one git repository.
// [StartHindsight] gives the server, which all tests of a run share and keep apart by
// bank. Only the language models are stand-ins.
package harness

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is far above the usual time, since only a failing
// test pays for it.
const patience = 4 * time.Minute

// run holds what the tests of one process share.
var run struct {
	dir string

	mu       sync.Mutex
	cleanups []func()
}

// Main runs the tests and then stops whatever they started. Call it from TestMain.
func Main(m *testing.M) int {
	dir, err := scratchDir()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	run.dir = dir
	atExit(func() { _ = os.RemoveAll(dir) })
	defer func() {
		for i := len(run.cleanups) - 1; i >= 0; i-- {
			run.cleanups[i]()
		}
	}()
	return m.Run()
}

func atExit(cleanup func()) {
	run.mu.Lock()
	defer run.mu.Unlock()
	run.cleanups = append(run.cleanups, cleanup)
}

// scratchDir makes a folder with a short, link-free path: sockets live in it, and
// agents record their directory with links resolved.
func scratchDir() (string, error) {
	dir, err := os.MkdirTemp("/tmp", "hmem-e2e-")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Checkout returns a path inside the project's source tree, such as its testdata.
func Checkout(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(file), "..", "..", "..", "..")
	return filepath.Join(root, filepath.Join(elem...))
}

// Tool returns a path inside the folder that install.sh fills, and fails the test
// if nothing is there.
func Tool(t testing.TB, elem ...string) string {
	t.Helper()
	path := toolPath(elem...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v: run cmd/internal/e2e/install.sh", err)
	}
	return path
}

func toolPath(elem ...string) string {
	tools := os.Getenv("HMEM_TOOLS")
	if !filepath.IsAbs(tools) {
		tools = Checkout(cmp.Or(tools, ".cache"))
	}
	return filepath.Join(tools, filepath.Join(elem...))
}

// Binary returns the path of hmem-import, built once a run.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	must(t, err)
	return path
}

var buildOnce = sync.OnceValues(func() (string, error) {
	path := filepath.Join(run.dir, "bin", "hmem-import")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/hmem-import")
	build.Dir = Checkout()
	return path, quietly(build)
})

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !waitFor(done) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func waitFor(done func() bool) bool {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// quietly runs a command, and shows its output only in the error.
func quietly(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
