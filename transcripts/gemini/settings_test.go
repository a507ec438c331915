package gemini

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/project"
)

func TestRetention(t *testing.T) {
	const day = 24 * time.Hour
	for retention, want := range map[string]time.Duration{
		`{}`: 30 * day, `{"maxAge":"2w"} // a comment` + "\n": 14 * day, `{"maxAge":"3m"}`: 90 * day, `{"enabled":false}`: 0,
		`{"maxAge":"soon"}`: 0, `{"maxAge":"2h"}`: 0, `{"maxAge":"2h","minRetention":"1h"}`: 2 * time.Hour, `{"maxAge":"999999m"}`: 36500 * day,
	} {
		path := histtest.WriteFile(t, filepath.Join(newHome(t), settingsFile), `{"general":{"sessionRetention":`+retention+`}}`)
		if keep, setting := (source{}).Retention(); keep != want || !strings.HasSuffix(setting, path) {
			t.Errorf("%s keeps %v by %q, want %v", retention, keep, setting, want)
		}
	}
}

func TestInstructions(t *testing.T) {
	dir, root := newHome(t), project.RealPath(t.TempDir())
	sub := filepath.Join(root, "api")
	histtest.WriteFile(t, root+"/.git/HEAD", "")
	histtest.WriteFile(t, dir+"/projects.json", `{"projects":{"`+sub+`":"api"}}`)
	got := New().Instructions(nil, sub)
	if !slices.Equal(got.Global, []string{dir + "/GEMINI.md"}) || got.Bridge != sub+"/GEMINI.md" ||
		!slices.Equal(got.Project, []string{root + "/GEMINI.md", sub + "/GEMINI.md", dir + "/tmp/api/memory/MEMORY.md"}) {
		t.Errorf("by default: %+v", got)
	}

	histtest.WriteFile(t, dir+"/settings.json", `{"context":{"fileName":"MINE.md"}}`)
	histtest.WriteFile(t, root+"/.gemini/settings.json", `{"context":{"fileName":["../out.md","/etc/x.md","AGENTS.md"]}}`)
	got = New().Instructions(agent.Files{root + "/GEMINI.md": nil}, root)
	if !slices.Equal(got.Project, agent.Join(root, "AGENTS.md", "GEMINI.md")) || got.Bridge != root+"/GEMINI.md" || New().Info().GlobalRules != dir+"/MINE.md" {
		t.Errorf("with context.fileName: %+v, global rules in %s", got, New().Info().GlobalRules)
	}
}

func TestProvider(t *testing.T) {
	const proxy = "https://proxy.example/v1"
	for name, c := range map[string]struct{ auth, dotenv, baseURL, want string }{
		"a login ignores the key's address": {auth: authLogin, dotenv: addressVariable + "=" + proxy, want: "provider Google, model m"},
		"a key":                             {dotenv: "GEMINI_API_KEY=k", want: "provider Google, model m"},
		"an address":                        {auth: authKey, dotenv: "export " + addressVariable + `="https://me:pw@proxy.example/v1" # ours`, want: "provider " + proxy + ", model m"},
		"Vertex":                            {dotenv: "GOOGLE_GENAI_USE_VERTEXAI=true\nGEMINI_API_KEY=k", want: "provider Google Vertex AI, model m"},
		"our own setting":                   {auth: authLogin, baseURL: proxy, want: "provider " + proxy + ", model m"},
		"nobody":                            {want: "nobody has signed in"},
		"an unknown way":                    {auth: "telepathy", want: "provider is not known"},
		"no URL":                            {auth: authKey, dotenv: addressVariable + "=proxy", want: "is not a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newHome(t)
			histtest.WriteFile(t, dir+"/settings.json", `{"model":{"name":"m"},"security":{"auth":{"selectedType":"`+c.auth+`"}}}`)
			histtest.WriteFile(t, dir+"/.env", c.dotenv)
			to, err := New().Model(agent.ModelOptions{BaseURL: c.baseURL}).Provider()
			if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && to.String() != c.want {
				t.Errorf("got %s, %v; want %s", to, err, c.want)
			}
		})
	}
}

func TestAskKeepsTheUsersKeysForTheirOwnProvider(t *testing.T) {
	dir := newHome(t)
	histtest.WriteFile(t, dir+"/.env", "GEMINI_API_KEY=saved\n")
	histtest.WriteFile(t, dir+"/oauth_creds.json", "{}")
	t.Setenv("GEMINI_API_KEY", "exported")
	program := histtest.WriteFile(t, filepath.Join(t.TempDir(), "gemini"), `#!/bin/sh
cd "$GEMINI_CLI_HOME/.gemini"
echo '{"type":"message","role":"assistant","content":"'$GEMINI_API_KEY $GOOGLE_GEMINI_BASE_URL $(cat .env) $(ls | grep oauth)'"}'`)
	if err := os.Chmod(program, 0o700); err != nil {
		t.Fatal(err)
	}
	for baseURL, want := range map[string]string{"": "exported GEMINI_API_KEY=saved oauth_creds.json", "https://other.example": "none https://other.example"} {
		model := New().Model(agent.ModelOptions{Program: program, BaseURL: baseURL})
		to, _ := model.Provider()
		if got, err := model.Ask(t.Context(), to, "", ""); strings.TrimSpace(got) != want || err != nil {
			t.Errorf("for %q the program had %q, want %q: %v", baseURL, got, want, err)
		}
		if _, err := model.Ask(t.Context(), agent.ServerAt("https://agreed.example", ""), "", ""); !errors.Is(err, agent.ErrUnusable) {
			t.Errorf("a call went to another provider than the agreed one: %v", err)
		}
	}
}

func TestFailuresAreToldApart(t *testing.T) {
	exit := errors.New("exit status 1")
	failed := func(message string) error {
		_, err := readAnswer(`{"type":"result","status":"error","error":{"message":"[API Error: `+message+`]"}}`, exit)
		return err
	}
	if limit, ok := errors.AsType[*agent.RateLimitError](failed("Resource exhausted. Please retry in 44s.")); !ok || limit.Wait != 44*time.Second {
		t.Errorf("a rate limit gives %v", limit)
	}
	if err := failed("API key not valid"); !errors.Is(err, agent.ErrUnusable) {
		t.Errorf("a refused key gives %v", err)
	}
	const start = `{"type":"message","role":"user","content":"?"}` + "\n" + `{"type":"message","role":"assistant","content":"{\"a\": [\"{"}` + "\n"
	if _, err := readAnswer(start, nil); !errors.Is(err, agent.ErrUnfinished) {
		t.Errorf("a cut-off answer gives %v", err)
	}
	if answer, err := readAnswer(start+`{"type":"message","role":"assistant","content":"\"]}"}`, nil); answer != `{"a": ["{"]}` || err != nil {
		t.Errorf("a whole answer gives %q, %v", answer, err)
	}
}
