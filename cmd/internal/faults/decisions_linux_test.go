package faults

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
)

const (
	fridays = "Never deploy on Fridays."
	tags    = "Always sign release tags."
	cents   = "Keep all prices in integer cents."
)

// withClone is a machine on which the shop is a clone at its own path, with the same three rules said in one session.
func withClone(t *testing.T, folder, syncDir string) *machine {
	m := newMachine(t)
	m.must(os.RemoveAll(m.shop))
	m.shop = m.path(folder)
	m.write(filepath.Join(m.shop, ".git/HEAD"), "ref: refs/heads/main\n")
	m.write(filepath.Join(m.shop, ".git/config"), "[remote \"origin\"]\n\turl = https://example.com/acme/shop.git\n")
	m.write(m.agentsMD(), "# Shop\r\n\r\n- Always deploy on Mondays.\r\n- Use tabs.")
	m.write(m.piFile("one"), chat("session-one", m.shop, "Remember this: "+fridays, "Remember this: "+tags, "Remember this: "+cents))
	m.share(syncDir, "")
	return m
}

func (m *machine) share(syncDir, more string) {
	m.configure(fmt.Sprintf(`{"sync": {"dir": %q}%s}`, syncDir, more))
}

// twoMachines share a folder and a server.
func twoMachines(t *testing.T) (a, b *machine, folder string) {
	folder = filepath.Join(t.TempDir(), "hmem")
	a, b = withClone(t, "shop", folder), withClone(t, "code/shop", folder)
	b.server = a.server
	return a, b, folder
}

var entryWithID = regexp.MustCompile(`(?m)^## (.*?)\s*<!--.*?(c-[0-9a-f]+)`)

// entries maps the wording of each entry in the inbox to its id.
func (m *machine) entries() map[string]string {
	entries := map[string]string{}
	for _, match := range entryWithID.FindAllStringSubmatch(m.read(m.inbox()), -1) {
		entries[match[1]] = match[2]
	}
	return entries
}

func (m *machine) distill() map[string]string {
	m.t.Helper()
	m.run("distill")
	return m.entries()
}

// expectListed distills, and wants exactly these entries.
func (m *machine) expectListed(want ...string) {
	m.t.Helper()
	if got := slices.Sorted(maps.Keys(m.distill())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		m.t.Fatalf("the inbox lists %q, want %q", got, want)
	}
}

func (m *machine) expectOutput(want string, args ...string) {
	m.t.Helper()
	if got := m.command(args...).run().output; !strings.Contains(got, want) {
		m.t.Fatalf("%q does not say %q:\n%s", args, want, got)
	}
}

func (m *machine) expectNowhere(text string, dirs ...string) {
	m.t.Helper()
	for _, dir := range dirs {
		for path, content := range m.files(dir) {
			if strings.Contains(content, text) {
				m.t.Errorf("%q is in %s", text, path)
			}
		}
	}
}

func (m *machine) promoteTo(id, destination string) {
	m.t.Helper()
	m.run("inbox", "approve", id, "--to", destination)
	m.run("promote", "--yes")
}

func (m *machine) loseManifestAndInbox() {
	m.loseManifest()
	m.must(os.Remove(m.inbox()))
}

func (m *machine) pullFrom(other *machine) { m.write(m.agentsMD(), other.read(other.agentsMD())) }

