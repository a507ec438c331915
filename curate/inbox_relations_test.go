package curate

import (
	"strings"
	"testing"

	"hmem-import/inbox"
)

func TestAWaitingEntryFollowsPromotionsAndUndos(t *testing.T) {
	for _, original := range []string{"- Use npm.\n", "- Lint.\n"} {
		d := newFixture(t)
		d.write("shop/AGENTS.md", original)
		waiting, ticks := d.hand("Use yarn, not pnpm."), []inbox.Choice{inbox.AgentsMD}
		before := d.entry(waiting)
		if strings.Contains(original, "npm") {
			ticks = append(ticks, inbox.Replace)
		}
		first := d.promoted("Use pnpm, not npm.", ticks...)
		d.expectText(d.entry(waiting), "> Use pnpm, not npm.", inbox.Replace.Label())
		d.undone(first)
		if got := d.entry(waiting); strings.TrimSpace(got) != strings.TrimSpace(before) {
			t.Errorf("the entry was\n%s\nand is\n%s", before, got)
		}
	}
}

func TestAWaitingEntryFollowsEditsToItsRule(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "- Use npm.\n")
	id := d.hand("Use pnpm, not npm.")
	for _, c := range [][2]string{
		{"- Lint.\n- Use npm.\n", "AGENTS.md:2"}, {"- Always use npm.\n", "> Always use npm."}, {"- Lint.\n", ""},
	} {
		d.write("shop/AGENTS.md", c[0])
		d.sync()
		if got := d.entry(id); !strings.Contains(got, c[1]) || strings.Contains(got, inbox.Replace.Label()) != (c[1] != "") {
			t.Errorf("beside %q the entry is\n%s", c[0], got)
		}
	}
	d.write("shop/AGENTS.md", "- Use npm.\n")
	d.approve(id, inbox.AgentsMD, inbox.Replace)
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "- Use pnpm, not npm.\n")
}

func TestReplaceStaysWithTheRuleThatWasShown(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "- Use npm.\n")
	d.approve(d.hand("Use pnpm, not npm."), inbox.AgentsMD, inbox.Replace)
	d.write("shop/AGENTS.md", "- Always use npm.\n")
	d.expectText(d.promoteTicks().Entries[0].Error, "not the rule that you agreed to replace", "untick")
	d.expect("shop/AGENTS.md", "- Always use npm.\n")
}
