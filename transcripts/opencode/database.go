package opencode

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-sqlite3"

	"hmem-import/transcripts"
)

// A database is one of OpenCode's SQLite files, which OpenCode may be writing.
type database struct {
	path string
	// frozen is set when the file has to be read without locks; see connect.
	frozen bool
	// columns lists each table that we read and the file has.
	columns map[string][]string
	// readers is opened with the first session that is read.
	readers func() *sql.DB
}

// requiredColumns names every table that is ever queried, and what it must have.
var requiredColumns = map[string][]string{
	"session":         {"id", "directory", "time_created", "time_updated"},
	"session_v2":      {"id", "directory", "time_created", "time_updated"},
	"message":         {"id", "session_id", "time_created", "time_updated", "data"},
	"part":            {"id", "message_id", "session_id", "time_updated", "data"},
	"session_message": {"id", "session_id", "type", "seq", "time_created", "time_updated", "data"},
	"project":         {},
	"session_part":    {"message_id", "session_id", "ordinal", "time_updated", "data"},
}

var errUnknownSchema = errors.New("unknown OpenCode schema")

func isSQLite(input transcripts.Input) bool {
	const magic = "SQLite format 3\x00"
	file, err := input.Open()
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(file, head)
	return err == nil && string(head) == magic
}

func newDatabase(path string) *database {
	db := &database{path: path}
	db.readers = sync.OnceValue(func() *sql.DB {
		pool := db.connect()
		pool.SetMaxIdleConns(2 * runtime.GOMAXPROCS(0))
		// Nobody tells a source that the reading is over.
		pool.SetConnMaxIdleTime(time.Second)
		return pool
	})
	return db
}

// connect opens the file itself, read-only. A copy, or the immutable flag,
// would miss the rows that are still in the write-ahead log.
func (db *database) connect() *sql.DB {
	// A small cache: pages are read once, and every connection has its own.
	options := "mode=ro&_busy_timeout=10000&_mutex=no&_cache_size=-512&_stmt_cache_size=16"
	if db.frozen {
		options += "&immutable=1"
	}
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"), RawQuery: options}
	pool, _ := sql.Open("sqlite3", location.String()) // fails only for a driver that is not linked
	return pool
}

// open connects and learns the tables. SQLite cannot open a database in a
// read-only folder, such as a backup's, unless told that nobody writes to it;
// without a write-ahead log, that loses nothing.
func (db *database) open(ctx context.Context) (*sql.DB, []string, error) {
	pool := db.connect()
	tables, err := queryStrings(ctx, pool, "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')")
	if err == nil {
		return pool, tables, nil
	}
	pool.Close()
	if code := sqliteCode(err); !db.frozen && (code == sqlite3.ErrCantOpen || code == sqlite3.ErrReadonly) {
		if _, err := os.Stat(db.path + "-wal"); errors.Is(err, fs.ErrNotExist) {
			db.frozen = true
			return db.open(ctx)
		}
	}
	return nil, nil, err
}

// probe learns the columns, which differ between releases, and refuses a schema that we cannot read.
func (db *database) probe(ctx context.Context, pool *sql.DB, tables []string) error {
	db.columns = map[string][]string{}
	for _, table := range tables {
		required, known := requiredColumns[table]
		if !known {
			continue
		}
		columns, err := queryStrings(ctx, pool, "SELECT name FROM pragma_table_info(?)", table)
		if err != nil {
			return err
		}
		for _, column := range required {
			if !slices.Contains(columns, column) {
				return fmt.Errorf("%w: table %s has no column %s", errUnknownSchema, table, column)
			}
		}
		db.columns[table] = columns
	}
	switch {
	case !db.has("session") && !db.has("session_v2"):
		return fmt.Errorf("%w: it has neither a session nor a session_v2 table", errUnknownSchema)
	case db.has("message") != db.has("part"), !db.has("session_message") && (db.has("session_v2") || !db.has("message")):
		return fmt.Errorf("%w: the tables for its sessions' messages are missing", errUnknownSchema)
	}
	return nil
}

func (db *database) has(table string) bool { return db.columns[table] != nil }

func (db *database) hasColumn(table, column string) bool {
	return slices.Contains(db.columns[table], column)
}

// optional names a column in a query, or NULL if this release lacks it.
func (db *database) optional(table, column string) string {
	if db.hasColumn(table, column) {
		return column
	}
	return "NULL"
}

// isNewerTable recognises a table such as session_v3.
func isNewerTable(table string) bool {
	name, version, _ := strings.Cut(table, "_v")
	return len(requiredColumns[name]) > 0 && requiredColumns[table] == nil && version != "" && strings.Trim(version, "0123456789") == ""
}

// explain adds the file and the remedy to an error.
func (db *database) explain(err error) error {
	remedy := "run `sqlite3 FILE .recover` on a copy, or restore it from a backup"
	switch code := sqliteCode(err); {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, errUnknownSchema):
		remedy = "update hmem-import, or export the sessions with OpenCode and give the exports to `hmem-import file`"
	case code == sqlite3.ErrBusy, code == sqlite3.ErrLocked:
		remedy = "try again when OpenCode has finished writing"
	case code == sqlite3.ErrCantOpen, code == sqlite3.ErrReadonly, code == sqlite3.ErrPerm:
		remedy = "check the permissions of the file and its folder"
	case code == sqlite3.ErrIoErr, code == sqlite3.ErrFull:
		remedy = "check that its disk works and has room, and try again"
	case code == sqlite3.ErrNotADB:
		remedy = "restore it from a backup, or move it away"
	}
	return fmt.Errorf("%s: %w: %s", db.path, err, remedy)
}

func sqliteCode(err error) sqlite3.ErrNo {
	failure, _ := errors.AsType[sqlite3.Error](err)
	return failure.Code
}

// inSnapshot calls read inside a transaction, so that it sees a single moment
// of what OpenCode is writing. An [sql.Tx] would start a goroutine for every
// query, which is slow and keeps the last row in memory for a while.
func inSnapshot(ctx context.Context, pool *sql.DB, read func(querier) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx = context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(ctx, "BEGIN"); err != nil {
		return err
	}
	err = read(conn)
	_, errEnd := conn.ExecContext(ctx, "ROLLBACK")
	return cmp.Or(err, errEnd)
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// eachRow scans each row into columns, and then calls fn.
func eachRow(ctx context.Context, q querier, query string, args, columns []any, fn func()) error {
	// The driver's own watch on a context costs more than a short query does.
	rows, err := q.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := cmp.Or(ctx.Err(), rows.Scan(columns...)); err != nil {
			return err
		}
		fn()
	}
	return rows.Err()
}

func queryStrings(ctx context.Context, q querier, query string, args ...any) ([]string, error) {
	var all []string
	var one string
	err := eachRow(ctx, q, query, args, []any{&one}, func() { all = append(all, one) })
	return all, err
}