func TestDecisionsOutliveTheManifestAndTheInbox(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	before, ids := m.read(m.agentsMD()), m.distill()
	m.run("inbox", "reject", ids[fridays])
	m.run("inbox", "edit", ids[cents], "--text", "Money is integer cents.")
	m.run("inbox", "edit", ids[tags], "--text", "Sign every tag.")
	m.promoteTo(ids[tags], "agents-md,hindsight")
	receipts := m.run("promotions")

	m.loseManifestAndInbox()
	if writes := m.writesOf([]string{"distill", "--dry-run"}, []string{"status"}, []string{"promotions"}); len(writes) > 0 {
		t.Errorf("commands that only read wrote %q", writes)
	}
	if dry := m.run("distill", "--dry-run"); strings.Contains(dry, fridays) || strings.Contains(dry, tags) || !strings.Contains(dry, "Money is") {
		t.Errorf("a dry run does not see the decisions:\n%s", dry)
	}
	if got := m.run("promotions"); got != receipts {
		t.Errorf("the receipts are\n%s\nand were\n%s", got, receipts)
	}
	m.expectListed("Money is integer cents.")

	m.loseManifest()
	m.run("undo", ids[tags], ids[fridays])
	if got := m.read(m.agentsMD()); got != before || strings.Contains(m.stored(), "Sign every") {
		t.Errorf("after undo, AGENTS.md is %q and the server has %q", got, m.stored())
	}
	m.loseManifest()
	m.expectListed("Money is integer cents.", fridays)
	m.promoteTo(ids[tags], "agents-md")
	m.expectListed("Money is integer cents.", fridays)
	if writes := m.writesOf([]string{"distill"}, []string{"inbox", "list"}); len(writes) > 0 {
		t.Errorf("a further run wrote %q", writes)
	}
}

func TestDecisionsHoldOnAnotherMachine(t *testing.T) {
	t.Parallel()
	for _, listedFirst := range []bool{false, true} {
		a, b, folder := twoMachines(t)
		before, ids := a.read(a.agentsMD()), a.distill()
		if listedFirst {
			b.run("inbox", "approve", b.distill()[cents], "--to", "agents-md")
		}
		a.run("inbox", "reject", ids[fridays])
		a.run("inbox", "edit", ids[cents], "--text", "Money is integer cents.")
		a.run("inbox", "edit", ids[tags], "--text", "Sign every tag.")
		a.promoteTo(ids[tags], "agents-md,hindsight")

		b.expectListed("Money is integer cents.")
		if strings.Contains(b.read(b.inbox()), "[x]") {
			t.Error("a tick outlived the wording that it was for")
		}
		b.expectOutput("elsewhere", "promotions")
		b.expectOutput("pull it first", "undo", ids[tags], "--from", "agents-md")
		if status := b.run("status"); strings.Contains(status, "Missing") || !strings.Contains(status, "has 1 log") {
			t.Errorf("status says:\n%s", status)
		}
		b.pullFrom(a)
		b.run("undo", ids[tags], ids[fridays])
		if got := b.read(b.agentsMD()); got != before || strings.Contains(b.stored(), "Sign every") {
			t.Errorf("after undo, AGENTS.md is %q and the server has %q", got, b.stored())
		}
		a.pullFrom(b)
		a.expectListed("Money is integer cents.", fridays)
		a.expectOutput("undone already", "undo", ids[tags])
		a.expectNowhere(a.home, folder)
		a.expectNowhere("Remember this", folder)
		b.distill()
		logs := a.files(folder)
		if writes := slices.Concat(a.writesOf([]string{"distill"}), b.writesOf([]string{"distill"})); len(writes) > 0 || !maps.Equal(logs, a.files(folder)) {
			t.Errorf("the machines go on writing: %q", writes)
		}
	}
}

func TestUndoElsewhereRestoresARemovedRule(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	before := "# Shop\r\n\r\n1. Use tabs.\r\n2. Always deploy on Fridays.\r\n3. Be brief."
	a.write(a.agentsMD(), before)
	id := a.distill()[fridays]
	a.run("inbox", "approve", id, "--to", "hindsight", "--replace")
	a.run("promote", "--yes")
	if a.read(a.agentsMD()) == before {
		t.Fatal("the old rule was not removed")
	}
	b.write(b.agentsMD(), before)
	b.distill()
	b.pullFrom(a)
	b.run("undo", id)
	if got := b.read(b.agentsMD()); got != before {
		t.Errorf("AGENTS.md is %q, want %q", got, before)
	}
}

