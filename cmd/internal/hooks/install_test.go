package hooks

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

func allSites(repo string) []Site {
	return []Site{{pi.New(), repo}, {copilot.New(), repo}, {opencode.New(), repo}}
}

// snapshot returns all that is in a home, but for our own state.
func snapshot(t *testing.T, home string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		if path == filepath.Join(home, "state") {
			return fs.SkipDir
		}
		content, _ := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

func actions(changes []Change) []Action {
	var all []Action
	for _, change := range changes {
		all = append(all, change.Action)
	}
	return all
}

func TestUninstallLeavesTheFoldersAsTheyWere(t *testing.T) {
	state, home := newState(t)
	repo := filepath.Join(home, `it's a "repo"`)
	write(t, filepath.Join(repo, ".github", "workflows", "ci.yml"), "on: push")
	write(t, filepath.Join(home, ".copilot", "hooks", "theirs.json"), "{}")
	must(t, os.MkdirAll(filepath.Join(home, ".pi", "agent", "extensions"), 0o700))
	before := snapshot(t, home)

	for _, sites := range [][]Site{allSites(""), allSites(repo), allSites("")} {
		must(t, state.Install(t.Context(), sites, ModelSettings{}))
		if got := slices.Compact(actions(state.PlanInstall(sites))); !slices.Equal(got, []Action{Unchanged}) {
			t.Fatalf("a second install would do %v", got)
		}
	}
	for path, content := range snapshot(t, home) {
		if strings.Contains(content, home) || strings.Contains(content, "{{") {
			t.Errorf("%s holds a path or a placeholder:\n%s", path, content)
		}
	}
	for _, site := range slices.Concat(allSites(""), allSites(repo), allSites("")) {
		must(t, state.Uninstall(t.Context(), []Site{site}))
	}
	if after := snapshot(t, home); !maps.Equal(before, after) {
		t.Errorf("before: %q\nafter: %q", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
	}
}

func TestOnlyOurOwnFilesAreReplacedOrRemoved(t *testing.T) {
	state, home := newState(t)
	sites := allSites("")[:1]
	extension, prompt := filepath.Join(home, ".pi/agent/extensions/hmem-import.ts"), filepath.Join(home, ".pi/agent/prompts/memory-review.md")
	write(t, extension, "// "+signature+"\nan older version")
	write(t, prompt, "My own review.")
	if got := actions(state.PlanInstall(sites)); !slices.Equal(got, []Action{Update, Refused}) {
		t.Errorf("plan = %v", got)
	}
	if problems := strings.Join(state.Health("", 0).Problems, "\n"); !strings.Contains(problems, "hook install --agent pi") {
		t.Errorf("problems with an older version: %q", problems)
	}
	must(t, state.Install(t.Context(), sites, ModelSettings{}))
	if problems := state.Health("", 0).Problems; len(problems) != 0 {
		t.Errorf("problems after an install: %q", problems)
	}
	must(t, state.Uninstall(t.Context(), sites))
	if files := snapshot(t, home); files[prompt] != "My own review." || exists(extension) {
		t.Errorf("files = %q", files)
	}
}

func TestARepositorysLinkCannotLeadAnInstallOutside(t *testing.T) {
	state, home := newState(t)
	repo, outside := filepath.Join(home, "repo"), filepath.Join(home, "outside")
	write(t, filepath.Join(repo, "README.md"), "")
	write(t, filepath.Join(outside, "notes"), "")
	must(t, os.Symlink(outside, filepath.Join(repo, ".pi")))
	before, sites := snapshot(t, home), allSites(repo)[:1]
	must(t, state.Install(t.Context(), sites, ModelSettings{}))
	if got := actions(state.PlanInstall(sites)); !slices.Equal(got, []Action{Refused, Refused}) || !maps.Equal(before, snapshot(t, home)) {
		t.Errorf("plan = %v, files = %q", got, snapshot(t, home))
	}
}

func TestAChoiceOfModelLastsUntilTheLastUninstall(t *testing.T) {
	state, home := newState(t)
	user, repo, chosen := allSites("")[:1], allSites(home)[:1], ModelSettings{Extractor: "pi", Model: "small"}
	must(t, state.Install(t.Context(), user, chosen))
	must(t, state.Install(t.Context(), repo, ModelSettings{}))
	for _, step := range []struct {
		sites []Site
		want  ModelSettings
	}{{user, chosen}, {repo, ModelSettings{}}} {
		must(t, state.Uninstall(t.Context(), step.sites))
		if got, err := state.ModelFor(transcripts.Pi); got != step.want || err != nil {
			t.Errorf("choice = %+v, %v; want %+v", got, err, step.want)
		}
	}
}

func TestHealthNoticesAProgramThatHasMoved(t *testing.T) {
	state, _ := newState(t)
	must(t, state.Install(t.Context(), allSites(""), ModelSettings{}))
	must(t, os.Remove(state.programLink()))
	if health := state.Health("", 0); len(health.Installed) != 3 || !strings.Contains(strings.Join(health.Problems, ""), "cannot find hmem-import") {
		t.Errorf("health = %+v", health)
	}
}

func TestCopilotsHooksAreSilentWithoutTheProgram(t *testing.T) {
	newState(t)
	var file struct {
		Hooks map[string][]struct {
			Bash string `json:"bash"`
		} `json:"hooks"`
	}
	must(t, json.Unmarshal([]byte(expand(copilot.New().Hook("").Files[0])), &file))
	t.Setenv("PATH", "/usr/bin:/bin")
	for _, name := range []string{"sessionStart", "userPromptSubmitted", "sessionEnd"} {
		hook := exec.Command("/bin/sh", "-c", file.Hooks[name][0].Bash)
		hook.Stdin = strings.NewReader(transcripts.OwnPromptMarker)
		if out, err := hook.CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("%s: %v: %s", name, err, out)
		}
	}
}

func TestEachReviewPromptIsMarkedAndHasValidFrontMatter(t *testing.T) {
	for _, a := range agents {
		files := a.Hook("").Files
		parts := strings.SplitN(expand(files[len(files)-1]), "---\n", 3)
		var front struct{ Description string }
		if err := yaml.Unmarshal([]byte(parts[1]), &front); err != nil || front.Description == "" || !strings.HasPrefix(parts[2], transcripts.OwnPromptMarker) {
			t.Errorf("%s: %v: %q", a.Agent(), err, parts)
		}
	}
}

func TestPiMemoriesActive(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  bool
	}{
		"absent":            {map[string]string{".pi/agent/settings.json": `{"packages": ["npm:other"]}`}, false},
		"a package":         {map[string]string{".pi/agent/settings.json": `{"packages": ["npm:pi-memories"]}`}, true},
		"in the repository": {map[string]string{"repo/.pi/extensions/pi-memories/index.ts": ""}, true},
		"loaded before":     {map[string]string{".pi/agent/pi-memories.json": "{broken"}, true},
		"turned off":        {map[string]string{".pi/agent/extensions/pi-memories.ts": "", ".pi/agent/pi-memories.json": `{"enabled": false}`}, false},
	} {
		_, home := newState(t)
		for path, content := range c.files {
			write(t, filepath.Join(home, path), content)
		}
		if got := pi.New().(agent.ConflictFinder).HookConflict(filepath.Join(home, "repo")) != ""; got != c.want {
			t.Errorf("%s: active = %t", name, got)
		}
	}
}
