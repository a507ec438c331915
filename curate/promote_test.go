package curate

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"hmem-import/curate/internal/compare"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

func TestPromoteKeepsEarlierRulesAndEveryOtherByte(t *testing.T) {
	d := newFixture(t)
	const own = "\ufeff# Shop\r\n\r\nOur  own text.\t\r\n"
	d.write("shop/AGENTS.md", own)
	d.promoted("Use pnpm.", inbox.AgentsMD)
	reworded := d.promoted("Run the linter.", inbox.AgentsMD)
	d.edit("shop/AGENTS.md", "the linter", "`make lint`")
	id := d.listed("Never edit *.gen.ts or <Generated> files.")[0]
	d.approve(id, inbox.AgentsMD, inbox.Hindsight)
	d.promoteTicks()
	want := own + "\r\n## Rules\r\n\r\n- Use pnpm.\r\n- Run `make lint`.\r\n- Never edit *.gen.ts or <Generated> files.\r\n"
	d.expect("shop/AGENTS.md", want)
	d.expect("server/"+id, "Never edit *.gen.ts or <Generated> files.")
	d.expectOpen()

	d.expectText(d.takeBack(reworded), "reworded or deleted since")
	d.expect("shop/AGENTS.md", want)
}

func TestPromoteWritesThroughLinksAndKeepsTheMode(t *testing.T) {
	d := newFixture(t)
	d.write("shop/docs/rules.md", "# Rules\n")
	d.check(os.Chmod(d.path("shop/docs/rules.md"), 0o664))
	d.check(os.Symlink("docs/rules.md", d.path("shop/AGENTS.md")))
	d.write(".pi/agent/AGENTS.md", "Mine.\n")
	d.write(".copilot/settings.json", "{}")
	d.write(".config/opencode/opencode.json", "{}")
	d.check(os.Symlink(d.path(".pi/agent/AGENTS.md"), d.path(".config/opencode/AGENTS.md")))

	id := d.promoted("Use pnpm.", inbox.AgentsMD, inbox.Global)
	d.expect("shop/docs/rules.md", "# Rules\n\n- Use pnpm.\n")
	d.expect(".pi/agent/AGENTS.md", "Mine.\n\n## Rules\n\n- Use pnpm.\n")
	d.expect(".copilot/copilot-instructions.md", "## Rules\n\n- Use pnpm.\n")
	for _, link := range []string{"shop/AGENTS.md", ".config/opencode/AGENTS.md"} {
		_, err := os.Readlink(d.path(link))
		d.check(err)
	}
	if info, err := os.Stat(d.path("shop/AGENTS.md")); err != nil || info.Mode().Perm() != 0o664 {
		t.Errorf("mode: %v, %v", info, err)
	}
	_, err := d.Undo(d.ctx, inbox.Global, id)
	d.check(err)
	d.expect(".pi/agent/AGENTS.md", "Mine.\n")
	d.expect(".copilot/copilot-instructions.md", noFile)
	d.expect("shop/docs/rules.md", "# Rules\n\n- Use pnpm.\n")
}

func TestPromoteNeverHidesClaudeMD(t *testing.T) {
	d := newFixture(t)
	d.write("shop/CLAUDE.md", "Ours.\n")
	d.expectText(strings.Join(d.attempt("Use pnpm.", inbox.AgentsMD).Warnings, ""), "a new AGENTS.md would hide ~/shop/CLAUDE.md")
	d.expect("shop/CLAUDE.md", "Ours.\n\n## Rules\n\n- Use pnpm.\n")
	d.expect("shop/AGENTS.md", noFile)
}

