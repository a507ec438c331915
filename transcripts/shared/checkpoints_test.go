package shared_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

func TestEveryLayoutIsRead(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		c := newClone(t, "--object-format="+format)
		first, second, _ := strings.Cut(log("c", "01 one", "02 two"), "\n")
		c.commit(branch, ann, slices.Concat(
			checkpoint("aa/0000000001/0/", "a", log("a", "01 numbered")),
			checkpoint("aa/0000000002/", "2026-03-01-b-0123456789abcdef", log("b", "01 flat")),
			checkpoint("aa/0000000003/0/", "c", first), []string{"aa/0000000003/0/full.jsonl.001", second},
			[]string{"aa/0000000001/metadata.json", `{"sessions": []}`, "aa/0000000001/tasks/t/full.jsonl", log("t", "01 a task")},
			[]string{"aa/0000000004/0/full.jsonl", log("d", "01 no"), "aa/0000000005/0/full.jsonl", log("d", "01 no", "02 metadata")},
		)...)
		c.commit("refs/remotes/origin/entire/checkpoints/v1", bob, checkpoint("bb/0000000001/0/", "e", log("e", "01 remote"))...)
		c.commit("refs/entire/checkpoints/0F/01F", bob, checkpoint("0/", "f", log("f", "01 own ref"))...)
		c.commit("refs/entire/checkpoints/0G/01G", ann, checkpoint("0/", "g", log("g", "01 another"))...)
		c.commit("refs/entire/checkpoints/v2/main", bob, "cc/0000000001/0/metadata.json", `{"session_id": "h"}`, "cc/0000000001/0/transcript.jsonl", "{}")
		c.commit("refs/entire/checkpoints/v2/full/current", bob, "cc/0000000001/0/raw_transcript", log("h", "01 apart"))
		c.commit("refs/heads/entire/1234567-abcdef", bob, checkpoint("dd/0000000001/0/", "i", log("i", "01 not shared"))...)
		c.expect(c.list(), "a by Ann Reed: numbered", "b-0123456789abcdef by Ann Reed: flat", "c by Ann Reed: one | two", "d by Ann Reed: no | metadata",
			"e by Bob Hale: remote", "f by Bob Hale: own ref", "g by Ann Reed: another", "h by Bob Hale: apart")
	}
}

func TestCopiesOfASessionAreJoined(t *testing.T) {
	c := newClone(t)
	for i, prompts := range [][]string{
		{"01 yes"},
		{"10 first", "20 the code is tulip"},
		{"10 first", "20 the code is REDACTED", "30 yes", "50 the longest copy goes on to the end"},
		{"10 first", "40 another way"},
		{"55 yes"},
	} {
		c.commit(branch, []string{ann, bob}[min(i, 1)], checkpoint(fmt.Sprintf("aa/000000000%d/0/", i), "s", log("s", prompts...))...)
	}
	c.commit(branch, bob, "aa/0000000000/0/metadata.json", "")
	c.expect(c.list(), "s by Ann Reed: yes | first | the code is REDACTED | yes | another way | the longest copy goes on to the end | yes")
}

func TestWhatCannotBeReadIsCounted(t *testing.T) {
	c := newClone(t)
	c.commit(branch, ann, slices.Concat(
		[]string{"aa/1/0/metadata.json", `{"session_id": "a", "agent": "Other\u001b[2J IDE"}`, "aa/1/0/full.jsonl", `{"said": "hello"}`},
		checkpoint("aa/2/0/", "b", `{"role": "user", "text": "hello"}`),
		checkpoint("aa/3/0/", "c", "\x1f\x8b\x08"),
		[]string{"aa/4/0/metadata.json", `{"session_id": "d"}`},
		[]string{"aa/5/0/metadata.json", `{"session_id": "e"}`, "aa/5/0/transcript.jsonl", "{}"},
		checkpoint("aa/6/0/", "../../x", log("f", "01 odd id")),
	)...)
	listing := c.list()
	id := listing.Refs[0].ID
	if strings.ContainsAny(id, "./") {
		t.Errorf("the id %q could be a path", id)
	}
	c.expect(listing, id+" by Ann Reed: odd id", "a: shared from Other [2J IDE, which hmem-import cannot read",
		"b: shared, but no reader knows its layout", "c: shared, but no reader knows its layout", "d: shared without a transcript",
		"e: shared, but no reader knows its layout")
}