func TestAPromotionOutweighsARejectionMadeMeanwhile(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	a.share("", "")
	b.share("", "")
	ids, theirs := a.distill(), b.distill()
	a.promoteTo(ids[tags], "agents-md")
	a.run("inbox", "reject", ids[fridays])
	b.run("inbox", "reject", theirs[tags])
	b.run("inbox", "edit", theirs[fridays], "--text", "No Friday deploys.")
	b.run("inbox", "edit", theirs[fridays], "--text", "No Friday deploys, ever.")
	for _, m := range []*machine{a, b, a} {
		m.share(folder, "")
		m.expectListed(cents)
	}
	b.pullFrom(a)
	a.expectOutput("has been promoted", "inbox", "reject", ids[tags])
	b.expectOutput("has been promoted", "inbox", "reject", theirs[tags])
}

func TestNoSyncToolLosesADecision(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	ids := a.distill()
	a.run("inbox", "reject", ids[fridays], ids[tags])
	log := slices.Collect(maps.Keys(a.files(folder)))[0]
	whole := a.read(log)

	a.write(log, whole[:len(whole)-20])
	if got := b.distill(); len(got) != 2 {
		t.Errorf("with half a log, the inbox has %q", got)
	}
	if said := b.run("status"); strings.Contains(said, "damaged") {
		t.Errorf("a line that may still be on its way gave:\n%s", said)
	}
	a.run("inbox", "list")
	if !strings.HasPrefix(a.read(log), whole[:len(whole)-20]+"\n") {
		t.Error("the torn line is gone")
	}
	b.expectListed(cents)

	a.must(os.RemoveAll(folder))
	a.must(os.RemoveAll(filepath.Join(a.state, "decisions")))
	a.run("inbox", "list")
	a.must(os.Rename(log, filepath.Join(folder, "log (conflicted copy).txt")))
	b.loseManifestAndInbox()
	b.expectListed(cents)

	gone := filepath.Join(folder, "unmounted", "hmem")
	a.share(gone, "")
	if said := a.run("inbox", "reject", ids[cents]); strings.Count(said, "there is no folder") != 1 {
		t.Errorf("an absent folder gave:\n%s", said)
	}
	a.share(folder, "")
	a.run("inbox", "list")
	b.expectListed()
}

func TestACopiedStateFolderBecomesAnotherMachine(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	ids := a.distill()
	a.run("inbox", "reject", ids[fridays])
	b.must(os.CopyFS(b.state, os.DirFS(a.state)))
	b.loseManifestAndInbox()
	b.run("inbox", "reject", b.distill()[tags])
	a.run("inbox", "reject", ids[cents])
	a.expectListed()
	b.expectListed()
}

func TestWithdrawnWordingLeavesEveryLogAndTheRejectionHolds(t *testing.T) {
	t.Parallel()
	for _, manifestLost := range []bool{false, true} {
		a, b, folder := twoMachines(t)
		b.must(os.Remove(b.piFile("one")))
		ids := a.distill()
		a.run("inbox", "reject", ids[fridays])
		a.promoteTo(ids[tags], "agents-md")
		a.run("undo", ids[tags])
		b.run("inbox", "list")
		old := strings.Join(slices.Collect(maps.Values(a.files(folder))), "")
		if manifestLost {
			a.loseManifestAndInbox()
		}
		a.share(folder, `, "exclude": {"sessions": ["session-on"]}`)
		a.distill()
		a.write(filepath.Join(folder, "log.sync-conflict-1.jsonl"), old+old[:strings.Index(old, "Fridays")+len("Fridays")])
		b.run("inbox", "list")
		for _, text := range []string{"Fridays", "release tags"} {
			a.expectNowhere(text, folder, a.state, b.state)
		}
		for _, m := range []*machine{a, b} {
			m.write(m.piFile("two"), strings.ReplaceAll(chat("two", m.shop, "Remember this: never deploy on Fridays"), "T10:", "T11:"))
			m.expectListed()
			m.loseManifest()
			m.expectListed()
		}
		a.expectNowhere("Fridays", folder)
	}
}

