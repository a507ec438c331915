package curate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

func TestAnEditedBoxIsObeyedOrTheEntryWaits(t *testing.T) {
	const file, bank = "[x] AGENTS.md (`~/shop/AGENTS.md`", "[x] Hindsight (bank `shop`)"
	d := newFixture(t)
	d.write(".pi/agent/settings.json", "{}")
	id := d.listed("Use pnpm.")[0]
	d.approve(id, inbox.AgentsMD, inbox.Global, inbox.Hindsight)
	ticked := d.read("inbox.md")
	for _, c := range []struct{ old, with, refusal string }{
		{file, "[x] AGENTS.md (`~/shop/api/AGENTS.md`", "says ~/shop/api/AGENTS.md, but the rule would go to ~/shop/AGENTS.md"},
		{file, "[x] AGENTS.md (`~/shop/.AGENTS.md`", "--file"},
		{file, "[x] AGENTS.md (docs/rules.md", "says docs/rules.md"},
		{file, "[x] CLAUDE.md (`~/shop/AGENTS.md`", "says CLAUDE.md"},
		{file, "[x] `api/AGENTS.md` (`~/shop/AGENTS.md`", "says api/AGENTS.md"},
		{"suggested)", "suggested) -> api/AGENTS.md", "says api/AGENTS.md"},
		{"[x] Global instructions", "[x] Global instructions (~/.claude/CLAUDE.md)", "would go to ~/.pi/agent/AGENTS.md"},
		{bank, "[x] Hindsight (bank `team`)", "says team, but the rule would go to shop; promote this entry with --bank"},
		{bank, "[x] Hindsight (bank `sh-op`)", "says sh-op"},
		{bank, "[x] Hindsight, bank team", "says team"},
		{bank, "[x] Hindsight (team)", "says team"},
		{bank, "[x] Hindsight: team", "says team"},
		{bank, "[x] Hindsight (bank shop)", ""},
		{bank, bank + " ask Ana first, and/or run `make`", ""},
		{file, "[x] AGENTS.md (./AGENTS.md", ""},
		{"- [ ] Reject", "- [ ] Reject\n- [x] README.md updated", ""},
	} {
		d.write("inbox.md", ticked)
		d.editEntry(id, c.old, c.with)
		for range 2 { // the first command must not write the box back
			plan, err := d.Plan(d.ctx, PromoteRequest{})
			d.check(err)
			if got := plan.Entries[0].Error; !strings.Contains(got, c.refusal) || (got == "") != (c.refusal == "") {
				t.Errorf("%s: got %q, want %q", c.with, got, c.refusal)
			}
		}
	}
	d.write("inbox.md", ticked)
	d.editEntry(id, "~/shop/AGENTS.md", "~/shop/api/AGENTS.md")
	d.promoteTicks()
	d.expect("shop/AGENTS.md", noFile)
	d.settings.File = d.path("shop/api/AGENTS.md")
	d.promoteTicks()
	d.expect("shop/api/AGENTS.md", "## Rules\n\n- Use pnpm.\n")
}

func TestATickOnReplaceReplacesOrTheEntryWaits(t *testing.T) {
	d := newFixture(t)
	d.write("inbox.md", "# ~/shop\n\n## Use pnpm, not npm.\n- [x] AGENTS.md\n- [x] Replace\n")
	d.expectText(d.promoteTicks().Entries[0].Error, "nothing for it to replace")
	d.write("shop/AGENTS.md", "- Use npm, not pnpm.\n")
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "- Use pnpm, not npm.\n")

	d = newFixture(t)
	d.promoted("Use npm, not pnpm.", inbox.AgentsMD, inbox.Hindsight)
	d.expectText(d.attempt("Use pnpm, not npm.", inbox.AgentsMD, inbox.Replace).Error, "would stay in Hindsight")
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use npm, not pnpm.\n")
}

