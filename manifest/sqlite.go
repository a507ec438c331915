package manifest

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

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
			"what was imported is then learned from the server again, but rejections, promotion receipts and the list of forgotten sessions are lost", m.path, err)
	case cause.Code == sqlite3.ErrFull:
		return fmt.Errorf("manifest %s: %w: free some space and run the command again", m.path, err)
	}
	return fmt.Errorf("manifest %s: %w", m.path, err)
}
