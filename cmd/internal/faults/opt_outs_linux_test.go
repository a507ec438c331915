package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Opt-outs, together with clones, the decision log and a lost manifest.

const privateSession = "0051ecfc-4baf-4a3b-8967-81504ea80d4e"

func (m *machine) runIn(dir string, args ...string) {
	m.t.Helper()
	defer func(shop string) { m.shop = shop }(m.shop)
	m.shop = dir
	m.run(args...)
}

func (m *machine) addClone(folder, config string) string {
	m.write(m.path(folder+"/.git/HEAD"), "ref: refs/heads/main\n")
	m.write(m.path(folder+"/.git/config"), config)
	return m.path(folder)
}

func TestAnOptOutOfAPartOfAProjectLeavesItsDecisions(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"shop", "clients/shop"} {
		a, b, folder := twoMachines(t)
		a.share(folder, `, "exclude": {"paths": ["**/secret", "~/clients"]}`)
		clone := a.addClone("clients/shop", sampleRemote)
		a.must(os.Mkdir(a.shop+"/secret", 0o700))
		a.runIn(a.path(first), "distill")
		a.run("inbox", "reject", a.distill()[fridays])
		a.loseManifestAndInbox()
		a.runIn(a.shop+"/secret", "distill")
		a.runIn(clone, "distill")
		b.expectListed(tags, cents)
		a.expectListed(tags, cents)
	}
}

func TestAnOptOutReachesTheLogsOfASessionThatHasExpired(t *testing.T) {
	t.Parallel()
	const rule = "Always send the invoices to zebramalin."
	for _, optOut := range []string{`"sessions": ["4baf-4a3b"]`, `"paths": ["**/secret"]`} {
		a, b, folder := twoMachines(t)
		a.must(os.Mkdir(a.shop+"/secret", 0o700))
		a.write(a.piFile("two"), strings.ReplaceAll(chat(privateSession, a.shop+"/secret", "Remember this: "+rule), "2026-03", "2026-02"))
		a.run("inbox", "reject", a.distill()[rule])
		b.distill()
		a.must(os.Remove(a.piFile("two")))
		a.loseManifest()
		a.share(folder, `, "exclude": {`+optOut+`}`)
		a.distill()
		b.distill()
		a.expectNowhere("zebramalin", a.state, b.state, folder)
		a.expectNowhere(privateSession, b.state, folder)
	}
}

func TestWhatAForkCopiedStaysOutAfterItsParentAndTheManifestHaveGone(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.configure(fmt.Sprintf(`{"exclude": {"sessions": [%q]}}`, privateSession))
	m.write(m.piFile("parent"), chat(privateSession, m.shop, "zebramalin", "zebrakoten"))
	m.write(m.piFile("fork"), strings.Replace(chat("fork", m.shop, "zebramalin", "zebrakoten", "M0000"), "T10:00:00Z", "T10:01:30Z", 1))
	m.run("distill")
	m.must(os.Remove(m.piFile("parent")))
	m.loseManifest()
	m.run("import")
	if m.expectEachOnce(1); strings.Contains(m.stored(), "zebra") {
		t.Errorf("the server has %s", m.stored())
	}
	m.write(m.piFile("parent"), chat(privateSession, m.shop, "zebramalin", "zebrakoten"))
	m.configure("{}")
	m.run("distill")
	m.must(os.Remove(m.piFile("parent")))
	m.loseManifest()
	if m.run("import"); !strings.Contains(m.stored(), "zebra") {
		t.Error("an opt-out that was taken back still holds")
	}
}

func TestADeletedCheckoutsOptOutOutlivesTheManifest(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	m.write(m.shop+"/.hmem.json", `{"exclude": {"sessions": ["session-one"]}}`)
	m.run("import")
	m.must(os.RemoveAll(m.shop))
	m.loseManifest()
	if m.runIn(m.home, "import", "--all-projects", "--yes"); m.stored() != "" {
		t.Errorf("the server has %s", m.stored())
	}
}

func TestAnotherMachinesDecisionsStayWhenItOptsOutAndLeaveWhenThisOneDoes(t *testing.T) {
	t.Parallel()
	a, b, folder := twoMachines(t)
	a.run("inbox", "reject", a.distill()[fridays])
	b.distill()
	a.share(folder, `, "exclude": {"paths": ["~/shop"]}`)
	a.run("distill")
	a.expectNowhere("acme", folder)
	b.loseManifestAndInbox()
	b.expectListed(tags, cents)
	b.share(folder, `, "exclude": {"paths": ["~/code"]}`)
	b.run("distill")
	b.expectNowhere("acme", filepath.Join(b.state, "decisions"), folder)
}