func TestAChosenFileHidesNothingAndIsKnownToBeLoaded(t *testing.T) {
	for _, c := range []struct{ present, chosen, refusal, warning string }{
		{"CLAUDE.md", "AGENTS.md", "would hide ~/shop/CLAUDE.md", ""},
		{"api/CLAUDE.md", "api/AGENTS.md", "would hide ~/shop/api/CLAUDE.md", ""},
		{"AGENTS.md", "AGENTS.override.md", "would hide ~/shop/AGENTS.md", ""},
		{"AGENTS.md", "docs/rules.md", "", "no agent loads"},
		{"AGENTS.md", "api/AGENTS.md", "", ""},
		{"AGENTS.md", ".github/instructions/api.instructions.md", "", ""},
	} {
		d := newFixture(t)
		d.write("shop/"+c.present, "Ours.\n")
		d.settings.File = d.path("shop/" + c.chosen)
		entry := d.attempt("Use pnpm.", inbox.AgentsMD)
		warnings, refused := strings.Join(entry.Warnings, ""), d.read("shop/"+c.chosen) == noFile
		if refused != (c.refusal != "") || !strings.Contains(entry.Error, c.refusal) || (warnings == "") != (c.warning == "") || !strings.Contains(warnings, c.warning) {
			t.Errorf("%s beside %s: error %q, warnings %q", c.chosen, c.present, entry.Error, warnings)
		}
	}
}

func TestPromoteWritesToTheWorktreeInUse(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "- Use npm.\n")
	id := d.hand("Use pnpm, not npm.")
	d.write("shop/.git/worktrees/fix/commondir", "../..\n")
	d.write("shop/.git/worktrees/fix/HEAD", "ref: refs/heads/fix\n")
	d.write("fix/.git", "gitdir: "+d.path("shop/.git/worktrees/fix")+"\n")
	d.write("fix/AGENTS.md", "- Use npm.\n")
	d.enter("fix")
	d.approve(id, inbox.AgentsMD, inbox.Replace)
	d.promoteTicks()
	d.expect("fix/AGENTS.md", "- Use pnpm, not npm.\n")
	d.expect("shop/AGENTS.md", "- Use npm.\n")
}

func TestPromoteStopsOnlyTheEntryWhoseFileIsUnsafe(t *testing.T) {
	for want, spoil := range map[string]func(d *fixture, file string) error{
		"read-only":           func(_ *fixture, file string) error { return os.WriteFile(file, []byte("Ours.\n"), 0o444) },
		"does not exist":      func(_ *fixture, file string) error { return os.Symlink("gone.md", file) },
		"outside the project": func(d *fixture, file string) error { return os.Symlink(d.path("other.md"), file) },
		"hard links":          func(d *fixture, file string) error { return os.Link(d.path("other.md"), file) },
	} {
		d := newFixture(t)
		d.write("other.md", "Ours.\n")
		d.check(spoil(d, d.path("shop/AGENTS.md")))
		before := d.read("shop/AGENTS.md")
		ids := d.listed("Use pnpm.", "Run the linter.")
		d.approve(ids[0], inbox.AgentsMD)
		d.approve(ids[1], inbox.Hindsight)
		d.expectText(d.promoteTicks().Entries[0].Error, "~/shop/AGENTS.md", want)
		d.expect("shop/AGENTS.md", before)
		d.expect("server/"+ids[1], "Run the linter.")
		d.expectOpen(ids[0])
		d.expectText(d.entry(ids[0]), "[x] AGENTS.md")
	}
}

