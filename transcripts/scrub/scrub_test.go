package scrub_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"hmem-import/internal/safefile"
	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/copilot"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/pi"
	"hmem-import/transcripts/project"
	"hmem-import/transcripts/redact"
	"hmem-import/transcripts/scrub"
)

var sources = agent.List{pi.New(), copilot.New()}

const (
	header = `{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00Z","cwd":"/p"}` + "\n"
	block  = `<hindsight-memory>\n- a fact\n</hindsight-memory>`
)

func entry(id, parent, fields string) string {
	return fmt.Sprintf(`{"id":%q,"parentId":%s,"timestamp":"2026-01-01T00:00:01Z",%s}`+"\n", id, strings.Replace(`"`+parent+`"`, `""`, "null", 1), fields)
}

func saying(id, parent string, texts ...string) string {
	return entry(id, parent, `"type":"message","message":{"role":"user","content":[{"type":"text","text":"`+strings.Join(texts, `"},{"type":"text","text":"`)+`"}]}`)
}

func said(id, parent string) string { return saying(id, parent, id) }

func recall(id, parent string) string {
	return entry(id, parent, `"type":"custom_message","customType":"hindsight-recall","content":"a fact"`)
}

func placeholder(id, parent string) string {
	return `{"type":"custom","customType":"hmem-import-pruned","timestamp":"2026-01-01T00:00:01Z","id":"` + id + `","parentId":"` + parent + `"}` + "\n"
}

// writeOld writes a session that ended long ago. Without /proc, one that is recent counts as open.
func writeOld(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := histtest.WriteFile(t, filepath.Join(dir, name), content)
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-24*time.Hour)); err != nil {
		t.Fatal(err)
	}
	return path
}

func scan(t *testing.T, path string) *scrub.Report {
	t.Helper()
	report, err := scrub.Scan(t.Context(), sources, path)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// imported lists the keys and texts that an import would take from a file.
func imported(t *testing.T, path string) []string {
	t.Helper()
	loader := transcripts.Loader{Subagents: true, Redactor: func(project.Project) (*redact.Redactor, error) { return redact.New(nil) }}
	session, err := loader.Load(t.Context(), transcripts.Placed{Ref: transcripts.Open(t.Context(), sources.Sources(), []string{path}, nil).Refs[0]})
	if err != nil {
		t.Fatal(err)
	}
	var entries []string
	for _, e := range session.Entries {
		if !e.Text.IsEmpty() {
			entries = append(entries, fmt.Sprint(e.Key, e.Abandoned, strings.Fields(e.Text.String())))
		}
	}
	return entries
}

// prune checks all that must hold for any file, and returns the new content.
func prune(t *testing.T, content string) string {
	t.Helper()
	path := writeOld(t, t.TempDir(), "s.jsonl", content)
	before := imported(t, path)
	backup, err := scan(t, path).Prune()
	if err != nil {
		t.Fatal(err)
	}
	if string(histtest.ReadFile(t, backup)) != content {
		t.Error("the backup is not the file as it was")
	}
	if after := imported(t, path); !slices.Equal(after, before) {
		t.Errorf("an import took\n%q\nand now takes\n%q", before, after)
	}
	if left := scan(t, path).Blocks; len(left) > 0 {
		t.Errorf("still there: %v", left)
	}
	return string(histtest.ReadFile(t, path))
}

func TestPrunePi(t *testing.T) {
	a := said("a", "")
	compaction := func(parent string) string { return entry("k", parent, `"type":"compaction","firstKeptEntryId":"r"`) }
	reply := entry("b", "a", `"type":"message","message":{"role":"assistant","content":[{"type":"text","text":"`+block+`"}]}`)
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, test := range map[string]struct{ entries, want string }{
		"children go to the parent": {a + recall("r", "a") + recall("q", "r") + said("b", "q") + said("c", "r"), a + said("b", "a") + said("c", "a")},
		"root":                      {recall("r", "") + said("a", "r"), a},
		"last entry":                {a + recall("r", "a") + recall("q", "r"), a},
		"last entry on an older branch": {
			a + said("b", "a") + recall("q", "a") + recall("r", "q"), a + said("b", "a") + placeholder("r", "a"),
		},
		"entry that a compaction names": {a + recall("r", "a") + compaction("r"), a + placeholder("r", "a") + compaction("r")},
		"block among typed words":       {saying("a", "", `why\n`+block+`\nthis?`), saying("a", "", `why\nthis?`)},
		"block as a part of its own":    {saying("a", "", block, "a"), a},
		"block as a whole prompt":       {a + saying("r", "a", block) + saying("b", "r", block, "b"), a + said("b", "a")},
		"the model's words stay":        {a + reply, a + reply},
		"CRLF and damage stay":          {crlf(a + "torn\n" + recall("r", "a") + said("b", "r")), crlf(a + "torn\n" + said("b", "a"))},
	} {
		t.Run(name, func(t *testing.T) {
			if got := prune(t, header+test.entries); got != header+test.want {
				t.Errorf("got\n%swant\n%s", got, header+test.want)
			}
		})
	}
}

func TestPruneRandomTrees(t *testing.T) {
	parentIDs := regexp.MustCompile(`"parentId":("[^"]+")`)
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		content, ids := header, []string{""}
		for n := range 30 {
			id, parent := fmt.Sprint("e", n), ids[len(ids)-1]
			if random.IntN(4) == 0 {
				parent = ids[random.IntN(len(ids))]
			}
			content += []string{
				said(id, parent), recall(id, parent), saying(id, parent, block), saying(id, parent, id+`\n`+block),
				entry(id, parent, `"type":"label","targetId":"`+parent+`"`),
			}[random.IntN(5)]
			ids = append(ids, id)
		}
		pruned := prune(t, content)
		for _, link := range parentIDs.FindAllStringSubmatch(pruned, -1) {
			if !strings.Contains(pruned, `"id":`+link[1]) {
				t.Fatalf("seed %d: no entry has the id %s in\n%s", seed, link[1], pruned)
			}
		}
	}
}

