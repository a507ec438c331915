package app

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/cmd/internal/hooks"
	"hmem-import/curate/agentsmd"
	"hmem-import/importer/bank"
	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
)

// eachAgent runs a test for every member of the list, in an empty home.
func eachAgent(t *testing.T, test func(t *testing.T, a agent.Agent, home string)) {
	for _, a := range Agents {
		t.Run(string(a.Agent()), func(t *testing.T) { test(t, a, testkit.Home(t)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachAgentIsDescribedAndHasAPluginEntry(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent.Agent, home string) {
		info := a.Info()
		if !regexp.MustCompile(`^[a-z]+$`).MatchString(string(a.Agent())) || info.Title == "" || !strings.HasPrefix(info.Home, home) || agent.Used(a) {
			t.Errorf("info = %+v", info)
		}
		if found, err := Agents.Get(a.Agent()); err != nil || found.Info() != info || !slices.Contains(bank.Agents(), a.Agent()) {
			t.Errorf("it is not once in the list, and in the table of memory plugins: %v", err)
		}
	})
}

func TestEachAgentFindsNothingInAnEmptyHomeAndClaimsNoStrangersFile(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent.Agent, home string) {
		if listing := a.Find(t.Context(), transcripts.Search{}); len(listing.Refs)+len(listing.Errors) > 0 || len(listing.Places) == 0 {
			t.Errorf("listing = %+v", listing)
		}
		if _, claimed := a.Recognize(t.Context(), transcripts.Input{Path: testkit.WriteFile(t, home+"/other.jsonl", `{"hello": 1}`+"\n")}); claimed {
			t.Error("it claims a file of some other program")
		}
	})
}

func TestEachAgentLoadsWhatIsPromoted(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent.Agent, home string) {
		must(t, os.MkdirAll(a.Info().Home, 0o700))
		for name, files := range map[string][]string{"empty": nil, "one": {"AGENTS.md"}, "other": {"CLAUDE.md"}, "both": {"AGENTS.md", "CLAUDE.md"}} {
			root := filepath.Join(home, name)
			for _, file := range append(files, ".git/HEAD") {
				testkit.WriteFile(t, filepath.Join(root, file), "")
			}
			for _, target := range slices.Concat(agentsmd.ProjectTargets(Agents, root, root), agentsmd.GlobalTargets(Agents)) {
				testkit.WriteFile(t, target.Path, "- A rule.\n")
				for _, bridge := range target.Bridges {
					if bridge.Link {
						must(t, os.Symlink(target.Path, bridge.Path))
					} else {
						testkit.WriteFile(t, bridge.Path, "@"+filepath.Base(target.Path)+"\n")
					}
				}
				if !slices.ContainsFunc(agentsmd.Chain(a, root), func(f agentsmd.File) bool { return f.Real == target.Path }) {
					t.Errorf("with %v, it does not load %s", files, target.Path)
				}
			}
		}
	})
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}

func TestEachAgentsHookInstallsAndLeavesNothing(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent.Agent, home string) {
		state, repo := hooks.In(t.TempDir(), Agents), filepath.Dir(testkit.WriteFile(t, home+"/shop/README.md", ""))
		before := filesIn(t, home)
		for _, sites := range [][]hooks.Site{{{Agent: a}}, {{Agent: a, Repo: repo}}} {
			must(t, state.Install(t.Context(), sites, hooks.ModelSettings{}))
			if health := state.Health(repo, 0); !slices.Equal(health.Installed, []transcripts.Agent{a.Agent()}) || len(health.Problems) > 0 {
				t.Errorf("health = %+v", health)
			}
			written := strings.Join(slices.Collect(maps.Values(filesIn(t, home))), "")
			if strings.Contains(written, home) || !strings.Contains(written, transcripts.OwnPromptMarker) || strings.Contains(written, "{{program}}") {
				t.Errorf("the files hold a path or a placeholder, or lack the review:\n%s", written)
			}
			must(t, state.Uninstall(t.Context(), sites))
			if after := filesIn(t, home); !maps.Equal(before, after) {
				t.Errorf("left: %q", slices.Sorted(maps.Keys(after)))
			}
		}
	})
}

