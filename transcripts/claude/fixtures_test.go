package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
)

const testdata = "../../testdata/claude"

// newHome returns Claude Code's folder in a new home, with a release's sessions if one is named.
func newHome(t *testing.T, release string) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("USERPROFILE", os.Getenv("HOME"))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "CLAUDE_") || strings.HasPrefix(name, "ANTHROPIC_") {
			t.Setenv(name, "")
		}
	}
	usual := policyFolder
	policyFolder = t.TempDir()
	t.Cleanup(func() { policyFolder = usual })
	if release != "" {
		if err := os.CopyFS(Home(), os.DirFS(filepath.Join(testdata, release))); err != nil {
			t.Fatal(err)
		}
	}
	return Home()
}

// words lists what the user said, with "-" before what is off the current branch.
func words(transcript *transcripts.Transcript) []string {
	current := map[int]bool{}
	for i := transcript.Current; i != transcripts.NoParent; i = transcript.Records[i].Parent {
		current[i] = true
	}
	var said []string
	for i, record := range transcript.Records {
		if record.Kind == transcripts.User && !record.Subagent && !record.Scripted {
			said = append(said, map[bool]string{false: "-"}[current[i]]+record.Text)
		}
	}
	return said
}

func want(t *testing.T, got []string, texts ...string) {
	t.Helper()
	if !slices.Equal(got, texts) {
		t.Errorf("got  %q\nwant %q", got, texts)
	}
}

func fixture(t *testing.T, id string) string {
	return histtest.Glob(t, testdata+"/*/projects/*/"+id+"*.jsonl")[0]
}

func TestRealSessionsGiveTheUsersWords(t *testing.T) {
	for _, c := range []struct{ covers, id, said string }{
		{"a tool call", "b48b1804", "List the files in this repo.|No. Never use floats for money, always use integer cents."},
		{"a script's prompt", "26c5d75d", ""},
		{
			"hooks, the queue, a refusal, a question, commands and a subagent", "9e231cfb",
			"Explain the rounding in @notes.txt please.|Take your time with the api folder.|Also keep the public names stable.|" +
				"Think it over before you answer.|And write dates as ISO 8601.|Install the dependencies.|Do not use yarn here, use bun.|" +
				"Ask me about the database.|Use an in-memory fake, never a real server.|/tidy only the api folder|" +
				"/memory-review only the conflicts|Check the linter setup.|Delegate the survey.",
		},
		{
			"a note, a withdrawn message and Esc", "9da2bbcc",
			"Install the dependencies.|and pin every version|Think it over before you answer.|-Think it over once more.|Stop, just say yes.",
		},
		{
			"rewind, compaction and resume", "a06a74dd",
			"Start with the parser.|-ABANDONED Rewrite it in Rust.|Keep it in Go, and keep it small.|Now add the tests.|Resumed: add a changelog.",
		},
		{"--fork-session", "095040c7", "Now add the tests.|Resumed: add a changelog.|Forked: try a streaming parser."},
		{"/branch", "c2562574", "Now add the tests.|Resumed: add a changelog.|Forked: try a streaming parser.|Branched: try a table."},
		{"/clear", "6272a160", "Fresh start after clear."},
		{
			"words found only in the queue's log", "79efbf2c",
			"Take your time with the api folder.|Also keep the public names stable.|Install the dependencies.|" +
				"Do not use yarn here, use bun.|Install the dependencies again.|and pin every version",
		},
	} {
		t.Run(c.covers, func(t *testing.T) {
			ref, transcript := histtest.Read(t, New(), transcripts.Input{Path: fixture(t, c.id)}, transcripts.ReadOptions{})
			want(t, []string{strings.Join(words(transcript), "|"), ref.ID[:8], ref.Dir}, c.said, c.id, "/home/dev/src/ledger")
			if len(transcript.Problems) > 0 {
				t.Error(transcript.Problems)
			}
		})
	}
}

