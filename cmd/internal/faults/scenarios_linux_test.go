package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hmem-import/cmd/internal/hooks"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
)

// chat returns a Pi file in which the user says each text, a minute after the last.
func chat(id, dir string, texts ...string) string {
	file := fmt.Sprintf(`{"type":"session","version":3,"id":%q,"timestamp":"2026-03-01T10:00:00Z","cwd":%q}`+"\n", id, dir)
	parent := "null"
	for i, text := range texts {
		file += fmt.Sprintf(`{"type":"message","id":"m%d","parentId":%s,"timestamp":"2026-03-01T10:%02d:01Z","message":{"role":"user","content":%q}}`+"\n",
			i, parent, i, text)
		parent = fmt.Sprintf(`"m%d"`, i)
	}
	return file
}

func (m *machine) piFile(name string) string {
	return filepath.Join(m.piDir(), "sessions/any", name+".jsonl")
}

// oneSession is a machine with a session of three messages, the last two of them rules.
func oneSession(t *testing.T) (m *machine, file, whole string) {
	m = newMachine(t)
	file = m.piFile("one")
	whole = chat("one", m.shop, "Look at the café’s till.", "Remember this: Never deploy on Fridays.", "Remember this: Always sign release tags.")
	m.write(file, whole)
	return m, file, whole
}

func (m *machine) runDaily() {
	m.t.Helper()
	for _, args := range daily {
		m.run(args...)
	}
}

// Ids depend on the project's path, and batches on how many runs there were. A lost manifest
// no longer knows how an entry was found.
var incidental = regexp.MustCompile(`c-[0-9a-f]{6}|Said in .*\n+|<!-- hmem batch \d+ -->\n+`)

// outcome is what a fault must not change: the turns on the server, the entries and AGENTS.md.
func (m *machine) outcome() string {
	turns := regexp.MustCompile(`\{"role".*?"\}`).FindAllString(m.stored(), -1)
	entries := regexp.MustCompile(`(?s)## .*?show \w+`).FindAllString(incidental.ReplaceAllString(m.read(m.inbox()), ""), -1)
	return strings.Join(slices.Concat(turns, slices.Sorted(slices.Values(entries)), []string{m.read(m.agentsMD())}), "\n")
}

// expectAfterRerun is the check that ends every scenario.
func (m *machine) expectAfterRerun(want string) {
	m.t.Helper()
	m.runDaily()
	if got := m.outcome(); got != want {
		m.t.Errorf("after the fault and a rerun:\n%s\nwith no fault:\n%s", got, want)
	}
	if writes := m.writesOf(daily...); len(writes) > 0 {
		m.t.Errorf("a further run wrote %q", writes)
	}
}

func undisturbed(t *testing.T) string {
	m, _, _ := oneSession(t)
	m.runDaily()
	outcome := m.outcome()
	if strings.Count(outcome, `"role"`) != 3 || strings.Count(outcome, "## ") != 2 {
		t.Fatalf("want three turns and two entries in:\n%s", outcome)
	}
	return outcome
}

// One session is cut at each byte, so that one import meets every cut.
func TestAFileCutAtEveryByte(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	whole := func(n int) string {
		return chat(fmt.Sprintf("s%04d", n), m.shop, fmt.Sprintf("M%04d café", 2*n), fmt.Sprintf("M%04d", 2*n+1))
	}
	header := strings.Index(whole(0), "\n")
	cuts := len(whole(0)) - header
	for n := range cuts {
		m.write(m.piFile(fmt.Sprint(n)), whole(n)[:header+n])
	}
	m.run("project-sessions")
	for n := range cuts {
		m.write(m.piFile(fmt.Sprint(n)), whole(n))
	}
	m.run("project-sessions")
	marks := slices.Sorted(slices.Values(mark.FindAllString(m.stored(), -1)))
	if all, distinct := len(marks), len(slices.Compact(marks)); all != 2*cuts || distinct != all {
		t.Errorf("%d messages on the server, %d of them distinct; want %d", all, distinct, 2*cuts)
	}
	if writes := m.writesOf(daily[0]); len(writes) > 0 {
		t.Errorf("a further run wrote %q", writes)
	}
}

func TestDamageToAHistoryLeavesNoTraceOnceItIsMended(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	for name, damage := range map[string]func(whole string) string{
		"an empty file":    func(string) string { return "" },
		"a torn header":    func(whole string) string { return whole[:30] },
		"a torn last line": func(whole string) string { return whole[:len(whole)-20] },
		"a fragment before a record": func(whole string) string {
			return strings.Replace(whole, `{"type":"message","id":"m2"`, `{"type":"mess{"type":"message","id":"m2"`, 1)
		},
		"a cycle of parents": func(whole string) string { return strings.Replace(whole, `"parentId":null`, `"parentId":"m2"`, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, file, whole := oneSession(t)
			m.write(file, damage(whole))
			m.runDaily()
			m.write(file, whole)
			m.expectAfterRerun(want)
		})
	}
}

