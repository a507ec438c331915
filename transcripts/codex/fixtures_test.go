package codex

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
)

// TestMain keeps the reader away from the real home, where it would look for saved prompts.
func TestMain(m *testing.M) {
	if err := os.Setenv("CODEX_HOME", "no-such-home"); err != nil {
		panic(err)
	}
	m.Run()
}

func testLoader() transcripts.Loader {
	return transcripts.Loader{Redactor: func(project.Project) (*redact.Redactor, error) { return new(redact.Redactor), nil }}
}

func load(t *testing.T, listing transcripts.Listing) []*transcripts.Session {
	t.Helper()
	if len(listing.Errors)+len(listing.Warnings) > 0 {
		t.Fatal(listing.Errors, listing.Warnings)
	}
	var sessions []*transcripts.Session
	for loaded := range testLoader().Each(t.Context(), transcripts.Place(listing.Refs, project.NewResolver(nil))) {
		if loaded.Err != nil {
			t.Fatal(loaded.Err)
		}
		sessions = append(sessions, loaded.Session)
	}
	return sessions
}

// loadHome returns the sessions of a home by the time of day in their first file's name.
func loadHome(t *testing.T, home string) map[string]*transcripts.Session {
	t.Helper()
	t.Setenv("CODEX_HOME", home)
	sessions := map[string]*transcripts.Session{}
	for _, session := range load(t, New().Find(t.Context(), transcripts.Search{})) {
		name := filepath.Base(session.Path)[len("rollout-2026-12-30T"):][:8]
		if session.SubagentOf != "" {
			name += " subagent"
		}
		sessions[name] = session
	}
	return sessions
}

// typed returns the person's words, with those off the current branch in brackets.
func typed(session *transcripts.Session) []string {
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
	return texts
}

func TestFixturesGiveThePersonsWordsAndNoOthers(t *testing.T) {
	const forked = "Forked: try a streaming parser."
	legacy := []string{"List the files in this repo.", "[ABANDONED Rewrite it in Rust.]", "Keep it in Go, and keep it small.", "Hand off the survey."}
	steered := []string{"first SLOW words", "steered words", "the parser"}
	migrated := slices.Delete(slices.Clone(legacy), 1, 2)
	rewound := []string{"Start with the parser.", "Keep it in Go, and keep it small.", "Now add the tests.", "Resumed: add a changelog."}
	for release, want := range map[string]map[string][]string{
		"0.25.0":             {"04-32-39": {"Always use tabs."}},
		"0.92.0":             {"04-32-45": steered, "04-33-01": append(slices.Clone(steered), "forked words")},
		"0.118.0":            {"02-37-16": legacy, "02-37-40 subagent": nil, "02-37-46": append(slices.Clone(legacy), forked)},
		"0.118.0-compressed": {"02-37-16": legacy},
		"0.118.0-migrated":   {"02-37-16": migrated, "02-37-46": append(slices.Clone(migrated), forked)},
		"0.177.3": {
			"02-23-18": nil, "02-26-12 subagent": nil, "02-41-12": nil, "02-41-12 subagent": nil,
			"02-24-44": {"List the files in this repo.", "No. Never use floats for money, always use integer cents."},
			"02-25-04": {
				"Explain the rounding in notes.txt please.", "Take your time with the api folder.", "Also keep the public names stable.",
				"Think it over before you answer.", "And write dates as ISO 8601.", "Install the dependencies.", "Do not use yarn here, use bun.",
				"$memory-review only the conflicts", "Check the linter setup.", "Delegate the survey.", "Ask me about the database.",
				"Use an in-memory fake, never a real server.",
			},
			"02-27-30": append(slices.Clone(rewound), "[ABANDONED Rewrite it in Rust.]"),
			"02-29-15": append(slices.Clone(rewound), forked),
			"02-31-44": {"Daemon run: rename the poller."},
		},
	} {
		sessions := loadHome(t, filepath.Join("../../testdata/codex", release))
		if got := slices.Sorted(maps.Keys(sessions)); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("%s has the sessions %q", release, got)
		}
		for name, session := range sessions {
			if got := typed(session); !slices.Equal(got, want[name]) || len(session.Problems) > 0 {
				t.Errorf("%s %s: typed %q, want %q; problems %v", release, name, got, want[name], session.Problems)
			}
			for _, entry := range session.Entries {
				if text := entry.Text.String(); strings.Contains(text, "HOOKTEXT") || strings.Contains(text, "SKILLBODY") || strings.Contains(text, "AGENTSFILE") {
					t.Errorf("%s %s keeps injected text: %q", release, name, text)
				}
			}
		}
	}
}