func TestPromoteKeepsPrivateThingsOutOfASharedFile(t *testing.T) {
	d := newFixture(t)
	d.write(".pi/agent/settings.json", "{}")
	for text, want := range map[string]string{
		"Load " + d.path("shop/db/seed.sql") + " first.": "the relative path db/seed.sql",
		"Read `/Users/ana/notes.md`":                     "/Users/ana/notes.md is in a home directory",
		`Use C:\Users\ana\bin`:                           `C:\Users\ana\bin`,
		"See ~/notes/shop.md":                            "tick Global instructions",
	} {
		entry := d.attempt(text, inbox.AgentsMD)
		d.expectText(entry.Error, want)
		_, err := d.SetTicks(d.ctx, entry.ID, inbox.Global)
		d.check(err)
		d.promoteTicks()
		d.expectText(d.read(".pi/agent/AGENTS.md"), text)
	}
	secret := "ghp_" + strings.Repeat("aB3dE6", 6)
	id := d.listed("Log in first.")[0]
	d.editEntry(id, "first.", "with "+secret)
	d.approve(id, inbox.AgentsMD, inbox.Hindsight)
	d.expectText(d.promoteTicks().Entries[0].Error, "secret")
	d.expectText(d.entry(id), secret)
	d.expect("shop/AGENTS.md", noFile)
	if strings.Contains(d.read("state/manifest.db")+d.read("state/manifest.db-wal")+d.read("server/"+id), secret) {
		t.Error("the secret has left the inbox")
	}
	for _, text := range []string{"Pages live in src/home/index.ts", "Caches go in ~/.cache/shop", "See https://a.example/home/docs"} {
		d.promoted(text, inbox.AgentsMD)
	}
}

func TestPromoteRefusesToOverfillTheChain(t *testing.T) {
	d := newFixture(t)
	d.settings.Budget = 32 << 10
	filler := func(size int) string { return "- " + strings.Repeat("x", size-3) + "\n" }
	d.write("shop/AGENTS.md", filler(30<<10))
	d.write("shop/api/AGENTS.md", filler(2<<10))
	d.settings.File = d.path("shop/api/AGENTS.md")
	d.expectText(d.attempt("Use pnpm.", inbox.AgentsMD).Error,
		"over the budget of 32768", "30720  ~/shop/AGENTS.md", "~/shop/api/AGENTS.md", "could be shortened or retired", "~/shop/AGENTS.md:1")
	d.expect("shop/api/AGENTS.md", filler(2<<10))

	d.write("shop/AGENTS.md", filler(29<<10))
	d.promoteTicks()
	d.expect("shop/api/AGENTS.md", filler(2<<10)+"\n## Rules\n\n- Use pnpm.\n")
}

func TestPromoteMergesADuplicate(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "- Always use `pnpm`, not npm\n")
	entry := d.attempt("Use pnpm, not npm.", inbox.AgentsMD)
	if entry.Steps[0].Action != manifest.MergeRule {
		t.Fatalf("%+v", entry)
	}
	d.undone(entry.ID)
	d.expect("shop/AGENTS.md", "- Always use `pnpm`, not npm\n")

	// A line that two promotions share goes with the last of them.
	first, second := d.promoted("Run the linter.", inbox.AgentsMD), d.promoted("Always run the linter.", inbox.AgentsMD)
	d.undone(first)
	d.expect("shop/AGENTS.md", "- Always use `pnpm`, not npm\n\n## Rules\n\n- Run the linter.\n")
	d.undone(second)
	d.expect("shop/AGENTS.md", "- Always use `pnpm`, not npm\n")
}

func TestPromoteMergesNothingThatSaysMore(t *testing.T) {
	d := newFixture(t)
	for _, text := range []string{
		"Rule 1", "Rule 2", "Rule A", "Rule B", "First rule.", "Second rule.", "Use Node 20.", "Use Node 22.", "Never edit src/gen.", "Never edit src/api.",
		"Run make test before a commit.", "Run make lint before a commit.", "Keep lines under 80 characters.", "Keep functions under 80 lines.",
		"Always run check one.", "Always run check two.", "Use pnpm.", "Use pnpm in CI too.", "Write tests.", "Write docs.",
		"Rebase before pushing to main.", "Rebase before pushing.", "Keep coverage > 80.", "Keep coverage >= 80.", "Show prices in $.", "Show prices in €.",
		"Run `make test-all`.", "Run `make test`.", "Copy dev to prod.", "Copy prod to dev.", "Use pnpm, not npm.", "Never run npm install.",
		"Prices are in cents.", "Never use floats for money in this repo, amounts are always integer cents.",
	} {
		refusal := d.attempt(text, inbox.AgentsMD).Error
		if !strings.Contains(d.read("shop/AGENTS.md"), "- "+text+"\n") && !strings.Contains(refusal, "says the opposite") {
			t.Errorf("%q was taken for a duplicate", text)
		}
	}
}

