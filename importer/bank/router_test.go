package bank

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

func TestWithNoPlugin(t *testing.T) {
	s := newStage(t)
	s.write(copilotUser, `{"bankId": "left over from an uninstalled plugin"}`)
	s.write(openCodeUser, `{"theme": broken, but none of our business`)
	for _, session := range []transcripts.Placed{piSession, copilotSession, openCodeSession} {
		route := s.route(session)
		equal(t, "bank", []any{route.Bank, route.Plugin, route.NamedAfterProject}, []any{"coding-agent::ledger", "", true})
		equal(t, "tags", route.Tags, []string{"source:" + string(session.Agent), "repo:ledger", "session:" + session.ID, "import:historical"})
		equal(t, "scopes", route.Scopes, [][]string{{"repo:ledger"}})
		equal(t, "missions", route.Missions, projectMissions)
	}
}

func TestNamedBankChangesOnlyTheBank(t *testing.T) {
	s := newStage(t)
	s.write(piUser, `{"setupComplete": true, "observations": {"scopes": [["project:{projectId}", "in:{bankId}"]]}}`)
	s.options.Bank = Setting{"team", "--bank"}
	route := s.route(piSession)
	equal(t, "bank", []any{route.Bank, route.Reason, route.NamedAfterProject}, []any{"team", "named by --bank", false})
	equal(t, "scopes", route.Scopes, [][]string{{"project:example-com-acme-ledger", "in:team"}})
	s.options.Bank.Value = "a/b"
	s.refuses(piSession, "cannot be a bank's name")
}

func TestNamedBankMayBeAnAlias(t *testing.T) {
	s := newStage(t)
	s.install(transcripts.OpenCode, shodocanName)
	s.write(shodocanUser, `{"runtimeProjectBanks": {"review": "proj-review"}}`)
	s.writeSample(piUser, "config.pi-hindsight.early.json")
	s.options.Bank = Setting{"review", "--bank"}
	equal(t, "review", []string{s.route(openCodeSession).Bank, s.route(piSession).Bank}, "[proj-review review]")
	s.options.Bank.Value = "global"
	equal(t, "global", []any{s.route(piSession).Bank, s.route(piSession).Scopes}, "[dev-global [[source:pi harness:pi]]]")
}

func TestTagsHoldNothingThatTheServerRefuses(t *testing.T) {
	s := newStage(t)
	s.options.Bank = Setting{"any", "--bank"}
	session := sessionOf(transcripts.Copilot, "a\x00b")
	session.Project.Name = "c\xff\nd"
	route := s.route(session)
	equal(t, "tags", []any{route.Tags[1:3], route.Scopes}, "[[repo:c\ufffd\ufffdd session:a\ufffdb] [[repo:c\ufffd\ufffdd]]]")
}

func TestLike(t *testing.T) {
	s := newStage(t)
	s.install(transcripts.Copilot, copilotName)
	s.options.Like = transcripts.Pi
	s.refuses(copilotSession, "--like pi", "no memory plugin")

	s.write(piUser, `{"setupComplete": true, "banks": {"coding": {"bankId": "dev"}}}`)
	route := s.route(copilotSession)
	equal(t, "bank", route.Bank, "dev")
	equal(t, "tags", route.Tags, []string{"source:copilot", "session:" + copilotSession.ID, "import:historical",
		"project:example-com-acme-ledger", "repo:" + ledgerKey})
	equal(t, "scopes", route.Scopes, s.route(piSession).Scopes)

	s.write(piProject, `{"enabled": false}`)
	mentions(t, s.router().OptOut(copilotSession), piProject)
}

func TestTwoPluginsForOneAgent(t *testing.T) {
	s := newStage(t)
	s.install(transcripts.Copilot, codingAgentsName)
	s.write(ledger+"/.github/hooks/hindsight-copilot-cli.json", "{}")
	s.write(codingAgentsUser, `{"apiUrl": "`+serverA+`"}`)
	s.refuses(copilotSession, copilotName, codingAgentsName, `"plugins": {"copilot": `)
	equal(t, "opt-out", s.router().OptOut(copilotSession), "")

	s.options.Bank = Setting{"both", "--bank"}
	s.refuses(copilotSession, "two memory plugins")
	s.options.ServerFlag = Setting{serverA, "--server"}
	mentions(t, fmt.Sprint(s.route(copilotSession).Tags), " "+copilotSession.ID, "harness:copilot-cli")

	for choice, want := range map[string]string{copilotName: "copilot-cli", codingAgentsName: "coding-agent::ledger"} {
		s.options = Options{Plugins: map[transcripts.Agent]string{transcripts.Copilot: choice}}
		equal(t, choice, s.route(copilotSession).Bank, want)
	}
}

