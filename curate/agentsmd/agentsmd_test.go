package agentsmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/opencode/opencodetest"
	"hmem-import/transcripts/pi"
)

var agents = agent.List{pi.New(), copilot.New(), opencode.New()}

// newHome makes a home directory with files, folders ("dir/") and links ("name -> target").
func newHome(t *testing.T, paths ...string) string {
	t.Helper()
	home := testkit.Home(t)
	for _, path := range paths {
		name, target, isLink := strings.Cut(path, " -> ")
		err := os.MkdirAll(filepath.Dir(home+"/"+name), 0o755)
		if isLink {
			err = os.Symlink(target, filepath.Join(home, name))
		} else if !strings.HasSuffix(name, "/") {
			err = os.WriteFile(filepath.Join(home, name), []byte("- Rule of "+name+"\n"), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func names(files []File) string {
	var paths []string
	for _, file := range files {
		paths = append(paths, ShortPath(file.Path))
	}
	return strings.Join(paths, " ")
}

func TestEachAgentLoadsItsOwnChain(t *testing.T) {
	home := newHome(t, ".pi/agent/AGENTS.md", ".copilot/AGENTS.md", ".copilot/copilot-instructions.md", ".claude/CLAUDE.md",
		"AGENTS.md", "p/.git/", "p/AGENTS.override.md", "p/AGENTS.md", "p/CLAUDE.md", "p/.github/instructions/go.instructions.md",
		"p/a/CLAUDE.md", "p/a/b/AGENTS.md", "p/a/b/CLAUDE.md", "p/a/b/below/AGENTS.md")
	dir := filepath.Join(home, "p/a/b")
	for a, want := range map[agent.Agent]string{
		pi.New():       "~/.pi/agent/AGENTS.md ~/AGENTS.md ~/p/AGENTS.override.md ~/p/a/CLAUDE.md ~/p/a/b/AGENTS.md",
		copilot.New():  "~/.copilot/copilot-instructions.md ~/p/AGENTS.md ~/p/CLAUDE.md ~/p/.github/instructions/go.instructions.md ~/p/a/CLAUDE.md ~/p/a/b/AGENTS.md ~/p/a/b/CLAUDE.md",
		opencode.New(): "~/.claude/CLAUDE.md ~/p/AGENTS.md ~/p/a/b/AGENTS.md",
	} {
		if got := names(Chain(a, dir)); got != want {
			t.Errorf("%s loads %s", a.Agent(), got)
		}
	}
	if got := names(Unloaded(agents, dir)); got != "~/.copilot/AGENTS.md" {
		t.Errorf("unloaded: %s", got)
	}
	rules, err := InForce(agents, dir)
	i := slices.IndexFunc(rules, func(r Rule) bool { return r.Text == "Rule of p/AGENTS.md" })
	if err != nil || len(rules) != 11 || !slices.Equal(rules[i].Agents, []string{"copilot", "opencode"}) || rules[i].Global || !rules[0].Global {
		t.Errorf("in force: %+v, %v", rules, err)
	}
}

func describe(targets []Target) string {
	var parts []string
	for _, target := range targets {
		parts = append(parts, fmt.Sprint(ShortPath(target.Path), target.Agents, target.Note != ""))
	}
	return strings.Join(parts, "; ")
}

func TestProjectTargetsAreSeenAndHideNothing(t *testing.T) {
	for want, files := range map[string][]string{
		"~/p/AGENTS.md[pi copilot opencode] false":                               {},
		"~/p/CLAUDE.md[pi copilot opencode] true":                                {"p/CLAUDE.md"},
		"~/p/AGENTS.md[pi opencode] false":                                       {"p/CLAUDE.md", "p/AGENTS.md -> CLAUDE.md", ".pi/agent/", ".config/opencode/"},
		"~/p/AGENTS.override.md[pi] true":                                        {"p/AGENTS.override.md", "p/AGENTS.md", ".pi/agent/"},
		"~/p/AGENTS.override.md[pi] true; ~/p/AGENTS.md[copilot opencode] false": {"p/AGENTS.override.md", "p/AGENTS.md"},
		"~/p/CLAUDE.md[opencode] true":                                           {"p/sub/CLAUDE.md", ".config/opencode/"},
		"~/p/AGENTS.md[opencode] true":                                           {"p/CONTEXT.md", ".config/opencode/"},
		"~/p/AGENTS.md[copilot] true":                                            {"p/AGENTS.md -> gone.md", "p/CLAUDE.md", ".copilot/"},
	} {
		home := newHome(t, append(files, "p/.git/", "p/sub/")...)
		if got := describe(ProjectTargets(agents, home+"/p", home+"/p/sub")); got != want {
			t.Errorf("with %v: %s", files, got)
		}
	}
}

func TestGlobalTargets(t *testing.T) {
	for want, files := range map[string][]string{
		"": {},
		"~/.pi/agent/AGENTS.md[pi] false; ~/.copilot/copilot-instructions.md[copilot] false": {".pi/agent/", ".copilot/AGENTS.md"},
		"~/.pi/agent/CLAUDE.md[pi] true; ~/.claude/CLAUDE.md[opencode] true":                 {".pi/agent/CLAUDE.md", ".claude/CLAUDE.md", ".local/share/opencode/"},
		"~/.pi/agent/AGENTS.md[pi copilot] false":                                            {".pi/agent/AGENTS.md", ".copilot/copilot-instructions.md -> ../.pi/agent/AGENTS.md"},
	} {
		newHome(t, files...)
		if got := describe(GlobalTargets(agents)); got != want {
			t.Errorf("with %v: %s", files, got)
		}
	}
}

func TestOpenCode2KnowsNoClaudeMD(t *testing.T) {
	home := newHome(t, ".local/share/opencode/", ".claude/CLAUDE.md", "src/AGENTS.md", "src/p/.git/", "src/p/CLAUDE.md")
	root := home + "/src/p"
	if got := names(Chain(opencode.New(), root)); got != "~/.claude/CLAUDE.md ~/src/p/CLAUDE.md" {
		t.Errorf("version 1 loads %s", got)
	}
	if err := opencodetest.Exec(home+"/.local/share/opencode/opencode.db", "CREATE TABLE session_v2 (id)"); err != nil {
		t.Fatal(err)
	}
	if got := names(Chain(opencode.New(), root)); got != "~/src/AGENTS.md" {
		t.Errorf("version 2 loads %s", got)
	}
	if got := describe(GlobalTargets(agents)); got != "~/.config/opencode/AGENTS.md[opencode] false" {
		t.Errorf("global: %s", got)
	}
	if targets := ProjectTargets(agents, root, root); targets[0].Path != root+"/CLAUDE.md" || !slices.Equal(targets[0].Bridges, []Bridge{{opencode.New(), root + "/AGENTS.md", true}}) {
		t.Errorf("project: %+v", targets)
	}
}

const mixedFile = `---
applyTo: "**"
---
# Shop

Use pnpm, e.g.
for installs. Never npm.
Keep it short.

## Tests

- Run ` + "`make test`" + `
  before a commit.
  1. [ ] Nested rule

` + "```sh\n- not a rule\n```" + `

<!-- nor this -->

| Tool | Use |
|---|---|
| rg | searching |
`

func TestRulesHaveTheirLines(t *testing.T) {
	want := []string{
		"6-7 Shop false Use pnpm, e.g. for installs. Never npm.", "8-8 Shop false Keep it short.",
		"12-13 Tests true Run `make test` before a commit.", "14-14 Tests true Nested rule", "24-24 Tests false | rg | searching |",
	}
	for _, saved := range []string{mixedFile, strings.ReplaceAll(mixedFile, "1. ", "1.\u00a0"), "\ufeff" + strings.ReplaceAll(mixedFile, "\n", "\r\n")} {
		rules := open(t, saved, UndoState{}).Rules()
		var got []string
		for _, r := range rules {
			got = append(got, fmt.Sprintf("%d-%d %s %v %s", r.Line, r.EndLine, r.Section, r.Bullet, r.Text))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got\n%s", strings.Join(got, "\n"))
		}
		if got := rules[0].Sentences(); !slices.Equal(got, []string{"Use pnpm, e.g. for installs.", "Never npm."}) {
			t.Errorf("sentences: %q", got)
		}
	}
}

func TestImportsAreFollowedInsideTheProjectAndOutsideCode(t *testing.T) {
	home := newHome(t, "p/.git/", "p/docs/deep.md", "p/span.md", "p/fence.md", "p/mail.md", "p/.env", "private.md", "p/link.md -> ../private.md")
	testkit.WriteFile(t, home+"/p/docs/rules.md", "@deep.md\n@../AGENTS.md\n")
	testkit.WriteFile(t, home+"/p/AGENTS.md",
		"See @docs/rules.md, `@span.md` and a@mail.md.\n\n```\n@fence.md\n```\n\n@.env\n@../private.md\n@~/private.md\n@link.md\n@gone.md\n")
	if got := names(Chain(copilot.New(), home+"/p")); got != "~/p/AGENTS.md ~/p/docs/rules.md ~/p/docs/deep.md ~/p/.env" {
		t.Errorf("loaded: %s", got)
	}
	rules, err := InForce(agents, home+"/p")
	if err != nil || len(rules) != 2 || rules[1].Text != "Rule of p/docs/deep.md" || !slices.Equal(rules[1].Agents, []string{"copilot"}) {
		t.Errorf("in force: %+v, %v", rules, err)
	}
}

func TestOpenCodesMovedSettingsTakeTheGlobalRules(t *testing.T) {
	home := newHome(t, ".config/opencode/AGENTS.md", "job/AGENTS.md")
	t.Setenv("OPENCODE_CONFIG_DIR", home+"/job")
	if got := describe(GlobalTargets(agents)) + " " + names(Chain(opencode.New(), "")); got != "~/job/AGENTS.md[opencode] false ~/job/AGENTS.md" {
		t.Error(got)
	}
}
