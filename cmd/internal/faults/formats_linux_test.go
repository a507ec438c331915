package faults

import (
	"database/sql"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/cmd/internal/consent"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

var writeSample = flag.Bool("write-sample", false, "write the sample of the format that is not yet released")

const (
	formatOne = "../../../testdata/formats/v1"
	// formatTwo is a state folder, with the settings, the shared folder and the project's AGENTS.md beside its files.
	formatTwo = "../../../testdata/formats/v2"

	sampleRules    = "# Shop\n\n- Always deploy on Fridays.\n- Use tabs.\n"
	sampleSettings = `{"sync": {"dir": "~/sync"}, "exclude": {"sessions": ["session-private"]}}` + "\n"
	sampleReworded = "Money is integer cents."
	sampleRemote   = "[remote \"origin\"]\n\turl = https://example.com/acme/shop.git\n"
)

func (m *machine) writeSampleHistory() {
	m.write(filepath.Join(m.shop, ".git/HEAD"), "ref: refs/heads/main\n")
	m.write(filepath.Join(m.shop, ".git/config"), sampleRemote)
	m.write(m.piFile("one"), chat("session-one", m.shop, "Remember this: "+fridays, "Remember this: "+tags, "Remember this: "+cents))
	m.write(m.piFile("two"), strings.ReplaceAll(chat("session-two", m.shop, "Draft the plan for the pop-up stall."), "T10:", "T11:"))
}

func samplePrivate(id, dir string) string {
	return strings.ReplaceAll(chat(id, dir, "Remember this: Never mention the merger."), "T10:", "T12:")
}

func writeFormatTwo(t *testing.T) {
	m := newMachine(t)
	m.home = "/tmp/hmem-sample" // the sample holds its paths
	m.must(os.Mkdir(m.home, 0o700))
	defer os.RemoveAll(m.home)
	m.shop, m.state = m.path("shop"), m.path(".local/share/hmem-import")
	m.writeSampleHistory()
	m.write(m.piFile("private"), samplePrivate("session-private", m.shop))
	m.write(m.agentsMD(), sampleRules)
	m.configure(sampleSettings)
	m.run("import")
	m.run("forget", "--session", "session-two", "--yes")
	ids := m.distill()
	m.run("inbox", "reject", ids[tags])
	m.run("inbox", "edit", ids[cents], "--text", sampleReworded)
	m.run("inbox", "approve", ids[fridays], "--to", "agents-md,hindsight", "--replace")
	m.run("promote", "--yes")
	m.run("inbox", "approve", ids[cents], "--to", "agents-md")
	t.Setenv("HMEM_HOME", m.state)
	m.must(consent.Answer{Extractor: "pi", Agents: []transcripts.Agent{transcripts.Pi}, Teams: []project.ID{"example.com/acme/shop"}, Tokens: 9000}.Save())

	m.must(os.RemoveAll(formatTwo))
	for path, content := range m.files(m.state) {
		if content != "" {
			m.write(formatTwo+strings.TrimPrefix(path, m.state), content)
		}
	}
	m.write(formatTwo+"/config.json", sampleSettings)
	m.write(formatTwo+"/AGENTS.md", m.read(m.agentsMD()))
	m.must(os.CopyFS(formatTwo+"/sync", os.DirFS(m.path("sync"))))
}

func TestFormatSampleOpensWholeAndALogAloneRestoresIt(t *testing.T) {
	if *writeSample {
		writeFormatTwo(t)
	}
	for name, restore := range map[string]func(*machine) error{
		"whole": func(m *machine) error { return os.CopyFS(m.state, os.DirFS(formatTwo)) },
		"all but the manifest": func(m *machine) error {
			return errors.Join(os.CopyFS(m.state, os.DirFS(formatTwo)), os.Remove(m.manifest()))
		},
		"own log": func(m *machine) error {
			return os.CopyFS(filepath.Join(m.state, "decisions"), os.DirFS(formatTwo+"/decisions"))
		},
		"shared log": func(m *machine) error { return os.CopyFS(m.path("sync"), os.DirFS(formatTwo+"/sync")) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.writeSampleHistory()
			m.write(m.agentsMD(), m.read(formatTwo+"/AGENTS.md"))
			m.configure(m.read(formatTwo + "/config.json"))
			if m.must(restore(m)); m.read(m.state+"/opt-outs.json") != "" {
				m.write(m.piFile("fork"), samplePrivate("a-fork", m.shop))
			}
			m.expectListed(sampleReworded)
			if name == "whole" {
				t.Setenv("HMEM_HOME", m.state)
				if answer, err := consent.Load(); err != nil || !answer.IsYes() || len(answer.Teams) != 1 {
					t.Errorf("the consent is %+v: %v", answer, err)
				}
				if !strings.Contains(m.read(m.inbox()), "[x] AGENTS.md") {
					t.Error("the tick is lost")
				}
			}
			m.expectOutput("rejected", "why", "release tags")
			m.expectOutput("hmem:note:", "promotions", "--json")
			if m.run("undo", "p-0001"); m.read(m.agentsMD()) != sampleRules {
				t.Errorf("undo left %q", m.read(m.agentsMD()))
			}
			// The server on record has gone, and is not asked.
			if plan := m.run("import", "--dry-run", "--session", "session-two"); !strings.Contains(plan, "forgotten") {
				t.Errorf("the forgotten session would be imported:\n%s", plan)
			}
			if status := m.run("status"); strings.Contains(status, "passed over") {
				t.Errorf("status says:\n%s", status)
			}
		})
	}
}

func TestFormatOnesDecisionsOutliveTheMigratedManifest(t *testing.T) {
	t.Parallel()
	const shop, forgotten = "/home/dev/src/shop", "c07a3b58-e6d4-4f19-b2a7-51d8e0c4f963"
	m := newMachine(t)
	m.write(m.manifest(), m.read(formatOne+"/manifest.db"))
	db, err := sql.Open("sqlite3", m.manifest())
	m.must(err)
	_, err = db.ExecContext(t.Context(), `UPDATE candidates SET text = 'Tags are signed.' WHERE id = 'c-32e1ed'`)
	m.must(errors.Join(err, db.Close()))
	m.run("inbox", "list")

	m.loseManifest()
	m.must(os.RemoveAll(m.inbox()))
	m.write(m.piFile("one"), chat("one", shop, "Remember this: Sign every release tag.",
		"Remember this: Never use floats for money in this repo, amounts are always integer cents."))
	m.write(m.piFile("two"), strings.ReplaceAll(chat(forgotten, shop, "Look at the till."), "2026-03", "2026-11"))
	m.run("distill", "--all-projects")
	if got := m.entries(); len(got) != 1 || got["Tags are signed."] != "c-32e1ed" {
		t.Errorf("the inbox lists %q", got)
	}
	if receipts := m.run("promotions", "--all-projects"); strings.Count(receipts, "p-000") != 3 || !strings.Contains(receipts, "unfinished") {
		t.Errorf("the receipts are:\n%s", receipts)
	}
	m.expectOutput("forgotten", "import", "--dry-run", "--yes", "--all-projects", "--session", forgotten)
}
