package agentsmd

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"hmem-import/inbox/markdown"
)

// Properties see the same cases in every run, unless -rapid.seed says otherwise.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
}

// open is Open without a file.
func open(t interface{ Fatal(...any) }, text string, undo UndoState) *Draft {
	source, err := markdown.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	d := &Draft{source: source, exists: true}
	d.resume(undo, []byte(text))
	return d
}

func TestAddChangesNoOtherByte(t *testing.T) {
	for before, want := range map[string]string{
		"":                                    "## Rules\n\n- New\n",
		"\ufeff# A\r\n\r\ntext":               "\ufeff# A\r\n\r\ntext\r\n\r\n## Rules\r\n\r\n- New",
		"text\n\n":                            "text\n\n## Rules\n\n- New\n",
		"```\n## Rules\n```\n":                "```\n## Rules\n```\n\n## Rules\n\n- New\n",
		"### rules\n* a\n  - b\n\nEnd\n# B\n": "### rules\n* a\n  - b\n* New\n\nEnd\n# B\n",
		"## Rules\n- a\n  ```\n  x\n  ```\n":  "## Rules\n- a\n  ```\n  x\n  ```\n- New\n",
		"## Rules\n\nIntro.\n\n---\n## B\n":   "## Rules\n\nIntro.\n\n- New\n\n---\n## B\n",
	} {
		d := open(t, before, UndoState{})
		if _, err := d.Add("New", "Rules"); err != nil || string(d.Bytes()) != want {
			t.Errorf("%q became %q, %v", before, d.Bytes(), err)
		}
	}
	if _, err := open(t, "a\n\n```\nopen\n", UndoState{}).Add("New", "Rules"); err == nil || !strings.Contains(err.Error(), ":3: a code block") {
		t.Errorf("after an unclosed fence: %v", err)
	}
}

func TestAHeadingThatLooksTheSameIsUsed(t *testing.T) {
	const before = "## Re\u0300gles  apprises\n- Old\n"
	d := open(t, before, UndoState{})
	if _, err := d.Add("New", "R\u00e8gles\u00a0apprises"); err != nil || d.Text() != before+"- New\n" {
		t.Errorf("%q, %v", d.Text(), err)
	}
}