func TestCopiesKeepTheirKeysInForksAndMigrations(t *testing.T) {
	legacy, migrated, paginated := loadHome(t, "../../testdata/codex/0.118.0"), loadHome(t, "../../testdata/codex/0.118.0-migrated"), loadHome(t, "../../testdata/codex/0.177.3")
	old := loadHome(t, "../../testdata/codex/0.92.0")
	for name, pair := range map[string]struct {
		original, other *transcripts.Session
		added           int
	}{
		"no turn ids":    {old["04-32-45"], old["04-33-01"], 2},
		"legacy fork":    {legacy["02-37-16"], legacy["02-37-46"], 2},
		"migration":      {legacy["02-37-46"], migrated["02-37-46"], 0},
		"migrated fork":  {migrated["02-37-16"], migrated["02-37-46"], 2},
		"paginated fork": {paginated["02-27-30"], paginated["02-29-15"], 2},
	} {
		var added []transcripts.Key
		for _, entry := range pair.other.Entries {
			if !slices.ContainsFunc(pair.original.Entries, func(e transcripts.Entry) bool { return e.Key == entry.Key }) {
				added = append(added, entry.Key)
			}
		}
		if len(added) != pair.added {
			t.Errorf("%s: %d new keys, want %d", name, len(added), pair.added)
		}
		if pair.added > 0 && (!slices.Equal(pair.other.OwnKeys(), added) || pair.other.ForkedFrom != pair.original.Path) {
			t.Errorf("%s: own keys %v, want %v; forked from %q", name, pair.other.OwnKeys(), added, pair.other.ForkedFrom)
		}
	}
}

func TestANamedForkFindsItsBasesOrWarns(t *testing.T) {
	fork := histtest.Glob(t, "../../testdata/codex/0.177.3/sessions/*/*/*/*02-29-15*")[0]
	alone := histtest.WriteFile(t, filepath.Join(t.TempDir(), filepath.Base(fork)), string(histtest.ReadFile(t, fork)))
	for path, want := range map[string][2]int{fork: {5, 0}, alone: {1, 1}} {
		session := load(t, transcripts.Open(t.Context(), []transcripts.Source{New()}, []string{path}, nil))[0]
		if got := [2]int{len(typed(session)), len(session.Problems)}; got != want {
			t.Errorf("%s: prompts and problems = %v, want %v", path, got, want)
		}
	}
}

func TestARewindCountsBeforeAnythingIsSaidInIt(t *testing.T) {
	home := t.TempDir()
	first, second := histtest.Glob(t, "../../testdata/codex/0.177.3/sessions/*/*/*/*02-27-30*")[0], histtest.Glob(t, "../../testdata/codex/0.177.3/sessions/*/*/*/*02-27-42*")[0]
	header, _, _ := strings.Cut(string(histtest.ReadFile(t, second)), "\n")
	histtest.WriteFile(t, filepath.Join(home, "archived_sessions", filepath.Base(first)), string(histtest.ReadFile(t, first)))
	histtest.WriteFile(t, filepath.Join(home, "sessions", filepath.Base(second)), header+"\n")
	if got := typed(loadHome(t, home)["02-27-30"]); !slices.Equal(got, []string{"Start with the parser.", "[ABANDONED Rewrite it in Rust.]"}) {
		t.Errorf("typed %q", got)
	}
}

func TestAPlainFileWinsOverItsCompressedTwin(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(home, os.DirFS("../../testdata/codex/0.118.0")); err != nil {
		t.Fatal(err)
	}
	plain := histtest.Glob(t, filepath.Join(home, "sessions/*/*/*/*02-37-16*"))[0]
	histtest.WriteFile(t, plain+".zst", "damaged")
	loadHome(t, home)
	if err := os.Remove(plain); err != nil {
		t.Fatal(err)
	}
	if errs := New().Find(t.Context(), transcripts.Search{}).Errors; len(errs) != 1 || !strings.Contains(errs[0].Error(), plain+".zst") {
		t.Errorf("errors = %v, want one for the damaged archive", errs)
	}
}