func TestAPartialCloneIsNeverCompleted(t *testing.T) {
	origin := newClone(t)
	origin.commit(branch, ann, slices.Concat(
		checkpoint("aa/1/0/", "a", log("a", "01 short")),
		checkpoint("aa/2/0/", "a", log("a", "01 short", "02 "+strings.Repeat("long ", 500))),
		checkpoint("aa/3/0/", "b", log("b", "01 "+strings.Repeat("long ", 500))),
	)...)
	origin.git("", "config", "uploadpack.allowFilter", "true")
	c := &clone{T: t, dir: origin.dir + "-partial"}
	origin.git("", "clone", "-q", "--no-checkout", "--no-local", "--filter=blob:limit=2000", origin.dir, c.dir)
	ran := filepath.Join(c.dir, "ran")
	for _, key := range []string{"remote.origin.uploadpack", "core.fsmonitor", "core.pager", "diff.external", "core.alternateRefsCommand"} {
		c.git("", "config", key, "touch '"+filepath.ToSlash(ran)+"'; false")
	}
	c.git("", "config", "protocol.file.allow", "always")
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	listing := c.list()
	c.expect(listing, "a by Ann Reed: short", "b: shared, but this partial clone lacks its transcript")
	if len(listing.Warnings) != 1 || !strings.Contains(listing.Warnings[0].Message, "in whole or in part: 2") {
		t.Errorf("warnings: %v", listing.Warnings)
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("a program that the clone names was run")
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAShallowCloneCreditsNobodyWithOlderSessions(t *testing.T) {
	origin := newClone(t)
	origin.commit(branch, ann, checkpoint("aa/1/0/", "a", log("a", "01 old"))...)
	origin.commit(branch, bob, checkpoint("aa/2/0/", "b", log("b", "01 at the edge"))...)
	origin.commit(branch, bob, checkpoint("aa/3/0/", "c", log("c", "01 new"))...)
	c := &clone{T: t, dir: origin.dir + "-shallow"}
	origin.git("", "clone", "-q", "--no-checkout", "--no-local", "--depth=2", "--no-single-branch", origin.dir, c.dir)
	listing := c.list()
	c.expect(listing, "a by : old", "b by : at the edge", "c by Bob Hale: new")
	if len(listing.Warnings) != 1 || !strings.Contains(listing.Warnings[0].Message, "--unshallow") {
		t.Errorf("warnings: %v", listing.Warnings)
	}
}

func TestAliasesAreOnePersonAndBotsNone(t *testing.T) {
	c := newClone(t)
	c.write(".mailmap", "Bob Hale <bob@example.com> <rh@old.example>\n")
	c.git("", "config", "user.email", "rh@old.example")
	authors := [][2]string{
		{ann, "Ann Reed"}, {"A. R. <ANN@example.com>", "Ann Reed"}, {"ann reed <ann@home.example>", "Ann Reed"},
		{"x <7+annreed@users.noreply.github.com>", "Ann Reed"}, {"y <7+renamed@users.noreply.github.com>", "Ann Reed"},
		{"Robert <rh@old.example>", "Bob Hale, the user"}, {bob, "Bob Hale, the user"},
		{"root <cy@example.com>", "Cy"}, {"Cy <cy@example.com>", "Cy"}, {"root <di@example.com>", "nameless"},
		{"eve@example.com <eve@example.com>", "eve"}, {"Fay\x1b[0m <fay@example.com>", "Fay [0m"},
		{"helper[bot] <1+helper[bot]@users.noreply.github.com>", "nobody"}, {"Unknown <unknown@local>", "nobody"}, {"Entire Migration <m@example.com>", "nobody"},
	}
	for i, author := range authors {
		id := fmt.Sprintf("s%02d", i)
		c.commit(branch, author[0], checkpoint("aa/"+id+"/0/", id, log(id, "01 hello"))...)
	}
	keys := map[string]string{}
	for i, ref := range c.list().Refs {
		got := ref.Author.Name
		switch {
		case ref.Author.Key == "":
			got = "nobody"
		case got == "":
			got = "nameless"
		case ref.Author.IsUser:
			got += ", the user"
		}
		if keys[ref.Author.Key] = got; got != authors[i][1] || strings.Contains(ref.Author.Key, "@") {
			t.Errorf("%q is %+v, want %s", authors[i][0], ref.Author, authors[i][1])
		}
	}
	if len(keys) != 7 {
		t.Errorf("want 6 people and nobody, got %v", keys)
	}
}

func TestARecordedDirectoryGivesNoTemplates(t *testing.T) {
	c := newClone(t)
	const body = "Look through the staged changes for mistakes, and list each one with its file and line."
	outside := filepath.Join(filepath.Dir(c.dir), "outside")
	testkit.WriteFile(t, filepath.Join(outside, ".pi", "prompts", "check.md"), body)
	session := testkit.Said("p", outside, time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), body)
	c.commit(branch, ann, checkpoint("aa/1/0/", "p", string(testkit.PiFile(session)))...)
	c.expect(c.list(), "p by Ann Reed: "+body)
	c.write(".pi/prompts/check.md", body)
	c.expect(c.list(), "p by Ann Reed: ")
}

func TestTheIndexSparesReadingAndHoldsNoText(t *testing.T) {
	c := newClone(t)
	c.commit(branch, ann, checkpoint("aa/1/0/", "a", log("a", "01 tulips"))...)
	c.commit(branch, ann, checkpoint("aa/3/0/", "password=tulips-zq81", "")...)
	finder := c.finder()
	finder.AddProject(t.Context(), finder.Project)
	before := finder.List(t.Context()).Refs[0]
	if err := finder.Index.Save(); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(os.Getenv("HOME"), "index", "*.json"))
	if data, err := os.ReadFile(files[0]); err != nil || strings.Contains(string(data), "tulips") {
		t.Errorf("index: %s, %v", data, err)
	}
	finder = c.finder()
	finder.Agents = nil // so only the index can say what the blob is
	finder.AddProject(t.Context(), finder.Project)
	if after := finder.List(t.Context()).Refs; len(after) != 1 || after[0].Agent != before.Agent || after[0].Fingerprint != before.Fingerprint {
		t.Errorf("got %+v, want %+v", after, before)
	}
	c.commit(branch, ann, checkpoint("aa/2/0/", "a", log("a", "01 tulips", "02 roses"))...)
	if c.list().Refs[0].Fingerprint == before.Fingerprint {
		t.Error("a longer copy left the fingerprint as it was")
	}
}

