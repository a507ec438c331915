package curate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/curate/agentsmd"
	"hmem-import/inbox"
	"hmem-import/manifest"
)

func TestUndoTakesBackOneOfThree(t *testing.T) {
	d := newFixture(t)
	var ids []string
	for _, text := range []string{"Use pnpm.", "Run the linter.", "Name tests well."} {
		ids = append(ids, d.promoted(text, inbox.AgentsMD, inbox.Hindsight))
	}
	d.undone(ids[1])
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm.\n- Name tests well.\n")
	d.expect("server/"+ids[0], "Use pnpm.")
	d.expect("server/"+ids[1], noFile)
	d.expect("server/"+ids[2], "Name tests well.")

	_, err := d.Add(d.ctx, ids...)
	d.check(err)
	d.expectOpen()
	if _, err := d.Undo(d.ctx, "", ids[1]); err == nil || d.candidate(ids[1]).State != manifest.CandidateUndone {
		t.Errorf("a second undo: %v", err)
	}
	d.approve(ids[1], inbox.AgentsMD)
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm.\n- Name tests well.\n- Run the linter.\n")
}

func TestUndoLeavesBothEndsOfAMoveThatWasReworded(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "Ours.\n")
	d.write("shop/CLAUDE.md", "- Use pnpm.\n")
	old := manifest.OldRule{File: d.path("shop/CLAUDE.md"), Line: 1, Text: "Use pnpm."}
	ids, err := d.Propose(d.ctx, Proposal{Kind: manifest.ProposeMerge, Project: d.Here.Root, Remove: []manifest.OldRule{old}})
	d.check(err)
	d.approve(ids[0], inbox.AgentsMD)
	d.promoteTicks()
	d.edit("shop/AGENTS.md", "pnpm", "pnpm 9")
	d.expectText(d.takeBack(ids[0]), "reworded")
	d.expect("shop/CLAUDE.md", "")
}

func TestUndoDoesNotDoubleARuleThatIsBackAlready(t *testing.T) {
	d := newFixture(t)
	const original = "- Use pnpm.\n- Be brief.\n"
	d.write("shop/AGENTS.md", original)
	old := manifest.OldRule{File: d.path("shop/AGENTS.md"), Line: 1, Text: "Use pnpm."}
	ids, err := d.Propose(d.ctx, Proposal{Kind: manifest.ProposeRetire, Project: d.Here.Root, Remove: []manifest.OldRule{old}})
	d.check(err)
	d.approve(ids[0], inbox.Retire)
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "- Be brief.\n")
	d.write("shop/AGENTS.md", original) // as git restore would
	d.undone(ids[0])
	d.expect("shop/AGENTS.md", original)
}

func TestUndoOfASpentReceiptLeavesALaterPromotion(t *testing.T) {
	d := newFixture(t)
	id := d.promoted("Use pnpm.", inbox.AgentsMD)
	d.undone("P-0001")
	d.approve(id, inbox.AgentsMD)
	d.promoteTicks()
	if _, err := d.Undo(d.ctx, "", "p-0001"); err == nil || !strings.Contains(err.Error(), "p-0002") {
		t.Errorf("got %v", err)
	}
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm.\n")
}

func TestUndoOfAReplacementLeavesTheLineThatAnotherWasMergedInto(t *testing.T) {
	d := newFixture(t)
	const original = "* Use npm.\n"
	d.write("shop/AGENTS.md", original)
	first, second := d.promoted("Use pnpm, not npm.", inbox.AgentsMD, inbox.Replace), d.promoted("Always use pnpm, not npm.", inbox.AgentsMD)
	plan, err := d.Undo(d.ctx, "", first)
	d.check(err)
	d.expectText(strings.Join(plan.Entries[0].Warnings, ""), "undo "+second)
	d.expect("shop/AGENTS.md", "* Use pnpm, not npm.\n")
	d.undone(second)
	d.expect("shop/AGENTS.md", original)
}

func TestUndoOfAPartialPromotionLeavesNoTickToRedoIt(t *testing.T) {
	d := newFixture(t)
	d.write("shop/AGENTS.md", "- Use npm.\n")
	d.server.fault = NotStored(errors.New("down"))
	id := d.attempt("Use pnpm, not npm.", inbox.AgentsMD, inbox.Hindsight, inbox.Replace).ID
	d.undone(id)
	d.server.fault = nil
	if plan := d.promoteTicks(); len(plan.Entries)+plan.Blocked > 0 {
		t.Errorf("still ticked:\n%s", d.entry(id))
	}
	d.expect("shop/AGENTS.md", "- Use npm.\n")
}

