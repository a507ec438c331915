package faults

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/internal/testkit"
	"hmem-import/transcripts/opencode/opencodetest"
)

const (
	mib = 1 << 20
	// cpuSeconds caps processor time, which a loaded machine does not stretch as it does the clock.
	cpuSeconds = 20
	// usualMiB caps memory that is mapped, whether or not it is ever used.
	usualMiB = 640
)

// release returns the program as users build it. The race detector would not fit under the caps.
func release(t *testing.T) string {
	if *program != "" {
		return *program
	}
	path := filepath.Join(t.TempDir(), "hmem-import")
	if output, err := exec.Command("go", "build", "-o", path, "hmem-import/cmd/hmem-import").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

// capped runs a command that the kernel ends if it takes more memory or time.
func (m *machine) capped(memoryMiB int, stdin io.Reader, args ...string) result {
	m.t.Helper()
	// Each thread's stack counts as memory, so their number must not depend on the machine.
	p := m.command(args...).through(fmt.Sprintf("export GOMAXPROCS=2 && ulimit -s 1024 && ulimit -d %d && ulimit -t %d", memoryMiB<<10, cpuSeconds))
	p.Stdin = stdin
	r := p.run()
	m.t.Logf("%.2f CPU-seconds: %.400s", (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds(), r.output)
	return r
}

// flood is a stream of spaces that is longer than any limit.
func flood() io.Reader { return io.LimitReader(spaces{}, 4096*mib) }

type spaces struct{}

var someSpaces = bytes.Repeat([]byte{' '}, 32<<10)

func (spaces) Read(buffer []byte) (int, error) {
	return copy(buffer, someSpaces), nil
}

func (m *machine) writeHollow(path string, size int64) {
	m.write(path, m.read(path))
	m.must(os.Truncate(path, size))
}

// An excess is a JSON value that takes its record past a limit.
type excess struct {
	limit string
	value func() string
}

var excesses = []excess{
	{"128 MiB", func() string { return `"` + strings.Repeat("x", 128*mib) + `"` }},
	{"2000000 values", func() string { return "[" + strings.Repeat("0,", 2_000_000) + "0]" }},
	{"10000 levels", func() string { return strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) }},
}

// holders write a history in which one record has the value, and return its path. Those that are
// not whole also hold the message M0000 in another record.
var holders = []struct {
	name  string
	whole bool
	write func(m *machine, value string) string
}{
	{"a line of Pi", false, func(m *machine, value string) string {
		m.writeParts(m.piFile("one"), piAround(m, value)...)
		return m.piFile("one")
	}},
	{"a line of a gzipped file", false, func(m *machine, value string) string {
		var packed strings.Builder
		archive, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		m.must(err)
		m.copyParts(archive, piAround(m, value))
		m.must(archive.Close())
		m.write(m.path("one.jsonl.gz"), packed.String())
		return m.path("one.jsonl.gz")
	}},
	{"a line of Copilot CLI", false, func(m *machine, value string) string {
		session := markedSession(m)
		m.must(testkit.WriteCopilot(m.path(".copilot"), session))
		path := m.path(".copilot/session-state/" + session.ID + "/events.jsonl")
		first, rest, _ := strings.Cut(m.read(path), "\n")
		m.writeParts(path, first, "\n"+`{"type":"session.info","data":`, value, "}\n", rest)
		return path
	}},
	{"a row of OpenCode", false, func(m *machine, value string) string {
		db, err := testkit.OpenOpenCode(m.path("opencode"))
		m.must(err)
		m.must(db.Write(markedSession(m)))
		m.must(db.Close())
		path := m.path("opencode/opencode.db")
		m.must(opencodetest.Exec(path, `INSERT INTO part SELECT 'prt_z', message_id, session_id, 1, 1, ? FROM part LIMIT 1`, `{"type":"text","x":`+value+"}"))
		return path
	}},
	{"an export of OpenCode", true, func(m *machine, value string) string {
		m.writeParts(m.path("export.json"), `{"info":{"id":"ses_1"},"messages":[],"x":`, value, "}")
		return m.path("export.json")
	}},
	{"a session of early Copilot CLI", true, func(m *machine, value string) string {
		m.writeParts(m.path("session.json"), `{"sessionId":"one","chatMessages":[],"x":`, value, "}")
		return m.path("session.json")
	}},
}

func piAround(m *machine, value string) []string {
	return []string{chat("one", m.shop), `{"type":"custom","id":"x","data":`, value, "}\n", said(0, "null", "M0000")}
}

// writeParts does not join the parts first, since each copy of a large one costs more than the test itself.
func (m *machine) writeParts(path string, parts ...string) {
	m.write(path, "")
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	m.must(err)
	m.copyParts(file, parts)
	m.must(file.Close())
}

func (m *machine) copyParts(to io.Writer, parts []string) {
	for _, part := range parts {
		_, err := io.Copy(to, io.LimitReader(strings.NewReader(part), int64(len(part)))) // in pieces
		m.must(err)
	}
}

func markedSession(m *machine) testkit.Session {
	session := testkit.NewGenerator(1).Session(m.shop, 1)
	session.Turns[0].Prompt = "M0000"
	return session
}

// The cases run one at a time, since each needs much memory.
func TestLimits(t *testing.T) {
	t.Parallel()
	program := release(t)
	run := func(name string, test func(*machine)) {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.program = program
			test(m)
		})
	}
	for _, e := range excesses {
		value := e.value()
		for _, holder := range holders {
			run(holder.name+" past "+e.limit, func(m *machine) {
				path := holder.write(m, value)
				r := m.capped(usualMiB, nil, "file", path)
				if holder.whole {
					m.expect(r, 1, filepath.Base(path), e.limit)
				} else if m.expect(r, 0, filepath.Base(path), e.limit); strings.Count(m.stored(), "M0000") != 1 {
					m.t.Error("the rest of the session was not imported")
				}
			})
		}
	}
	for name, test := range otherLimits {
		run(name, test)
	}
}