func TestEachAgentsModelNeedsItsProgram(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent.Agent, home string) {
		model := a.Model(agent.ModelOptions{Program: home + "/missing"})
		to, err := model.Provider()
		if err == nil {
			_, err = model.Ask(t.Context(), to, "the instructions", "the input")
		}
		if err == nil || len(filesIn(t, home)) > 1 {
			t.Errorf("error %v, and it left %q", err, slices.Sorted(maps.Keys(filesIn(t, home))))
		}
	})
}

func TestAnUnknownAgentIsAnError(t *testing.T) {
	_, err := hooks.In(t.TempDir(), Agents).Preview("other", strings.NewReader(`{"reason": "quit", "sessions": [{"id": "s"}]}`))
	if err == nil || !strings.Contains(err.Error(), strings.Join(Agents.Names(), ", ")) {
		t.Errorf("got %v", err)
	}
}

func TestEachAgentIsNamedInAtMostThreeFilesOutsideItsFolder(t *testing.T) {
	const root = "../../../"
	exempt := regexp.MustCompile(`(_test\.go$|test/)|^(importer/bank|internal/testkit|cmd/internal/(e2e|planted|tools))/`)
	// Several agents load each of these files, and pi-memories is a program of its own.
	otherNames := regexp.MustCompile(`(?i)(claude|gemini|copilot-instructions)(\.local)?\.md|\(\?:[a-z|]+\)\\\.md|\.claude\b|pi[-_]?memories`)
	wordBreak := regexp.MustCompile(`([a-z])([A-Z])`)
	naming := map[transcripts.Agent][]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && path[0] == '.' {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || exempt.MatchString(path) {
			return err
		}
		content, err := os.ReadFile(root + path)
		text := otherNames.ReplaceAllString(string(content), "")
		words := strings.FieldsFunc(strings.ToLower(text+wordBreak.ReplaceAllString(text, "$1 $2")), func(r rune) bool { return r < 'a' || r > 'z' })
		for _, name := range Agents.Names() {
			if slices.Contains(words, name) && !strings.HasPrefix(path, "transcripts/"+name+"/") {
				naming[transcripts.Agent(name)] = append(naming[transcripts.Agent(name)], path)
			}
		}
		return err
	}))
	for _, a := range Agents {
		if files := naming[a.Agent()]; len(files) > 3 || !slices.Contains(files, "cmd/internal/app/agents.go") {
			t.Errorf("%s is named in %q", a.Agent(), files)
		}
	}
}

type expiringAgent struct {
	base
	keep time.Duration
}

type base = agent.Agent

func (a expiringAgent) Retention() (time.Duration, string) { return a.keep, "days" }

func TestOnlySessionsNearTheirDeletionExpire(t *testing.T) {
	const day = 24 * time.Hour
	home, now := testkit.Home(t), time.Now().Truncate(time.Second)
	var unread []unreadSession
	for _, age := range []time.Duration{day, 25 * day, 40 * day} {
		path := testkit.WriteFile(t, filepath.Join(home, age.String()), "")
		must(t, os.Chtimes(path, now, now.Add(-age)))
		unread = append(unread, unreadSession{Placed: transcripts.Placed{Ref: transcripts.Ref{Agent: Agents[0].Agent(), Path: path}}})
	}
	if got := expiries(agent.List{expiringAgent{Agents[0], 30 * day}}, unread, now); len(got) != 1 || got[0].Sessions != 2 || !got[0].From.Equal(now.Add(-10*day)) {
		t.Errorf("after 30 days: %+v", got)
	}
	if got := expiries(agent.List{expiringAgent{Agents[0], 0}, expiringAgent{Agents[1], day}}, unread, now); len(got) > 0 {
		t.Errorf("kept, or another agent's: %+v", got)
	}
}
