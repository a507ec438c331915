package faults

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// chat returns a Pi file in which the user says each text, a minute after the last.
func chat(id, dir string, texts ...string) string {
	file := fmt.Sprintf(`{"type":"session","version":3,"id":%q,"timestamp":"2026-03-01T10:00:00Z","cwd":%q}`+"\n", id, dir)
	parent := "null"
	for i, text := range texts {
		file += said(i, parent, text)
		parent = fmt.Sprintf(`"m%d"`, i)
	}
	return file
}

// said returns the line of the user's nth message.
func said(n int, parent, text string) string {
	return fmt.Sprintf(`{"type":"message","id":"m%d","parentId":%s,"timestamp":"2026-03-01T10:%02d:01Z","message":{"role":"user","content":%q}}`+"\n", n, parent, n, text)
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

// expectEachOnce wants the messages numbered from 0 on the server, and a further import to write nothing.
func (m *machine) expectEachOnce(messages int) {
	m.t.Helper()
	var problems verdict
	stored := m.stored()
	for n := range messages + 1 {
		message := fmt.Sprintf("M%04d", n)
		problems.expect(message, "on the server", strings.Count(stored, message), n < messages, false)
	}
	if writes := m.writesOf(daily[0]); len(writes) > 0 {
		problems.addf("a further run wrote %q", writes)
	}
	if len(problems) > 0 {
		m.t.Error(strings.Join(problems, "\n"))
	}
}

// expect wants an exit code, and each text somewhere in the output.
func (m *machine) expect(r result, code int, texts ...string) {
	m.t.Helper()
	if r.code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.output, text) }) {
		m.t.Errorf("want exit code %d and %q, got %d:\n%.2000s", code, texts, r.code, r.output)
	}
}

// tick ticks the first open box with this label.
func tick(inbox, label string) string {
	return strings.Replace(inbox, "- [ ] "+label, "- [x] "+label, 1)
}