func TestPromoteReadsAnItemWithItsLeadIn(t *testing.T) {
	const banned = "Never do these:\n- Squash commits.\n- Use npm.\n"
	d := newFixture(t)
	d.write("shop/AGENTS.md", banned)
	d.promoted("Don't use npm.", inbox.AgentsMD)
	d.expect("shop/AGENTS.md", banned)
	id := d.promoted("Squash commits.", inbox.AgentsMD, inbox.Replace)
	d.expect("shop/AGENTS.md", "Never do these:\n- Use npm.\n\n## Rules\n\n- Squash commits.\n")
	d.undone(id)
	d.expect("shop/AGENTS.md", banned)
}

func TestAStoredVerdictRelatesAnEntryAndNeverKeepsItOut(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "- Use pnpm, not npm.\n")
	verdicts := &compare.Verdicts{}
	verdicts.Set("Use pnpm, not npm.", "Never run npm install.", manifest.Duplicate)
	verdicts.Set("Use pnpm, not npm.", "Install with yarn.", manifest.Conflict)
	d.check(verdicts.Save(d.ctx, d.Manifest))
	d.expectText(strings.Join(d.attempt("Never run npm install.", inbox.AgentsMD).Warnings, ""), "repeats ~/shop/AGENTS.md:1")
	d.promoted("Install with yarn.", inbox.AgentsMD, inbox.Replace)
	d.expect("shop/AGENTS.md", "- Install with yarn.\n\n## Rules\n\n- Never run npm install.\n")
}

func TestPromoteReplacesOnlyWhenAsked(t *testing.T) {
	d := newFixture(t)
	const original = "# Shop\n\n*  Use\n   npm.\n*  Write tests.\n"
	d.write("shop/AGENTS.md", original)
	d.force = true
	beside := d.attempt("Use pnpm, not npm.", inbox.AgentsMD)
	d.force = false
	d.expectText(strings.Join(beside.Warnings, ""), "contradicts ~/shop/AGENTS.md:3")
	d.expect("shop/AGENTS.md", original+"\n## Rules\n\n- Use pnpm, not npm.\n")
	d.undone(beside.ID)

	pnpm := d.promoted("Use pnpm, not npm.", inbox.AgentsMD, inbox.Replace, inbox.Hindsight)
	d.expect("shop/AGENTS.md", "# Shop\n\n*  Use pnpm, not npm.\n*  Write tests.\n")
	yarn := d.promoted("Use yarn, not pnpm.", inbox.AgentsMD, inbox.Replace, inbox.Hindsight)
	d.expect("server/"+pnpm, noFile)
	d.expectText(d.takeBack(pnpm), "replaced by "+yarn)
	d.expect("shop/AGENTS.md", "# Shop\n\n*  Use yarn, not pnpm.\n*  Write tests.\n")
	d.undone(yarn)
	d.expect("server/"+pnpm, "Use pnpm, not npm.")
	d.undone(pnpm)
	d.expect("shop/AGENTS.md", original)
	d.expect("server/"+pnpm, noFile)
}

func TestPromoteReplacesEveryAgentsCopyOfTheOldRule(t *testing.T) {
	const old, other = "- Use npm.\n", "- Be brief.\n"
	globals, ours := []string{".pi/agent/AGENTS.md", ".copilot/copilot-instructions.md"}, []string{"shop/AGENTS.md", "shop/CLAUDE.md"}
	for _, c := range []struct {
		files []string
		to    inbox.Choice
	}{{globals, inbox.Global}, {ours, inbox.AgentsMD}, {ours, inbox.Hindsight}} {
		d := newFixture(t)
		for _, file := range c.files {
			d.write(file, old+other)
		}
		entry := d.attempt("Use pnpm, not npm.", c.to, inbox.Replace)
		if len(entry.Warnings) > 0 {
			t.Errorf("to %s: warnings %q", c.to, entry.Warnings)
		}
		for _, file := range c.files {
			if got := d.read(file); strings.Contains(got, old) || !strings.Contains(got, other) {
				t.Errorf("to %s: %s holds %q", c.to, file, got)
			}
		}
		d.undone(entry.ID)
		for _, file := range c.files {
			d.expect(file, old+other)
		}
	}
}

