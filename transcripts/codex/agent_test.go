package codex

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histtest"
)

// newHome makes a folder with the files, in which Codex's home is "moved".
func newHome(t *testing.T, files map[string]string) string {
	top := t.TempDir()
	t.Setenv("CODEX_HOME", filepath.Join(top, "moved"))
	t.Setenv("OPENAI_BASE_URL", "")
	usual := systemConfig
	systemConfig = filepath.Join(top, "system.toml")
	t.Cleanup(func() { systemConfig = usual })
	for name, content := range files {
		histtest.WriteFile(t, filepath.Join(top, name), strings.ReplaceAll(content, "TOP", top))
	}
	return top
}

func TestInstructions(t *testing.T) {
	const trusted, fallback = "projects.'TOP/shop'.trust_level = 'trusted'", "project_doc_fallback_filenames = ['CLAUDE.md']"
	for name, test := range map[string]struct {
		more map[string]string
		want string
	}{
		"from the root down":     {nil, "[moved/AGENTS.md] [shop/AGENTS.md shop/api/v1/AGENTS.md]"},
		"overrides":              {map[string]string{"moved/AGENTS.override.md": "x", "shop/AGENTS.override.md": "x"}, "[moved/AGENTS.override.md] [shop/AGENTS.override.md shop/api/v1/AGENTS.md]"},
		"blank overrides":        {map[string]string{"moved/AGENTS.override.md": "\n", "shop/AGENTS.override.md": ""}, "[moved/AGENTS.md] [shop/AGENTS.override.md shop/api/v1/AGENTS.md]"},
		"other names":            {map[string]string{"moved/config.toml": fallback}, "[moved/AGENTS.md] [shop/AGENTS.md shop/api/CLAUDE.md shop/api/v1/AGENTS.md]"},
		"a trusted project's":    {map[string]string{"moved/config.toml": trusted, "shop/.codex/config.toml": fallback}, "[moved/AGENTS.md] [shop/AGENTS.md shop/api/CLAUDE.md shop/api/v1/AGENTS.md]"},
		"an untrusted project's": {map[string]string{"shop/.codex/config.toml": fallback}, "[moved/AGENTS.md] [shop/AGENTS.md shop/api/v1/AGENTS.md]"},
		"no root":                {map[string]string{"moved/config.toml": "project_root_markers = []"}, "[moved/AGENTS.md] [shop/api/v1/AGENTS.md]"},
	} {
		files := map[string]string{"shop/.git/HEAD": "", "AGENTS.md": "x", "moved/AGENTS.md": "x", "shop/AGENTS.md": "x", "shop/api/CLAUDE.md": "x", "shop/api/v1/AGENTS.md": "x"}
		for path, content := range test.more {
			files[path] = content
		}
		top := newHome(t, files)
		loaded := New().Instructions(nil, filepath.Join(top, "shop/api/v1"))
		if got := strings.ReplaceAll(fmt.Sprint(loaded.Global, loaded.Project), top+"/", ""); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestProvider(t *testing.T) {
	for settings, want := range map[string]string{
		"": "provider openai, model its default <nil>",
		"openai_base_url = 'https://me:pw@proxy.example/v1?key=k'":                                     "provider openai at https://proxy.example/v1, model its default <nil>",
		"model = 'm'\nmodel_provider = 'job'\nmodel_providers.job.base_url = 'https://job.example/v1'": "provider job at https://job.example/v1, model m <nil>",
		"profile = 'p'\nmodel_provider = 'job'\nprofiles.p = {model_provider = 'home', model = 'n'}":   "provider home, model n <nil>",
		"\ntoken = secret": "moved/config.toml:2 is not valid TOML: repair it",
	} {
		newHome(t, map[string]string{"moved/config.toml": settings})
		if got := fmt.Sprint(New().Model(agent.ModelOptions{}).Provider()); !strings.HasSuffix(got, want) {
			t.Errorf("%q gives %q, want %q", settings, got, want)
		}
	}
}

func TestFailuresAreClassified(t *testing.T) {
	for reason, want := range map[string]error{
		"unexpected status 401 Unauthorized: no":               agent.ErrUnusable,
		"Missing environment variable: `JOB_KEY`.":             agent.ErrUnusable,
		"Codex ran out of room in the model's context window.": agent.ErrTooLarge,
		"Incomplete response, reason: max_output_tokens":       agent.ErrUnfinished,
	} {
		if _, err := answerIn(`{"type":"turn.failed","error":{"message":`+quote(reason)+"}}\n", errors.New("exit status 1")); !errors.Is(err, want) {
			t.Errorf("%q gives %v, want %v", reason, err, want)
		}
	}
}

func TestAnEphemeralSessionQueuesNothing(t *testing.T) {
	for path, want := range map[string]int{"": 0, "/sessions/rollout.jsonl": 1} {
		events, err := New().ParseHook(agent.Payload{Reason: "other", SessionID: "s", TranscriptPath: path})
		if err != nil || len(events) != want || want > 0 && events[0] != (agent.Event{Kind: agent.Quit, Session: "s", Path: path}) {
			t.Errorf("%q gives %+v, %v", path, events, err)
		}
	}
}
