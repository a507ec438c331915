package readersuite

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/opencode/opencodetest"
	"hmem-import/transcripts/redact/redacttest"
)

// A sample is a history that a real agent wrote.
type sample struct {
	name string
	dir  func(home string) string
	// folder is copied from testdata; or else fixtures are installed from testdata/opencode.
	folder   string
	fixtures []string
}

func scenarios(version string) []string {
	var paths []string
	for _, name := range []string{"linear", "fork", "subagent", "synthetic", "compaction-auto", "abort-error", "attachments-shell"} {
		paths = append(paths, version+"/"+name+".sql")
	}
	return paths
}

var samples = []sample{
	{name: "Pi", dir: piDir, folder: "pi"},
	{name: "Copilot", dir: copilotDir, folder: "copilot"},
	{name: "early Copilot", dir: copilotDir, folder: "copilot/handmade"},
	{name: "Codex", dir: codexDir, folder: "codex/0.177.3"},
	{name: "Claude Code", dir: claudeDir, folder: "claude/2.1.358"},
	{name: "Gemini", dir: geminiDir, folder: "gemini/0.72.0"},
	{name: "Gemini upgraded", dir: geminiDir, folder: "gemini/0.35.0-resumed"},
	{name: "OpenCode legacy", dir: openCodeDir, fixtures: []string{"legacy-1.1.65/storage.txtar"}},
	{name: "OpenCode 1", dir: openCodeDir, fixtures: scenarios("sqlite-1.19.5")},
	{name: "OpenCode 2", dir: openCodeDir, fixtures: scenarios("sqlite-2.2.5")},
	{name: "OpenCode upgraded", dir: openCodeDir, fixtures: []string{"upgrade/step2-mixed.sql", "upgrade/storage.txtar"}},
}

// install puts the sample, with each file's text edited, into a new home, and returns its folder.
func (s sample) install(t *testing.T, edit func(string) string) string {
	dir := s.dir(newHome(t))
	for _, name := range s.fixtures {
		text := edit(string(histtest.ReadFile(t, filepath.Join(testdata, "opencode", name))))
		check(t, opencodetest.Install(dir, histtest.WriteFile(t, filepath.Join(t.TempDir(), name), text)))
	}
	if s.folder != "" {
		eachFile(t, filepath.Join(testdata, s.folder), func(name string, content []byte, _ fs.FileInfo) {
			histtest.WriteFile(t, filepath.Join(dir, name), edit(string(content)))
		})
	}
	return dir
}

func unedited(text string) string { return text }

func eachFile(t *testing.T, dir string, visit func(name string, content []byte, info fs.FileInfo)) {
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		visit(name, histtest.ReadFile(t, filepath.Join(dir, name)), info)
		return err
	}))
}

func eachSample(t *testing.T, test func(*testing.T, sample)) {
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

var everything = transcripts.Loader{ToolOutput: true, Subagents: true}

// dump prints every field of the sessions, so that a new one is searched too.
func dump(sessions []*transcripts.Session) string {
	var out strings.Builder
	for _, session := range sessions {
		fmt.Fprintf(&out, "%+v\n", *session)
	}
	return out.String()
}

func TestSourceIsUntouched(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		dir := s.install(t, unedited)
		snapshot := func() map[string]string {
			files := map[string]string{}
			eachFile(t, dir, func(name string, content []byte, info fs.FileInfo) {
				// A reader of a database needs SQLite's index of the log, and an empty log.
				if !strings.HasSuffix(name, ".db-shm") && (!strings.HasSuffix(name, ".db-wal") || len(content) > 0) {
					files[name] = fmt.Sprint(info.Mode(), info.ModTime(), sha256.Sum256(content))
				}
			})
			return files
		}
		before := snapshot()
		loadAll(t, everything)
		if after := snapshot(); !maps.Equal(before, after) {
			t.Errorf("before: %v\nafter: %v", before, after)
		}
	})
}

// Keys must not depend on how a session was found, or on what else was asked for.
func TestKeysAreTheSameHoweverASessionIsRead(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		s.install(t, unedited)
		for _, found := range loadAll(t, transcripts.Loader{}) {
			named := load(t, everything, transcripts.Open(t.Context(), sources, found.Paths(), nil))
			i := slices.IndexFunc(named, func(other *transcripts.Session) bool { return other.Identity() == found.Identity() })
			if i < 0 {
				t.Fatalf("session %s is not in %s", found.ID, found.Path)
			}
			all := keys(named[i])
			for _, key := range keys(found) {
				if !slices.Contains(all, key) {
					t.Errorf("session %s has key %s only when it is found by search", found.ID, key)
				}
			}
		}
	})
}

func TestRealForksShareKeys(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		s.install(t, unedited)
		keyOf := map[string]transcripts.Key{}
		shared := 0
		for _, session := range loadAll(t, transcripts.Loader{}) {
			for _, entry := range session.Entries {
				words := fmt.Sprint(entry.Time.UnixMilli(), entry.Text)
				if key, seen := keyOf[words]; seen && entry.IsProse() && entry.Time.Before(session.Started) {
					if shared++; key != entry.Key {
						t.Errorf("the copy of %q in %s has a key of its own", entry.Text, session.ID)
					}
				}
				keyOf[words] = entry.Key
			}
		}
		if hasForks := s.name != "early Copilot" && s.name != "OpenCode upgraded" && !strings.HasPrefix(s.name, "Gemini"); hasForks && shared == 0 {
			t.Error("no fork was seen")
		}
	})
}

var (
	stringField = regexp.MustCompile(`"(\w+)":\s*"`)
	// structural fields say what a record is and where it belongs. A secret there would only make it unreadable.
	structural = regexp.MustCompile(`^(type|role|status|source|agent|timestamp|startTime|cwd|directory|worktree|history_mode|parent_thread_id|repository|gitRoot|parentSession|branchedFrom|id|.*I[dD])$`)
)

func TestSecretsPlantedInEveryField(t *testing.T) {
	secrets := redacttest.Secrets(2)
	eachSample(t, func(t *testing.T, s sample) {
		planted := 0
		s.install(t, func(text string) string {
			return stringField.ReplaceAllStringFunc(text, func(start string) string {
				if structural.MatchString(stringField.FindStringSubmatch(start)[1]) {
					return start
				}
				planted++
				quoted := encode(t, secrets[planted%len(secrets)].Text+"\n\n")
				return start + quoted[1:len(quoted)-1]
			})
		})
		shown := dump(loadAll(t, everything))
		if leaked := redacttest.Leaked(shown, secrets); leaked != nil || strings.Count(shown, "[REDACTED]") < 10 {
			t.Errorf("of %d secrets, %d were redacted; leaked: %q", planted, strings.Count(shown, "[REDACTED]"), leaked)
		}
	})
}