var otherLimits = map[string]func(*machine){
	"a line of 64 MB is read": func(m *machine) {
		m.write(m.piFile("one"), strings.Replace(chat("one", m.shop, "M0000"), `"role"`, `"image":"`+strings.Repeat("x", 64*mib)+`","role"`, 1))
		m.expect(m.capped(usualMiB, nil, "project-sessions"), 0)
		m.expectEachOnce(1)
	},
	"100 warnings": func(m *machine) {
		m.write(m.piFile("one"), chat("one", m.shop)+strings.Repeat("{]\n", 100_000)+said(0, "null", "M0000"))
		m.expect(m.capped(usualMiB, nil, "show", "one", "--json"), 0, "99900 more lines", "M0000")
	},
	"standard input": func(m *machine) {
		m.expect(m.capped(3072, flood(), "file", "-"), 1, "1 GiB")
	},
	"scrub": func(m *machine) {
		m.writeHollow(m.piFile("one"), 1024*mib+1)
		m.expect(m.capped(usualMiB, nil, "scrub", m.piFile("one")), 1, "one.jsonl", "1 GiB")
	},
	"the size of settings": func(m *machine) {
		m.writeHollow(m.path("shop/.hmem.json"), 1024*mib)
		m.expect(m.capped(usualMiB, nil, "distill"), 1, ".hmem.json", "64 MiB")
	},
	"the nesting of settings": func(m *machine) {
		m.write(m.path("shop/.hmem.json"), strings.Repeat("[", 10*mib))
		m.expect(m.capped(usualMiB, nil, "distill"), 1, ".hmem.json:1", "200 levels")
	},
	"a hook's payload": func(m *machine) {
		m.expect(m.capped(usualMiB, flood(), "hook", "run", "--agent", "pi"), 0, "payload is larger than 1 M")
	},
	"a rule": func(m *machine) {
		m.expect(m.capped(usualMiB, flood(), "inbox", "add", "-"), 2, "longer than 8")
	},
	"the budget of instruction files": func(m *machine) {
		m.write(m.agentsMD(), strings.Repeat(strings.Repeat("Some words of our own, ", 30)+"and more.\n\n", 50))
		m.write(filepath.Join(filepath.Dir(m.agentsMD()), ".hmem.json"), `{"promote": {"budget_bytes": 32768}}`)
		m.run("inbox", "add", laterRule)
		m.write(m.inbox(), tick(m.read(m.inbox()), "AGENTS.md"))
		m.expect(m.capped(usualMiB, nil, "promote"), 1, "AGENTS.md", "budget of 32768")
	},
	"a reply of Hindsight": func(m *machine) {
		m.write(m.piFile("one"), chat("one", m.shop, "M0000"))
		m.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
			if serve(w); r.IsRetain() {
				_, _ = io.WriteString(w, "[")
				_, _ = io.Copy(w, flood())
			}
		}})
		m.expect(m.capped(usualMiB, nil, "project-sessions"), 3, "64 MiB")
		m.server.SetHooks(hindsighttest.Hooks{})
		m.run("project-sessions")
		m.expectEachOnce(1)
	},
	"a reply of a model": func(m *machine) {
		m.write(m.piFile("one"), chat("one", m.shop, laterRule))
		m.configure(fmt.Sprintf(`{"distill": {"extractor": "openai", "base_url": %q, "model": "m", "min_user_messages": 0}}`, m.floodingServer()))
		m.expect(m.capped(usualMiB, nil, "distill"), 1, "4 MiB")
	},
	"a reply of memini": func(m *machine) {
		m.env = []string{"MEMINI_BASE_URL=" + m.floodingServer()}
		m.run("inbox", "add", laterRule)
		m.write(m.inbox(), tick(m.read(m.inbox()), "memini"))
		m.expect(m.capped(usualMiB, nil, "promote"), 1, "1 MiB")
	},
}

func (m *machine) floodingServer() (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, flood()) }))
	m.t.Cleanup(server.Close)
	return server.URL
}
