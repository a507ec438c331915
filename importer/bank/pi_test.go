package bank

import (
	"fmt"
	"os"
	"testing"

	"hmem-import/transcripts"
)

func TestPiSessionOptOuts(t *testing.T) {
	const meta = piState + "session-meta/" + piSessionHash + ".json"
	s := newStage(t)
	for _, content := range []string{
		`{"mode": "read-only"}`, `{"retainMode": "off"}`, `{"retained": false}`, `{"retained": "yes"}`, `{"mode": `, `[]`, ``,
	} {
		s.write(meta, content)
		mentions(t, s.router().OptOut(piSession), meta)
		equal(t, "another session", s.router().OptOut(sessionOf(transcripts.Pi, "other")), "")
	}

	s.write(meta, `{"mode": "normal", "retained": true, "nextRetainMode": "off", "tags": ["topic:rounding"]}`)
	equal(t, "normal", s.router().OptOut(piSession), "")
	mentions(t, fmt.Sprint(s.route(piSession).Tags), "topic:rounding")

	if err := os.Remove(s.root + meta); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("nowhere", s.root+meta); err != nil {
		t.Fatal(err)
	}
	mentions(t, s.router().OptOut(piSession), "cannot tell", meta)
}

func TestPiRepositoryOptOutCoversSubdirectories(t *testing.T) {
	s := newStage(t)
	s.write(piProject, `{"enabled": false}`)
	below := piSession
	below.Project = inLedger(ledger + "/web")
	mentions(t, s.router().OptOut(below), piProject+":1")
	s.write(ledger+"/web/.pi/hindsight.json", `{"retain": {"entities": []}}`)
	equal(t, "with a file of its own", s.router().OptOut(below), "")
}

func TestPiRecordsHoldSessions(t *testing.T) {
	const imported, chunked = "5b0c7e1a-2f43-4d8e-9a61-7c3d2e9f0b14", "c41d9a77-08be-4f35-b2d0-6e5a1f83c9e2"
	live := sessionOf(transcripts.Pi, imported)
	live.Path = home + "/.pi/agent/sessions/--home-dev-src-ledger--/2026-02-10T08-30-00-000Z_" + imported + ".jsonl"
	for _, c := range []struct {
		sample, suffix string
		session        transcripts.Placed
		state          string
	}{
		{"import-manifest.json", "", sessionOf(transcripts.Pi, imported), "imported"},
		{"import-checkpoint.json", "", sessionOf(transcripts.Pi, chunked), "imported"},
		{"import-checkpoint.json", ".0123456789ab.json", sessionOf(transcripts.Pi, chunked), "imported"},
		{"retain-queue.jsonl", "", sessionOf(transcripts.Pi, chunked), "queued"},
		{"retain-queue.jsonl.dead.jsonl", "", live, "undeliverable"},
	} {
		s := newStage(t)
		s.writeSample(piState+c.sample+c.suffix, c.sample)
		mentions(t, s.route(c.session).Held, c.state, c.sample, "may be partial")
		equal(t, "another session", s.route(piSession).Held, "")

		s.options.Bank = Setting{"fresh", "--bank"}
		route := s.route(c.session)
		equal(t, "held for another bank", route.Held, "")
		mentions(t, fmt.Sprint(route.Warnings), "pi-project-"+ledgerKey)
	}
}

func TestPiFailedImportHoldsNothing(t *testing.T) {
	s := newStage(t)
	s.write(piState+"import-checkpoint.json", `{"bankId": "pi-project-`+ledgerKey+`",
		"documents": {"pi-import:`+piSession.ID+`:leaf:1": {"status": "failed"}}}`)
	equal(t, "held", s.route(piSession).Held, "")
}

