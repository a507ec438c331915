package faults

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"hmem-import/curate/distill/distilltest"
	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/importer/memini/meminitest"
)

// serveModel returns the settings for a model that follows the script.
func serveModel(t *testing.T, script distilltest.Script) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []struct {
				Content string `json:"content"`
			} `json:"messages"`
		}
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &request); err != nil {
			t.Error(err)
			return
		}
		answer := script.Answer(request.Messages[len(request.Messages)-1].Content)
		fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"content": %q}}]}`, answer)
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf(`, "distill": {"min_user_messages": 1, "extractor": "openai", "model": "m", "base_url": %q}`, server.URL+"/v1")
}

func TestARejectionHoldsWhenAModelWordsItAnew(t *testing.T) {
	t.Parallel()
	const first, second, other = "Do not ship before a weekend.", "Avoid end-of-week releases.", "Use pnpm."
	a, b, folder := twoMachines(t)
	for _, m := range []*machine{a, b} {
		m.write(m.piFile("one"), chat("session-one", m.shop, "hold that until Monday, we don't ship before a weekend", "no, pnpm is what we use here"))
	}
	model := func(rule string) string {
		return serveModel(t, distilltest.Script{
			Finds:  map[string]string{"we don't ship before a weekend": rule, "pnpm is what we use": other},
			Groups: []distilltest.Group{{Items: []string{"weekend", "end-of-week"}, Rule: rule, Worth: 3}, {Items: []string{"pnpm"}, Rule: other, Worth: 3}},
		})
	}
	a.share(folder, model(first))
	a.expectListed(first, other)
	id := a.entries()[first]
	a.run("inbox", "edit", id, "--text", "Nothing ships on a weekend.")
	a.run("inbox", "reject", id)
	a.loseManifest()
	for _, m := range []*machine{a, b} {
		m.share(folder, model(second))
		m.expectListed(other)
	}
}

func TestDecisionsFollowACheckoutThatMovedWhileTheManifestWasLost(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	before, ids := m.read(m.agentsMD()), m.distill()
	m.run("inbox", "reject", ids[fridays])
	m.promoteTo(ids[tags], "agents-md")
	m.loseManifest()
	m.must(os.Rename(m.shop, m.path("store")))
	m.shop = m.path("store")
	m.write(m.piFile("two"), strings.ReplaceAll(chat("two", m.shop, "Remember this: "+fridays), "T10:", "T11:"))
	m.expectListed(cents)
	if m.run("undo", ids[tags]); m.read(m.agentsMD()) != before {
		t.Errorf("AGENTS.md is %q", m.read(m.agentsMD()))
	}
}

func TestAProjectOutsideGitIsKnownByItsPath(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	a.must(os.RemoveAll(filepath.Join(a.shop, ".git")))
	b.must(os.RemoveAll(filepath.Join(b.shop, ".git")))
	before, ids := a.read(a.agentsMD()), a.distill()
	a.run("inbox", "reject", ids[fridays])
	a.promoteTo(ids[tags], "agents-md")
	b.expectListed(fridays, tags, cents)
	a.loseManifestAndInbox()
	a.expectListed(cents)
	if a.run("undo", ids[tags]); a.read(a.agentsMD()) != before {
		t.Errorf("AGENTS.md is %q", a.read(a.agentsMD()))
	}
}

func TestABridgeIsUndoneOnAnotherMachine(t *testing.T) {
	t.Parallel()
	const before = "# For Claude\n\nBe brief.\n"
	a, b, _ := twoMachines(t)
	bridge := func(m *machine) string { return filepath.Join(m.shop, "CLAUDE.md") }
	a.write(bridge(a), before)
	a.write(a.path(".claude/projects/any/0f6f1d0e-0000-4000-8000-000000000001.jsonl"), fmt.Sprintf(
		`{"type":"user","uuid":"u1","parentUuid":null,"sessionId":"0f6f1d0e-0000-4000-8000-000000000001","cwd":%q,"timestamp":"2026-03-01T09:00:00Z","message":{"role":"user","content":"Hello."}}`+"\n", a.shop))
	id := a.distill()[tags]
	a.promoteTo(id, "agents-md")
	if !strings.Contains(a.read(bridge(a)), "@AGENTS.md") {
		t.Fatalf("no bridge was made: %q", a.read(bridge(a)))
	}
	b.pullFrom(a)
	b.write(bridge(b), a.read(bridge(a)))
	if b.run("undo", id); b.read(bridge(b)) != before {
		t.Errorf("CLAUDE.md is %q", b.read(bridge(b)))
	}
}

func TestAMeminiNoteIsUndoneFromTheLog(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	server := meminitest.New()
	t.Cleanup(server.Close)
	a.env = []string{"MEMINI_BASE_URL=" + server.URL, "MEMINI_API_KEY=" + meminitest.Key}
	b.env = a.env
	ids := a.distill()
	a.promoteTo(ids[tags], "memini")
	a.promoteTo(ids[cents], "memini")
	a.loseManifest()
	a.run("undo", ids[tags])
	if b.run("undo", ids[cents]); len(server.Live()) > 0 {
		t.Errorf("memini still has %q", server.Live())
	}
}

func TestHooksAloneTakeInAndShareDecisions(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	ids := a.distill()
	a.run("inbox", "reject", ids[fridays])
	quit := quitPayload(b.shop, "session-one", b.piFile("one"))
	if b.hook(quit); len(b.entries()) != 2 || b.entries()[fridays] != "" {
		t.Fatalf("the hook listed %q", b.entries())
	}
	a.run("inbox", "reject", ids[tags])
	if review := b.run("hook", "candidates", "--agent", "pi"); strings.Contains(review, tags) || !strings.Contains(review, cents) {
		t.Errorf("the review offers:\n%s", review)
	}
	b.write(b.inbox(), strings.Replace(b.read(b.inbox()), "## "+cents, "## Money is integer cents.", 1))
	b.hook(quit)
	a.expectListed("Money is integer cents.")
}

func TestWhatIsDecidedInTheEditorIsLogged(t *testing.T) {
	t.Parallel()
	const secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
	a, b, folder := twoMachines(t)
	a.distill()
	head, entry, _ := strings.Cut(strings.Replace(a.read(a.inbox()), "## "+cents, "## Pay with "+secret+" in cents.", 1), "## "+fridays)
	a.write(a.inbox(), head+"## "+fridays+tick(entry, "Reject"))
	a.run("promote", "--yes")
	a.expectNowhere(secret, folder, filepath.Join(a.state, "decisions"))
	b.expectListed(tags, `Pay with \[REDACTED\] in cents.`)
	a.loseManifestAndInbox()
	a.expectListed(tags, `Pay with \[REDACTED\] in cents.`)
}

func TestCommandsThatOnlyReadSeeTheLogFirst(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	ids := m.distill()
	m.run("inbox", "reject", ids[fridays])
	m.promoteTo(ids[tags], "agents-md")
	m.must(os.Remove(m.manifest()))
	m.write(m.manifest()+"-wal", "left by the manifest that was deleted")
	commands := [][]string{{"status"}, {"promotions"}, {"doctor"}, {"undo", ids[tags], "--dry-run"}, {"hook", "candidates", "--agent", "pi"}}
	if writes := m.writesOf(commands...); len(writes) > 0 {
		t.Errorf("they wrote %q", writes)
	}
	m.expectOutput("rejected", "why", ids[fridays])
	m.expectListed(cents)
}

func TestTheSharedFolderOutlivesTheStateFolder(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	global := filepath.Join(m.piDir(), "AGENTS.md")
	m.write(global, "- Be brief.\n")
	before, ids := m.read(m.agentsMD()), m.distill()
	m.run("inbox", "reject", ids[fridays])
	m.promoteTo(ids[tags], "agents-md,hindsight")
	m.promoteTo(ids[cents], "global")
	// The folder is named late, before its drive is there, and then changed.
	m.share(m.path("drive/hmem"), "")
	m.expectOutput("there is no folder", "inbox", "list")
	m.must(os.Mkdir(m.path("drive"), 0o700))
	m.run("inbox", "list")
	m.share(m.path("second"), "")
	m.run("inbox", "list")
	m.must(os.RemoveAll(m.state))
	m.expectListed()
	m.run("undo", ids[tags], ids[cents])
	if m.read(m.agentsMD()) != before || m.read(global) != "- Be brief.\n" || strings.Contains(m.stored(), tags) {
		t.Errorf("undo left %q, %q and %q", m.read(m.agentsMD()), m.read(global), m.stored())
	}
}

func TestUndoIsExactAfterALostManifest(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file, before string
		flags        []string
	}{
		"replace":      {"AGENTS.md", "# Shop\r\n\r\n*  Always deploy\r\n   on Fridays.  \r\n* Use tabs.", nil},
		"trim":         {"AGENTS.md", "# Shop\n\nWe sell tea. Always deploy on Fridays.\nUse tabs.\n", nil},
		"another file": {"docs/style.md", "Style\n=====\n\nShort lines.", []string{"--file", "docs/style.md"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b, _ := twoMachines(t)
			here, there := filepath.Join(a.shop, c.file), filepath.Join(b.shop, c.file)
			a.write(here, c.before)
			id := a.distill()[fridays]
			approve := []string{"inbox", "approve", id, "--to", "agents-md"}
			if c.flags == nil {
				approve = append(approve, "--replace")
			}
			for _, m := range []*machine{a, b} {
				a.run(approve...)
				a.run(append([]string{"promote", "--yes"}, c.flags...)...)
				after := a.read(here)
				if !strings.Contains(after, fridays) || strings.Contains(after, "Always deploy") {
					t.Fatalf("promote left %q", after)
				}
				b.write(there, after)
				m.loseManifest()
				if m == b && c.flags != nil {
					m.expectOutput("undo this on the machine that promoted it", "undo", id)
				} else if m.run("undo", id); m.read(filepath.Join(m.shop, c.file)) != c.before {
					t.Errorf("undo left %q", m.read(filepath.Join(m.shop, c.file)))
				}
			}
		})
	}
}

func TestAForgetFromTheLogTouchesOnlyItsOwnBank(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	b.server = hindsighttest.New()
	t.Cleanup(b.server.Close)
	b.env = []string{"HINDSIGHT_API_KEY=key-of-b"}
	b.run("import")
	a.run("import")
	a.run("forget", "--session", "session-one", "--yes")
	a.server.TakeRequests()
	for _, args := range [][]string{
		{"import"}, {"retry", "--all-projects"}, {"verify", "--fix", "--all-projects"}, {"status"}, {"doctor"}, {"scrub", "--yes"},
		{"forget", "--session", "session-one", "--lift"}, {"retry"}, {"import"},
	} {
		b.command(args...).run()
		if !strings.Contains(b.stored(), fridays) {
			t.Fatalf("%q deleted from a server that the forget does not name", args)
		}
		if requests := a.server.TakeRequests(); len(requests) > 0 {
			t.Errorf("%q sent %s %s to a server that only the log names", args, requests[0].Method, requests[0].Path)
		}
	}
	b.run("forget", "--session", "session-one", "--yes")
	b.loseManifest()
	b.run("retry")
	if requests := a.server.TakeRequests(); len(requests) > 0 {
		t.Errorf("%s %s went to a server that only the log names", requests[0].Method, requests[0].Path)
	}
}

func TestAReceiptOutlivesAKillAndThenALostManifest(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	const before = "# Shop\n\n*  Always deploy on Fridays.\n* Use tabs."
	m.write(m.agentsMD(), before)
	id := m.distill()[fridays]
	m.run("inbox", "approve", id, "--to", "agents-md,hindsight", "--replace")
	// The note comes after the file, and before the log.
	p := m.command("promote", "--yes")
	started := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		<-started
		_ = p.Process.Kill()
	}))
	t.Cleanup(server.Close)
	p.Env = append(p.Env, "HINDSIGHT_API_URL="+server.URL)
	m.must(p.Start())
	close(started)
	if r := p.wait(); r.code != -1 || !strings.Contains(m.read(m.agentsMD()), fridays) {
		t.Fatalf("promote ended with %d, and left %q", r.code, m.read(m.agentsMD()))
	}
	m.loseManifest()
	m.distill()
	m.run("promote", "--yes")
	m.loseManifest()
	if m.run("undo", id); m.read(m.agentsMD()) != before {
		t.Errorf("undo left %q", m.read(m.agentsMD()))
	}
	if _, err := os.Stat(filepath.Join(m.state, "promoting.jsonl")); err == nil {
		t.Error("the intents were left")
	}
}

func TestAGlobalFileKeepsItsReceiptUntilItLosesTheLine(t *testing.T) {
	t.Parallel()
	const before = "- Be brief.\n"
	global := func(m *machine) string { return filepath.Join(m.piDir(), "AGENTS.md") }
	for _, fileIsSynced := range []bool{false, true} {
		a, b, _ := twoMachines(t)
		a.write(global(a), before)
		b.write(global(b), before)
		id := a.distill()[tags]
		a.promoteTo(id, "global")
		if b.distill(); fileIsSynced {
			b.write(global(b), a.read(global(a)))
		} else {
			b.promoteTo(id, "global")
		}
		if b.run("undo", id); b.read(global(b)) != before {
			t.Fatalf("undo left %q", b.read(global(b)))
		}
		a.expectListed(fridays, cents)
		a.loseManifest()
		a.expectOutput("undo "+id+" --from global", "status")
		a.expectListed(fridays, cents)
		if fileIsSynced {
			a.write(global(a), before)
		} else if a.run("undo", id, "--from", "global"); a.read(global(a)) != before {
			t.Errorf("undo left %q", a.read(global(a)))
		}
		for _, m := range []*machine{a, b} {
			m.expectOutput("undone already", "undo", id)
			if status := m.run("status"); strings.Contains(status, "Undone on") || strings.Contains(status, "Missing") {
				t.Errorf("status says:\n%s", status)
			}
		}
	}
}

func TestATeamLearnsOfARejectedGlobalRuleByHashesAlone(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "decisions")
	folder, id := filepath.Join(m.shop, "decisions"), m.distill()[tags]
	expectInCI := func(want ...string) {
		t.Helper()
		m.expectNowhere("tags", folder)
		runner := withClone(t, "work/shop", "decisions")
		runner.must(os.CopyFS(filepath.Join(runner.shop, "decisions"), os.DirFS(folder)))
		runner.expectListed(want...)
	}
	m.run("inbox", "edit", id, "--scope", "global")
	m.run("inbox", "reject", id)
	expectInCI(fridays, cents)
	m.loseManifest()
	m.run("undo", id)
	m.expectListed(fridays, tags, cents)
	expectInCI(fridays, tags, cents)
}

func TestADamagedLineIsNamedByTheCommandThatMeetsIt(t *testing.T) {
	t.Parallel()
	m := withClone(t, "shop", "")
	ids := m.distill()
	m.run("inbox", "reject", ids[fridays])
	m.run("inbox", "reject", ids[tags])
	log := filepath.Join(m.state, "decisions/log.jsonl")
	damage := func() { m.write(log, strings.Replace(m.read(log), `"rejected"`, `"rejekted"`, 1)) }
	damage()
	m.run("inbox", "list")
	m.loseManifest()
	m.expectListed(cents)
	if said := m.run("status"); strings.Contains(said, "damaged") {
		t.Errorf("the manifest had put the record back, and status says:\n%s", said)
	}
	m.write(log, strings.SplitAfterN(m.read(log), "\n", 2)[1])
	damage()
	m.loseManifest()
	m.expectOutput("log.jsonl:1: this line is damaged", "distill")
	if said := m.run("distill"); strings.Contains(said, "damaged") {
		t.Errorf("it is said again:\n%s", said)
	}
}

func TestANoteThatIsUndoneElsewhereWhileItWaitsStaysOffTheServer(t *testing.T) {
	t.Parallel()
	for _, meanwhile := range []string{"nothing", "it is sent", "the manifest is lost"} {
		a, b, folder := twoMachines(t)
		id := a.distill()[tags]
		a.server.SetHooks(hindsighttest.Hooks{Intercept: func(w http.ResponseWriter, _ hindsighttest.Request, _ func(http.ResponseWriter)) {
			w.WriteHeader(http.StatusInternalServerError)
		}})
		a.run("inbox", "approve", id, "--to", "hindsight")
		a.run("promote", "--yes")
		a.server.SetHooks(hindsighttest.Hooks{})
		a.share("", "")
		b.run("undo", id)
		switch meanwhile {
		case "it is sent":
			a.run("retry")
		case "the manifest is lost":
			a.loseManifest()
			a.run("inbox", "list")
		}
		a.share(folder, "")
		if a.run("retry"); strings.Contains(a.stored(), tags) {
			t.Errorf("if %s meanwhile, the note is on the server", meanwhile)
		}
		a.loseManifest()
		a.expectOutput("undone already", "undo", id)
	}
}

func TestANoteThatWasUndoneElsewhereCanBePromotedAgain(t *testing.T) {
	t.Parallel()
	a, b, _ := twoMachines(t)
	id := a.distill()[tags]
	a.promoteTo(id, "hindsight")
	b.run("undo", id)
	if a.promoteTo(id, "hindsight"); !strings.Contains(a.stored(), tags) {
		t.Error("the note was not sent")
	}
}
