package faults

import (
	"strings"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
)

// These are the cases that the soak has found between two machines, or with a lost manifest.

func (m *machine) expectNotes(text string, want int) {
	m.t.Helper()
	if notes := linesWith(m.stored(), "hmem:note:", text); len(notes) != want {
		m.t.Fatalf("the server has the notes %q, want %d", notes, want)
	}
}

func TestTwoMachinesThatPromoteOneRuleStoreOneNote(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	for _, m := range []*machine{a, b} {
		m.share("", "")
		m.promoteTo(m.distill()[tags], "hindsight")
		m.share(folder, "")
	}
	a.expectNotes(tags, 1)
}

func TestANoteThatWasUndoneElsewhereCanBeStoredAgain(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	id := a.distill()[tags]
	a.promoteTo(id, "hindsight")
	b.run("undo", id)
	a.promoteTo(id, "hindsight")
	a.expectNotes(tags, 1)
}

func TestAnUndoThatGitBringsBeforeTheLogProposesNothing(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	id := a.distill()[tags]
	a.promoteTo(id, "agents-md")
	b.pullFrom(a)
	b.run("undo", id)
	a.pullFrom(b)
	a.share(t.TempDir(), "")
	a.loseManifest()
	a.expectListed(fridays, cents)
}

func TestARewordingInTheFileOutlivesTheManifest(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	a.distill()
	b.distill()
	a.write(a.inbox(), strings.Replace(a.read(a.inbox()), "## "+tags, "## Sign every tag.", 1))
	a.loseManifest()
	a.expectListed(fridays, cents, "Sign every tag.")
	b.expectListed(fridays, cents, "Sign every tag.")
}

func TestAnOptOutReachesAnInboxThatOutlivedItsManifest(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	m.distill()
	m.write(m.inbox(), m.read(m.inbox())+"\nMy note.\n")
	m.loseManifest()
	m.run("inbox", "list")
	m.share("", `, "exclude": {"sessions": ["session-one"]}`)
	m.expectListed()
	m.expectNowhere("Fridays", m.state)
	if !strings.Contains(m.read(m.inbox()), "My note.") {
		t.Error("the user's note is gone")
	}
}

func TestAForgetOfAnotherMachinesSessionCanBeRepeated(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	const id = "0051ecfc-4baf-4a3b-8967-81504ea80d4e"
	a.write(a.piFile("two"), chat(id, a.shop, "M0001"))
	a.run("import")
	for range 2 {
		b.run("forget", "--session", id, "--yes")
		b.loseManifest()
	}
	if a.run("import"); strings.Contains(a.stored(), "M0001") {
		t.Error("the session is on the server")
	}
}

func TestListingARewordingFromTheLogLeavesNothingToWrite(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	a.run("inbox", "edit", a.distill()[tags], "--text", "Sign every tag.")
	b.expectListed(fridays, cents, "Sign every tag.")
	a.loseManifestAndInbox()
	a.expectListed(fridays, cents, "Sign every tag.")
	if writes := append(a.writesOf([]string{"distill"}), b.writesOf([]string{"distill"})...); len(writes) > 0 {
		t.Errorf("a further run wrote %q", writes)
	}
}

func TestAnOperationThatTheServerForgotDoesNotStopANewManifest(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.write(m.piFile("one"), chat("one", m.shop, "M0000"))
	m.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.Vanishes }})
	m.expect(m.command("import").run(), 3)
	m.server.SetHooks(hindsighttest.Hooks{})
	m.loseManifest()
	m.run("import")
	m.expectEachOnce(1)
}

func TestAFailedNoteIsSentAgainAlthoughAnotherMachineStoredItFirst(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	a.share("", "")
	id := b.distill()[tags]
	b.promoteTo(b.entries()[cents], "hindsight")
	b.promoteTo(id, "hindsight")
	a.server.SetHooks(hindsighttest.Hooks{Outcome: func(string) hindsighttest.Outcome { return hindsighttest.StoresPart }})
	a.promoteTo(a.distill()[tags], "hindsight")
	a.server.SetHooks(hindsighttest.Hooks{})
	a.share(folder, "")
	a.loseManifest()
	if a.run("retry"); a.server.Documents(shopBank)["hmem:note:"+id].Partial {
		t.Error("the note is still partly extracted")
	}
}