func TestAProjectsRuleTakesNoRuleFromOtherProjects(t *testing.T) {
	for _, shared := range []string{".pi/agent/AGENTS.md", "AGENTS.md"} {
		d := newFixture(t)
		d.write(".pi/agent/settings.json", "{}")
		d.write(shared, "- Use npm.\n")
		d.expectText(d.attempt("Use pnpm, not npm.", inbox.AgentsMD, inbox.Replace).Error, "other projects would lose")
		d.expect(shared, "- Use npm.\n")
		d.expect("shop/AGENTS.md", noFile)
		plan, err := d.Plan(d.ctx, PromoteRequest{Force: true})
		d.check(err)
		_, err = d.Promote(d.ctx, plan)
		d.check(err)
		d.expect(shared, "")
	}
}

func TestReplacingKeepsWhatStandsBesideTheOldRule(t *testing.T) {
	const added = "\n## Rules\n\n- Use pnpm, not npm.\n"
	for original, want := range map[string]string{
		"- Use npm, not pnpm. Never migrate production.\n":                    "- Never migrate production.\n" + added,
		"1. Never migrate production.\n   Use npm, not pnpm.\n2. Lint.\n":     "1. Never migrate production.\n2. Lint.\n" + added,
		"- Use npm, not pnpm.\n  Never migrate production.\n":                 "- Never migrate production.\n" + added,
		"- Lint.\n  Use npm, not pnpm.\n  Test.\n":                            "- Lint.\n  Test.\n" + added,
		"- Use npm, not pnpm.\n  - Never migrate production.\n":               "- Use pnpm, not npm.\n  - Never migrate production.\n",
		"Never:\n- Use pnpm. Migrate production.\n":                           "Never:\n- Migrate production.\n" + added,
		"- Use npm, not pnpm; never migrate production.\n":                    "",
		"- Use npm, not pnpm, and never migrate production.\n":                "",
		"- 用npm。不要迁移生产库。\n":                                                   "",
		"| Rule |\n|---|\n| Use npm, not pnpm. Never migrate production. |\n": "",
	} {
		d := newFixture(t)
		d.write("shop/AGENTS.md", original)
		id := d.contradicting("Use pnpm, not npm.")
		d.approve(id, inbox.AgentsMD, inbox.Replace)
		entry := d.promoteTicks().Entries[0]
		if want == "" {
			d.expectText(entry.Error, "says several things")
		} else {
			d.expect("shop/AGENTS.md", want)
			d.undone(id)
		}
		d.expect("shop/AGENTS.md", original)
	}

	d := newFixture(t)
	const note = "Use npm, not pnpm. Never migrate production."
	old := d.promoted(note, inbox.AgentsMD, inbox.Hindsight)
	d.expectText(d.attempt("Use pnpm, not npm.", inbox.AgentsMD, inbox.Hindsight, inbox.Replace).Error, "says more than this replaces")
	d.expect("server/"+old, note)
}

// contradicting lists a rule that is known to contradict the first item in AGENTS.md.
func (d *fixture) contradicting(text string) string {
	rules, err := agentsmd.ReadRules(d.path("shop/AGENTS.md"))
	d.check(err)
	rules = slices.DeleteFunc(rules, agentsmd.Rule.IsLeadIn)
	c := d.candidate(d.found(text)[0])
	c.Relation, c.Related = manifest.Conflict, manifest.Related{Text: d.settings.Redactor.Redact(rules[0].Text), File: rules[0].File, Line: rules[0].Line}
	d.check(d.Manifest.SaveInbox(d.ctx, manifest.InboxChanges{Related: []manifest.Candidate{c}}))
	return c.ID
}

func TestAFileThatIsNotUnicodeIsRefusedAndLeft(t *testing.T) {
	d := newFixture(t)
	const legacy = "# Caf\xe9\n"
	d.write("shop/AGENTS.md", legacy)
	d.expectText(d.attempt("Say “café”.", inbox.AgentsMD).Error, "~/shop/AGENTS.md: line 1 is not UTF-8")
	d.expect("shop/AGENTS.md", legacy)

	d.write("inbox.md", "\n"+legacy)
	_, err := d.Add(d.ctx, d.found("Lint.")...)
	d.expectText(fmt.Sprint(err), "inbox.md: line 2 is not UTF-8")
	d.expect("inbox.md", "\n"+legacy)
}
