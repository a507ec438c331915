package copilot_test

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/internal/histtest"
)

const fixtures = "../../testdata/copilot"

// expected is what Copilot CLI itself makes of a session.
type expected struct {
	Name      string             `json:"name"`
	Path      string             `json:"path"`
	SessionID string             `json:"sessionId"`
	Cwd       string             `json:"cwd"`
	LastCwd   string             `json:"lastCwd"`
	Title     string             `json:"title"`
	Messages  []histtest.Message `json:"messages"`
	Summaries []string           `json:"taskCompleteSummaries"`
	Compacted []string           `json:"compactionSummaries"`
	Subagents []struct {
		Messages []histtest.Message `json:"messages"`
	} `json:"subagents"`
}

// stopHookText is a hook's, though Copilot counts it as the user's.
const stopHookText = "Run the linter before finishing."

func withoutHookText(messages []histtest.Message) []histtest.Message {
	return slices.DeleteFunc(messages, func(m histtest.Message) bool { return m.Text == stopHookText })
}

// find lists a fixture as it would be found in its home.
func find(t *testing.T, path string) []transcripts.Ref {
	t.Helper()
	path, _ = filepath.Abs(filepath.Join(fixtures, path))
	t.Setenv("COPILOT_HOME", filepath.Dir(filepath.Dir(path)))
	listing := copilot.New().Find(t.Context(), transcripts.Search{})
	if len(listing.Errors)+len(listing.Warnings) > 0 {
		t.Error(listing.Errors, listing.Warnings)
	}
	return slices.DeleteFunc(listing.Refs, func(ref transcripts.Ref) bool { return !strings.HasPrefix(ref.Path, path) })
}

func TestFixtures(t *testing.T) {
	histtest.Expected(t, fixtures+"/expected", func(t *testing.T, want expected) {
		refs := find(t, want.Path)
		if wantRefs := min(len(want.Messages), 1); len(refs) != wantRefs {
			t.Fatalf("found %d sessions, want %d", len(refs), wantRefs)
		} else if wantRefs == 0 {
			return
		}
		ref := refs[0]
		if ref.ID != want.SessionID || ref.Dir != want.Cwd || cmp.Or(strings.Join(ref.MovedTo, " "), ref.Dir) != want.LastCwd {
			t.Errorf("listed as %+v", ref)
		}
		transcript, err := ref.Read(t.Context(), transcripts.ReadOptions{})
		if err != nil || len(transcript.Problems) > 0 {
			t.Fatal(err, transcript)
		}
		if want.Title != "" && !slices.Equal(strings.Fields(transcript.Title), strings.Fields(want.Title)) {
			t.Errorf("title %q, want %q", transcript.Title, want.Title)
		}
		messages := withoutHookText(want.Messages)
		for _, summary := range want.Summaries {
			messages = append(messages, histtest.Message{Role: "assistant", Text: summary})
		}
		if got := histtest.Prose(transcript, transcript.Current); !slices.Equal(got, messages) {
			t.Errorf("read\n%q\nwant\n%q", got, messages)
		}
		if got := textsOf(transcript, transcripts.Summary); !slices.Equal(got, want.Compacted) {
			t.Errorf("summaries %q, want %q", got, want.Compacted)
		}
		checkSubagents(t, transcript, want)
	})
}

func checkSubagents(t *testing.T, transcript *transcripts.Transcript, want expected) {
	t.Helper()
	var threads [][]histtest.Message
	for _, leaf := range histtest.Leaves(transcript) {
		if transcript.Records[leaf].Subagent {
			threads = append(threads, histtest.Prose(transcript, leaf))
		}
	}
	if len(threads) != len(want.Subagents) {
		t.Fatalf("%d subagent threads, want %d", len(threads), len(want.Subagents))
	}
	for _, subagent := range want.Subagents {
		messages := withoutHookText(subagent.Messages)
		if want.Name == "v1.0.24-subagent" { // its prompt is only in the call
			messages = slices.Insert(messages, 0, histtest.Message{Role: "user", Text: "Look for time zone handling under internal/."})
		}
		if !slices.ContainsFunc(threads, func(thread []histtest.Message) bool { return slices.Equal(thread, messages) }) {
			t.Errorf("no thread of\n%q\nis\n%q", threads, messages)
		}
	}
}

func textsOf(transcript *transcripts.Transcript, kind transcripts.Kind) []string {
	var texts []string
	for _, record := range transcript.Records {
		if record.Kind == kind {
			texts = append(texts, record.Text)
		}
	}
	return texts
}

func TestForkNamesItsParent(t *testing.T) {
	parent, child := find(t, "session-state/5805e543")[0], find(t, "session-state/cdf787cf")[0]
	if child.ForkedFrom != parent.Path || parent.ForkedFrom != "" || !child.Started.After(parent.Started) {
		t.Errorf("parent %+v\nchild %+v", parent, child)
	}
}

func FuzzRead(f *testing.F) {
	histtest.Fuzz(f, copilot.New(), fixtures+"/session-state/*/events.jsonl", fixtures+"/handmade/*/*.json*")
}