func TestAHalvedOrMigratedFileSendsNothing(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	m, file, whole := oneSession(t)
	version1 := regexp.MustCompile(`"version":3,|"id":"m\d","parentId":[^,]+,`).ReplaceAllString(whole, "")
	m.write(file, version1)
	m.runDaily()
	for _, later := range []string{whole, whole[:len(whole)/2], whole} {
		m.write(file, later)
		if m.runDaily(); m.server.Stats().Operations != 1 {
			t.Errorf("a document was sent for:\n%s", later)
		}
	}
	m.expectAfterRerun(want)
}

func TestEachSessionGoesToItsOwnBankOnEachServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.path("shop-old/.git/HEAD"), "ref: refs/heads/main\n")
	m.write(m.path("shop/.git/worktrees/fix/commondir"), "../..\n")
	m.write(m.path("shop/.git/worktrees/fix/HEAD"), "ref: refs/heads/fix\n")
	m.write(m.path("fix/.git"), "gitdir: "+m.path("shop/.git/worktrees/fix")+"\n")
	m.must(os.Symlink(m.shop, m.path("link")))
	for n, dir := range []string{"shop", "fix", "link", "shop/deleted", "shop-old"} {
		m.write(m.piFile(fmt.Sprint(n)), chat(fmt.Sprint("s", n), m.path(dir), fmt.Sprintf("M%04d", n)))
	}
	expectShop := func() {
		t.Helper()
		if got := fmt.Sprint(mark.FindAllString(m.stored(), -1)); got != "[M0000 M0001 M0002 M0003]" {
			t.Errorf("the bank holds %s", got)
		}
		if writes := m.writesOf(daily[0]); len(writes) > 0 {
			t.Errorf("a further run wrote %q", writes)
		}
	}
	m.run("project-sessions", "--all-projects")
	expectShop()

	m.server = hindsighttest.New()
	t.Cleanup(m.server.Close)
	if r := m.command("project-sessions").run(); r.code == 0 || m.stored() != "" {
		t.Errorf("a changed server was not asked about:\n%s", r.output)
	}
	m.run("project-sessions", "--yes")
	expectShop()
}

func TestALostOrDamagedManifest(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	m, _, _ := oneSession(t)
	m.runDaily()
	sound := m.read(m.manifest())
	for _, damaged := range []string{"", sound[:len(sound)/2], strings.Repeat("x", len(sound))} {
		m.write(m.manifest(), damaged)
		m.server.TakeRequests()
		r := m.command("project-sessions").run()
		if r.code != 1 || !strings.Contains(r.output, "rejections") || m.read(m.manifest()) != damaged || len(m.server.TakeRequests()) > 0 {
			t.Errorf("a damaged manifest of %d bytes was not refused and left:\n%s", len(damaged), r.output)
		}
	}
	m.loseManifest()
	m.expectAfterRerun(want)
	if operations := m.server.Stats().Operations; operations != 1 {
		t.Errorf("%d operations, want the first alone", operations)
	}
}

// The disk fills at ever later writes of one machine's first runs, each of which starts from
// what the last has left.
func TestAFullDiskDuringTheFirstRuns(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	m, _, _ := oneSession(t)
	for _, command := range []string{"project-sessions", "distill"} {
		failures := 0
		for nth := 1; ; nth += 1 + nth/3 {
			r, sprung := m.command(command).runInto(fillDiskAt("", nth, 0))
			if r.code == 0 {
				break
			}
			if failures++; !sprung || !strings.Contains(r.output, m.state) {
				t.Fatalf("want an error that names the file:\n%s", r.output)
			}
		}
		if failures < 3 {
			t.Errorf("%s met a full disk only %d times", command, failures)
		}
	}
	m.expectAfterRerun(want)
	if operations := m.server.Stats().Operations; operations != 1 {
		t.Errorf("%d operations: one was sent without its intent on record", operations)
	}
}

func TestAHooksAppendIsTorn(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	for _, room := range []int{40, 215, 260, 500} {
		t.Run(fmt.Sprint("at byte ", room), func(t *testing.T) {
			t.Parallel()
			m, file, _ := oneSession(t)
			_, err := hooks.In(m.state).Accept(transcripts.Pi, strings.NewReader(quitPayload(m.shop, "one", file)))
			m.must(err)
			m.command("hook", "work").runInto(fillDiskAt(`/inbox\.md$`, 1, room))
			if size := len(m.read(m.inbox())); size != room {
				t.Fatalf("the inbox has %d bytes", size)
			}
			m.run("hook", "retry")
			m.expectAfterRerun(want)
		})
	}
}
