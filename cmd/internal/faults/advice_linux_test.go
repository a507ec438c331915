package faults

import (
	"path/filepath"
	"strings"
	"testing"
)

func (m *machine) expectNoOutput(unwanted string, args ...string) {
	m.t.Helper()
	if got := m.command(args...).run().output; strings.Contains(got, unwanted) {
		m.t.Errorf("%q says %q:\n%s", args, unwanted, got)
	}
}

func TestDistillPlacesARuleOnlyWhereItIsToday(t *testing.T) {
	t.Parallel()
	for _, leaves := range []string{"by undo", "by hand", "by undo elsewhere"} {
		t.Run(leaves, func(t *testing.T) {
			t.Parallel()
			a, b, _ := twoMachines(t)
			// A run with no new session prints no table.
			sayAgain := func(session string) { a.write(a.piFile(session), chat(session, a.shop, session+". "+tags)) }
			id := a.distill()[tags]
			a.promoteTo(id, "agents-md")
			promoted := a.read(a.agentsMD())
			a.write(a.agentsMD(), "- "+tags+"\n")
			sayAgain("Two")
			a.expectOutput("already in ~/shop/AGENTS.md:1:", "distill")
			a.write(a.agentsMD(), promoted)
			switch leaves {
			case "by undo":
				a.run("undo", id)
			case "by hand":
				a.write(a.agentsMD(), "")
			default:
				b.pullFrom(a)
				b.run("undo", id)
				a.pullFrom(b)
			}
			sayAgain("Three")
			a.expectNoOutput("already in ~", "distill")
			a.expectNoOutput(`"duplicate"`, "inbox", "approve", id, "--to", "agents-md", "--json")
			if inbox := a.read(a.inbox()); strings.Contains(inbox, "AGENTS.md:") {
				t.Errorf("the entry that was listed again names the line:\n%s", inbox)
			}
		})
	}
}

func TestARejectionThatIsUndoneNamesNoLineThatHasGone(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	m.write(m.agentsMD(), "- Always deploy on Fridays.\n")
	id := m.distill()[fridays]
	m.run("inbox", "reject", id)
	m.write(m.agentsMD(), "")
	if m.run("undo", id); strings.Contains(m.read(m.inbox()), "Always deploy") {
		t.Errorf("the inbox is:\n%s", m.read(m.inbox()))
	}
}

func TestAMachineIsToldOfTheGlobalRulesThatItLacks(t *testing.T) {
	t.Parallel()
	global := func(m *machine) string { return filepath.Join(m.piDir(), "AGENTS.md") }
	for _, added := range []string{"by promote", "by hand"} {
		t.Run(added, func(t *testing.T) {
			t.Parallel()
			a, b, _ := twoMachines(t)
			a.write(a.path(".claude/projects/any/.keep"), "") // an agent that b does not have
			ids := a.distill()
			a.promoteTo(ids[tags], "global")
			a.promoteTo(ids[cents], "agents-md")
			command := "hmem-import inbox approve " + ids[tags] + " --to global"
			for _, args := range []string{"distill --dry-run", "distill", "distill", "status"} {
				if said := b.run(strings.Fields(args)...); strings.Count(said, "`"+command) != 1 || !strings.Contains(said, tags) || strings.Contains(said, cents) {
					t.Errorf("%s says:\n%s", args, said)
				}
			}
			b.expectOutput(tags, "status", "--json")
			b.expectOutput(tags, "distill", "--json")
			b.expectNoOutput("pull", "undo", ids[tags])
			if added == "by hand" {
				b.write(global(b), "- "+tags+"\n")
			} else if b.promoteTo(ids[tags], "global"); !strings.Contains(b.read(global(b)), tags) {
				t.Fatal("the command did not add the rule")
			}
			for _, m := range []*machine{a, b} {
				m.expectNoOutput(command, "status")
				m.expectNoOutput(command, "distill")
			}
			b.command("undo", ids[tags]).run() // it cannot reach the other agent's file
			b.expectNoOutput(command, "status")
		})
	}
}

func TestATickOnWhatAnotherMachineRejectedHasTwoWaysOut(t *testing.T) {
	t.Parallel()
	for _, wayOut := range []string{"inbox reject", "undo"} {
		t.Run(wayOut, func(t *testing.T) {
			t.Parallel()
			a, b, _ := twoMachines(t)
			id := b.distill()[tags]
			b.run("inbox", "approve", id, "--to", "agents-md")
			ticked := b.read(b.inbox())
			a.run("inbox", "reject", a.distill()[tags])
			b.expectOutput("rejected on another machine", "promote", "--yes")
			b.expectOutput("`hmem-import "+wayOut+" "+id+"`", "promote", "--yes")
			b.run(append(strings.Fields(wayOut), id)...)
			b.run("promote", "--yes")
			if written := strings.Contains(b.read(b.agentsMD()), tags); written != (wayOut == "undo") {
				t.Errorf("AGENTS.md is %q", b.read(b.agentsMD()))
			}
			a.expectListed(fridays, cents)
			b.expectListed(fridays, cents)

			// An editor saves an old copy over this machine's own rejection.
			b.run("inbox", "reject", b.entries()[cents])
			head, entry, _ := strings.Cut(ticked, "## "+cents)
			b.write(b.inbox(), head+"## "+cents+tick(entry, "AGENTS.md"))
			b.expectOutput("was rejected, but", "promote", "--yes")
		})
	}
}
