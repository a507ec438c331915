// Package manifest is the SQLite record of all that has happened: what was
// sent where, what was proposed, and what the user decided. All SQL lives here.
//
// Every writer follows one order: record the intent, act, record the result.
// Each act is safe to repeat, so a crash anywhere costs at most a repeat. No
// transaction spans a network or model call.
package manifest

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"hmem-import/internal/safefile"
)

// Mode says whether, and how, a manifest may be written.
type Mode int

const (
	// ReadWrite creates and migrates the file as needed.
	ReadWrite Mode = iota
	// ReadOnly leaves the disk as it is. A missing file reads as empty.
	ReadOnly
	// InMemoryCopy works on a copy in memory, so that a dry run can use the real
	// logic and have its writes dropped.
	InMemoryCopy
)

// Manifest is an open manifest. It is safe for concurrent use, but has one
// connection: do not query it from inside a transaction or a row callback.
type Manifest struct {
	db   *sql.DB
	path string
	mode Mode
	// inMemory says that db is a copy.
	inMemory bool
}

// Open opens the manifest at path.
func Open(ctx context.Context, path string, mode Mode) (*Manifest, error) {
	m := &Manifest{path: path, mode: mode}
	open := m.openWithoutWriting
	if mode == ReadWrite {
		open = m.openForWriting
	}
	if err := open(ctx); err != nil {
		if m.db != nil {
			m.db.Close()
		}
		return nil, m.explain(err)
	}
	return m, nil
}

// Path returns where the manifest is, or would be, stored.
func (m *Manifest) Path() string { return m.path }

// Mode returns the mode in which it was opened.
func (m *Manifest) Mode() Mode { return m.mode }

// Close erases the last traces of withdrawn text, and releases the database.
func (m *Manifest) Close() error {
	var err error
	if m.mode == ReadWrite {
		err = m.compact(context.Background())
	}
	return errors.Join(err, m.db.Close())
}

func (m *Manifest) openForWriting(ctx context.Context) error {
	// First opens race with each other despite the busy timeout.
	unlock, err := safefile.Lock(ctx, m.path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(m.path); errors.Is(err, fs.ErrNotExist) {
		if err := create(ctx, m.path); err != nil {
			return err
		}
	}
	if err := refuseEmpty(m.path); err != nil {
		return err
	}
	m.db = connect(m.path, "mode=rw&_journal_mode=WAL")
	version, err := storedVersion(ctx, m.db)
	if err != nil {
		return err
	}
	return migrate(ctx, m.db, version)
}

func (m *Manifest) openWithoutWriting(ctx context.Context) error {
	err := refuseEmpty(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		m.db, m.inMemory = connectToMemory(), true
		return startFromCopies(ctx, m.db, m.path)
	}
	if err != nil {
		return err
	}
	m.db = connect(m.path, "mode=ro")
	version, err := storedVersion(ctx, m.db)
	if err != nil || (m.mode == ReadOnly && version == currentVersion()) {
		return err
	}
	if err := m.KeepWritesInMemory(ctx); err != nil {
		return err
	}
	return migrate(ctx, m.db, version)
}

// KeepWritesInMemory turns to a copy of a manifest that may not be written. Nothing else may be using it.
func (m *Manifest) KeepWritesInMemory(ctx context.Context) error {
	if m.mode == ReadWrite || m.inMemory {
		return nil
	}
	stored := m.db
	defer stored.Close()
	m.db, m.inMemory = connectToMemory(), true
	return copyDatabase(ctx, m.db, stored)
}

// create builds the manifest under another name, so that a file at path with no
// schema can only mean damage.
func create(ctx context.Context, path string) error {
	draft := path + ".new"
	// A log left by a deleted manifest must not be replayed into the new one.
	for _, stale := range []string{draft + "-journal", path + "-wal", path + "-shm"} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.WriteFile(draft, nil, safefile.PrivateFile); err != nil {
		return err
	}
	db := connect(draft, "mode=rw")
	if err := errors.Join(startFromCopies(ctx, db, path), db.Close()); err != nil {
		return err
	}
	return safefile.Publish(draft, path)
}

func refuseEmpty(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() == 0 {
		return errNoSchema
	}
	return err
}

func connect(path, options string) *sql.DB {
	// Through net/url, or a "#" or "?" in the path would name another file.
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	return openDatabase(location.String())
}

// connectToMemory opens a private database. What outgrows its cache goes to a
// temporary file that has no name, and so vanishes however the process ends.
func connectToMemory() *sql.DB { return openDatabase("file:?_cache_size=-32768") }
