package review

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"hmem-import/curate"
	"hmem-import/manifest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// screen is a model over a real inbox, driven without a terminal.
type screen struct {
	*model
	t testing.TB
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newInbox lists the rules, best first, in a project whose AGENTS.md says to use npm.
func newInbox(t testing.TB, rules ...string) Options {
	home, ctx := t.TempDir(), context.Background()
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "PI_CODING_AGENT_DIR", "COPILOT_HOME"} {
		t.Setenv(variable, home)
	}
	root, projects := filepath.Join(home, "shop"), project.NewResolver(nil)
	check(t, os.Mkdir(root, 0o700), os.WriteFile(filepath.Join(root, "AGENTS.md"), []byte("- Use npm.\n"), 0o600))
	redactor, redactorErr := redact.New(nil)
	m, err := manifest.Open(ctx, filepath.Join(home, "manifest.db"), manifest.ReadWrite)
	check(t, redactorErr, err)
	t.Cleanup(func() { _ = m.Close() })
	box := curate.NewInbox(curate.InboxOptions{
		Agents: agent.List{pi.New(), copilot.New(), opencode.New()},
		Path:   filepath.Join(home, "inbox.md"), Manifest: m, Here: projects.Resolve(root), Projects: projects,
		Settings: func(project.Project) (curate.PromoteSettings, error) {
			return curate.PromoteSettings{Heading: "Rules", Budget: 1 << 15, Redactor: redactor}, nil
		},
	})
	var candidates []manifest.Candidate
	var ids []string
	for i, rule := range rules {
		c := manifest.Candidate{
			ID: fmt.Sprintf("c-%06x", i), Project: box.Here.Root, Scope: manifest.ScopeProject, FirstText: redactor.Redact(rule), Text: redactor.Redact(rule),
			FoundBy: manifest.FoundByHand, State: manifest.CandidateWaiting, Relation: manifest.Distinct, Rank: float64(-i),
		}
		if strings.Contains(rule, "pnpm") {
			c.Relation, c.Related = manifest.Conflict, manifest.Related{Text: redactor.Redact("Use npm."), File: filepath.Join(box.Here.Root, "AGENTS.md"), Line: 1}
		}
		candidates, ids = append(candidates, c), append(ids, c.ID)
	}
	check(t, m.AddCandidates(ctx, candidates...))
	_, err = box.Add(ctx, ids...)
	check(t, err)
	return Options{Inbox: box, Conversation: func(context.Context, manifest.Evidence) ([]transcripts.Entry, error) { return nil, nil }}
}

func open(t testing.TB, options Options) screen {
	m, err := newModel(context.Background(), options)
	check(t, err)
	return screen{model: m, t: t}
}

// keys presses each character; "\r" is enter and "\x1b" escape.
func (s screen) keys(keys string) {
	for _, r := range keys {
		key := tea.KeyPressMsg{Code: r}
		if r >= ' ' {
			key.Text = string(r)
		}
		s.Update(key)
	}
}

func (s screen) text() string {
	if load := s.load(); load != nil {
		s.Update(load())
	}
	return ansi.Strip(s.draw())
}

func (s screen) file() string {
	data, err := os.ReadFile(s.Inbox.Path)
	check(s.t, err)
	return string(data)
}

// expectFile reads the headings and ticks from the inbox file itself.
func (s screen) expectFile(want string) {
	s.t.Helper()
	var got []string
	for line := range strings.Lines(s.file()) {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			got = append(got, strings.TrimSpace(heading))
		} else if tick, ok := strings.CutPrefix(line, "- [x] "); ok {
			got = append(got, "["+strings.Fields(tick)[0]+"]")
		}
	}
	if strings.Join(got, " ") != want {
		s.t.Errorf("the file says %q, want %q", strings.Join(got, " "), want)
	}
}

func (s screen) expectShown(parts ...string) {
	s.t.Helper()
	text := s.text()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q is not on the screen:\n%s", part, text)
		}
	}
}

func TestEachKeyEditsTheFile(t *testing.T) {
	s := open(t, newInbox(t, "One.", "Two.", "Three.", "Four."))
	s.keys("arsda")
	s.expectFile("One. [AGENTS.md] Two. [Reject] Three. Four. [Global]")
	s.expectShown("4 of 4, 3 ticked", "That was the last one")

	s.keys("1" + "be And a half.\r" + "e never kept\x1b" + "ba" + "bbu")
	s.expectFile("One. Two. [AGENTS.md] Three. And a half. Four. [AGENTS.md] [Global]")
}

func TestAllThatRemainOrMatchAreRejectedAtOnce(t *testing.T) {
	s := open(t, newInbox(t, "Commit early.", "Two.", "Sign each commit.", "Four.", "Five."))
	s.keys("aRCOMMIT")
	s.expectShown("enter rejects the 1 undecided")
	s.keys("\r" + "R\x1b")
	s.expectFile("Commit early. [AGENTS.md] Two. Sign each commit. [Reject] Four. Five.")
	s.keys("aR\r")
	s.expectFile("Commit early. [AGENTS.md] Two. [AGENTS.md] Sign each commit. [Reject] Four. [Reject] Five. [Reject]")
}

func TestNoSingleKeyMakesARuleGlobal(t *testing.T) {
	for _, key := range "a\rxgd" {
		for _, here := range []string{"shop", "blog"} {
			options := newInbox(t, "Use pnpm.")
			box := options.Inbox
			_, err := box.Reword(t.Context(), "c-000000", "", manifest.ScopeGlobal)
			check(t, err)
			box.Here = box.Projects.Resolve(filepath.Join(filepath.Dir(box.Here.Root), here))
			s := open(t, options)
			s.keys(string(key))
			if strings.Contains(s.file(), "[x] Global") || here == "blog" && strings.Contains(s.file(), "[x]") {
				t.Errorf("in %s, %q left\n%s", here, key, s.file())
			}
			if key == 'a' && here == "shop" {
				s.expectFile("Use pnpm. [AGENTS.md]")
			} else if key == 'd' {
				s.keys("a")
				s.expectFile("Use pnpm. [Global]")
			}
		}
	}
}

