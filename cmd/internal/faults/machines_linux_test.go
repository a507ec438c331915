package faults

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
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

func TestAForkThatOnlyAnotherMachineHasIsForgottenWithoutItsParent(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	const fork = "0051ecfc-4baf-4a3b-8967-81504ea80d4e"
	earlier := func(file string) string { return strings.ReplaceAll(file, "2026-03-01", "2026-02-01") }
	forked := earlier(chat(fork, a.shop, "M0000", "M0001", "M0002"))
	a.write(a.piFile("fork"), strings.Replace(forked, "T10:00:00Z", "T10:01:30Z", 1))
	a.run("import")
	b.write(b.piFile("parent"), earlier(chat("parent", b.shop, "M0000", "M0001")))
	b.run("import")
	b.run("forget", "--session", fork, "--yes")
	b.run("import")
	b.expectEachOnce(2)
}

func TestAnOptOutReachesTheCopyThatAKilledWriteHasLeft(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	ids := m.distill()
	before := m.read(m.inbox())
	for _, id := range ids {
		m.run("inbox", "reject", id)
	}
	m.write(filepath.Join(m.state, ".inbox.md.123.tmp"), before)
	m.share("", `, "exclude": {"sessions": ["session-one"]}`)
	m.distill()
	m.expectNowhere("Fridays", m.state)
}

// refuseRows has the manifest fail to record some rows, as on a disk that has just filled.
func (m *machine) refuseRows(table, condition string) {
	db, err := sql.Open("sqlite3", m.manifest())
	m.must(err)
	_, err = db.ExecContext(m.t.Context(), `CREATE TRIGGER full BEFORE INSERT ON `+table+` WHEN `+condition+` BEGIN SELECT RAISE(FAIL, 'no room'); END`)
	m.must(errors.Join(err, db.Close()))
}

func TestHalfAnUndoOfALineThatBothMachinesWroteOutlivesTheManifest(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	before := b.read(b.agentsMD())
	for _, m := range []*machine{a, b} {
		m.share("", "")
		m.promoteTo(m.distill()[tags], "agents-md")
	}
	b.share(folder, "")
	b.distill()
	a.share(folder, "")
	a.distill()
	a.refuseRows("promotions", `NEW.id = 1 AND NEW.state = 'undoing'`)
	id := candidateID.FindString(a.run("promotions"))
	if r := a.command("undo", id).run(); r.code == 0 || a.read(a.agentsMD()) != before {
		t.Fatalf("undo did not fail after its edit:\n%s", r.output)
	}
	b.pullFrom(a)
	b.loseManifest()
	b.run("undo", id)
	a.loseManifest()
	a.expectOutput("undone already", "undo", id)
}

func TestAnEditWhoseResultWasNotRecordedOutlivesTheManifest(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	before, id := m.read(m.agentsMD()), m.distill()[tags]
	failAfterEdit := func(state string, args ...string) {
		m.refuseRows("promotions", `NEW.state = '`+state+`'`)
		unedited := m.read(m.agentsMD())
		if r := m.command(args...).run(); r.code == 0 || m.read(m.agentsMD()) == unedited {
			t.Fatalf("%q did not fail after its edit:\n%s", args, r.output)
		}
		m.loseManifest()
		m.moveTo("after/" + state)
		m.run(args...)
	}
	m.run("inbox", "approve", id, "--to", "agents-md")
	failAfterEdit("done", "promote", "--yes")
	failAfterEdit("undone", "undo", id)
	if after := m.read(m.agentsMD()); after != before {
		t.Errorf("undo left %q", after)
	}
	m.expectListed(fridays, cents)
}

func (m *machine) moveTo(folder string) {
	m.must(os.MkdirAll(filepath.Dir(m.path(folder)), 0o700))
	m.must(os.Rename(m.shop, m.path(folder)))
	m.shop = m.path(folder)
}

func TestAnEditOutlivesTheManifestAndAnEditorsOldCopy(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	ids, old := m.distill(), m.read(m.inbox())
	m.run("inbox", "edit", ids[tags], "--text", "Sign every tag.")
	m.run("inbox", "approve", ids[cents], "--to", "agents-md")
	m.loseManifest()
	m.distill()
	m.write(m.inbox(), old)
	m.run("promote", "--yes")
	m.expectListed(fridays, "Sign every tag.")
}

func TestAnUndoThatOnlyItsReceiptShowsProposesNothing(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	id := m.distill()[tags]
	m.run("inbox", "approve", id, "--to", "agents-md")
	for _, args := range [][]string{{"promote", "--yes"}, {"undo", id}} {
		m.refuseRows("candidates", `NEW.state IN ('promoted', 'undone')`)
		m.expect(m.command(args...).run(), 1)
		m.loseManifestAndInbox()
		m.expectListed(fridays, cents)
	}
}

func TestARejectionIsTakenBackInItsRewordingThoughAnOldEntryIsThere(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	id := a.distill()[tags]
	b.run("inbox", "edit", b.distill()[tags], "--text", "Sign every tag.")
	b.run("inbox", "reject", id)
	old := a.read(a.inbox())
	a.distill()
	a.write(a.inbox(), old)
	a.run("undo", id)
	a.expectListed(fridays, cents, "Sign every tag.")
	b.expectListed(fridays, cents, "Sign every tag.")
}