func TestPromoteSaysWhereAContradictedNoteStays(t *testing.T) {
	d := newFixture(t)
	old := d.promoted("Use npm, not pnpm.", inbox.AgentsMD, inbox.Hindsight)
	d.expectText(strings.Join(d.attempt("Use pnpm, not npm.", inbox.Hindsight).Warnings, ""), "undo "+old+" --from hindsight")
	d.expect("server/"+old, "Use npm, not pnpm.")
}

func TestPromoteReplacesOnlyTheContradictedPartOfProseOrATable(t *testing.T) {
	for original, left := range map[string]string{
		"This is a shop. Use npm. Prices are in cents.\n":      "This is a shop. Prices are in cents.\n",
		"Use npm.  Prices are\nin cents.\n":                    "Prices are\nin cents.\n",
		"> Prices are in cents. Use\n> npm.\n":                 "> Prices are in cents.\n",
		"This is\na shop. Use\nnpm. Émile sets\nthe prices.\n": "This is\na shop. Émile sets\nthe prices.\n",
		"| Rule |\n|---|\n| Use npm. |\n| Be brief. |\n":       "| Rule |\n|---|\n| Be brief. |\n",
	} {
		d := newFixture(t)
		d.write("shop/AGENTS.md", original)
		verdicts := &compare.Verdicts{}
		verdicts.Set("| Use npm. |", "Use pnpm, not npm.", manifest.Conflict)
		d.check(verdicts.Save(d.ctx, d.Manifest))
		id := d.promoted("Use pnpm, not npm.", inbox.AgentsMD, inbox.Replace)
		d.expect("shop/AGENTS.md", left+"\n## Rules\n\n- Use pnpm, not npm.\n")
		d.undone(id)
		d.expect("shop/AGENTS.md", original)
	}
}

func TestPromoteCarriesOutProposals(t *testing.T) {
	const agents, claude = "- Lint.\n- Be brief.\n- Lint.\n- Run seed.sh.\n", "- Use pnpm.\n"
	for name, test := range map[string]struct {
		proposal       Proposal
		agents, claude string
	}{
		"reword": {Proposal{Kind: manifest.ProposeReword, Text: "Be very brief.", Remove: []manifest.OldRule{{File: "AGENTS.md", Line: 2, Text: "Be brief."}}},
			"- Lint.\n- Be very brief.\n- Lint.\n- Run seed.sh.\n", claude},
		"retire": {Proposal{Kind: manifest.ProposeRetire, Remove: []manifest.OldRule{{File: "AGENTS.md", Line: 4, Text: "Run seed.sh."}}},
			"- Lint.\n- Be brief.\n- Lint.\n", claude},
		"stored move": {Proposal{Kind: "move", Remove: []manifest.OldRule{{File: "CLAUDE.md", Line: 1, Text: "Use pnpm."}}},
			agents + "\n## Rules\n\n- Use pnpm.\n", claude},
		"merge across files": {Proposal{Kind: manifest.ProposeMerge, Remove: []manifest.OldRule{{File: "CLAUDE.md", Line: 1, Text: "Use pnpm."}}},
			agents + "\n## Rules\n\n- Use pnpm.\n", ""},
		"merge naming both": {Proposal{Kind: manifest.ProposeMerge, Remove: []manifest.OldRule{{File: "AGENTS.md", Line: 1, Text: "Lint."}, {File: "AGENTS.md", Line: 3, Text: "Lint."}}},
			"- Lint.\n- Be brief.\n- Run seed.sh.\n", claude},
		"merge naming the twin": {Proposal{Kind: manifest.ProposeMerge, Remove: []manifest.OldRule{{File: "AGENTS.md", Line: 3, Text: "Lint."}}},
			"- Lint.\n- Be brief.\n- Run seed.sh.\n", claude},
	} {
		t.Run(name, func(t *testing.T) {
			d := newFixture(t)
			d.write("shop/AGENTS.md", agents)
			d.write("shop/CLAUDE.md", claude)
			proposal := test.proposal
			proposal.Project, proposal.Why = d.Here.Root, "Because."
			for i := range proposal.Remove {
				proposal.Remove[i].File = d.path("shop/" + proposal.Remove[i].File)
			}
			ids, err := d.Propose(d.ctx, proposal, proposal)
			d.check(err)
			d.expectOpen(ids[0])
			d.approve(ids[0], inbox.AgentsMD)
			d.promoteTicks()
			d.expect("shop/AGENTS.md", test.agents)
			d.expect("shop/CLAUDE.md", test.claude)
			d.undone(ids[0])
			d.expect("shop/AGENTS.md", agents)
			d.expect("shop/CLAUDE.md", claude)
			_, err = d.Propose(d.ctx, proposal)
			d.check(err)
			d.expectOpen()
		})
	}
}