func TestOnlyWhatTheUsersOwnHistoryLacksStays(t *testing.T) {
	c := newClone(t)
	c.commit(branch, ann, slices.Concat(
		checkpoint("aa/1/0/", "a", log("a", "01 the code is REDACTED", "02 yes")),
		checkpoint("aa/2/0/", "b", log("b", "01 yes", "02 my password is hunter2-zq81", "03 yes", "04 so try hunter2-zq81")),
		checkpoint("aa/3/0/", "c", log("c", "01 in another clone")),
	)...)
	own := transcripts.Open(t.Context(), agents.Sources(), []string{
		c.write("a.jsonl", log("a", "01 the code is tulip", "02 yes", "03 more")),
		c.write("b.jsonl", log("b", "01 yes", "02 my password is hunter2-zq81")),
		c.write("c.jsonl", log("c", "01 in another clone")),
	}, nil)
	listing := c.list()
	listing.Without(t.Context(), own.Refs, map[string]bool{"a": true, "b": true}, c.finder().Index)
	c.expect(listing, "b.shared by the user: yes | so try [REDACTED]", "c by the user: in another clone")
}

func TestSourcesCanBeNamed(t *testing.T) {
	c := newClone(t)
	c.commit("refs/remotes/origin/entire/checkpoints/v1", ann, slices.Concat(
		checkpoint("aa/1/0/", "a", log("a", "01 one")), checkpoint("aa/2/0/", "b", log("b", "01 two")))...)
	c.commit("refs/entire/checkpoints/0C/01C", bob, checkpoint("0/", "c", log("c", "01 three"))...)
	c.write("../out/aa/1/0/full.jsonl", log("d", "01 four"))
	c.write("../out/aa/2/0/full.jsonl", log("d", "01 four", "02 five"))
	c.git("", "clone", "-q", "--mirror", ".", "../bare")
	c.write("../bare/config", "")
	one, two, three := "a by Ann Reed: one", "b by Ann Reed: two", "c by Bob Hale: three"
	for name, want := range map[string][]string{
		"entire/checkpoints/v1": {one, two}, "origin/entire/checkpoints/v1": {one, two}, "refs/entire/checkpoints/*": {three},
		".": {one, two, three}, ".git": {one, two, three}, c.list().Refs[0].Path: {three},
		"../bare": {one, two, three}, "../out": {"d by : four | five"}, "../out/aa/1/0/full.jsonl": {"d by : four"},
	} {
		finder, path := c.finder(), name
		if !filepath.IsAbs(name) {
			path = filepath.Join(c.dir, name)
		}
		if others := finder.Open(t.Context(), []string{name}, []string{path}, nil); len(others.Refs)+len(others.Errors) > 0 {
			t.Errorf("%s also gave %+v", name, others)
		}
		c.expect(finder.List(t.Context()), want...)
	}
}

func TestTheChunksOfAnOpenCodeExportAreOneConversation(t *testing.T) {
	export := func(minute int, text string) string {
		const layout = `{"info":{"id":"ses_a","time":{"created":1770000000000}},"messages":[{"info":{"id":"msg_%d","role":"user","time":{"created":%d}},"parts":[{"type":"text","text":%q}]}]}`
		return fmt.Sprintf(layout, minute, 1_770_000_000_000+60_000*minute, text)
	}
	c := newClone(t)
	c.commit(branch, ann, "aa/1/0/metadata.json", `{"session_id": "ses_a", "agent": "OpenCode"}`,
		"aa/1/0/full.jsonl", export(1, "one"), "aa/1/0/full.jsonl.001", export(2, "the longest"), "aa/1/0/full.jsonl.002", export(3, "three"))
	c.expect(c.list(), "ses_a by Ann Reed: one | the longest | three")
}
