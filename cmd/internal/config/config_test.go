package config

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/opencode"
	"hmem-import/transcripts/pi"
)

// loadTexts loads a user's and a project's file; an empty text is no file.
func loadTexts(t *testing.T, user, ofProject string) (*Settings, error) {
	t.Helper()
	home, root := testkit.Home(t), t.TempDir()
	for path, text := range map[string]string{filepath.Join(home, ".config/hmem-import/config.jsonc"): user, filepath.Join(root, ".hmem.json"): ofProject} {
		if text != "" {
			testkit.WriteFile(t, path, text)
		}
	}
	return Load(agent.List{pi.New(), copilot.New(), opencode.New()}, root)
}

func TestLayers(t *testing.T) {
	s, err := loadTexts(t, "{\n// mine\n\"import\": {\"in_flight\": 2},\n\"redact\": {\"patterns\": [\"a+\"]}, \"history_paths\": [\"~/old\"], \"api_key\": \"hunter2\", \"bank\": null}",
		`{"redact": {"patterns": ["b+"]}}`)
	if err != nil {
		t.Fatal(err)
	}
	if s.Import.InFlight != 2 || s.Import.Wait != defaultImport().Wait || !strings.HasSuffix(s.Origin("import.in_flight"), "config.jsonc:3") {
		t.Errorf("%+v from %s", s.Import, s.Origin("import.in_flight"))
	}
	if !slices.Equal(s.Redact.Patterns, []Pattern{"a+", "b+"}) || string(s.HistoryPaths[0]) != filepath.Join(os.Getenv("HOME"), "old") {
		t.Errorf("patterns %q, paths %q", s.Redact.Patterns, s.HistoryPaths)
	}
	for _, setting := range s.List() {
		if strings.Contains(setting.Value, "hunter2") || setting.Help == "" {
			t.Errorf("%+v shows the key or has no help", setting)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		`"sever": "x"`:                              `unknown setting "sever": did you mean "server"?`,
		`"apiKey": "x"`:                             `did you mean "api_key"?`,
		`"in_flight": 2`:                            `did you mean "import.in_flight"?`,
		`"import.wait": "1s"`:                       `write it as "import": {"wait": …}`,
		`"zzzzzzzzzz": 1`:                           `remove it`,
		`"import": 3`:                               `"import" must be an object`,
		`"import": {"in_flight": "2"}`:              `"import.in_flight" must be a whole number`,
		`"import": {"in_flight": 0}`:                `must be at least 1`,
		`"import": {"wait": "soon"}`:                `"import.wait" is not valid: write a span of time`,
		`"redact": {"patterns": ["(hunter2"]}`:      `missing closing )`,
		`"redact": {"patterns": ["a*"]}`:            `matches the empty text`,
		`"redact": {"patterns": "a"}`:               `must be a list`,
		`"content": {"tool_results": "plenty"}`:     `choose from`,
		`"exclude": {"paths": ["clients"]}`:         `does not say where it starts`,
		`"exclude": {"paths": ["*-private"]}`:       `does not say where it starts`,
		`"exclude": {"paths": ["%USERPROFILE%/a"]}`: `does not say where it starts`,
		`"exclude": {"paths": ["~ana/clients"]}`:    `another user's folder`,
		`"exclude": {"paths": ["$HMEM_UNSET/a"]}`:   `$HMEM_UNSET has no value`,
		`"bank": "a", "bank": "b"`:                  `"bank" is set twice`,
	} {
		_, err := loadTexts(t, "{\n"+text+"\n}", "")
		if err == nil || !strings.Contains(err.Error(), "config.jsonc:2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAProjectCannotChooseWhereThingsGo(t *testing.T) {
	for _, text := range []string{
		`"server": "http://localhost:1"`, `"api_key": "k"`, `"api_key_env": "HOME"`, `"bank": "b"`, `"user_bank": "b"`, `"inbox": "inbox.md"`,
		`"history_paths": ["."]`, `"distill": {"extractor": "openai"}`, `"promote": {"file": "../AGENTS.md"}`, `"allow_plain_http": true`,
		`"exclude": {"paths": ["./$PATH"]}`, `"exclude": {"paths": ["$HOME"]}`,
	} {
		if _, err := loadTexts(t, "", "{"+text+"}"); err == nil || !strings.Contains(err.Error(), ".hmem.json:1: ") || strings.Contains(err.Error(), "unknown") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestStateDir(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	for _, c := range []struct{ own, xdg, want string }{
		{"", "", "/home/dev/.local/share/hmem-import"},
		{"", "relative", "/home/dev/.local/share/hmem-import"},
		{"", "/data", "/data/hmem-import"},
		{"~/state", "/data", "/home/dev/state"},
	} {
		t.Setenv("HMEM_HOME", c.own)
		t.Setenv("XDG_DATA_HOME", c.xdg)
		if got, err := StateDir(); got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestExcludedPathsAreExpanded(t *testing.T) {
	t.Setenv("CLIENTS", "/srv/clients")
	s, err := loadTexts(t, `{"exclude": {"paths": ["$HOME/a", "${CLIENTS}/*", " ~/b ", "**/private", "C:\\Users\\me", "../../c"]}}`, "")
	if err != nil {
		t.Fatal(err)
	}
	home := os.Getenv("HOME")
	want := []string{home + "/a", "/srv/clients/*", home + "/b", "/**/private", `C:\Users\me`, home + "/c"}
	if got := Strings(s.Exclude.Paths); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMissingHomeIsTheAccountsOrAnError(t *testing.T) {
	scratch := t.TempDir()
	for _, c := range []struct{ home, account, want string }{
		{scratch + "/set", scratch, scratch + "/set"},
		{"", scratch, scratch},
		{"", "", ""},
		{"relative", scratch, ""},
	} {
		t.Setenv("HOME", c.home)
		err := ensureHome(func() (*user.User, error) { return &user.User{HomeDir: c.account}, nil })
		if (err != nil) != (c.want == "") || (err == nil && os.Getenv("HOME") != c.want) {
			t.Errorf("%+v: HOME is %q, %v", c, os.Getenv("HOME"), err)
		}
	}
}