func TestAConflictStandsBesideItsRuleWithTheDiff(t *testing.T) {
	s := open(t, newInbox(t, "Use pnpm."))
	s.expectShown("│ Contradicts ~/shop/AGENTS.md:1", "│ Use npm.", "says the opposite")
	s.keys("x")
	s.expectFile("Use pnpm. [AGENTS.md] [Replace]")
	s.expectShown("-- Use npm.", "+- Use pnpm.")
}

func TestTheScreenFollowsAnEditor(t *testing.T) {
	s := open(t, newInbox(t, "One.", "Two."))
	edited := strings.Replace(strings.Replace(s.file(), "## Two.", "## Two, reworded.", 1), "- [ ] Reject", "* [X] Reject", 1)
	check(t, os.WriteFile(s.Inbox.Path, []byte(edited), 0o600))
	s.Update(watchMsg{})
	s.expectShown("Two, reworded.", "1 ticked")
}

func TestTheScreenNeverWritesUnderAnEditorThatAutosaves(t *testing.T) {
	s := open(t, newInbox(t, "One."))
	typing := s.file() + "\n## Half a ru"
	check(t, os.WriteFile(s.Inbox.Path, []byte(typing), 0o600))
	s.Update(watchMsg{})
	if s.expectShown("Half a ru"); s.file() != typing {
		t.Errorf("the file became\n%s", s.file())
	}
	s.keys("sa")
	s.expectFile("One. Half a ru [AGENTS.md]")
}

func TestAKeyDecidesOnlyOnWhatWasShown(t *testing.T) {
	s := open(t, newInbox(t, "One."))
	check(t, os.WriteFile(s.Inbox.Path, []byte(strings.Replace(s.file(), "[ ] Global instructions", "[x] Global", 1)), 0o600))
	s.keys("a")
	s.expectFile("One. [Global]")
	s.expectShown("that key did nothing")
}

func TestAProblemAndALongRewordingAreShownWhole(t *testing.T) {
	s := open(t, newInbox(t, "Start "+strings.Repeat("and more ", 12)))
	check(t, os.WriteFile(s.Inbox.Path, []byte(strings.ReplaceAll(s.file(), "[ ]", "[x]")), 0o600))
	s.Update(watchMsg{})
	s.keys("eEnd")
	s.expectShown("untick one", "\nStart and", "more End\n")
}

func TestEverySizeOfWindowIsFilledExactly(t *testing.T) {
	s := open(t, newInbox(t, "Use pnpm "+strings.Repeat("日本語 and a long tail ", 40), strings.Repeat("x", 500), "Short."))
	for _, size := range [][2]int{{40, 12}, {80, 24}, {119, 50}, {120, 12}, {250, 70}} {
		s.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
		for _, key := range "  s?qe\x1bb" {
			s.keys(string(key))
			lines := strings.Split(s.text(), "\n")
			if len(lines) != size[1] || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > size[0] }) {
				t.Fatalf("%v after %q:\n%s", size, key, s.text())
			}
		}
	}
}

func TestAnErrorCannotDriveTheTerminal(t *testing.T) {
	s := open(t, newInbox(t, "One."))
	s.accept(nil, errors.New("bad \x1b]0;title\a path"))
	if strings.Contains(s.draw(), "\x1b]") {
		t.Errorf("%q", s.draw())
	}
}

// Opening is a listing and one frame, so the two should cost about the same.
func BenchmarkOpen(b *testing.B) {
	var rules []string
	for n := range 5000 {
		rules = append(rules, fmt.Sprintf("Keep module %d free of globals.", n))
	}
	options := newInbox(b, rules...)
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			_, err := options.Inbox.Sync(b.Context())
			check(b, err)
		}
	})
	b.Run("review", func(b *testing.B) {
		for b.Loop() {
			open(b, options).draw()
		}
	})
}

func TestMChoosesASection(t *testing.T) {
	options := newInbox(t, "Lint first.")
	check(t, os.WriteFile(filepath.Join(options.Inbox.Here.Root, "AGENTS.md"), []byte("## Style\n* Be brief.\n## Tests\n1. Mock nothing.\n"), 0o600))
	s := open(t, options)
	s.keys("m\t\t\r")
	if text := s.text(); !strings.Contains(text, "+2. Lint first.") || !strings.Contains(s.file(), "AGENTS.md#Tests`") {
		t.Errorf("the screen shows\n%s\nand the inbox\n%s", text, s.file())
	}
}

func TestATeammatesWordsAreNotShownAsTheUsers(t *testing.T) {
	s := open(t, newInbox(t, "Lint first."))
	text := (&redact.Redactor{}).Redact
	ann := manifest.Speaker{Shared: true, Teammate: true, Person: "a", Name: text("Ann")}
	s.items[0].Evidence = []manifest.Evidence{
		{Speaker: ann, Session: transcripts.Identity{Agent: "pi", ID: "one"}, Sighting: manifest.Sighting{Quote: text("lint it first")}},
		{Session: transcripts.Identity{Agent: "pi", ID: "two"}, Sighting: manifest.Sighting{Quote: text("run the linter")}},
	}
	s.expectShown("(2 people) Lint first.", "Said by 2 people in 2 sessions", "teammate Ann, pi", "they   lint it first")
	s.keys("c")
	s.expectShown("you    run the linter")
}
