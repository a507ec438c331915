package pi_test

import (
	"path/filepath"
	"strings"
	"testing"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/pi"
)

func TestAnswers(t *testing.T) {
	result := func(details string) string {
		return entry("message", "r", "", `"message":{"role":"toolResult","toolCallId":"c","toolName":"question","content":[],"details":{`+details+`}}`)
	}
	typed := result(`"question":"Which?","answer":"Neither.","wasCustom":true`)
	for name, test := range map[string]struct{ entries, want string }{
		"typed":     {typed, "assistant: Which?|user: Neither."},
		"chosen":    {result(`"question":"Which?","answer":"luxon","wasCustom":false`), "assistant: Which?\nChosen: luxon"},
		"cancelled": {result(`"question":"Which?","answer":null`), ""},
		"several":   {result(`"questions":[{"id":"a","prompt":"A?"},{"id":"b","prompt":"B?"}],"answers":[{"id":"b","label":"mine","wasCustom":true}]`), "assistant: B?|user: mine"},
		"edited":    {typed + editOf("r", "e", "r", `{"content":"hidden"}`), ""},
	} {
		t.Run(name, func(t *testing.T) {
			ref, _ := histtest.Read(t, pi.New(), histtest.Piped(header("s", "/a")+test.entries), transcripts.ReadOptions{})
			histtest.WantSaid(t, ref, test.want)
		})
	}
}

func TestATemplateLeavesItsArgumentsAndItsKey(t *testing.T) {
	for _, file := range []string{
		".pi/agent/prompts/a.md", "shop/.pi/prompts/a.md", "mine/a.md", "pack/prompts/a.md",
		".pi/agent/npm/node_modules/@team/pack/prompts/a.md", "shop/.pi/git/example.org/team/pack/prompts/a.md",
	} {
		t.Run(file, func(t *testing.T) {
			home := testkit.Home(t)
			input := histtest.Piped(header("s", filepath.Join(home, "shop")) + saying("a", "", "Always list the risks of the cart first."))
			ref, _ := histtest.Read(t, pi.New(), input, transcripts.ReadOptions{})
			key := histtest.Load(t, ref).Entries[0].Key

			histtest.WriteFile(t, filepath.Join(pi.AgentDir(), "settings.json"), `{"prompts":["~/mine"],"packages":[{"source":"../../pack"}]}`)
			histtest.WriteFile(t, filepath.Join(home, file), "Always list the risks of $@ first.\n")
			ref, _ = histtest.Read(t, pi.New(), input, transcripts.ReadOptions{})
			histtest.WantSaid(t, ref, "user: the cart")
			if histtest.Load(t, ref).Entries[0].Key != key {
				t.Error("the key changed")
			}
		})
	}
}

func TestSubagentsSessions(t *testing.T) {
	const parent = "2026-01-01T00-00-00-000Z_boss"
	child := strings.Replace(header("s", "/a"), "}", `,"parentSession":"/x/`+parent+`.jsonl"}`, 1)
	named := func(name string) string { return entry("session_info", "n", "", `"name":"`+name+`"`) }
	marked := entry("custom", "n", "", `"customType":"pi-subagents.child-session"`)
	copied := func(line string) string { return strings.Replace(line, "2026", "2025", 1) }
	for name, test := range map[string]struct{ path, start, want string }{
		"by its name":             {"p/s.jsonl", child + named("Explore#1a2b3c40"), "boss"},
		"by an entry":             {"p/s.jsonl", child + marked, "boss"},
		"with inherited context":  {"p/s.jsonl", child + copied(said("old", "")) + marked, "boss"},
		"in a folder for them":    {"subagents/s.jsonl", header("s", "/a"), "unknown"},
		"in its parent's folder":  {"p/" + parent + "/r1/run-0/session.jsonl", header("s", "/a"), "boss"},
		"not a named fork":        {"p/s.jsonl", child + named("fix #12"), ""},
		"not a person's own fork": {"p/s.jsonl", child + copied(marked), ""},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Home(t)
			histtest.WriteFile(t, filepath.Join(pi.AgentDir(), "sessions", test.path), test.start+said("a", "n"))
			listing := pi.New().Find(t.Context(), transcripts.Search{})
			if len(listing.Refs) != 1 || listing.Refs[0].SubagentOf != test.want {
				t.Errorf("found %+v, want a subagent of %q", listing.Refs, test.want)
			}
		})
	}
}

func TestMain(m *testing.M) { histtest.Main(m) }
