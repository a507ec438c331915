package opencode_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/histtest"
	"hmem-import/transcripts/opencode"
)

// The turns of the revert-pending scenario.
const (
	tuesday      = "We release on Tuesdays only."
	tuesdayNoted = "Tuesday releases, noted."
	friday       = "Actually make it Friday evenings."
	fridayNoted  = "Releases move to Friday evenings."
)

func TestDatabaseNames(t *testing.T) {
	elsewhere := filepath.Join(t.TempDir(), "a#b?c%41 d.sqlite")
	for name, variable := range map[string]string{"opencode-local.db": "", "opencode-dev.db": ":memory:", "work.db": "work.db", elsewhere: elsewhere} {
		f := install(t, v1+"/linear.sql")
		if !filepath.IsAbs(name) {
			name = filepath.Join(f.dir, name)
		}
		check(t, os.Rename(f.database(), name))
		t.Setenv("OPENCODE_DB", variable)
		if ref := f.only(); ref.Path != name || len(histtest.Texts(read(t, ref))) == 0 {
			t.Errorf("%s: listed as %+v", name, ref)
		}
		for _, want := range []transcripts.Location{{Path: name, Exists: true}, {Path: f.database()}, {Path: filepath.Join(f.dir, "storage", "session")}} {
			if want.Agent = transcripts.OpenCode; !slices.Contains(f.find().Places, want) {
				t.Errorf("%v is not among the places %v", want, f.find().Places)
			}
		}
	}
}

func TestUnknownSchemaIsNamed(t *testing.T) {
	for change, want := range map[string]string{
		"ALTER TABLE session RENAME TO conversation":     "neither a session nor a session_v2 table",
		"ALTER TABLE part RENAME COLUMN data TO payload": "table part has no column data",
		"DROP TABLE part":              "messages are missing",
		"CREATE TABLE session_v3 (id)": "table session_v3 was not read",
	} {
		f := install(t, v1+"/linear.sql")
		f.exec(change)
		wantError(t, f.find().Errors, f.database(), "unknown OpenCode schema", want, "update hmem-import")
	}

	f := install(t, v1+"/linear.sql")
	f.exec(`UPDATE message SET data = '{"speaker":"user"}'`)
	_, err := f.only().Read(t.Context(), transcripts.ReadOptions{})
	wantError(t, []error{err}, "unknown OpenCode schema", "role is unknown")
}

func TestDamagedDatabaseSparesTheOthers(t *testing.T) {
	f := install(t, v2+"/linear.sql")
	damaged := histtest.WriteFile(t, filepath.Join(f.dir, "opencode-dev.db"), strings.Repeat("not a database\n", 100))
	listing := f.find()
	wantError(t, listing.Errors, damaged, "backup")
	if len(listing.Refs) != 1 {
		t.Errorf("found %d sessions", len(listing.Refs))
	}
}

func TestDamagedRowCostsOnlyItself(t *testing.T) {
	f := install(t, v1+"/revert-pending.sql")
	f.exec(`UPDATE session SET revert = '{torn'; UPDATE part SET data = substr(data, 1, 30) WHERE data LIKE '%Tuesday releases%'`)
	transcript := read(t, f.only())
	wantTexts(t, transcript, tuesday, friday, fridayNoted)
	if p := transcript.Problems; len(p) != 1 || p[0].Path != f.database() || !strings.Contains(p[0].Message, "part prt_") || strings.Contains(p[0].Message, "Tuesday") {
		t.Errorf("problems %v", p)
	}
}

func TestUnknownTypeIsReportedIfItHasText(t *testing.T) {
	f := install(t, v2+"/revert-pending.sql")
	f.exec(`UPDATE session_message SET type = 'novel' WHERE type = 'idle' OR data LIKE '%Tuesdays only%'`)
	transcript := read(t, f.only())
	wantTexts(t, transcript, tuesdayNoted)
	if len(transcript.Problems) != 1 {
		t.Errorf("problems %v", transcript.Problems)
	}
}