func TestForksStartAfterWhatTheyCopied(t *testing.T) {
	for id, expected := range map[string][]string{
		"095040c7": {"a06a74dd", "Forked: try a streaming parser."},
		"c2562574": {"095040c7", "Branched: try a table."},
		"6272a160": {"", "Fresh start after clear."},
	} {
		ref, transcript := histtest.Read(t, New(), transcripts.Input{Path: fixture(t, id)}, transcripts.ReadOptions{})
		got := []string{""}
		if ref.ForkedFrom != "" {
			got[0] = filepath.Base(ref.ForkedFrom)[:8]
		}
		for _, record := range transcript.Records {
			if record.Kind == transcripts.User && !record.Time.Before(ref.Started) {
				got = append(got, record.Text)
			}
		}
		want(t, got, expected...)
	}
}

func TestFindReportsWhatItCannotRead(t *testing.T) {
	folder := filepath.Join(newHome(t, "2.1.358"), "projects", "-home-dev-src-ledger")
	for name, content := range map[string]string{
		"00000000-0000-0000-0000-000000000001": `{"type":"user","parentUuid":null,"version":"9.1.0","parts":["hello"]}` + "\n",
		"00000000-0000-0000-0000-000000000002": "rubbish\n",
		"00000000-0000-0000-0000-000000000003": `{"type":"summary","summary":"A title","leafUuid":"x"}` + "\n",
		"notes":                                "{}\n",
	} {
		histtest.WriteFile(t, filepath.Join(folder, name+".jsonl"), content)
	}
	listing := New().Find(t.Context(), transcripts.Search{})
	if len(listing.Refs) != 11 || len(listing.Warnings) != 1 || len(listing.Errors) != 2 ||
		!strings.Contains(listing.Errors[0].Error(), `"9.1.0"`) || !strings.Contains(listing.Errors[1].Error(), "0002.jsonl") {
		t.Fatalf("%d sessions, warnings %v, errors %v", len(listing.Refs), listing.Warnings, listing.Errors)
	}
	if child := listing.Refs[10]; !strings.HasPrefix(child.SubagentOf, "9e231cfb") || child.ID != "agent-a4672e11fc1ccfc94" {
		t.Errorf("subagent = %+v", child)
	}
}

func TestPromptsOutliveTheirTranscripts(t *testing.T) {
	home := newHome(t, "2.1.358")
	left := func() (said []string) {
		listing := source{}.FindPrompts(t.Context(), transcripts.Search{})
		for _, ref := range listing.Refs {
			transcript, err := ref.Read(t.Context(), transcripts.ReadOptions{})
			if err != nil || !ref.PromptsOnly || len(listing.Warnings)+len(listing.Errors) > 0 {
				t.Fatal(err, listing)
			}
			said = append(said, words(transcript)...)
		}
		return said
	}
	want(t, left())
	for _, id := range []string{"9e231cfb", "a06a74dd"} {
		if err := os.Remove(histtest.Glob(t, home+"/projects/*/"+id+"*.jsonl")[0]); err != nil {
			t.Fatal(err)
		}
	}
	// The forks of the second still have its last two prompts.
	want(t, left(), "Explain the rounding in @notes.txt please.", "Take your time with the api folder.", "Also keep the public names stable.",
		"Think it over before you answer.", "And write dates as ISO 8601.", "Install the dependencies.", "Ask me about the database.",
		"/tidy only the api folder", "Delegate the survey.",
		"Start with the parser.", "ABANDONED Rewrite it in Rust.", "Keep it in Go, and keep it small.")

	histtest.WriteFile(t, home+"/history.jsonl",
		`{"display":"List the files in this repo.","timestamp":1798597488082,"project":"/home/dev/src/ledger"}
{"display":"/etc/hosts is wrong","timestamp":1798597488090,"project":"/home/dev/src/ledger"}`)
	want(t, left(), "/etc/hosts is wrong")
}

func FuzzRead(f *testing.F) {
	histtest.Fuzz(f, New(), testdata+"/2.1.50/projects/*/*.jsonl", testdata+"/2.1.358/projects/*/9*.jsonl")
}
