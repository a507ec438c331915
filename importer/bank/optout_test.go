package bank

import (
	"fmt"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/project"
)

func TestBrokenFileIsNamedWithItsLine(t *testing.T) {
	for _, c := range []struct {
		session      transcripts.Placed
		plugin, path string
		wrongType    string
	}{
		{piSession, piHindsightName, piUser, `"enabled": "false"`},
		{piSession, piHindsightName, piProject, `"observations": {"scopes": [["x:{nope}"]]}`},
		{copilotSession, copilotName, copilotUser, `"retainTags": "s3cret"`},
		{openCodeSession, openCodeName, home + "/.hindsight/opencode.json", `"bankId": 7`},
		{openCodeSession, shodocanName, shodocanUser, `"projectBank": []`},
		{openCodeSession, codingAgentsName, codingAgentsUser, `"banks": {"coding-agent::ledger": {"retainSessions": 0}}`},
	} {
		for _, line := range []string{c.wrongType, `"apiKey": s3cret`} {
			s := newStage(t)
			s.install(c.session.Agent, c.plugin)
			s.write(c.path, "{\r\n\r\n"+line+"\r\n}")
			s.refuses(c.session, c.path+":3")
			reason, err := s.router().CheckOptOut(c.session)
			if mentions(t, reason, c.path+":3"); err == nil || strings.Contains(reason, "s3cret") {
				t.Errorf("%s: %v", reason, err)
			}
		}
	}
}

func TestExclusions(t *testing.T) {
	inWorktree := piSession
	inWorktree.Dir = home + "/link/docs"
	inWorktree.Project.Dir, inWorktree.Project.Real, inWorktree.Project.Checkout = inWorktree.Dir, home+"/hotfix/docs", home+"/hotfix"
	inWorktree.SubagentOf = "parent"
	for excluded, cases := range map[bool][]Preferences{
		true: {
			{ExcludePaths: []string{"~/src"}}, {ExcludePaths: []string{"~/hotfix/"}}, {ExcludePaths: []string{"~/link"}},
			{ExcludePaths: []string{ledger + "/docs"}}, {ExcludePaths: []string{"~/*/led*"}}, {ExcludePaths: []string{"~/src/**"}},
			{ExcludeSessions: []string{piSession.ID}}, {ExcludeSessions: []string{"8576faac"}}, {ExcludeSessions: []string{"parent"}},
			{ExcludeSessions: []string{strings.ToUpper(piSession.ID)}}, {ExcludeSessions: []string{" 8576FAAC* "}}, {ExcludeSessions: []string{piSession.Path}},
			{ExcludeSessions: []string{strings.ReplaceAll(piSession.ID, "-", "")}}, {ExcludeSessions: []string{"hmem:pi:" + piSession.ID + ":20260302"}},
			{ExcludeSessions: []string{"pi:8576faac"}}, {ExcludeSessions: []string{"Pi 8576faac…"}}, {ExcludeSessions: []string{"hmem:pi:8576faac"}},
			{ExcludePaths: []string{ledger + "/docs/**"}}, {ExcludePaths: []string{"~/link/docs/*"}},
			{ExcludePaths: []string{"~/SRC"}}, {ExcludePaths: []string{"/**/ledger"}},
		},
		false: {
			{ExcludePaths: []string{"~/src/led", ledger + "/web", "~/other/*", ""}}, {ExcludeSessions: []string{"zz", "", "*", "pi:", "pi:0badc0de", copilotSession.ID}},
		},
	} {
		for _, preferences := range cases {
			s := newStage(t)
			s.options.Preferences = func(project.Project) (Preferences, error) { return preferences, nil }
			equal(t, fmt.Sprint(preferences), s.router().OptOut(inWorktree) != "", excluded)
		}
	}
}

func TestIgnoringAPluginKeepsItsNarrowOptOuts(t *testing.T) {
	s := newStage(t)
	s.install(transcripts.Copilot, codingAgentsName)
	s.write(codingAgentsUser, `{"disabled": true}`)
	s.write(piUser, `{"retain": {"enabled": false}}`)
	mentions(t, s.router().OptOut(copilotSession), codingAgentsUser)
	mentions(t, s.router().OptOut(piSession), piUser)

	s.options.Plugins = map[transcripts.Agent]string{transcripts.Copilot: noPluginName, transcripts.Pi: noPluginName}
	equal(t, "opt-outs", s.router().OptOut(copilotSession)+s.router().OptOut(piSession), "")
	equal(t, "plugin", s.route(piSession).Plugin, "")

	s.write(codingAgentsUser, `{"paths": {"~/src": {"retainSessions": false}}}`)
	s.write(piProject, `{"enabled": false}`)
	mentions(t, s.router().OptOut(copilotSession), "retainSessions")
	mentions(t, s.router().OptOut(piSession), piProject)
}

func TestTooShortAPartOfAnIDIsRefused(t *testing.T) {
	s := newStage(t)
	s.options.Preferences = func(project.Project) (Preferences, error) { return Preferences{ExcludeSessions: []string{"8576"}}, nil }
	reason, err := s.router().CheckOptOut(piSession)
	mentions(t, reason, "cannot tell")
	mentions(t, fmt.Sprint(err), `"8576"`, "at least 6")
}

func TestARepositorysOptOutCoversTheAgentsThatHaveNoPlugin(t *testing.T) {
	s := newStage(t)
	s.write(piUser, `{"enabled": false}`)
	equal(t, "a plugin that is off everywhere", s.router().OptOut(copilotSession), "")
	s.write(piProject, `{"enabled": false}`)
	mentions(t, s.router().OptOut(copilotSession), piProject, `"copilot": "none"`)
	s.options.Plugins = map[transcripts.Agent]string{transcripts.Copilot: noPluginName}
	equal(t, "once the user has said so", s.router().OptOut(copilotSession), "")
}

func TestAPluginsOptOutHoldsInAnySpelling(t *testing.T) {
	for path, excluded := range map[string]bool{"~/SRC": true, "$HOME/src": true, "~/src/led*": true, "~/other": false} {
		s := newStage(t)
		s.install(transcripts.Pi, codingAgentsName)
		s.write(codingAgentsUser, fmt.Sprintf(`{"paths": {%q: {"disabled": true}}}`, path))
		equal(t, path, s.router().OptOut(piSession) != "", excluded)
	}
}