func TestPruneSamples(t *testing.T) {
	for pattern, wantLines := range map[string][]int{
		"pi/sessions/*/*01a2aca4-01b7*":                {6, 22},
		"copilot/session-state/11e184a2*/events.jsonl": {3, 5, 6, 17, 18, 19, 20, 20, 32, 33, 43, 44, 45, 46, 46, 58, 59, 66, 67},
	} {
		path := histtest.Glob(t, "../../testdata/"+pattern)[0]
		var lines []int
		for _, block := range scan(t, path).Blocks {
			lines = append(lines, block.Line)
		}
		if !slices.Equal(slices.Compact(lines), slices.Compact(wantLines)) {
			t.Errorf("%s: blocks on lines %v, want %v", pattern, lines, wantLines)
		}
		if pruned := prune(t, string(histtest.ReadFile(t, path))); strings.Contains(pruned, "</hindsight") {
			t.Errorf("%s still holds a block", pattern)
		}
	}
}

func TestPruneRefusesAnOpenSession(t *testing.T) {
	sleep, err := exec.LookPath("sleep")
	if err != nil {
		t.Fatal(err)
	}
	events := string(histtest.ReadFile(t, histtest.Glob(t, "../../testdata/copilot/session-state/11e184a2*/events.jsonl")[0]))
	signs := []string{"lock"}
	if runtime.GOOS == "linux" { // elsewhere no other process can be seen
		signs = append(signs, "Pi in the directory", "descriptor")
	}
	for _, sign := range signs {
		t.Run(sign, func(t *testing.T) {
			dir := t.TempDir()
			content := strings.Replace(header, "/p", dir, 1) + recall("r", "")
			if sign == "lock" {
				content = events
			}
			path := writeOld(t, dir, "events.jsonl", content)
			holder := exec.Command(sleep, "600")
			switch sign {
			case "Pi in the directory":
				holder.Args[0], holder.Dir = "pi", dir
			case "descriptor":
				file, _ := os.Open(path)
				defer file.Close()
				holder.Stdin = file
			}
			if err := holder.Start(); err != nil {
				t.Fatal(err)
			}
			histtest.WriteFile(t, filepath.Join(dir, fmt.Sprintf("inuse.%d.lock", holder.Process.Pid)), "")
			awaitCommandLine(holder.Process.Pid)
			_, refusal := scan(t, path).Prune()
			_ = holder.Process.Kill()
			_ = holder.Wait()
			if refusal == nil || !strings.Contains(refusal.Error(), fmt.Sprint("process ", holder.Process.Pid)) || string(histtest.ReadFile(t, path)) != content {
				t.Errorf("while it runs: %v", refusal)
			}
			if _, err := scan(t, path).Prune(); err != nil {
				t.Errorf("after it has ended: %v", err)
			}
		})
	}
}

// awaitCommandLine waits out the moment after exec in which the kernel shows none.
func awaitCommandLine(pid int) {
	for {
		if args, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); err != nil || len(args) > 0 {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func TestPruneLosesNoLateWrite(t *testing.T) {
	path := writeOld(t, t.TempDir(), "s.jsonl", header+recall("r", ""))
	report, grown := scan(t, path), header+recall("r", "")+said("a", "r")
	histtest.WriteFile(t, path, grown)
	if _, err := report.Prune(); !errors.Is(err, safefile.ErrChanged) || string(histtest.ReadFile(t, path)) != grown {
		t.Errorf("got %v", err)
	}
}
