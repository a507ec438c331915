package faults

import (
	"net/http"
	"strings"
	"testing"

	"hmem-import/importer/hindsight/hindsighttest"
)

// How a machine with no bank on record finds the repository's.

func inTwoFolders(t *testing.T, first, second string) (a, b *machine) {
	a, b = withClone(t, first, ""), withClone(t, second, "")
	b.server = a.server
	return a, b
}

func (m *machine) refuseRequests(pathPart string, status int) {
	m.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, r hindsighttest.Request, serve func(http.ResponseWriter)) {
		if strings.Contains(r.Path, pathPart) {
			w.WriteHeader(status)
		} else {
			serve(w)
		}
	}})
}

func TestABankThatHasOnlyMarkersLeftIsFound(t *testing.T) {
	t.Parallel()
	for _, forgetter := range []string{"the importer", "a new machine"} {
		a, b := inTwoFolders(t, "work", "shop")
		if a.run("import"); forgetter == "a new machine" {
			a.env = []string{"HMEM_HOME=" + t.TempDir(), "PI_CODING_AGENT_DIR=" + t.TempDir()}
		}
		a.run("forget", "--project", "--yes")
		if b.run("import"); b.stored() != "" || len(b.server.Documents("coding-agent::work")) > 0 {
			t.Errorf("what %s forgot is back", forgetter)
		}
	}
}

func TestABankIsNotTakenForItsNameAlone(t *testing.T) {
	t.Parallel()
	m := withClone(t, "acme-shop", "")
	m.server.Put(shopBank, hindsighttest.Document{ID: "conversation:1", Text: "another repository's"})
	if m.run("import"); len(m.server.Documents("coding-agent::acme-shop")) != 1 {
		t.Errorf("the namesake's bank has %s", m.stored())
	}
}

func TestASearchThatFailsMakesNoSecondBank(t *testing.T) {
	t.Parallel()
	a, b := inTwoFolders(t, "work", "shop")
	a.run("import")
	a.refuseRequests("::work/", http.StatusUnprocessableEntity)
	if b.expectOutput("--bank", "import"); b.stored() != "" {
		t.Error("the repository has a second bank")
	}
}

func TestAPluginsOptOutHoldsForABankThatIsFound(t *testing.T) {
	t.Parallel()
	a, b := inTwoFolders(t, "shop", "laptop")
	a.run("import")
	b.write(b.path(".hindsight/coding-agent.json"), `{"banks": {"coding-agent::shop": {"retainSessions": false}}}`)
	b.write(b.piFile("two"), strings.ReplaceAll(chat("session-two", b.shop, "zebramalin"), "2026-03", "2026-02"))
	if b.expectOutput("retainSessions", "import"); strings.Contains(b.stored(), "zebramalin") {
		t.Error("the session is in the bank")
	}
}

func TestANoteIsQueuedWhileNoBankCanBeLookedFor(t *testing.T) {
	t.Parallel()
	m := withClone(t, "work", "")
	m.run("inbox", "approve", m.distill()[tags], "--to", "hindsight")
	m.refuseRequests("", http.StatusUnauthorized)
	m.expectOutput("queued", "promote", "--yes")
}

func TestAnImportAsksNoServerThatWasLeft(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	m.run("import")
	left := m.server
	m.server = hindsighttest.New()
	defer m.server.Close()
	left.TakeRequests()
	if m.run("import", "--yes"); len(left.TakeRequests()) > 0 || m.stored() == "" {
		t.Error("the import went to the server that was left")
	}
}