func TestNewPatternsAndOptedOutProjectsReachTheLogs(t *testing.T) {
	t.Parallel()
	a, _, folder := twoMachines(t)
	a.write(a.agentsMD(), "- Always deploy on Fridays.\n")
	ids := a.distill()
	a.run("inbox", "approve", ids[fridays], "--to", "hindsight", "--replace")
	a.run("promote", "--yes")
	a.run("inbox", "reject", ids[tags])
	a.share(folder, `, "redact": {"patterns": ["release", "Always deploy"]}`)
	a.run("inbox", "list")
	own := filepath.Join(a.state, "decisions")
	a.expectNowhere("release", folder, own)
	a.expectNowhere("Always deploy", folder, own)
	a.loseManifest()
	a.expectOutput("cannot be restored", "undo", ids[fridays])

	a.share(folder, fmt.Sprintf(`, "exclude": {"paths": [%q]}`, a.shop))
	a.run("inbox", "add", "Keep the till shut.")
	a.run("inbox", "reject", a.entries()["Keep the till shut."])
	for _, text := range []string{"acme", "till", "Fridays"} {
		a.expectNowhere(text, folder, own)
	}
}

func TestAFolderInTheRepositoryGetsOnlyThatProjectsDecisions(t *testing.T) {
	t.Parallel()
	a, runner := withClone(t, "shop", ".hmem/decisions"), withClone(t, "work/shop", ".hmem/decisions")
	folder, other := filepath.Join(a.shop, ".hmem/decisions"), a.path("diary")
	a.write(a.piFile("two"), chat("two", other, "Remember this: Never mention the merger."))
	a.write(filepath.Join(other, ".git/HEAD"), "ref: refs/heads/main\n")
	a.run("distill", "--all-projects")
	ids := a.entries()
	a.run("inbox", "reject", ids[fridays], ids["Never mention the merger."])
	a.promoteTo(ids[tags], "agents-md,hindsight")
	a.run("inbox", "edit", ids[cents], "--scope", "global")
	a.promoteTo(ids[cents], "global")
	for _, private := range []string{"merger", "cents", "~", a.home, "hindsight", "127.0.0.1", "session-one", "acme"} {
		a.expectNowhere(private, folder)
	}
	runner.write(filepath.Join(runner.shop, ".git/config"), "[remote \"origin\"]\n\turl = https://example.com/fork/shop.git\n")
	runner.must(os.CopyFS(filepath.Join(runner.shop, ".hmem/decisions"), os.DirFS(folder)))
	runner.expectListed(cents)
	if files := runner.files(filepath.Join(runner.shop, ".hmem")); len(files) != len(a.files(folder)) {
		t.Errorf("a runner that decided nothing left %d logs", len(files))
	}
}

func TestALogFromACloneReachesOnlyTheProjectsInstructionFiles(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "decisions")
	const line = "- Keep this.\n"
	outside := m.path("notes/AGENTS.md")
	files := []string{outside, m.path(".pi/agent/AGENTS.md"), filepath.Join(m.shop, "README.md")}
	for _, file := range files {
		m.write(file, line)
	}
	m.must(os.Symlink(filepath.Dir(outside), filepath.Join(m.shop, "linked")))
	var log string
	targets := []string{`"../notes/AGENTS.md"`, fmt.Sprintf("%q", outside), `"linked/AGENTS.md"`, `"README.md"`, `"~/.pi/agent/AGENTS.md"`,
		`"AGENTS.md","global":true`, fmt.Sprintf(`"x.md","local":{"file":%q,"made":true}`, outside)}
	for i, file := range targets {
		log += fmt.Sprintf(`{"hmem":1,"kind":"candidate","subject":"a%015d","turn":1,"state":"promoted","id":"b%015[1]d","words":["c%015[1]d"],"candidate":"c-00000%[1]d","wording":{"found":"Keep this."}}
{"hmem":1,"kind":"promotion","subject":"d%015[1]d","of":"a%015[1]d","turn":1,"state":"promoted","id":"e%015[1]d","destination":"agents-md","action":"add","file":%s,"wording":{"text":"Keep this."}}
`, i, file)
	}
	m.write(filepath.Join(m.shop, "decisions/theirs.jsonl"), log)
	m.expectOutput("README.md", "promotions")
	for i := range targets {
		m.command("undo", fmt.Sprintf("c-00000%d", i)).run()
	}
	for _, file := range files {
		if got := m.read(file); got != line {
			t.Errorf("%s is now %q", file, got)
		}
	}

	ids := m.distill()
	m.must(os.RemoveAll(filepath.Join(m.shop, "decisions")))
	m.must(os.Symlink(filepath.Dir(outside), filepath.Join(m.shop, "decisions")))
	m.expectOutput("is a link", "inbox", "reject", ids[tags])
	if len(m.files(filepath.Dir(outside))) != 1 {
		t.Error("a log was written through a link")
	}
}

