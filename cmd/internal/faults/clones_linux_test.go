package faults

import (
	"os"
	"strings"
	"testing"
)

func TestAForkTakesNoDecisionsFromItsUpstreamBesideIt(t *testing.T) {
	t.Parallel()
	const remotes = "[remote \"origin\"]\n\turl = https://example.com/me/shop.git\n[remote \"upstream\"]\n\turl = https://example.com/acme/shop.git\n"
	a, b, _ := twoMachines(t)
	b.run("import")
	ids := a.distill()
	a.run("inbox", "reject", ids[fridays])
	a.promoteTo(ids[tags], "agents-md")
	a.loseManifest()
	for _, m := range []*machine{a, b} {
		m.runIn(m.addClone("mine/shop", remotes), "distill")
		m.expectListed(cents)
	}
	if a.run("undo", ids[tags]); strings.Contains(a.read(a.agentsMD()), tags) {
		t.Error("the rule is still in the upstream's file")
	}
}

func TestDecisionsReachACloneWhoseRemoteIsAnSSHAlias(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	b.write(b.shop+"/.git/config", "[remote \"origin\"]\n\turl = git@example.com-work:acme/shop.git\n")
	a.run("inbox", "reject", a.distill()[fridays])
	b.run("inbox", "reject", b.distill()[tags])
	a.expectListed(cents)
	b.expectListed(cents)
}

// Git refuses to check out or merge a branch whose file is in the way, or has grown on both.
func TestLogsOnTwoBranchesShareNoName(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", ".decisions")
	folder, ids := m.shop+"/.decisions", m.distill()
	m.run("inbox", "reject", ids[fridays])
	committed := m.files(folder)
	m.must(os.RemoveAll(folder))
	m.run("inbox", "reject", ids[tags])
	for path := range m.files(folder) {
		if committed[path] != "" {
			t.Errorf("both branches have %s", path)
		}
	}
	if len(committed) != 1 || len(m.files(folder)) == 0 {
		t.Errorf("the branches have the logs %q and %q", committed, m.files(folder))
	}
}