func TestForeignDatabaseIsNotClaimed(t *testing.T) {
	f := install(t)
	f.exec("CREATE TABLE sessions (id)")
	path := filepath.Join(f.dir, "other.db")
	check(t, os.Rename(f.database(), path))
	if listing, ok := opencode.New().Recognize(t.Context(), transcripts.Input{Path: path}); ok {
		t.Errorf("claimed: %+v", listing)
	}
}

// Each view below fails when it is queried.
func TestOnlyWhatIsNeededIsQueried(t *testing.T) {
	f := install(t, v1+"/linear.sql", v1+"/global-unicode.sql")
	for _, table := range []string{"account", "control_account", "credential", "event", "event_sequence"} {
		f.exec(fmt.Sprintf("DROP TABLE IF EXISTS %[1]s; CREATE VIEW %[1]s AS SELECT * FROM missing", table))
	}
	listing := opencode.New().Find(t.Context(), transcripts.Search{Wants: func(dir string) bool { return dir == "/home/dev/src/fleet" }})
	if len(listing.Refs) != 2 || len(listing.Errors) > 0 {
		t.Fatalf("%+v", listing)
	}
	for _, ref := range listing.Refs {
		if lookedAt := ref.Fingerprint != ""; lookedAt != (ref.Dir == "/home/dev/src/fleet") || len(histtest.Texts(read(t, ref))) == 0 {
			t.Errorf("listed as %+v", ref)
		}
	}
}

func TestChangesInPlaceChangeTheFingerprint(t *testing.T) {
	for version, changes := range map[string][]string{
		v1: {
			"UPDATE session SET revert = NULL",
			"UPDATE session SET title = 'Renamed'",
			"UPDATE part SET time_updated = time_updated + 1 WHERE data LIKE '%Releases move%'",
			"DELETE FROM message WHERE rowid = 1",
		},
		v2: {
			"UPDATE session_v2 SET revert = NULL",
			"UPDATE session_message SET data = replace(data, 'Releases move', 'They move')",
		},
	} {
		f := install(t, version+"/revert-pending.sql")
		for _, change := range changes {
			before := f.only().Fingerprint
			if f.exec(change); f.only().Fingerprint == before {
				t.Errorf("unnoticed: %s", change)
			}
		}
	}
}

func TestRevertFromAPart(t *testing.T) {
	f := install(t, v1+"/revert-pending.sql")
	f.exec(`INSERT INTO part SELECT 'prt_z', message_id, session_id, 0, 0, '{"type":"text","text":"Undone."}' FROM part WHERE data LIKE '%Tuesday releases%';
		UPDATE session SET revert = (SELECT json_object('messageID', message_id, 'partID', id) FROM part WHERE id = 'prt_z')`)
	wantTexts(t, read(t, f.only()), tuesday, tuesdayNoted)
}

func TestPartRowsReplaceTheContent(t *testing.T) {
	f := install(t, v2+"/revert-pending.sql")
	for ordinal, text := range map[int]string{10: "second", 9: "first"} {
		f.exec(`INSERT INTO session_part SELECT id, session_id, ?, 'text', NULL, 0, 0, json_object('type', 'text', 'text', ?)
			FROM session_message WHERE data LIKE '%Tuesday releases%'`, ordinal, text)
	}
	wantTexts(t, read(t, f.only()), tuesday, "first\nsecond")
}

func TestDeadReplyIsKeptOnceAnotherFollows(t *testing.T) {
	f := install(t, v1+"/revert-pending.sql")
	f.exec(`UPDATE session SET revert = NULL; UPDATE message SET data = json_remove(data, '$.time.completed', '$.finish')`)
	wantTexts(t, read(t, f.only()), tuesday, tuesdayNoted, friday)
}

