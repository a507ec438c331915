package safefile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// watchedFile logs what is done to it, and has room for a number of bytes.
type watchedFile struct {
	*os.File
	room int
	log  *[]string
}

func (f watchedFile) Write(data []byte) (int, error) {
	*f.log = append(*f.log, "write")
	n, err := f.File.Write(data[:min(len(data), f.room)])
	if n < len(data) {
		err = syscall.ENOSPC
	}
	return n, err
}

func (f watchedFile) Sync() error  { *f.log = append(*f.log, "sync"); return f.File.Sync() }
func (f watchedFile) Close() error { *f.log = append(*f.log, "close"); return f.File.Close() }

func watch(t *testing.T, room int) *[]string {
	var log []string
	oldWrap, oldRename, oldSync := wrap, rename, syncDir
	t.Cleanup(func() { wrap, rename, syncDir = oldWrap, oldRename, oldSync })
	wrap = func(f *os.File) file { return watchedFile{File: f, room: room, log: &log} }
	rename = func(from, to string) error { log = append(log, "rename"); return os.Rename(from, to) }
	syncDir = func(string) error { log = append(log, "sync-folder"); return nil }
	return &log
}

func existing(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("old"), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

func expectAlone(t *testing.T, path, want string) {
	t.Helper()
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != want || len(entries) != 1 {
		t.Errorf("the file holds %q among %d files, want %q alone", got, len(entries), want)
	}
}

func TestWritesAreSyncedBeforeTheyCount(t *testing.T) {
	path, log := existing(t), watch(t, 100)
	if err := errors.Join(Replace(path, []byte("new"), PrivateFile), Append(path, []byte(" more"), PrivateFile)); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(*log, " "); got != "write sync close rename sync-folder write sync close sync-folder" {
		t.Errorf("the order was %s", got)
	}
	expectAlone(t, path, "new more")
}

func TestAFullDiskLeavesTheOldFile(t *testing.T) {
	for room := range len("new text") {
		path := existing(t)
		watch(t, room)
		if err := Replace(path, []byte("new text"), PrivateFile); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("room for %d bytes: %v", room, err)
		}
		expectAlone(t, path, "old")
	}
}

func TestALinkStaysALinkAndTheModeStays(t *testing.T) {
	path, link := existing(t), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Chmod(path, 0o664), os.Symlink(path, link), Replace(link, []byte("new"), PrivateFile)); err != nil {
		t.Fatal(err)
	}
	expectAlone(t, path, "new")
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o664 {
		t.Errorf("the mode is %o", info.Mode())
	}
	if err := os.Remove(path); err != nil || Replace(link, []byte("new"), PrivateFile) == nil {
		t.Errorf("a dangling link was replaced (%v)", err)
	}
}

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "a.lock")
	unlock, err := Lock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, tryErr := TryLock(path)
	if _, waitErr := Lock(cancelled, path); !errors.Is(tryErr, ErrLocked) || !errors.Is(waitErr, context.Canceled) {
		t.Errorf("a second holder got %v and %v", tryErr, waitErr)
	}
	unlock()
	if unlock, err = TryLock(path); err != nil {
		t.Fatal(err)
	}
	unlock()
}