func TestUndoOfADeletedLineLeavesItsLaterTwin(t *testing.T) {
	d := newFixture(t)
	first := d.promoted("Use pnpm.", inbox.AgentsMD)
	d.write("shop/AGENTS.md", "")
	d.approve(d.listed("Use pnpm.")[0], inbox.AgentsMD)
	d.promoteTicks()
	d.expectText(d.takeBack(first), "reworded or deleted")
	d.expect("shop/AGENTS.md", "## Rules\n\n- Use pnpm.\n")
}

func TestUndoPutsNeighbouringRulesBackInOrder(t *testing.T) {
	d := newFixture(t)
	const original = "- Lint.\n- Run the linter.\n- Always lint.\n"
	file := d.path("shop/AGENTS.md")
	d.write("shop/AGENTS.md", original)
	twins := []manifest.OldRule{{File: file, Line: 2, Text: "Run the linter."}, {File: file, Line: 3, Text: "Always lint."}}
	ids, err := d.Propose(d.ctx, Proposal{Kind: manifest.ProposeRetire, Project: d.Here.Root, Remove: twins})
	d.check(err)
	d.approve(ids[0], inbox.Retire)
	d.promoteTicks()
	d.expect("shop/AGENTS.md", "- Lint.\n")
	d.undone(ids[0])
	d.expect("shop/AGENTS.md", original)
}

func TestUndoTakesAwayEachHeadingThatWasAdded(t *testing.T) {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		for _, original := range []string{noFile, "Ours.\n"} {
			d := newFixture(t)
			if original != noFile {
				d.write("shop/AGENTS.md", original)
			}
			ids := []string{d.promoted("Use pnpm.", inbox.AgentsMD)}
			d.settings.Heading = "Habits"
			ids = append(ids, d.promoted("Be brief.", inbox.AgentsMD))
			d.undone(ids[order[0]], ids[order[1]])
			d.expect("shop/AGENTS.md", original)
		}
	}
}

// The splicing has a wider property test of its own. This one goes through the
// inbox, the journal and the disk.
func TestUndoInAnyAllowedOrderRestoresTheFile(t *testing.T) {
	originals := []string{noFile, "", "- One.\n- Two.\n- Three.", "\ufeff# Shop\r\n\r\nProse.\r\n\r\n## Rules\r\n\r\n* One\r\n  more.\r\n\r\n## End\r\n"}
	for seed := range uint64(12) {
		random, original, d := rand.New(rand.NewPCG(seed, 0)), originals[seed%4], newFixture(t)
		if original != noFile {
			d.write("shop/AGENTS.md", original)
		}
		var standing []string
		tryUndo := func() {
			i := random.IntN(len(standing))
			before := d.read("shop/AGENTS.md")
			if problem := d.takeBack(standing[i]); problem == "" {
				standing = slices.Delete(standing, i, i+1)
			} else if d.expect("shop/AGENTS.md", before); !strings.Contains(problem, "replaced by") {
				t.Fatalf("seed %d: %s", seed, problem)
			}
		}
		for step := range 7 {
			if standing = append(standing, d.promoteAtRandom(random, step)); random.IntN(4) == 0 {
				tryUndo()
			}
		}
		for tries := 0; len(standing) > 0 && tries < 200; tries++ {
			tryUndo()
		}
		if got := d.read("shop/AGENTS.md"); got != original {
			t.Fatalf("seed %d: %q became %q", seed, original, got)
		}
	}
}

func (d *fixture) promoteAtRandom(random *rand.Rand, step int) string {
	text := fmt.Sprintf("Never touch module%c.", 'a'+step)
	rules, _ := agentsmd.ReadRules(d.path("shop/AGENTS.md"))
	if len(rules) == 0 || random.IntN(3) == 0 {
		return d.promoted(text, inbox.AgentsMD)
	}
	rule := rules[random.IntN(len(rules))]
	ids, err := d.Propose(d.ctx, Proposal{
		Kind: []manifest.ProposalKind{manifest.ProposeReword, manifest.ProposeRetire}[random.IntN(2)], Project: d.Here.Root, Text: text,
		Remove: []manifest.OldRule{{File: rule.File, Line: rule.Line, Text: rule.Text}},
	})
	if d.check(err); len(ids) == 0 {
		return d.promoted(text, inbox.AgentsMD) // it was proposed, and undone, before
	}
	d.approve(ids[0], inbox.AgentsMD)
	if plan := d.promoteTicks(); plan.Failed() > 0 {
		d.Fatal(plan.Entries[0].Error)
	}
	return ids[0]
}