func TestDetection(t *testing.T) {
	piSettings := home + "/.pi/agent/settings.json"
	for _, c := range []struct {
		session             transcripts.Placed
		path, content, want string
	}{
		{piSession, piSettings, `{"packages": [{"source": "git:github.com/luxus/pi-hindsight@v0.8.0"}]}`, piHindsightName},
		{piSession, ledger + "/.pi/settings.json", `{"packages": ["https://github.com/luxus/pi-hindsight.git"]}`, piHindsightName},
		{piSession, piSettings, `{"packages": ["npm:pi-hindsight-memory"]}`, ""},
		{piSession, piSettings, `{"extensions": ["/home/dev/.hindsight/coding-agents/dist/pi.js"]}`, codingAgentsName},
		{piSession, piState + "retain-cursors.json", `{}`, piHindsightName},
		{openCodeSession, ledger + "/.opencode/opencode.jsonc", `{"plugin": ["@shodocan/opencode-hindsight@latest",],}`, shodocanName},
		{openCodeSession, openCodeUser, `{"plugins": [{"package": "@vectorize-io/opencode-hindsight"}]}`, openCodeName},
		{openCodeSession, home + "/src/opencode.json", `{"plugin": ["@shodocan/opencode-hindsight"]}`, ""},
		{openCodeSession, openCodeUser, "{\n// \"plugin\": [\"@shodocan/opencode-hindsight\"]\n}", ""},
	} {
		s := newStage(t)
		s.options.ServerFlag = Setting{serverA, "--server"}
		s.write(c.path, c.content)
		equal(t, c.content, s.route(c.session).Plugin, c.want)
	}
}

func TestImpossibleDirectoryHoldsNoSettings(t *testing.T) {
	for _, name := range []string{"nul\x00", strings.Repeat("long", 100)} {
		s := newStage(t)
		s.write(ledger+"/.git", "")
		session := piSession
		session.Project = inLedger(ledger + "/" + name)
		equal(t, "opt-out and plugin", s.router().OptOut(session)+s.route(session).Plugin, "")
	}
}

func TestPreferences(t *testing.T) {
	s := newStage(t)
	s.write(piUser, `{"retain": {"entities": [{"text": "Ledger"}], "toolFilter": {"toolCall": {"include": ["bash", "edit"]}}}}`)
	s.options.Preferences = func(project.Project) (Preferences, error) {
		return Preferences{
			Tags: []string{"team:billing", "source:pi"}, Entities: []Entity{{"Acme", "org"}},
			Content: ContentChoice{ToolResults: AllResults, Tools: ToolFilter{Include: []string{"bash", "read", "web"}}},
		}, nil
	}
	route := s.route(piSession)
	equal(t, "last tag", route.Tags[len(route.Tags)-1], "team:billing")
	equal(t, "entities", route.Entities, []Entity{{Text: "Ledger"}, {"Acme", "org"}})
	content := route.Content
	equal(t, "calls", []bool{content.KeepsCall("bash"), content.KeepsCall("edit"), content.KeepsCall("web")}, []bool{true, false, false})
	equal(t, "results", []bool{content.KeepsResult("web", false), content.KeepsResult("read", true)}, []bool{true, false})
}