func TestAForgetAndItsLiftingTravelInTheLog(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	a.run("import")
	a.run("forget", "--session", "session-one", "--yes")
	a.expectNowhere("session-one", folder)
	// A new server has none of the old one's markers.
	b.server = hindsighttest.New()
	t.Cleanup(b.server.Close)
	a.server = b.server
	a.loseManifest()
	for _, m := range []*machine{a, b} {
		if m.run("import", "--yes"); strings.Contains(m.stored(), fridays) {
			t.Fatal("a forgotten session was imported")
		}
	}
	a.run("forget", "--session", "session-one", "--lift")
	b.loseManifest()
	b.server = hindsighttest.New()
	t.Cleanup(b.server.Close)
	if b.run("import", "--yes"); strings.Count(b.stored(), fridays) != 1 {
		t.Errorf("after the lift, the server has %q", b.stored())
	}
}

func TestRetrySendsWhatWasQueuedInALostManifest(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	ids := m.distill()
	m.promoteTo(ids[cents], "hindsight")
	m.run("inbox", "approve", ids[tags], "--to", "hindsight")
	server, down := m.server, hindsighttest.New()
	down.Close()
	m.loseManifest()
	m.server = down
	m.run("promote", "--yes")
	m.run("undo", ids[cents])
	m.server = server
	m.loseManifest()
	m.expectOutput("unfinished", "promotions")
	if writes := m.writesOf([]string{"retry", "--dry-run"}); len(writes) > 0 {
		t.Errorf("a dry run wrote %q", writes)
	}
	if m.run("retry"); !strings.Contains(m.stored(), tags) || strings.Contains(m.stored(), cents) {
		t.Errorf("the server has %q", m.stored())
	}
	m.loseManifest()
	if receipts := m.run("promotions"); strings.Contains(receipts, "unfinished") {
		t.Errorf("the receipts are:\n%s", receipts)
	}
	m.expectListed(fridays)
}

func TestARejectedProposalStaysRejectedElsewhere(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	for _, m := range []*machine{a, b} {
		m.write(m.agentsMD(), "# Shop\n\n- Always indent with tabs.\n- Be brief.\n- Always indent with tabs.\n")
	}
	a.run("audit", "--propose")
	a.run("inbox", "reject", a.entries()["Always indent with tabs."])
	if b.run("audit", "--propose"); len(b.entries()) > 0 {
		t.Errorf("the inbox lists %q", b.entries())
	}
}

func TestTwoMachinesThatMigrateLogEachDecisionOnce(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	for _, m := range []*machine{a, b} {
		m.must(os.CopyFS(m.state, os.DirFS(formatOne)))
	}
	a.run("inbox", "list")
	logs := a.files(folder)
	log := strings.Join(slices.Collect(maps.Values(logs)), "")
	for _, want := range []string{`"state":"rejected"`, `"kind":"promotion"`} {
		if !strings.Contains(log, want) {
			t.Errorf("no %s in:\n%s", want, log)
		}
	}
	for _, m := range []*machine{b, a, b} {
		m.run("inbox", "list")
	}
	if now := a.files(folder); !maps.Equal(now, logs) {
		t.Errorf("the folder has grown from %q to %q", logs, now)
	}
}
