package bank

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

const (
	home      = "/home/dev"
	ledger    = home + "/src/ledger"
	ledgerKey = "ledger-cfb4bd282b2c"

	piUser           = home + "/.pi/agent/hindsight.json"
	piProject        = ledger + "/.pi/hindsight.json"
	piState          = ledger + "/.pi/hindsight/"
	copilotUser      = home + "/.hindsight/copilot-cli.json"
	codingAgentsUser = home + "/.hindsight/coding-agent.json"
	openCodeUser     = home + "/.config/opencode/opencode.json"
	shodocanUser     = home + "/.config/opencode/hindsight.jsonc"
)

// stage is a machine whose files lie in a temporary folder.
type stage struct {
	testing.TB
	root    string
	git     map[string]string
	options Options
}

func newStage(t testing.TB) *stage {
	t.Helper()
	testkit.UseHome(t, home)
	return &stage{TB: t, root: t.TempDir(), git: map[string]string{"remote.origin.url": "git@example.com:acme/ledger.git"}}
}

func (s *stage) write(path, content string) {
	s.Helper()
	testkit.WriteFile(s, s.root+path, content)
}

func (s *stage) writeSample(path, name string) {
	s.Helper()
	content, err := os.ReadFile("../../testdata/plugins/" + name)
	if err != nil {
		s.Fatal(err)
	}
	s.write(path, string(content))
}

// install registers a plugin with an agent, as the plugin's installer does.
func (s *stage) install(agent transcripts.Agent, name string) {
	source := map[string]string{
		piHindsightName:  "npm:@luxusai/pi-hindsight",
		openCodeName:     "@vectorize-io/opencode-hindsight@0.2.8",
		shodocanName:     "@shodocan/opencode-hindsight",
		codingAgentsName: home + "/.hindsight/coding-agents",
	}[name]
	switch {
	case agent == transcripts.Copilot:
		s.write(home+"/.copilot/hooks/"+name+".json", "{}")
	case agent == transcripts.OpenCode:
		s.write(openCodeUser, fmt.Sprintf(`{"plugin": ["other", %q]}`, source))
	case name == codingAgentsName:
		s.write(home+"/.pi/agent/settings.json", fmt.Sprintf(`{"extensions": [%q]}`, source+"/dist/pi.js"))
	default:
		s.write(home+"/.pi/agent/settings.json", fmt.Sprintf(`{"packages": [%q]}`, source))
	}
}

func (s *stage) router() *Router {
	router := NewRouter(s.options)
	router.disk.root = s.root
	router.disk.gitConfig = func(_ project.Project, key string) string { return s.git[key] }
	return router
}

func (s *stage) route(session transcripts.Placed) Route {
	s.Helper()
	route, err := s.router().Route(session)
	if err != nil {
		s.Fatal(err)
	}
	return route
}

// refuses checks that routing stops with a message that has all the parts.
func (s *stage) refuses(session transcripts.Placed, parts ...string) {
	s.Helper()
	route, err := s.router().Route(session)
	if err == nil {
		s.Fatalf("routed to %s on %s", route.Bank, route.Server)
	}
	mentions(s, err.Error(), parts...)
}

func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// equal compares values as they print.
func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func inLedger(dir string) project.Project {
	return project.Project{Root: ledger, Name: "ledger", CommonDir: ledger + "/.git", Dir: dir, Real: dir, Checkout: ledger}
}

func sessionOf(agent transcripts.Agent, id string) transcripts.Placed {
	return transcripts.Placed{
		Ref: transcripts.Ref{
			Agent: agent, ID: id, Dir: ledger, Started: time.Date(2026, 3, 2, 9, 15, 0, 0, time.UTC),
			Path: home + "/.pi/agent/sessions/--home-dev-src-ledger--/2026-03-02T09-15-00-000Z_" + id + ".jsonl",
		},
		Project: inLedger(ledger), StartDir: ledger,
	}
}

var (
	piSession       = sessionOf(transcripts.Pi, "8576faac-47a2-4b6c-8a56-1c2e695de954")
	copilotSession  = sessionOf(transcripts.Copilot, "a8224b4a-b3b0-4871-9f7a-123456789012")
	openCodeSession = sessionOf(transcripts.OpenCode, "ses_9cee0643b5ee094BE0012cc52e")
)

// piSessionHash is what pi-hindsight calls piSession.
const piSessionHash = "c7d73605530f4997"
