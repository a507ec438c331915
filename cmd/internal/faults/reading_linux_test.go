package faults

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
)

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
	m.expectEachOnce(2 * cuts)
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
		"a lone surrogate":   func(whole string) string { return strings.Replace(whole, `"role"`, `"note":"\ud83d","role"`, 1) },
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

func TestADatabaseThatIsStillOpen(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	// While it is open, its rows are in the write-ahead log alone.
	db, err := testkit.OpenOpenCode(m.path(".local/share/opencode"))
	m.must(err)
	defer db.Close()
	generator := testkit.NewGenerator(1)
	session := generator.Session(m.shop, 1)
	for n := range 2 {
		session.Turns[n].Prompt = fmt.Sprintf("M%04d", n)
		m.must(db.Write(session))
		m.run("project-sessions")
		m.expectEachOnce(n + 1)
		session = generator.Grow(session, 1)
	}
}

// Pi keeps the branches that the user has left in the same file.
func TestAPiSessionThatBranchesAndGoesBack(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	file := chat("one", m.shop, "M0000", "M0001")
	for i, parent := range []int{0, 1, 2, 0, 3} {
		n := i + 2
		file += said(n, fmt.Sprintf(`"m%d"`, parent), fmt.Sprintf("M%04d", n))
		m.write(m.piFile("one"), file)
		if i == 0 {
			m.run("project-sessions", "--all-leaves")
		}
		m.run("project-sessions")
		m.expectEachOnce(n + 1)
	}
}