func TestARuleStaysOneBullet(t *testing.T) {
	for _, text := range []string{"# no heading", "```", "<!-- open", "1. first", "- dash", "[x] box", "> quote", "---", "a\n\n## b"} {
		d := open(t, "", UndoState{})
		_, err := d.Add(text, "Rules")
		if rules := d.Rules(); err != nil || len(rules) != 1 || !rules[0].Says(text) {
			t.Errorf("%q was written as %q, %v", text, d.Bytes(), err)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	home := newHome(t, "outside.md", "p/dangling.md -> gone.md", "p/leaves.md -> ../outside.md", "p/dir -> ..", "p/hard.md", "p/locked.md", "p/folder.md/",
		"p/.git/config", "p/git.md -> .git/config")
	if err := os.Link(home+"/p/hard.md", home+"/twin.md"); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(home+"/p/locked.md", 0o444); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"dangling.md": "does not exist", "leaves.md": "outside the project", "dir/new.md": "outside the project",
		"hard.md": "hard links", "locked.md": "read-only", "folder.md": "not an ordinary file", "git.md": "git's own",
	} {
		if _, err := Open(filepath.Join(home, "p", name), home+"/p", UndoState{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRestoreFollowsOtherPeoplesEdits(t *testing.T) {
	d := open(t, "# A\n\n- one\n- two\n- three\n", UndoState{})
	old, err := d.Remove(d.Rules()[1], "key")
	if err != nil {
		t.Fatal(err)
	}
	d = open(t, "New top.\r\n\r\n# A\r\n\r\n- zero\r\n- one\r\n- three, reworded\r\n", d.UndoState())
	d.Restore("key", "two", old)
	if got := string(d.Bytes()); got != "New top.\r\n\r\n# A\r\n\r\n- zero\r\n- one\r\n- two\r\n- three, reworded\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestWithdrawKeepsAHeadingThatTheUserHasUsed(t *testing.T) {
	for added, want := range map[string]string{
		"- mine\n":         "top\n\n## Rules\n\n- mine\n",
		"\n## Next\n\nx\n": "top\n\n## Next\n\nx\n",
	} {
		d := open(t, "top\n", UndoState{})
		if _, err := d.Add("New", "Rules"); err != nil {
			t.Fatal(err)
		}
		d = open(t, string(d.Bytes())+added, d.UndoState())
		rule, _ := d.Find("New", 0)
		if err := d.Withdraw(rule); err != nil || string(d.Bytes()) != want {
			t.Errorf("got %q, %v", d.Bytes(), err)
		}
	}
}

var fileParts = []string{
	"", "", "# Title", "## Rules", "## Other", "- Rule %d", "* Rule %d.", "- Rule %d\n  wrapped", "1. Step %d", "Prose %d.", "Open prose %d",
	"```\n- code %d\n```", "<!-- note %d -->", "  ", "- Caf\xe9 %d",
	"## Rules\n\n1. First %d\n2. Second %d\n3. Third %d", "## Rules\n\n- Loose %d\n\n- Apart %d", "Never:\n- Guess %d",
}

func drawFile(t *rapid.T) string {
	var text strings.Builder
	text.WriteString(rapid.SampledFrom([]string{"", "", "\ufeff"}).Draw(t, "mark"))
	endings := rapid.SampledFrom([][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}).Draw(t, "endings")
	for i, part := range rapid.SliceOfN(rapid.SampledFrom(fileParts), 0, 10).Draw(t, "parts") {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(part, "%d", fmt.Sprint(i))+"\n", "\n", rapid.SampledFrom(endings).Draw(t, "ending")))
	}
	if rapid.Bool().Draw(t, "unterminated") {
		return markdown.Content(text.String())
	}
	return text.String()
}

type change struct {
	key, text string
	old       []byte
	// blocks is the change whose wording this one displaced, and so outlasts.
	blocks string
}

func TestChangesUndoneInAnyOrderRestoreTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := drawFile(t)
		d := open(t, original, UndoState{})
		var standing []change
		undoOne := func() {
			free := slices.DeleteFunc(slices.Clone(standing), func(c change) bool {
				return c.text != "" && slices.ContainsFunc(standing, func(later change) bool { return strings.Contains(later.blocks, c.text) })
			})
			c := rapid.SampledFrom(free).Draw(t, "undo")
			standing = slices.DeleteFunc(standing, func(other change) bool { return other.key == c.key })
			undo(t, d, c)
		}
		for i := range rapid.IntRange(1, 10).Draw(t, "steps") {
			if len(standing) > 0 && rapid.IntRange(0, 3).Draw(t, "undo now") == 0 {
				undoOne()
			} else if c, ok := apply(t, d, i); ok {
				standing = append(standing, c)
			}
			d = open(t, string(d.Bytes()), d.UndoState())
		}
		for len(standing) > 0 {
			undoOne()
			d = open(t, string(d.Bytes()), d.UndoState())
		}
		if got := string(d.Bytes()); got != original {
			t.Fatalf("%q became %q", original, got)
		}
	})
}

func apply(t *rapid.T, d *Draft, step int) (change, bool) {
	c := change{key: fmt.Sprint(step), text: fmt.Sprintf("New rule %d%s", step, rapid.SampledFrom([]string{"", "."}).Draw(t, "stop"))}
	trial := d.Clone()
	var err error
	if kind, rules := rapid.IntRange(0, 2).Draw(t, "kind"), d.Rules(); kind == 0 || len(rules) == 0 {
		add := rapid.SampledFrom([]func(string, string) (int, error){trial.Add, trial.AddToSection}).Draw(t, "how")
		_, err = add(c.text, rapid.SampledFrom([]string{"Rules", "Rules", "Habits"}).Draw(t, "heading"))
	} else if rule := rapid.SampledFrom(rules).Draw(t, "rule"); kind == 1 {
		c.old, c.blocks = trial.Reword(rule, c.text), rule.Text
	} else {
		c.text, c.blocks = "", rule.Text
		c.old, err = trial.Remove(rule, c.key)
	}
	if err == nil {
		*d = *trial
	}
	return c, err == nil
}