func TestNotes(t *testing.T) {
	note := func(s *stage, global bool) Route {
		t.Helper()
		route, err := s.router().Note(inLedger(ledger), "", global)
		if err != nil {
			t.Fatal(err)
		}
		return route
	}
	s := newStage(t)
	equal(t, "no plugin", []string{note(s, false).Bank, note(s, true).Bank}, []string{"coding-agent::ledger", defaultUserBank})
	equal(t, "missions", note(s, true).Missions, personalMissions)

	s.install(transcripts.Copilot, copilotName)
	equal(t, "one bank for all", []any{note(s, true).Bank, note(s, true).Tags}, "[copilot-cli [source:hmem-import scope:global]]")
	s.write(copilotUser, `{"dynamicBankId": true}`)
	mentions(t, note(s, true).Unrecalled, "never recall a global note", "user_bank")
	s.options.UserBank = Setting{"mine", "config.json:1"}
	equal(t, "named", []any{note(s, true).Bank, note(s, true).Missions}, []any{"mine", personalMissions})

	s = newStage(t)
	s.writeSample(piUser+"c", "config.pi-hindsight.domain.jsonc")
	equal(t, "project", []any{note(s, false).Bank, note(s, false).Scopes}, "[dev-coding [[harness:pi] [project:example-com-acme-ledger]]]")
	equal(t, "user", []any{note(s, true).Bank, note(s, true).Scopes}, "[dev-life [[source:pi harness:pi]]]")
	routes, err := s.router().Recall(inLedger(ledger), transcripts.Pi)
	if err != nil || len(routes) != 2 || routes[1].Bank != "dev-life" {
		t.Errorf("recall: %v, %v", routes, err)
	}

	s = newStage(t)
	s.install(transcripts.OpenCode, shodocanName)
	equal(t, "contexts", []string{note(s, false).Context, note(s, true).Context}, "[learned-pattern preference]")
	equal(t, "a note's warnings", note(s, false).Warnings, "[]")
	mentions(t, fmt.Sprint(s.route(openCodeSession).Warnings), "crowd out")
}

func TestCodingAgentsSectionsAndScopes(t *testing.T) {
	s := newStage(t)
	s.install(transcripts.Pi, codingAgentsName)
	for setting, want := range map[string]string{
		`"shared"`: "shared", `"nonsense"`: "shared", `[["a", ""], []]`: "[[a] []]",
		`"combined"`:         "[[source:chat harness:pi]]",
		`"per_source"`:       "[[] [source:chat]]",
		`"per_tag"`:          "[[source:chat] [harness:pi]]",
		`"all_combinations"`: "[[source:chat] [harness:pi] [source:chat harness:pi]]",
	} {
		s.write(codingAgentsUser, `{"apiUrl": "`+serverA+`", "apiToken": "home",
			"paths": {"~/src": {"apiUrl": "`+serverB+`", "apiToken": "work", "bankId": "ignored"}},
			"harnesses": {"pi": {"observationScopes": `+setting+`}}}`)
		route := s.route(piSession)
		equal(t, setting, route.Scopes, want)
		equal(t, "target", []string{route.Server, route.Key.Reveal(), route.Bank}, []string{serverB, "work", "coding-agent::ledger"})
	}

	s.write(codingAgentsUser, `{"banks": {"coding-agent::ledger": {"disabled": true}}}`)
	mentions(t, s.router().OptOut(copilotSession), "disabled") // no plugin serves Copilot, but the bank is the same
}

func TestCopies(t *testing.T) {
	s := newStage(t)
	id := copilotSession.ID
	copies := s.route(copilotSession).Copies
	for documentID, want := range map[string]bool{
		id: true, id + "-1772442900000": true, "conversation:" + id: true, "chat:" + id: true, "pi-import:" + id + ":leaf:1": true,
		id + "0": false, id[:8]: false, id + "-notes": false, "hmem:copilot:" + id + ":1": false, "pi-session:" + piSessionHash: false, "": false,
	} {
		equal(t, documentID, isCopy(documentID, copies), want)
		found := IndexCopies(slices.Values([]string{"other", documentID})).Find(copies)
		equal(t, "indexed "+documentID, found != "", want)
	}

	saved := piSession
	saved.Path = "/backup/2026-03-02T09-15-00-000Z_" + saved.ID + ".jsonl"
	equal(t, "a copy of Pi's file", isCopy("pi-session:"+piSessionHash, s.route(saved).Copies), true)
}

func TestAnotherSystemsDirectory(t *testing.T) {
	gone := piSession
	gone.Project = project.Project{Root: "C:/Work/App", Name: "App", Dir: `C:\Work\App`, Real: "C:/Work/App", Gone: true}
	s := newStage(t)
	equal(t, "bank", s.route(gone).Bank, "coding-agent::App")
	s.write(piUser, `{}`)
	equal(t, "pi-hindsight's bank", s.route(gone).Bank, "pi-project-app-"+digest(`C:\Work\App`, 12))
}