// These rules repeat and contradict each other, so they merge, replace and trim, in several files and on a server.
func TestUndoOfRivalRulesRestoresEveryPlace(t *testing.T) {
	rules := []string{
		"Use pnpm, not npm.", "Always use pnpm, not npm.", "Use yarn, not pnpm.", "Use npm, not yarn.", "Use npm.",
		"Indent with tabs, not spaces.", "Indent with spaces, not tabs.", "Always indent with tabs, not spaces.",
	}
	originals := []string{noFile, "- Use npm.\n- Indent with spaces.", "A shop. Use npm. Indent with spaces.\r\n"}
	files := []string{"shop/AGENTS.md", ".pi/agent/AGENTS.md", ".copilot/copilot-instructions.md"}
	// The last ones undo a replaced line that has an heir, and a line whose twin an undo has put back.
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 96, 109} {
		random, d, before := rand.New(rand.NewPCG(seed, 1)), newFixture(t), map[string]string{}
		for _, file := range files {
			d.check(os.MkdirAll(filepath.Dir(d.path(file)), 0o755))
			if before[file] = originals[random.IntN(len(originals))]; before[file] != noFile {
				d.write(file, before[file])
			}
		}
		var standing []string
		tryUndo := func() {
			i := random.IntN(len(standing))
			if problem := d.takeBack(standing[i]); problem == "" {
				standing = slices.Delete(standing, i, i+1)
			} else if !strings.Contains(problem, "replaced by") {
				t.Fatalf("seed %d: %s", seed, problem)
			}
		}
		for _, i := range random.Perm(len(rules)) {
			if standing = append(standing, d.promoteAnywhere(random, rules[i])); random.IntN(4) == 0 {
				tryUndo()
			}
		}
		for tries := 0; len(standing) > 0 && tries < 200; tries++ {
			tryUndo()
		}
		for file, want := range before {
			if got := d.read(file); got != want {
				t.Errorf("seed %d: %s was %q, and is %q", seed, file, want, got)
			}
		}
		if notes, _ := os.ReadDir(d.path("server")); len(notes)+len(standing) > 0 {
			t.Errorf("seed %d: the server has %v, and %v cannot be undone", seed, notes, standing)
		}
	}
}

// promoteAnywhere sends a rule to one or two destinations, mostly in place of what it contradicts.
func (d *fixture) promoteAnywhere(random *rand.Rand, rule string) string {
	id := d.hand(rule)
	ticks := []inbox.Choice{inbox.AgentsMD, inbox.Global, inbox.Hindsight}
	random.Shuffle(len(ticks), func(a, b int) { ticks[a], ticks[b] = ticks[b], ticks[a] })
	if ticks = ticks[:1+random.IntN(2)]; strings.Contains(d.entry(id), inbox.Replace.Label()) && random.IntN(4) > 0 {
		ticks = append(ticks, inbox.Replace)
	}
	d.approve(id, ticks...)
	plan := d.promoteTicks()
	for _, wanted := range []inbox.Choice{inbox.Hindsight, inbox.Global} {
		if strings.Contains(plan.Entries[0].Error, wanted.Label()) {
			d.approve(id, wanted)
			plan = d.promoteTicks()
		}
	}
	if d.force = strings.Contains(plan.Entries[0].Error, "says the opposite"); d.force {
		plan, d.force = d.promoteTicks(), false
	}
	if plan.Failed() > 0 {
		d.Fatalf("%s: %s", rule, plan.Entries[0].Error)
	}
	return id
}

func TestSeveralAreUndoneLatestFirstInAnyOrder(t *testing.T) {
	d := newFixture(t)
	const original = "* Use npm.\n"
	d.write("shop/AGENTS.md", original)
	first, second := d.promoted("Use pnpm, not npm.", inbox.AgentsMD, inbox.Replace), d.promoted("Use yarn, not pnpm.", inbox.AgentsMD, inbox.Replace)
	third := d.promoted("Keep prices in cents.", inbox.AgentsMD)
	plan, err := d.Undo(d.ctx, "", first, "p-0001", third, second)
	d.check(err)
	if len(plan.Entries) != 3 || plan.Failed() > 0 || len(plan.Files) != 1 {
		t.Errorf("got %+v", plan)
	}
	d.expect("shop/AGENTS.md", original)
}
