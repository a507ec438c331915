package gemini

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

const (
	fixtures = "../../testdata/gemini"
	ledger   = "/home/dev/src/ledger"
)

// newHome returns an empty settings folder, with no settings from elsewhere.
func newHome(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, variable := range os.Environ() {
		if key, _, _ := strings.Cut(variable, "="); regexp.MustCompile(`^(GEMINI|GOOGLE|CLOUD|CODE_ASSIST)_`).MatchString(key) {
			t.Setenv(key, "")
			_ = os.Unsetenv(key)
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("USERPROFILE", os.Getenv("HOME"))
	t.Setenv("GEMINI_CLI_HOME", dir)
	t.Setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", filepath.Join(dir, "system", settingsFile))
	return filepath.Join(dir, folderName)
}

func install(t *testing.T, release string) string {
	t.Helper()
	dir := newHome(t)
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(fixtures, release))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func load(t *testing.T, listing transcripts.Listing) []*transcripts.Session {
	t.Helper()
	if len(listing.Errors)+len(listing.Warnings) > 0 {
		t.Fatalf("errors %v, warnings %v", listing.Errors, listing.Warnings)
	}
	loader := transcripts.Loader{Redactor: func(project.Project) (*redact.Redactor, error) { return new(redact.Redactor), nil }}
	var sessions []*transcripts.Session
	for loaded := range loader.Each(t.Context(), transcripts.Place(listing.Refs, project.NewResolver(nil))) {
		if loaded.Err != nil {
			t.Fatal(loaded.Err)
		}
		sessions = append(sessions, loaded.Session)
	}
	return sessions
}

func findAll(t *testing.T) []*transcripts.Session {
	t.Helper()
	return load(t, New().Find(t.Context(), transcripts.Search{}))
}

// said joins the user's words, with those on abandoned branches in brackets.
func said(session *transcripts.Session) string {
	var texts []string
	for _, entry := range session.Entries {
		switch {
		case entry.Kind != transcripts.User || entry.Text.IsEmpty():
		case entry.Abandoned:
			texts = append(texts, "["+entry.Text.String()+"]")
		default:
			texts = append(texts, entry.Text.String())
		}
	}
	return strings.Join(texts, " | ")
}

func TestRealSessionsGiveWhatWasTyped(t *testing.T) {
	const (
		rewound = "[ABANDONED Rewrite it in Rust.] | Keep it in Go, and keep it small. | List the files in this repo. | Then split the lexer out. | Now add the tests."
		resumed = " | Resumed: add a changelog."
	)
	for release, want := range map[string]map[string]string{
		"0.72.0": {
			"e37bb75c": "List the files in this repo. | No. Never use floats for money, always use integer cents.",
			"648a1606": "Explain the rounding in @notes.txt please. | Take your time with the api folder. | Also keep the public names stable. | " +
				"Install the dependencies. | Do not use yarn here, use bun. | Ask me about the database. | Use an in-memory fake, never a real server. | " +
				"/mreview only the conflicts | /tidy only the api folder | Check the linter setup. | Delegate the survey.",
			"81d27c23": "",
			"8512e13b": "Start with the parser. | " + rewound + resumed,
			"d60ec724": "Forked: try a streaming parser.",
			"46803ce7": "Fresh start after clear.",
		},
		"0.72.0-split": {"89007b39": rewound + resumed + " | Fresh start after clear. | Forked: try a streaming parser."},
		"0.56.0":       {"dff39b9b": "Start with the parser. | " + rewound},
		"0.35.0-resumed": {"088dc060": "List the files in this repo. | Explain the rounding in @notes.txt please. | /mreview only the conflicts | " +
			"Remember that I prefer tabs. | Now add the tests." + resumed},
	} {
		t.Run(release, func(t *testing.T) {
			install(t, release)
			sessions := findAll(t)
			if len(sessions) != len(want) {
				t.Errorf("%d sessions, want %d", len(sessions), len(want))
			}
			for _, s := range sessions {
				if got := said(s); got != want[s.ID[:8]] || s.Dir != ledger || len(s.Problems) > 0 {
					t.Errorf("%s in %q, problems %v:\n got %s\nwant %s", s.ID, s.Dir, s.Problems, got, want[s.ID[:8]])
				}
				if isChild := strings.HasPrefix(s.ID, "81d27c23"); isChild != strings.HasPrefix(s.SubagentOf, "648a1606") {
					t.Errorf("%s is a subagent of %q", s.ID, s.SubagentOf)
				}
				for _, entry := range s.Entries {
					if text := entry.Text.String(); entry.IsProse() && regexp.MustCompile(`HOOKTEXT|BODY|GEMINIFILE|SUMMARYTEXT|SHELLOUT|Got it|interrupted`).MatchString(text) {
						t.Errorf("%s has the prose %q", s.ID, text)
					}
				}
			}
		})
	}
}

// An import remembers keys, so no later line may change or drop one.
func TestKeysSurviveEveryLaterLine(t *testing.T) {
	newHome(t)
	for _, path := range histtest.Glob(t, fixtures+"/*/tmp/ledger/chats/session-*.jsonl") {
		var text string
		var before []transcripts.Key
		for line := range strings.Lines(string(histtest.ReadFile(t, path))) {
			if text += line; strings.Contains(line, `"type":"user"`) {
				continue // a copy is known by the reply that is written with it
			}
			if strings.HasPrefix(line, `{"$set":{"lastUpdated"`) {
				continue
			}
			listing, _ := New().Recognize(t.Context(), histtest.Piped(text))
			var now []transcripts.Key
			for _, entry := range load(t, listing)[0].Entries {
				now = append(now, entry.Key)
			}
			if len(now) < len(before) || !slices.Equal(now[:len(before)], before) {
				t.Fatalf("%s: keys changed at %s", path, line)
			}
			before = now
		}
	}
}

func FuzzSessions(f *testing.F) {
	f.Setenv("GEMINI_CLI_HOME", f.TempDir())
	histtest.Fuzz(f, New(), fixtures+"/*/tmp/ledger/chats/session-*")
}