// BenchmarkRoute routes 1,000 sessions in 10 directories with a fresh router.
func BenchmarkRoute(b *testing.B) {
	s := newStage(b)
	s.writeSample(piUser+"c", "config.pi-hindsight.domain.jsonc")
	s.writeSample(piState+"retain-queue.jsonl", "retain-queue.jsonl")
	sessions := make([]transcripts.Placed, 1000)
	for i := range sessions {
		sessions[i] = sessionOf(transcripts.Pi, fmt.Sprint("session-", i))
		sessions[i].Project = inLedger(fmt.Sprint(ledger, "/", i%10))
	}
	for b.Loop() {
		router := s.router()
		for _, session := range sessions {
			if _, err := router.Route(session); err != nil || router.OptOut(session) != "" {
				b.Fatal(err)
			}
		}
	}
}

func isCopy(documentID string, session Copies) bool {
	return IndexCopies(slices.Values([]string{documentID})).Find(session) != ""
}

func TestANoteThatNothingWouldRecallIsMarked(t *testing.T) {
	for _, c := range []struct {
		agent                  transcripts.Agent
		plugin, path, settings string
		project, global        bool
	}{
		{transcripts.Pi, codingAgentsName, codingAgentsUser, `"retainSessions": false`, false, true},
		{transcripts.Pi, codingAgentsName, codingAgentsUser, `"bankId": "all"`, false, false},
		{transcripts.Pi, codingAgentsName, codingAgentsUser, `"bankId": "all", "disabled": true`, true, true},
		{transcripts.Pi, codingAgentsName, codingAgentsUser, `"bankId": "all", "optInOnly": true`, true, false},
		{transcripts.Pi, piHindsightName, piUser, `"banks": {"project": {"bankId": "p"}}`, false, true},
		{transcripts.Pi, piHindsightName, piProject, `"enabled": false, "banks": {"project": {"bankId": "p"}}`, true, true},
		{transcripts.Copilot, copilotName, copilotUser, `"dynamicBankId": true, "dynamicBankGranularity": ["session"]`, true, true},
	} {
		s := newStage(t)
		s.install(c.agent, c.plugin)
		s.write(codingAgentsUser, `{"apiUrl": "http://localhost:1"}`)
		s.write(c.path, `{"apiUrl": "http://localhost:1", `+c.settings+`}`)
		for global, want := range map[bool]bool{false: c.project, true: c.global} {
			route, err := s.router().Note(inLedger(ledger), "", global)
			equal(t, fmt.Sprint(c.settings, " global ", global), []any{route.Unrecalled != "", err}, []any{want, nil})
		}
		routes, _ := s.router().Recall(inLedger(ledger), c.agent)
		equal(t, c.settings+": banks searched", len(routes), 1)
	}

	s := newStage(t)
	s.install(transcripts.Pi, piHindsightName)
	s.install(transcripts.Copilot, copilotName)
	route, _ := s.router().Note(inLedger(ledger), "", true)
	equal(t, "another agent's plugin would recall it", []string{route.Bank, route.Unrecalled}, []string{"copilot-cli", ""})
}

func TestCodingAgentsRecallMetadataAndBankConfig(t *testing.T) {
	s := newStage(t)
	s.install(transcripts.Pi, codingAgentsName)
	route := func(settings string) Route {
		s.write(codingAgentsUser, `{"apiUrl": "http://localhost:1", `+settings+`}`)
		return s.route(piSession)
	}
	for options, want := range map[string]Filter{
		`{}`:                                   {Types: []string{"observation"}},
		`{"types": null}`:                      {},
		`{"types": ["world"], "budget": 1}`:    {Types: []string{"world"}},
		`{"tags": ["a"], "tags_match": "all"}`: {Types: []string{"observation"}, Tags: []string{"a"}, TagsMatch: "all"},
	} {
		equal(t, options, route(`"recallOptions": `+options).Recall, want)
	}
	equal(t, "metadata", route(`"retainMetadata": {"in": "{gitProject}/{harness}"}`).Metadata, "map[in:ledger/pi]")
	unmanaged := route(`"manageBankConfig": false`)
	equal(t, "unmanaged", []any{unmanaged.KeepBankConfig, unmanaged.Missions}, []any{true, Missions{}})
}
