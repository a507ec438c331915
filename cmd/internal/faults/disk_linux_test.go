package faults

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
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
			m.spool(quitPayload(m.shop, "one", file))
			m.command("hook", "work").runInto(fillDiskAt(`/inbox\.md$`, 1, room))
			if size := len(m.read(m.inbox())); size != room {
				t.Fatalf("the inbox has %d bytes", size)
			}
			m.run("hook", "retry")
			m.expectAfterRerun(want)
		})
	}
}

// A kill leaves the kernel's cache intact. What a power cut would leave depends on the order of syncs.
func TestAPromotionSyncsEachStepBeforeTheNext(t *testing.T) {
	t.Parallel()
	m, _, _ := oneSession(t)
	m.runDaily()
	m.write(m.inbox(), tick(m.read(m.inbox()), "AGENTS.md"))
	p := m.command("promote")
	p.runInto(trap{})
	const record = `write \S+-wal\nsync \S+-wal\n(.*\n)*`
	replace := func(name, folder string) string {
		return fmt.Sprintf(`write \S+/\.%[1]s\S+\nsync \S+/\.%[1]s\S+\nrename \nsync %s\n(.*\n)*`, name, regexp.QuoteMeta(folder))
	}
	order := record + replace("AGENTS.md", m.shop) + record + replace("inbox.md", m.state)
	if calls := strings.Join(p.calls, "\n") + "\n"; !regexp.MustCompile(order).MatchString(calls) {
		t.Errorf("want the intent, AGENTS.md, the result and the inbox, each synced in turn:\n%s", calls)
	}
}

func TestSixteenCommandsOutliveTheOneThatCreatesTheManifest(t *testing.T) {
	t.Parallel()
	want := undisturbed(t)
	m, _, _ := oneSession(t)
	var others []*process
	kill := killAt(`^sync .*manifest`, 1)
	_, sprung := m.command("distill").runInto(trap{pattern: kill.pattern, nth: 1, act: func(holder call) error {
		for n := range 16 {
			others = append(others, m.command(daily[n%len(daily)]...))
			m.must(others[n].Start())
		}
		return kill.act(holder)
	}})
	for _, p := range others {
		m.expect(p.wait(), 0)
	}
	m.expectAfterRerun(want)
	if operations := m.server.Stats().Operations; !sprung || operations != 1 {
		t.Errorf("%d operations; the holder was killed: %t", operations, sprung)
	}
}