func TestPiQueueSurvivesDamage(t *testing.T) {
	s := newStage(t)
	s.write(piUser, `{"retain": {"queuePath": "/var/queue.jsonl"}}`)
	s.write("/var/queue.jsonl", "\ufeff\r\n{\"bankId\": \"torn\r\n"+
		`{"bankId": "pi-project-`+ledgerKey+`", "documentId": "pi-session:`+piSessionHash+`", "createdAt": "2026-03-02T09:16:40.000Z"}`)
	route := s.route(piSession)
	mentions(t, route.Held, "queued")
	mentions(t, fmt.Sprint(route.Warnings), "/var/queue.jsonl:2")
	plugins, err := s.router().Plugins(piSession.Project, transcripts.Pi)
	equal(t, "queues", []any{plugins[0].Queues, err}, "[[{/var/queue.jsonl 1 false 2026-03-02 09:16:40 +0000 UTC}] <nil>]")
}

func TestPiOfUnknownGenerationIsRecalledByAll(t *testing.T) {
	s := newStage(t)
	for _, settings := range []string{`{}`, `{"banks": {"project": {"bankId": "one"}}}`} {
		s.write(piUser, settings)
		mentions(t, fmt.Sprint(s.route(piSession).Scopes), "[repo:"+ledgerKey+"]")
	}
}

func TestPiEarlyGenerationShowsInItsRecords(t *testing.T) {
	const worktree, ownBank = home + "/src/ledger-hotfix", "pi-project-ledger-hotfix-"
	s := newStage(t)
	s.write(worktree+"/.git", "")
	s.write(piUser, `{}`)
	session := piSession
	session.Project.Dir, session.Project.Checkout = worktree, worktree
	equal(t, "with no evidence", s.route(session).Bank, "pi-project-"+ledgerKey)

	s.options.Plugins = map[transcripts.Agent]string{transcripts.Pi: "pi-hindsight:early"}
	bank := s.route(session).Bank
	mentions(t, bank, ownBank)

	s.options.Plugins = nil
	s.write(worktree+"/.pi/hindsight/retain-queue.jsonl", `{"bankId": "`+bank+`", "documentId": "pi-session:0"}`)
	equal(t, "by its queue", s.route(session).Bank, bank)
}

func TestPiWithOnlyAUserBank(t *testing.T) {
	s := newStage(t)
	s.write(piUser, `{"banks": {"project": {"enabled": false}, "global": {"enabled": true, "bankId": "life", "retainMission": "Mine."}}}`)
	route := s.route(piSession)
	equal(t, "route", []any{route.Bank, route.Scopes}, "[life [[source:pi harness:pi]]]")
	equal(t, "missions", route.Missions, Missions{"Mine.", personalMissions.Reflect, personalMissions.Observations})
	mentions(t, fmt.Sprint(route.Warnings), "crowd out")
}

func TestPiContentRules(t *testing.T) {
	s := newStage(t)
	s.write(piUser, `{}`)
	content := s.route(piSession).Content
	equal(t, "default results", []bool{content.KeepsResult("bash", true), content.KeepsResult("bash", false), content.KeepsResult("read", true)}, "[true false false]")

	s.write(piProject, `{"retain": {"content": {"user": [], "assistant": ["text"], "toolResult": ["summary"]},
		"toolFilter": {"toolResult": {"exclude": ["bash"]}}, "strip": {"message": ["timestamp"]}}}`)
	content = s.route(piSession).Content
	equal(t, "switches", []bool{content.User, content.Assistant, content.KeepsCall("bash"), content.OmitTimestamps}, "[false true false true]")
	equal(t, "results", []bool{content.KeepsResult("read", false), content.KeepsResult("read", true), content.KeepsResult("bash", false)}, "[true false false]")
}

func TestPiTagsCarryNoPassword(t *testing.T) {
	for _, remote := range []string{"ssh://ana:s3cret@example.com/acme/ledger", "https://ana:p@s3cret@example.com/acme/ledger"} {
		s := newStage(t)
		s.write(piUser, `{}`)
		s.git["remote.origin.url"] = remote
		session := piSession
		session.Project.Remote = "example.com/acme/ledger"
		mentions(t, fmt.Sprint(s.route(session).Tags), "project:example-com-acme-ledger ")
	}
}
