package faults

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
)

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
		if r.code != 1 || !strings.Contains(r.output, "move it away") || m.read(m.manifest()) != damaged || len(m.server.TakeRequests()) > 0 {
			t.Errorf("a damaged manifest of %d bytes was not refused and left:\n%s", len(damaged), r.output)
		}
	}
	m.loseManifest()
	m.expectAfterRerun(want)
	if operations := m.server.Stats().Operations; operations != 1 {
		t.Errorf("%d operations, want the first alone", operations)
	}
}

func (m *machine) expectNonePartial() {
	m.t.Helper()
	for id, document := range m.server.Documents(shopBank) {
		if document.Partial {
			m.t.Errorf("%s was not mended", id)
		}
	}
}

func TestAPartialExtractionIsMendedAfterTheManifestIsLost(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.piFile("one"), chat("one", m.shop, "M0000"+strings.Repeat(" The totals agree.", 600)))
	m.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.StoresPart }})
	m.expect(m.command("project-sessions").run(), 3)
	m.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.Fails }})
	m.expect(m.command("project-sessions").run(), 3)
	m.server.SetHooks(hindsighttest.Hooks{})
	m.loseManifest()
	m.run("project-sessions")
	m.expectNonePartial()
	m.loseManifest()
	m.expect(m.command("project-sessions").run(), 0)
	if operations := m.server.Stats().Operations; operations > 3 {
		t.Errorf("%d operations, want no more than one to mend it", operations)
	}
	m.expectEachOnce(1)
}

// The disk fills at ever later writes of one machine's first runs, each of which starts from
// what the last has left.
func TestAFullDiskDuringTheFirstRuns(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	m, _, _ := oneSession(t)
	for _, command := range []string{"project-sessions", "distill"} {
		failures := 0
		for blocks := 0; ; blocks += 8 + blocks/4 {
			r := m.command(command).withRoom(blocks).run()
			if r.code == 0 {
				break
			}
			if failures++; blocks > 100_000 || !strings.Contains(r.output, m.state) {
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

// The inbox is made longer than the manifest, so that it alone meets the limit.
func TestAHooksAppendIsTorn(t *testing.T) {
	t.Parallel()
	const blocks = 2048
	want := undisturbed(t)
	for _, room := range []int{10, 40, 215, 260, 400} {
		t.Run(fmt.Sprint("at byte ", room), func(t *testing.T) {
			t.Parallel()
			m, file, _ := oneSession(t)
			notes := strings.Repeat("x", blocks*blockSize-room-1) + "\n"
			m.write(m.inbox(), notes)
			m.spool(quitPayload(m.shop, "one", file))
			m.command("hook", "work").withRoom(blocks).run()
			if appended := len(m.read(m.inbox())) - len(notes); appended != room {
				t.Fatalf("%d bytes were appended", appended)
			}
			m.run("hook", "retry")
			m.expectAfterRerun(want)
			if !strings.Contains(m.read(m.inbox()), notes) {
				t.Error("the user's notes have changed")
			}
		})
	}
}

func TestAPromotionRecordsEachStepBeforeTheNext(t *testing.T) {
	t.Parallel()
	m, _, _ := oneSession(t)
	m.runDaily()
	m.write(m.inbox(), tick(m.read(m.inbox()), "AGENTS.md"))
	p := m.command("promote")
	p.runInto(trap{})
	const record = `write \S+-wal\n(.*\n)*`
	replace := func(name string) string {
		return fmt.Sprintf(`write \S+/\.%[1]s\S+\nrename to \S+/%[1]s\n(.*\n)*`, name)
	}
	order := record + replace("AGENTS.md") + record + replace("inbox.md")
	if changes := strings.Join(p.changes, "\n") + "\n"; !regexp.MustCompile(order).MatchString(changes) {
		t.Errorf("want the intent, AGENTS.md, the result and the inbox, in turn:\n%s", changes)
	}
}

func TestSixteenCommandsOutliveTheOneThatCreatesTheManifest(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	// A trap can come too late.
	for range 20 {
		m, _, _ := oneSession(t)
		var others []*process
		_, killed := m.command("distill").runInto(trap{`manifest\.db`, 1, func(holder *os.Process) error {
			m.must(holder.Signal(syscall.SIGSTOP))
			for n := range 16 {
				others = append(others, m.command(daily[n%len(daily)]...))
				m.must(others[n].Start())
			}
			return holder.Kill()
		}})
		for _, p := range others {
			m.expect(p.wait(), 0)
		}
		m.expectAfterRerun(want)
		if operations := m.server.Stats().Operations; operations != 1 {
			t.Errorf("%d operations, want one", operations)
		}
		if killed {
			return
		}
	}
	t.Error("the first command was never killed")
}

func TestAForgetThatCannotBeRecordedPromisesNothing(t *testing.T) {
	t.Parallel()
	m, _, _ := oneSession(t)
	m.run("import")
	m.refuseRows("markers", "true")
	if r := m.command("forget", "--session", "one", "--yes").run(); r.code != 1 || !strings.Contains(r.output, "run this again") {
		t.Errorf("forget ended with %d:\n%s", r.code, r.output)
	}
}

func TestASessionThatHasExpiredIsMendedAndForgottenAfterTheManifestIsLost(t *testing.T) {
	t.Parallel()
	m, file, _ := oneSession(t)
	m.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.StoresPart }})
	m.expect(m.command("import").run(), 3)
	m.server.SetHooks(hindsighttest.Hooks{})
	m.must(os.Remove(file))
	m.write(m.piFile("two"), strings.ReplaceAll(chat("two", m.shop, "M0000"), "2026-03", "2026-04"))
	m.loseManifest()
	m.run("import")
	m.expectNonePartial()
	m.loseManifest()
	before := m.stored()
	if m.run("forget", "--session", "one", "--yes"); !strings.Contains(before, "Fridays") || strings.Contains(m.stored(), "Fridays") {
		t.Errorf("the server had %s, and has %s", before, m.stored())
	}
	m.run("import")
	m.expectEachOnce(1)
}
