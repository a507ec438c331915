package curate

import (
	"os"
	"strings"
	"testing"

	"hmem-import/inbox"
	"hmem-import/manifest"
)

func (d *fixture) reword(id, text string) {
	d.Helper()
	_, err := d.Reword(d.ctx, id, text, "")
	d.check(err)
}

func (d *fixture) setTicks(id string, choices ...inbox.Choice) {
	d.Helper()
	_, err := d.SetTicks(d.ctx, id, choices...)
	d.check(err)
}

func TestAStaleSaveLosesNoEditThatACommandMade(t *testing.T) {
	for _, hookBetween := range []bool{false, true} {
		d := newFixture(t)
		ids := d.listed("Use pnpm.", "Run the linter.")
		buffer := strings.Replace(d.read("inbox.md"), "## Run the linter.", "## Lint first.", 1)
		d.reword(ids[0], "Use pnpm 8.")
		d.reword(ids[0], "Use pnpm 9.")
		d.approve(ids[0], inbox.Hindsight)
		d.setTicks(ids[1], inbox.Reject)
		later := d.listed("Name tests well.")[0]
		d.approve(later, inbox.AgentsMD)

		for _, hooked := range d.found("Keep it short.", "Write docs.") { // the editor saves twice
			if d.write("inbox.md", buffer); hookBetween {
				_, err := d.Append(d.ctx, hooked)
				d.check(err)
			}
			d.expectText(strings.Join(d.sync().Notices, ""), "are kept in", ids[0])
			d.expectText(d.entry(ids[0]), "## Use pnpm 9.", "[x] Hindsight")
			d.expectText(d.entry(ids[1]), "## Lint first.", "[x] Reject")
			d.expectText(d.entry(later), "[x] AGENTS.md")
		}
		// In a copy that has seen an edit, the user can take it back.
		d.editEntry(ids[0], "[x] Hindsight", "[ ] Hindsight")
		d.editEntry(ids[0], "pnpm 9", "pnpm")
		d.sync()
		d.expectText(d.entry(ids[0]), "## Use pnpm.", "[ ] Hindsight")
	}
}

func TestATickThatAHookListedAgainCanBeTakenAway(t *testing.T) {
	d := newFixture(t)
	d.listed("Run the linter.")
	buffer := d.read("inbox.md")
	id := d.listed("Use pnpm.")[0]
	d.approve(id, inbox.AgentsMD)
	d.write("inbox.md", buffer)
	_, err := d.Append(d.ctx)
	d.check(err)
	d.editEntry(id, "[x] AGENTS.md", "[ ] AGENTS.md")
	d.promoteTicks()
	d.expect("shop/AGENTS.md", noFile)
}

func TestTheEditorWinsWhereBothChangedAnEntry(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	buffer := strings.NewReplacer("Use pnpm.", "Only pnpm.", "[ ] Hindsight", "[x] Hindsight").Replace(d.read("inbox.md"))
	d.reword(id, "Use pnpm 9.")
	d.approve(id, inbox.AgentsMD)
	d.write("inbox.md", buffer)
	d.expectText(strings.Join(d.sync().Notices, ""), `the other was "Use pnpm 9."`)
	d.expectText(d.entry(id), "## Only pnpm.", "[ ] AGENTS.md", "[x] Hindsight")
}

func TestAStaleSavePromotesNoEarlierWordingOrTick(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	d.reword(id, "Use pnpm 8.")
	d.approve(id, inbox.Hindsight)
	buffer := d.read("inbox.md")
	d.reword(id, "Use pnpm 9.")
	d.setTicks(id, inbox.AgentsMD)
	d.promoteTicks()

	d.write("inbox.md", buffer)
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm 9.\n")
	d.expect("server/"+id, noFile)
	d.expectOpen()
}

func TestAHandWrittenEntryInAStaleCopyIsNotPromotedTwice(t *testing.T) {
	d := newFixture(t)
	const typed = "# shop\n\n## Use tabs.\n- [x] AGENTS.md\n"
	d.write("inbox.md", typed)
	id := d.promoteTicks().Entries[0].ID
	d.undone(id)
	d.write("inbox.md", typed+"\n## Be brief.\n- [x] AGENTS.md\n")
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Be brief.\n")

	// Typed into the current copy, it is meant.
	d.write("inbox.md", d.read("inbox.md")+"## Use tabs.\n- [x] AGENTS.md\n")
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Be brief.\n- Use tabs.\n")
}

func TestPuttingTicksRightKeepsTheRewording(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	d.editEntry(id, "Use pnpm.", "Use pnpm 9.")
	d.editEntry(id, "[ ] Reject", "[x] Reject")
	d.editEntry(id, "[ ] Hindsight", "[-] Hindsight")
	d.approve(id, inbox.AgentsMD)
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm 9.\n")
}

func TestLookChangesNothingAndNamesTheLinesOnDisk(t *testing.T) {
	d := newFixture(t)
	const typed = "# shop\n## Use tabs.\n## Use spaces.\n- [x] AGENTS.md\n- [x] Reject\n\n# My notes\n## Ideas\n"
	d.write("inbox.md", typed)
	listing, err := d.Look(d.ctx)
	d.check(err)
	if len(listing.Items) != 1 || listing.Items[0].Line != 2 || len(listing.Problems) != 1 || listing.Problems[0].Line != 5 {
		t.Errorf("%+v", listing)
	}
	d.expect("inbox.md", typed)
	if ids, err := d.Manifest.CandidateIDs(d.ctx); err != nil || len(ids) > 0 {
		t.Errorf("stored %v: %v", ids, err)
	}
}

func TestAReadOnlyInboxIsListedAndStopsAPromotionBeforeItStarts(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	d.approve(id, inbox.AgentsMD)
	d.say("new evidence", id)
	d.check(os.Chmod(d.Path, 0o444))
	d.expectOpen(id)
	if _, err := d.Plan(d.ctx, PromoteRequest{}); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
}

func TestNotesOutliveTheirEntryAndSayWhichItWas(t *testing.T) {
	d := newFixture(t)
	id := d.listed("Use pnpm.")[0]
	d.editEntry(id, "Found without", "👍\nFound without")
	_, err := d.Reject(d.ctx, id)
	d.check(err)
	d.expectText(d.read("inbox.md"), "## Notes on "+id+" (rejected)\n\n👍\n")
	d.edit("inbox.md", "👍\n", "")
	d.expectOpen()
	if state := d.candidate(id).State; state != manifest.CandidateRejected {
		t.Errorf("the entry is %s", state)
	}
}
