package manifest

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mattn/go-sqlite3"
)

// Immediate transactions, because a reader that turns writer fails at once when
// another process wrote first. Secure delete, because text that a newer rule
// redacts must not linger in free pages.
const connectionOptions = "&_txlock=immediate&_synchronous=FULL&_foreign_keys=on&_busy_timeout=30000&_secure_delete=on"

type connector string

func (c connector) Connect(context.Context) (driver.Conn, error) {
	return c.Driver().Open(string(c) + connectionOptions)
}

func (connector) Driver() driver.Driver { return &sqlite3.SQLiteDriver{} }

func openDatabase(dsn string) *sql.DB {
	db := sql.OpenDB(connector(dsn))
	db.SetMaxOpenConns(1)
	return db
}

// withSmallCache is for a query that reads many pages once each: growing the cache
// for them is slower than using a few again. A failure here costs only speed.
func (m *Manifest) withSmallCache(ctx context.Context) (restore func()) {
	const small, usual = "PRAGMA cache_size = 64", "PRAGMA cache_size = -2000"
	if ctx = context.WithoutCancel(ctx); m.inMemory || m.exec(ctx, small) != nil {
		return func() {}
	}
	return func() { _ = m.exec(ctx, usual) }
}

func copyDatabase(ctx context.Context, to, from *sql.DB) error {
	return withConnection(ctx, to, func(destination *sqlite3.SQLiteConn) error {
		return withConnection(ctx, from, func(source *sqlite3.SQLiteConn) error {
			backup, err := destination.Backup("main", source, "main")
			if err != nil {
				return err
			}
			done, err := backup.Step(-1)
			if err == nil && !done {
				err = errors.New("it is busy: try again")
			}
			return errors.Join(err, backup.Finish())
		})
	})
}

func withConnection(ctx context.Context, db *sql.DB, use func(*sqlite3.SQLiteConn) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error { return use(raw.(*sqlite3.SQLiteConn)) })
}

var errNoSchema = errors.New("it holds no hmem-import data")

// explain adds the manifest's path and the remedy to an error.
func (m *Manifest) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	cause, _ := errors.AsType[sqlite3.Error](err)
	switch {
	case errors.Is(err, errNoSchema) || cause.Code == sqlite3.ErrCorrupt || cause.Code == sqlite3.ErrNotADB:
		return fmt.Errorf("the manifest %s is damaged (%w), and was left as it is. Restore it from a backup, or move it away to start afresh: "+
			"what was imported is then learned from the server again, and your decisions from their log, in the folder \"decisions\" beside it", m.path, err)
	case cause.Code == sqlite3.ErrFull:
		return fmt.Errorf("manifest %s: %w: free some space and run the command again", m.path, err)
	}
	return fmt.Errorf("manifest %s: %w", m.path, err)
}

// Folder N holds the statements that take version N-1 to N, run in the order of
// their file names. A released folder is never edited.
//
//go:embed migrations
var embedded embed.FS

// migrations is a variable so that tests can add a version.
var migrations fs.FS = embedded

func currentVersion() int {
	// An embedded folder can always be read.
	folders, _ := fs.ReadDir(migrations, "migrations")
	return len(folders)
}

func storedVersion(ctx context.Context, db *sql.DB) (int, error) {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return 0, err
	}
	switch {
	case version <= 0:
		return 0, errNoSchema
	case version > currentVersion():
		return 0, fmt.Errorf("it has format version %d, and this program knows only up to %d: upgrade hmem-import", version, currentVersion())
	}
	return version, nil
}

func migrate(ctx context.Context, db *sql.DB, from int) error {
	for version := from + 1; version <= currentVersion(); version++ {
		if err := transact(ctx, db, func(w *writer) { applyMigration(w, version) }); err != nil {
			return fmt.Errorf("migrate to version %d: %w", version, err)
		}
	}
	return nil
}

func applyMigration(w *writer, version int) {
	files, err := fs.Glob(migrations, fmt.Sprintf("migrations/%03d/*.sql", version))
	w.fail(err)
	for _, file := range files {
		statements, err := fs.ReadFile(migrations, file)
		w.fail(err)
		if w.exec(string(statements)); w.err != nil {
			w.err = fmt.Errorf("%s: %w", file, w.err)
			return
		}
	}
	w.exec(fmt.Sprintf("PRAGMA user_version = %d", version))
}
