package hooks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/textfile"
)

// sharingAgent keeps its hook in a settings file, and its skill where other agents keep theirs.
type sharingAgent struct {
	base
	name, home, command string
}

type base = agent.Agent

func (a sharingAgent) Agent() transcripts.Agent { return transcripts.Agent(a.name) }

func (a sharingAgent) Hook(string) agent.Hook {
	return agent.Hook{Folder: filepath.Join(a.home, a.name), Files: []agent.HookFile{
		{Path: "settings.json", Shared: true, Content: `{
  "hooks": {
    "End": [
      {"command": "{{program}} ` + a.command + ` # {{signature}}", "timeout": 1}
    ]
  }
}
`},
		{Path: filepath.Join(a.home, "skills/review.md"), Content: "{{signature}}"},
	}}
}

func sharingState(t *testing.T) (state State, sites []Site, settings string) {
	state, home := newState(t)
	state.agents = agent.List{sharingAgent{name: "one", home: home, command: "run"}, sharingAgent{name: "two", home: home, command: "run"}}
	return state, []Site{{Agent: state.agents[0]}, {Agent: state.agents[1]}}, filepath.Join(home, "one/settings.json")
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestUninstallRestoresASharedFile(t *testing.T) {
	for _, before := range []string{
		"", " \n", "{}", "{ }\n", `{"hooks": {}}`, `{"hooks": {"End": [ ]}, "other": []}`, `{"hooks":{"Start":[1]}}`,
		"\ufeff{\r\n\t\"model\": \"a\"\r\n}\r\n",
		"// mine\n{\n  \"hooks\": {\n    \"End\": [\n      {\"command\": \"theirs\"}, // why\n    ],\n  },\n}\n",
		"{\"hooks\": {\"End\": [{\"command\": \"theirs\"} /* why */ ]} // last\n}",
	} {
		state, sites, settings := sharingState(t)
		write(t, settings, before)
		older := sites[0].Agent.(sharingAgent)
		older.command = "older"
		for _, site := range []Site{{Agent: older}, sites[0], sites[0]} {
			must(t, state.Install(t.Context(), []Site{site}, ModelSettings{}))
		}
		installed := read(t, settings)
		_, err := textfile.ParseJSONC(settings, []byte(installed))
		if got := actions(state.PlanInstall(sites[:1])); err != nil || got[0] != Unchanged || strings.Count(installed, signature) != 1 || strings.Contains(installed, "older") {
			t.Errorf("%q became %q: %v, and a further install would do %v", before, installed, err, got)
		}
		must(t, state.Uninstall(t.Context(), sites[:1]))
		if after := read(t, settings); after != before {
			t.Errorf("%q was left as %q", before, after)
		}
	}
}

func TestWhatOthersAddToASharedFileStays(t *testing.T) {
	state, sites, settings := sharingState(t)
	must(t, state.Install(t.Context(), sites[:1], ModelSettings{}))
	write(t, settings, strings.Replace(read(t, settings), `"timeout": 1}`, `"timeout":1}, {"command": "theirs"}`, 1))
	if got := actions(state.PlanInstall(sites[:1])); got[0] != Unchanged {
		t.Errorf("plan = %v", got)
	}
	must(t, state.Uninstall(t.Context(), sites[:1]))
	if got := strings.Join(strings.Fields(read(t, settings)), ""); got != `{"hooks":{"End":[{"command":"theirs"}]}}` {
		t.Errorf("left %s", got)
	}
}

func TestASharedFileThatCannotBePatchedIsRefused(t *testing.T) {
	for _, before := range []string{`{"hooks": `, `[]`, `{"hooks": []}`, `{"hooks": {"End": null}}`} {
		state, sites, settings := sharingState(t)
		write(t, settings, before)
		must(t, state.Install(t.Context(), sites[:1], ModelSettings{}))
		if got := actions(state.PlanInstall(sites[:1])); got[0] != Refused || read(t, settings) != before {
			t.Errorf("%s: plan %v, left %s", before, got, read(t, settings))
		}
	}
}

func TestAFileOfTwoAgentsGoesWithTheLast(t *testing.T) {
	state, sites, settings := sharingState(t)
	skill := sites[0].files()[1].Path
	must(t, state.Install(t.Context(), sites, ModelSettings{}))
	must(t, state.Uninstall(t.Context(), sites[:1]))
	if health := state.Health("", 0); !exists(skill) || exists(settings) || !slices.Equal(health.Installed, []transcripts.Agent{"two"}) {
		t.Errorf("skill %t, settings %t, health %+v", exists(skill), exists(settings), health)
	}
	if must(t, state.Uninstall(t.Context(), sites[1:])); exists(skill) {
		t.Error("the skill is left")
	}
}

func TestLaterWritesDoNotMoveTheTimeOfInstalling(t *testing.T) {
	state, sites, settings := sharingState(t)
	must(t, state.Install(t.Context(), sites[:1], ModelSettings{}))
	installed, later := state.InstalledSince("")["one"], time.Now().Add(time.Hour)
	must(t, os.Chtimes(settings, later, later))
	must(t, state.Install(t.Context(), sites[:1], ModelSettings{}))
	if got := state.InstalledSince("")["one"]; installed.IsZero() || !got.Equal(installed) {
		t.Errorf("installed at %v, then at %v", installed, got)
	}

	// Without a recorded time, our own file tells it, and installing again keeps it.
	earlier := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	write(t, state.path("installs.json"), `{"choices":{},"sites":{},"made":[]}`)
	for _, at := range []time.Time{earlier, later} {
		must(t, os.Chtimes(sites[0].files()[1].Path, at, at))
		if got := state.InstalledSince("")["one"]; !got.Equal(earlier) {
			t.Errorf("installed at %v, want %v", got, earlier)
		}
		must(t, state.Install(t.Context(), sites[:1], ModelSettings{}))
	}
}
