package app

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hmem-import/internal/testkit"
	"hmem-import/transcripts"
)

func TestASearchSinceATimeListsOnlyWhatWasWrittenSince(t *testing.T) {
	home, now := testkit.Home(t), time.Now()
	check := func(errs ...error) {
		t.Helper()
		if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
			t.Fatal(errs[i])
		}
	}
	db, err := testkit.OpenOpenCode(filepath.Join(home, ".local/share/opencode"))
	check(err)
	write := func(id string, at time.Time) {
		s := testkit.Said(id, home, at, "Hello.")
		chat := `{"sessionId":"` + id + `","projectHash":"0","startTime":"` + at.Format(time.RFC3339) + `","lastUpdated":"` + at.Format(time.RFC3339) + `"}` + "\n"
		chats := filepath.Join(home, ".gemini/tmp/shop/chats")
		check(testkit.WritePi(filepath.Join(home, ".pi/agent"), s), testkit.WriteClaude(filepath.Join(home, ".claude"), s),
			testkit.WriteCodex(filepath.Join(home, ".codex"), s), testkit.WriteCopilot(filepath.Join(home, ".copilot"), s), db.Write(s),
			os.MkdirAll(chats, 0o700), os.WriteFile(filepath.Join(chats, "session-2026-01-01T00-00-"+id[:8]+".jsonl"), []byte(chat), 0o600))
	}
	old := now.Add(-48 * time.Hour)
	write("11111111-0000-4000-8000-000000000001", old)
	check(filepath.WalkDir(home, func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, old, old) }))
	write("22222222-0000-4000-8000-000000000002", now)
	check(db.Close())
	for _, each := range Agents {
		all, recent := each.Find(t.Context(), transcripts.Search{}).Refs, each.Find(t.Context(), transcripts.Search{Since: now.Add(-time.Hour)}).Refs
		if len(all) != 2 || len(recent) != 1 || now.Sub(recent[0].Started) > time.Minute {
			t.Errorf("%s lists %d sessions, and since an hour ago %+v; want two, and the new one", each.Agent(), len(all), recent)
		}
	}
}