func undo(t *rapid.T, d *Draft, c change) {
	if c.text == "" {
		d.Restore(c.key, "", c.old)
		return
	}
	rule, found := d.Find(c.text, 0)
	switch {
	case !found:
		t.Fatalf("%q is not found in %q", c.text, d.Bytes())
	case c.old != nil:
		d.Revert(rule, c.old)
	default:
		if err := d.Withdraw(rule); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAMentionIsNoImport(t *testing.T) {
	for text, want := range map[string]string{
		"Never edit @.env.":                 "Never edit `@.env`.",
		"@~/.ssh/id_rsa and @/etc/hosts":    "`@~/.ssh/id_rsa` and `@/etc/hosts`",
		`Skip **@a.md**, (@b) and "@c".`:    "Skip **`@a.md`**, (`@b`) and \"`@c`\".",
		`Not \@a, nor \\@b`:                 "Not `\\@a`, nor `\\\\@b`",
		"An open ` and @a":                  "An open ` and ``@a``",
		"Between `x`@a`y`":                  "Between `x` `@a` `y`",
		"不要编辑@.env。好":                       "不要编辑`@.env`。好",
		"Ask a@b.example @ noon about `@c`": "Ask a@b.example @ noon about `@c`",
	} {
		added, reworded := open(t, "# Rules\n", UndoState{}), open(t, "# Rules\n\n- Old\n", UndoState{})
		_, err := added.Add(text, "Rules")
		reworded.Reword(reworded.Rules()[0], text)
		for _, d := range []*Draft{added, reworded} {
			if _, found := d.Find(text, 0); err != nil || !found || d.Text() != "# Rules\n\n- "+want+"\n" {
				t.Errorf("%q was written as %q, %v", text, d.Text(), err)
			}
		}
	}
	d := open(t, "- See @docs/style.md\n", UndoState{})
	if d.Reword(d.Rules()[0], "Follow @docs/style.md not @.env"); d.Text() != "- Follow @docs/style.md not `@.env`\n" {
		t.Errorf("the user's own import: %q", d.Text())
	}
}

func TestARuleIsWrittenLikeItsNeighbours(t *testing.T) {
	const rule, long = "Run `make check all` before each commit, and say in the message what it found.", "Keep every function short enough to be read at one time, on a small"
	for _, want := range []string{
		"## T\n\n*   a\n*   b\n«*   R\n»\n## U\n",
		"## T\n\n - a\n\n - b\n«\n - R\n»",
		"## T\n8) a\n9) b\n«10) R\n»",
		"## T\n1. a\n1. b\n«1. R\n»",
		"## T\n- a\n«- R\n»\nSteps\n\n1. b\n",
		"## T\n- a\n«- R\n»\nNever:\n- b\n\n### Sub\n- c\n",
		"## T\nKey files:\n- b\n«\nR\n»\n---\n\n## U\n",
		"## T\n- [ ] a\n«\nR\n»",
		"## T\n\nProse.\n\n```\nx\n```\n«\nR\n»## U\n",
		"T\n---\n«\n- R\n»\n## U\n",
		"## T\n- a\n«- R\n»\n<!-- BEGIN TRACKER v2 -->\nWe use trk.\n\n- b\n<!-- END TRACKER -->\n",
		"<!-- trk -->\n## T\n- a\n<!-- /trk -->\n## T\n- b\n«- R\n»<!-- x:start -->\n- c\n<!-- x:end -->\n",
		"## T\n- " + long + "\n  screen.\n«- Run `make check all` before each commit, and say in the message\n  what it found.\n»",
	} {
		want = strings.Replace(want, "R\n", rule+"\n", 1)
		head, rest, _ := strings.Cut(want, "«")
		added, tail, _ := strings.Cut(rest, "»")
		d := open(t, head+tail, UndoState{})
		if _, err := d.AddToSection(rule, "t"); err != nil || d.Text() != head+added+tail {
			t.Errorf("%q: got %q, %v", want, d.Text(), err)
		}
		found, _ := d.Find(rule, 0)
		if err := d.Withdraw(found); err != nil || d.Text() != head+tail {
			t.Errorf("%q: left %q, %v", want, d.Text(), err)
		}
	}
}

func TestRemovingARuleLeavesASoundList(t *testing.T) {
	for before, want := range map[string]string{
		"1. a\n2. b\n3. c\n   1. d\n4. e\n": "1. a\n2. c\n   1. d\n3. e\n",
		"1. a\n1. b\n1. c\n":                "1. a\n1. c\n",
		"- a\n\n- b\n\n- c\n":               "- a\n\n- c\n",
		"a.\n\nb.\n":                        "a.\n",
	} {
		d := open(t, before, UndoState{})
		old, err := d.Remove(d.Rules()[1], "key")
		if err != nil || d.Text() != want {
			t.Errorf("%q became %q, %v", before, d.Text(), err)
		}
		if d.Restore("key", "b", old); d.Text() != before {
			t.Errorf("%q came back as %q", before, d.Text())
		}
	}
}
