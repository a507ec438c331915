package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"hmem-import/transcripts"
	"hmem-import/transcripts/redact"
)

func mustOpen(t *testing.T, path string, mode Mode) *Manifest {
	t.Helper()
	m, err := Open(t.Context(), path, mode)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func bankNames(t *testing.T, m *Manifest) string {
	t.Helper()
	targets, err := m.Targets(t.Context())
	succeed(t, err)
	var names []string
	for _, target := range targets {
		names = append(names, target.Bank)
	}
	return strings.Join(names, " ")
}

func TestANewManifestIsPrivateWhateverItsPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a#b ?c%20", "manifest.db")
	succeed(t, mustOpen(t, path, ReadWrite).SaveTarget(t.Context(), &Target{Bank: "a"}))
	for name, want := range map[string]fs.FileMode{path: 0o600, path + "-wal": 0o600, filepath.Dir(path): 0o700} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want mode %o", name, info, err, want)
		}
	}
}

func TestOnlyReadWriteChangesTheDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "manifest.db")
	mustOpen(t, path, ReadOnly)
	succeed(t, mustOpen(t, path, InMemoryCopy).SaveTarget(t.Context(), &Target{Bank: "dropped"}))
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Fatal("the state folder was created")
	}
	succeed(t, mustOpen(t, path, ReadWrite).SaveTarget(t.Context(), &Target{Bank: "kept"}))
	rehearsal := mustOpen(t, path, InMemoryCopy)
	succeed(t, rehearsal.SaveTarget(t.Context(), &Target{Bank: "dropped"}))
	readOnly := mustOpen(t, path, ReadOnly)
	if bankNames(t, rehearsal) != "kept dropped" || bankNames(t, readOnly) != "kept" {
		t.Errorf("rehearsed %q, stored %q", bankNames(t, rehearsal), bankNames(t, readOnly))
	}
	if readOnly.SaveTarget(t.Context(), &Target{Bank: "refused"}) == nil {
		t.Error("a read-only manifest took a write")
	}
}

func TestMigrationKeepsTheDataAndANewerManifestIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "manifest.db")
	succeed(t, mustOpen(t, path, ReadWrite).SaveTarget(t.Context(), &Target{Bank: "old"}))

	next := fstest.MapFS{fmt.Sprintf("migrations/%03d/rename.sql", currentVersion()+1): {Data: []byte(`UPDATE targets SET bank = bank || ' migrated'`)}}
	succeed(t, fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			next[name] = &fstest.MapFile{}
			next[name].Data, err = embedded.ReadFile(name)
		}
		return err
	}))
	migrations = next
	defer func() { migrations = embedded }()
	for _, mode := range []Mode{ReadOnly, InMemoryCopy, ReadWrite, ReadWrite} {
		if got := bankNames(t, mustOpen(t, path, mode)); got != "old migrated" {
			t.Errorf("mode %d reads %q", mode, got)
		}
	}
	migrations = embedded
	if _, err := Open(t.Context(), path, ReadWrite); err == nil || !strings.Contains(err.Error(), "upgrade hmem-import") {
		t.Errorf("a newer manifest gave %v", err)
	}
}

func TestATruncatedManifestIsNamedAndLeft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "manifest.db")
	succeed(t, mustOpen(t, path, ReadWrite).Close())
	for _, size := range []int64{8192, 50, 0} {
		succeed(t, os.Truncate(path, size))
		for _, mode := range []Mode{ReadWrite, ReadOnly, InMemoryCopy} {
			if _, err := Open(t.Context(), path, mode); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
				t.Errorf("%d bytes, mode %d: %v", size, mode, err)
			}
		}
		if info, err := os.Stat(path); err != nil || info.Size() != size {
			t.Errorf("the file was changed: %v, %v", info, err)
		}
	}
}

func queuedDocument(t *testing.T, m *Manifest, content string) (*Document, ImportBatch) {
	t.Helper()
	target := Target{Bank: "a"}
	redactor, err := redact.New(nil)
	succeed(t, err, m.SaveTarget(t.Context(), &target))
	d := &Document{
		TargetID: target.ID, ID: "hmem:pi:s:1", Session: transcripts.Identity{Agent: "pi", ID: "s'; --", Dir: "/d"}, Tags: []string{"a"}, ContentHash: "h",
		Turns:    []Turn{{TurnID: TurnID{Key: transcripts.Key{1, 15: 2}, Piece: 3}, Edited: true, Digest: 4, Stamp: 5}, {Digest: 1 << 63}},
		Delivery: Delivery{State: DocumentPending, OperationID: "o", OperationOpen: true, ChangedAt: time.UnixMilli(1234).UTC()},
	}
	return d, ImportBatch{
		Documents: []*Document{d}, Requests: map[string]Request{d.ID: {Envelope: "{}", Content: redactor.Redact(content)}},
		Imports: []Import{{TargetID: target.ID, Session: d.Session, Fingerprint: "f"}},
	}
}

func TestADocumentsTextStaysOnlyUntilItIsStored(t *testing.T) {
	path := filepath.Join(t.TempDir(), "manifest.db")
	m := mustOpen(t, path, ReadWrite)
	d, batch := queuedDocument(t, m, "a private conversation")
	succeed(t, m.SaveImportBatch(t.Context(), batch))
	read, err := m.Document(t.Context(), d.TargetID, d.ID)
	request, requestErr := m.Request(t.Context(), d)
	succeed(t, err, requestErr)
	if !reflect.DeepEqual(read, d) || request.Content.String() != "a private conversation" {
		t.Errorf("read %+v and %+v", read, request)
	}
	d.State = DocumentStored
	succeed(t, m.SaveDelivery(t.Context(), d), m.Close())
	if data, err := os.ReadFile(path); err != nil || strings.Contains(string(data), "private conversation") {
		t.Errorf("the text is still in the file (%v)", err)
	}
}

func TestAFullDiskRecordsNothingOfABatch(t *testing.T) {
	m := mustOpen(t, filepath.Join(t.TempDir(), "manifest.db"), ReadWrite)
	_, batch := queuedDocument(t, m, strings.Repeat("text ", 20_000))
	succeed(t, m.exec(t.Context(), `PRAGMA max_page_count = 1`))
	if err := m.SaveImportBatch(t.Context(), batch); err == nil || !strings.Contains(err.Error(), "free some space") {
		t.Errorf("got %v", err)
	}
	backlog, err := m.Backlog(t.Context())
	imports, importsErr := m.Imports(t.Context())
	succeed(t, err, importsErr)
	if len(backlog)+len(imports) > 0 {
		t.Errorf("kept %v and %v", backlog, imports)
	}
}
