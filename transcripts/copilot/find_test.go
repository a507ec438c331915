package copilot_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/project"
)

// findIn lists a home that holds the given files.
func findIn(t *testing.T, files map[string]string) transcripts.Listing {
	t.Helper()
	home := testkit.Home(t)
	t.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
	for path, content := range files {
		histtest.WriteFile(t, filepath.Join(home, path), content)
	}
	return copilot.New().Find(t.Context(), transcripts.Search{})
}

const folder = ".copilot/session-state/s/"

func TestSessionThatMoves(t *testing.T) {
	events := start("s") + said(1, "in a") + movedTo(2, "/b") + said(3, "in b") + movedTo(4, "/a") + said(5, "back")
	for name, test := range map[string]struct {
		workspace   string
		wantMovedTo []string
	}{
		"and comes back":      {"cwd: /a\nupdated_at: 2026-01-01T00:00:04.010Z\n", []string{"/b"}},
		"with a broken file":  {"{", []string{"/b"}},
		"with a stale time":   {"cwd: /b\nupdated_at: 2026-01-01T00:00:00.500Z\n", []string{"/b"}},
		"with no sign at all": {"cwd: /a\nupdated_at: 2026-01-01T00:00:00.500Z\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			ref := findIn(t, map[string]string{folder + "events.jsonl": events, folder + "workspace.yaml": test.workspace}).Refs[0]
			transcript, err := ref.Read(t.Context(), transcripts.ReadOptions{})
			if err != nil {
				t.Fatal(err)
			}
			var dirs []string
			for _, record := range transcript.Records {
				dirs = append(dirs, record.Dir)
			}
			if ref.Dir != "/a" || !slices.Equal(ref.MovedTo, test.wantMovedTo) || !slices.Equal(dirs, []string{"/a", "/b", "/a"}) {
				t.Errorf("listed in %s and %v, said in %v", ref.Dir, ref.MovedTo, dirs)
			}
			// A move that the listing missed must not pass in silence.
			if (len(transcript.Problems) > 0) != (test.wantMovedTo == nil) {
				t.Errorf("problems: %v", transcript.Problems)
			}
		})
	}
}

func TestWorkspaceFields(t *testing.T) {
	for workspace, want := range map[string]string{
		"name: plain words\r\n":              "plain words",
		"name: 'it''s: quoted'\n":            "it's: quoted",
		"name: |-\n  two\n\n  cwd: /lines\n": "two\n\ncwd: /lines",
		"summary: raw\u2028separator\n":      "raw\u2028separator",
		"name: \"unclosed\n":                 "first prompt",
	} {
		ref := findIn(t, map[string]string{
			folder + "events.jsonl":   event(0, "session.start", `"sessionId":"s"`) + said(1, "first prompt"),
			folder + "workspace.yaml": "\ufeff" + workspace + "cwd: \"/with: colon\"\n",
		}).Refs[0]
		transcript, err := ref.Read(t.Context(), transcripts.ReadOptions{})
		if err != nil || transcript.Title != want || ref.Dir != "/with: colon" {
			t.Errorf("%q: title %q in %q, error %v; want %q", workspace, transcript.Title, ref.Dir, err, want)
		}
	}
}

func TestFindSkipsNothingSilently(t *testing.T) {
	const state = ".copilot/session-state/"
	listing := findIn(t, map[string]string{
		state + "headless/events.jsonl":                          start("x")[:30] + "\n" + said(1, "kept"),
		state + "headless/events.jsonl.backup-before-recovery-1": start("backup"),
		state + ".session-operation-locks/events.lock":           "",
		state + "unused/workspace.yaml":                          "id: unused\n",
		state + "new/events.jsonl":                               "",
		state + "future/events.jsonl":                            strings.Replace(start("x"), `"version":1`, `"version":2`, 1),
		state + "foreign/events.jsonl":                           `{"kind":"turn"}` + "\n",
		state + "database/events.db":                             "",
		".copilot/history-session-state/session_x_1.json":        "{\n\"sessionId\": \"x\",\n\"chatMessages\": [",
		"state/.copilot/session-state/early.jsonl":               start("early"),
	})
	if len(listing.Refs) != 2 || listing.Refs[0].ID != "headless" || listing.Refs[1].ID != "early" {
		t.Errorf("found %+v", listing.Refs)
	}
	if len(listing.Warnings) != 1 || !strings.HasSuffix(listing.Warnings[0].Path, "new/events.jsonl") || len(listing.Errors) != 4 {
		t.Errorf("warnings %v, errors %v", listing.Warnings, listing.Errors)
	}
	for _, want := range []string{"has version 2", "foreign/events.jsonl is damaged", "events.db is not a layout", "session_x_1.json is damaged: line 3"} {
		if !strings.Contains(fmt.Sprint(listing.Errors), want) {
			t.Errorf("%v lacks %q", listing.Errors, want)
		}
	}
}

func TestRecognizeLeavesOtherFormatsAlone(t *testing.T) {
	for _, content := range []string{
		"", "# Notes\n", `{"type":"user.created","data":{},"id":"1","timestamp":1}`,
		`{"type":"session","id":"s","timestamp":"2026-01-01T00:00:00Z"}`,
	} {
		if _, ok := copilot.New().Recognize(t.Context(), histtest.Piped(content)); ok {
			t.Errorf("claimed %q", content)
		}
	}
}

func TestRecordedRepository(t *testing.T) {
	for context, want := range map[string]project.ID{
		`"repository":"Acme/Shop","hostType":"github","repositoryHost":"example.com"`:  "example.com/acme/shop",
		`"repository":"acme/web/shop","hostType":"ado","repositoryHost":"example.com"`: "",
		`"repository":"acme/shop","hostType":"github"`:                                 "",
		`"hostType":"github","repositoryHost":"example.com"`:                           "",
	} {
		events := event(0, "session.start", `"sessionId":"s","context":{"cwd":"/a",`+context+`}`) + said(1, "hello")
		refs := findIn(t, map[string]string{folder + "events.jsonl": events}).Refs
		if len(refs) != 1 || refs[0].RepositoryID != want {
			t.Errorf("%s: listed as %+v, want the id %q", context, refs, want)
		}
	}
}