func TestBothVersionsContinuedASession(t *testing.T) {
	const id = "ses_d5357771affe03CzUxNEiIt5En" // continued in version 1 after the migration
	f := install(t, "upgrade/step2-mixed.sql", "upgrade/storage.txtar")
	inV1 := histtest.Texts(read(t, f.session(id)))
	f.exec(`INSERT INTO session_message VALUES ('msg_new', ?, 'user', 99, 0, 0, '{"text":"Said in 2.","time":{"created":1800000000000}}')`, id)
	transcript := read(t, f.session(id))
	wantTexts(t, transcript, append(inV1[:4:4], "Said in 2.")...)
	leaves := histtest.Leaves(transcript)
	if transcript.Current = leaves[len(leaves)-1]; len(leaves) != 2 {
		t.Fatalf("%d branches", len(leaves))
	}
	wantTexts(t, transcript, inV1...)
}

func TestUndoInTheDatabaseOutranksStaleFiles(t *testing.T) {
	const id = "ses_d5357771affe03CzUxNEiIt5En"
	f := install(t, "upgrade/step1-1.2.27.sql", "upgrade/storage.txtar")
	f.exec(`UPDATE session SET revert = (SELECT json_object('messageID', id) FROM message ORDER BY time_created LIMIT 1 OFFSET 1)`)
	transcript := read(t, f.session(id))
	wantTexts(t, transcript, "\nMeeting notes list decisions first.")
	if leaves := histtest.Leaves(transcript); len(leaves) != 1 {
		t.Errorf("%d branches", len(leaves))
	}
}

func TestLargeRows(t *testing.T) {
	f := install(t, v1+"/revert-pending.sql")
	f.exec(`UPDATE part SET data = json_set(data, '$.metadata', hex(zeroblob(5 << 20))) WHERE data LIKE '%Tuesday releases%';
		UPDATE message SET data = data || hex(zeroblob(2 << 20)) WHERE rowid = 1`) // not JSON, to show that it is not read
	transcript := read(t, f.only())
	wantTexts(t, transcript, tuesday, tuesdayNoted)
	if len(transcript.Problems) > 0 {
		t.Error(transcript.Problems)
	}

	f.exec(`INSERT INTO part SELECT 'prt_huge', id, session_id, 0, 0, zeroblob(129 << 20) FROM message WHERE rowid = 2`)
	transcript = read(t, f.only())
	wantTexts(t, transcript, tuesday, tuesdayNoted)
	if p := transcript.Problems; len(p) != 1 || !strings.Contains(p[0].Message, "prt_huge: it is larger than 128 MiB") {
		t.Errorf("problems %v", p)
	}
}

func TestReadingWhileOpenCodeWrites(t *testing.T) {
	const turns = 200
	f := install(t, v1+"/revert-pending.sql")
	f.exec("UPDATE session SET revert = NULL; DELETE FROM part; DELETE FROM message")
	writer, err := sql.Open("sqlite3", f.database()+"?_sync=0&_busy_timeout=60000")
	check(t, err)
	// Until it is closed, new rows are only in the log.
	defer writer.Close()
	ref := f.only()
	var writing sync.WaitGroup
	writing.Go(func() {
		for i := range turns {
			_, err := writer.Exec(fmt.Sprintf(`BEGIN IMMEDIATE;
				INSERT INTO message VALUES ('msg_%[1]d', '%[2]s', 0, 0, '{"role":"user","time":{"created":%[1]d}}');
				INSERT INTO part VALUES ('prt_%[1]d', 'msg_%[1]d', '%[2]s', 0, 0, '{"type":"text","text":"turn"}'); COMMIT`, i+1, ref.ID))
			if err != nil {
				t.Error(err)
			}
		}
	})
	for range turns / 2 {
		// Two queries that saw different moments would leave parts without a message.
		if problems := read(t, ref).Problems; len(problems) > 0 {
			t.Error(problems)
		}
	}
	writing.Wait()
	if got := len(histtest.Texts(read(t, f.only()))); got != turns {
		t.Errorf("read %d turns of %d", got, turns)
	}
}

func TestDatabaseInAReadOnlyFolder(t *testing.T) {
	f := install(t, v2+"/revert-pending.sql")
	check(t, os.Chmod(f.dir, 0o500))
	t.Cleanup(func() { check(t, os.Chmod(f.dir, 0o700)) })
	wantTexts(t, read(t, f.only()), tuesday, tuesdayNoted)
}
