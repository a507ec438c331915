package curate

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/inbox"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
)

// oneFileAgent loads a file of one name, and may follow its imports.
type oneFileAgent struct {
	base
	file    string
	imports bool
}

type base = agent.Agent

func (oneFileAgent) Agent() transcripts.Agent { return "other" }

func (a oneFileAgent) Instructions(_ agent.Files, dir string) agent.Instructions {
	path := filepath.Join(dir, a.file)
	if a.imports {
		return agent.Instructions{Project: []string{path}, ImportDepth: 1, Bridge: path}
	}
	return agent.Instructions{Project: []string{path}}
}

func bridgeFixture(t *testing.T, file string, imports bool) *fixture {
	d := newFixture(t)
	d.write(".pi/agent/settings.json", "{}")
	d.Agents = agent.List{pi.New(), oneFileAgent{pi.New(), file, imports}}
	return d
}

func TestAnImportBridgeStaysUntilTheLastRuleIsUndone(t *testing.T) {
	for _, c := range []struct{ file, before, after string }{
		{"OTHER.md", noFile, "@AGENTS.md\n"},
		{"OTHER.md", "", "@AGENTS.md\n"},
		{"OTHER.md", "\ufeff# Shop\r\n- Ours.", "\ufeff@AGENTS.md\r\n\r\n# Shop\r\n- Ours."},
		{".other/RULES.md", "---\na: b\n---\nOurs.\n", "---\na: b\n---\n@../AGENTS.md\n\nOurs.\n"},
		{"OTHER.md", "See @./AGENTS.md.\n", "See @./AGENTS.md.\n"},
	} {
		d := bridgeFixture(t, c.file, true)
		if c.before != noFile {
			d.write("shop/"+c.file, c.before)
		}
		first, second := d.promoted("Use pnpm.", inbox.AgentsMD), d.promoted("Name tests well.", inbox.AgentsMD)
		d.expect("shop/"+c.file, c.after)
		d.undone(first)
		d.expect("shop/"+c.file, c.after)
		d.undone(second)
		d.expect("shop/"+c.file, c.before)
		d.expect("shop/AGENTS.md", noFile)
	}
}

func TestAnAgentWithoutImportsGetsALink(t *testing.T) {
	d := bridgeFixture(t, "AGENTS.md", false)
	d.write("shop/CLAUDE.md", "- Ours.\n")
	ids := d.listed("Use pnpm.", "Name tests well.")
	d.approve(ids[0], inbox.AgentsMD)
	d.approve(ids[1], inbox.AgentsMD)
	plan := d.promoteTicks()
	if len(plan.Files) != 2 || !strings.Contains(plan.Files[1].Diff.String(), "link to CLAUDE.md") {
		t.Errorf("files = %+v", plan.Files)
	}
	d.undone(ids[0])
	d.expect("shop/AGENTS.md", "- Ours.\n\n## Rules\n\n- Name tests well.\n")
	d.undone(ids[1])
	d.expect("shop/CLAUDE.md", "- Ours.\n")
	if _, err := os.Lstat(d.path("shop/AGENTS.md")); err == nil {
		t.Error("the link is left")
	}
}

func TestABridgeIsInTheDiffAndOnlyForAnAgentThatRunsHere(t *testing.T) {
	d := bridgeFixture(t, "OTHER.md", true)
	d.Runs = func(context.Context, agent.Agent, project.Project) bool { return false }
	d.promoted("Use pnpm.", inbox.AgentsMD)
	d.expect("shop/OTHER.md", noFile)
	d.Runs = nil
	d.approve(d.listed("Name tests well.")[0], inbox.AgentsMD)
	if plan := d.promoteTicks(); len(plan.Files) != 2 || !strings.Contains(plan.Files[1].Diff.String(), "+@AGENTS.md") || plan.OnlyAddsProjectRules() {
		t.Errorf("files = %+v", plan.Files)
	}
}

func TestABridgeThatCannotBeMadeIsAWarning(t *testing.T) {
	d := bridgeFixture(t, "OTHER.md", true)
	d.write("elsewhere.md", "Theirs.\n")
	d.check(os.Symlink(d.path("elsewhere.md"), d.path("shop/OTHER.md")))
	d.expectText(strings.Join(d.attempt("Use pnpm.", inbox.AgentsMD).Warnings, "\n"), "will not see this rule", "outside the project")
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm.\n")
	d.expect("elsewhere.md", "Theirs.\n")
}

func TestOnlyWhatIsLoadedAtTheStartIsChargedToTheBudget(t *testing.T) {
	d := newFixture(t)
	d.write(".copilot/config.json", "{}")
	d.settings.Budget = 1000
	long := strings.Repeat("- A rule.\n", 100)
	d.write("shop/.github/instructions/go.instructions.md", "---\napplyTo: \"**/*.go\"\n---\n"+long)
	d.write("shop/.claude/rules/py.md", "---\npaths:\n  - \"**/*.py\"\n---\n"+long)
	d.promoted("Use pnpm.", inbox.AgentsMD)
	d.write("shop/docs/rules.md", long)
	d.write("shop/CLAUDE.md", "@docs/rules.md\n")
	d.expectText(d.attempt("Name tests well.", inbox.AgentsMD).Error, "over the budget", "docs/rules.md")
}
