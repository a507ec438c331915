package faults

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

const laterRule = "Always paginate list endpoints."

// quitLater has the hook's worker append one more entry.
func (m *machine) quitLater() {
	m.write(m.piFile("later"), chat("later", m.shop, "Remember this: "+laterRule))
	m.spool(quitPayload(m.shop, "later", m.piFile("later")))
	m.run("hook", "work")
}

// save writes a file as editors do: in place, or by a rename.
func (m *machine) save(path, text string, byRename bool) {
	if !byRename {
		m.write(path, text)
		return
	}
	m.write(path+"~", text)
	m.must(os.Rename(path+"~", path))
}

func TestAnEditorSavesOverAHooksAppend(t *testing.T) {
	t.Parallel()
	calm, _, _ := oneSession(t)
	calm.runDaily()
	calm.quitLater()
	calm.write(calm.inbox(), tick(calm.read(calm.inbox()), "AGENTS.md"))
	calm.runDaily()
	want := calm.outcome()
	if !strings.Contains(want, "## "+laterRule) || !strings.Contains(want, "## Learned rules") {
		t.Fatalf("want the later entry and a promotion in:\n%s", want)
	}
	for _, byRename := range []bool{false, true} {
		m, _, _ := oneSession(t)
		m.runDaily()
		buffer := tick(m.read(m.inbox()), "AGENTS.md")
		m.quitLater()
		// The second save brings back an entry that has been promoted.
		for range 2 {
			m.save(m.inbox(), buffer, byRename)
			m.expectAfterRerun(want)
		}
	}
}

func TestAnInboxAsEditorsLeaveIt(t *testing.T) {
	t.Parallel()
	const fence = "```\n"
	for name, edit := range map[string]func(string) string{
		"a byte order mark and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"no final newline":           func(text string) string { return strings.TrimRight(text, "\n") },
		"a formatter's output":       strings.NewReplacer("- [", "*   [", "\n<!--", "\n\n<!--").Replace,
		"an empty file":              func(string) string { return "" },
		"an unclosed fence":          func(text string) string { return strings.Replace(text, "\n## ", "\n"+fence+"## ", 1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, _, _ := oneSession(t)
			m.runDaily()
			edited := edit(m.read(m.inbox()))
			m.write(m.inbox(), edited)
			if m.quitLater(); !strings.HasPrefix(m.read(m.inbox()), edited) {
				t.Errorf("the hook did more than append:\n%s", m.read(m.inbox()))
			}
			if strings.Contains(edited, fence) {
				if r := m.command("inbox", "list").run(); !regexp.MustCompile(`inbox\.md:\d+`).MatchString(r.output) {
					t.Errorf("no line is named:\n%s", r.output)
				}
				m.write(m.inbox(), strings.Replace(m.read(m.inbox()), fence, "", 1))
			}
			m.runDaily()
			var problems verdict
			for _, rule := range []string{"Never deploy on Fridays.", "Always sign release tags.", laterRule} {
				problems.expect(rule, "in the inbox", len(linesWith(m.read(m.inbox()), "## ", rule)), true, true)
			}
			if writes := m.writesOf(daily...); len(problems)+len(writes) > 0 {
				t.Errorf("%q; a further run wrote %q", problems, writes)
			}
		})
	}
}

func TestAnAgentsMDThatIsNoPlainFile(t *testing.T) {
	t.Parallel()
	const own = "# Shop\r\n\r\nOur  own text.\r\n"
	for name, c := range map[string]struct {
		// file is where the text lies, and link makes AGENTS.md lead to it.
		file    string
		mode    fs.FileMode
		link    func(file, name string) error
		refusal string
	}{
		"a link":                    {"shop/docs/rules.md", 0o664, os.Symlink, ""},
		"absent beside CLAUDE.md":   {"shop/CLAUDE.md", 0o640, nil, ""},
		"read-only":                 {"shop/AGENTS.md", 0o444, nil, "read-only"},
		"a hard link":               {"shop/rules.md", 0o644, os.Link, "hard links"},
		"a link out of the project": {"shared.md", 0o644, os.Symlink, "outside the project"},
		"a dangling link":           {"shop/rules.md", 0o644, func(file, name string) error { return os.Symlink(file+".gone", name) }, "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, _, _ := oneSession(t)
			file := m.path(c.file)
			m.write(file, own)
			m.must(os.Chmod(file, c.mode))
			if c.link != nil {
				m.must(c.link(file, m.agentsMD()))
			}
			modes := func() (modes [2]fs.FileMode) {
				for i, path := range []string{file, m.agentsMD()} {
					if info, err := os.Lstat(path); err == nil {
						modes[i] = info.Mode()
					}
				}
				return modes
			}
			before, want := modes(), own
			id := regexp.MustCompile(`c-[0-9a-f]{6}`).FindString(m.run("inbox", "add", laterRule))
			m.run("inbox", "approve", id, "--to", "agents-md")
			if r := m.command("promote").run(); c.refusal == "" {
				m.expect(r, 0)
				want += "\r\n## Learned rules\r\n\r\n- " + laterRule + "\r\n"
				if writes := m.writesOf(daily[1]); len(writes) > 0 {
					t.Errorf("a further run wrote %q", writes)
				}
			} else if m.expect(r, 1, c.refusal); !strings.Contains(m.read(m.inbox()), "- [x] ") {
				t.Error("the tick is lost")
			}
			if got := m.read(file); got != want || modes() != before {
				t.Errorf("got %q with modes %v, want %q with %v", got, modes(), want, before)
			}
		})
	}
}
