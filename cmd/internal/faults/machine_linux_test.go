package faults

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/cmd/internal/cli"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/internal/testkit"
)

var program = flag.String("program", "", "a built hmem-import to run, in place of this test binary")

const (
	// actAsProgram makes the test binary be hmem-import, under the race detector if the tests are.
	actAsProgram = "HMEM_TEST_ACT_AS_PROGRAM"
	shopBank     = "coding-agent::shop"
	// hangsAfter is far beyond what any command needs on a loaded machine.
	hangsAfter = 10 * time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(actAsProgram) != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	testkit.Main(m)
}

// machine is a scratch home with the project "shop", and a server of its own.
type machine struct {
	t                 *testing.T
	program           string
	home, shop, state string
	server            *hindsighttest.Server
	// env holds more variables for each process.
	env []string
	// diary lists what has been done, for the report of a failure. Machines that share one have names.
	diary *[]string
	name  string
}

func newMachine(t *testing.T) *machine {
	var diary []string
	m := &machine{t: t, program: *program, home: t.TempDir(), server: hindsighttest.New(), diary: &diary}
	t.Cleanup(m.server.Close)
	m.shop, m.state = m.path("shop"), m.path(".local/share/hmem-import")
	if m.program == "" {
		var err error
		m.program, err = os.Executable()
		m.must(err)
	}
	m.write(m.path("shop/.git/HEAD"), "ref: refs/heads/main\n")
	t.Cleanup(func() {
		if t.Failed() && len(diary) > 0 {
			t.Log(strings.Join(diary, "\n"))
		}
	})
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.home, name) }
func (m *machine) inbox() string           { return filepath.Join(m.state, "inbox.md") }
func (m *machine) manifest() string        { return filepath.Join(m.state, "manifest.db") }
func (m *machine) agentsMD() string        { return filepath.Join(m.shop, "AGENTS.md") }
func (m *machine) piDir() string           { return m.path(".pi/agent") }

func (m *machine) notef(format string, args ...any) {
	*m.diary = append(*m.diary, m.name+fmt.Sprintf(format, args...))
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// read returns "" for a file that is not there.
func (m *machine) read(path string) string {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		m.must(err)
	}
	return string(data)
}

func (m *machine) write(path, text string) {
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(os.WriteFile(path, []byte(text), 0o600))
}

func (m *machine) configure(settings string) {
	m.write(m.path(".config/hmem-import/config.json"), settings)
}

func (m *machine) loseManifest() {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		m.must(os.RemoveAll(m.manifest() + suffix))
	}
}

// process is one run of the program, in the project.
type process struct {
	*exec.Cmd
	machine *machine
	args    []string
	output  bytes.Buffer
	// changes are those to files that a trap has seen.
	changes []string
}

// result is how a process ended. The code is -1 after a kill.
type result struct {
	code   int
	output string
}

func (m *machine) command(args ...string) *process {
	ctx, cancel := context.WithTimeout(context.Background(), hangsAfter)
	m.t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, m.program, args...), machine: m, args: args}
	p.Dir, p.Stdout, p.Stderr = m.shop, &p.output, &p.output
	p.Env = []string{"HOME=" + m.home, "HINDSIGHT_API_URL=" + m.server.URL, "TZ=UTC", actAsProgram + "=1", "GORACE=atexit_sleep_ms=0"}
	p.Env = append(p.Env, m.env...)
	return p
}

// through has a shell run a line, and then become the program.
func (p *process) through(line string) *process {
	p.Args = slices.Concat([]string{"sh", "-c", line + ` && exec "$@"`, "sh"}, p.Args)
	p.Path = "/bin/sh"
	return p
}

func (p *process) run() result {
	p.machine.t.Helper()
	p.machine.must(p.Start())
	return p.wait()
}

// wait fails the test on a crash, which no fault excuses.
func (p *process) wait() result {
	m := p.machine
	m.t.Helper()
	if err := p.Wait(); p.ProcessState == nil {
		m.t.Fatal(err)
	}
	r := result{p.ProcessState.ExitCode(), p.output.String()}
	m.notef("$ %.200s: exit %d\n%.1500s", strings.Join(p.args, " "), r.code, r.output)
	if strings.Contains(r.output, "\ngoroutine ") || strings.Contains(r.output, "DATA RACE") || strings.Contains(r.output, "fatal error:") {
		m.t.Fatalf("%q crashed:\n%.4000s", p.args, r.output)
	}
	return r
}

// run returns the output of a command that must succeed.
func (m *machine) run(args ...string) string {
	m.t.Helper()
	r := m.command(args...).run()
	if r.code != 0 {
		m.t.Fatalf("%q ended with code %d:\n%.4000s", args, r.code, r.output)
	}
	return r.output
}

// files maps each file under a folder to its content.
func (m *machine) files(dir string) map[string]string {
	files := map[string]string{}
	m.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = m.read(path)
		}
		return err
	}))
	return files
}

// writesOf runs commands, and names each request that they make and each file that they change.
func (m *machine) writesOf(commands ...[]string) []string {
	m.t.Helper()
	snapshot := func() map[string]string {
		files := m.files(m.state)
		maps.Copy(files, m.files(m.shop))
		// SQLite's side files come and go with a mere read.
		maps.DeleteFunc(files, func(path, content string) bool { return content == "" || strings.HasSuffix(path, "-shm") })
		return files
	}
	before := snapshot()
	m.server.TakeRequests()
	for _, args := range commands {
		m.run(args...)
	}
	var writes []string
	for _, request := range m.server.TakeRequests() {
		if request.Method != "GET" {
			writes = append(writes, request.Method+" "+request.Path)
		}
	}
	for path, content := range snapshot() {
		if before[path] != content {
			writes = append(writes, filepath.Base(path))
		}
		delete(before, path)
	}
	return slices.AppendSeq(writes, maps.Keys(before))
}

// stored returns the text of every document in the project's bank.
func (m *machine) stored() string {
	var text strings.Builder
	documents := m.server.Documents(shopBank)
	for _, id := range slices.Sorted(maps.Keys(documents)) {
		fmt.Fprintln(&text, id, documents[id].Text)
	}
	return text.String()
}