func TestPromoteFinishesOnlyWhatFailed(t *testing.T) {
	d := newFixture(t)
	d.server.fault = errors.New("no bank is set")
	entry := d.attempt("Use pnpm.", inbox.AgentsMD, inbox.Hindsight)
	d.expectText(entry.Error, "Hindsight: no bank is set")
	d.expectOpen(entry.ID)
	d.edit("shop/AGENTS.md", "pnpm", "pnpm 9")

	d.server.fault = nil
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm 9.\n")
	d.expect("server/"+entry.ID, "Use pnpm.")
	d.expectOpen()
}

func TestPromoteDoesOnlyWhatWasShown(t *testing.T) {
	d := newFixture(t)
	ids := d.listed("Use pnpm.", "Run the linter.")
	d.approve(ids[0], inbox.AgentsMD, inbox.Hindsight)
	plan, err := d.Plan(d.ctx, PromoteRequest{})
	d.check(err)
	d.expectText(plan.Files[0].Diff.String(), "+- Use pnpm.\n")
	preview, err := d.Preview(d.ctx, ids[1], inbox.AgentsMD)
	d.check(err)
	d.expectText(preview.Files[0].Diff.String(), "+- Run the linter.\n")

	d.editEntry(ids[0], "Use pnpm.", "Use yarn.")
	d.editEntry(ids[1], "[ ] AGENTS.md", "[x] AGENTS.md")
	result, err := d.Promote(d.ctx, plan)
	d.check(err)
	d.expectText(result.Entries[0].Error, "changed since the plan")
	d.expect("shop/AGENTS.md", noFile)
	if d.server.stores > 0 {
		t.Error("the server was called")
	}
}

func TestPromoteLosesNoEditMadeMeanwhile(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	d.approve(id, inbox.AgentsMD)
	promoteWhile := func(save func()) *Plan {
		plan, err := d.Plan(d.ctx, PromoteRequest{})
		d.check(err)
		d.betweenWrites = sync.OnceFunc(save)
		result, err := d.Promote(d.ctx, plan)
		d.check(err)
		return result
	}
	d.expectText(promoteWhile(func() { d.write("shop/AGENTS.md", "Mine.\n") }).Entries[0].Error, "changed while")
	d.expect("shop/AGENTS.md", "Mine.\n")

	promoteWhile(func() { d.editEntry(id, "Use pnpm.", "Use pnpm 9.") })
	d.expectOpen(id)
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "Mine.\n\n## Rules\n\n- Use pnpm 9.\n")
	d.undone(id)
	d.expect("shop/AGENTS.md", "Mine.\n")
}
