package manifest

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
)

// write runs change in one immediate transaction.
func (m *Manifest) write(ctx context.Context, change func(*sql.Tx) error) error {
	return m.explain(transact(ctx, m.db, change))
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		// SQLite has often rolled back already, and the first error says why.
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// exec runs one statement.
func (m *Manifest) exec(ctx context.Context, statement string, args ...any) error {
	_, err := m.db.ExecContext(ctx, statement, args...)
	return m.explain(err)
}

// queryAll returns one T for each row. fields lists where its columns go.
func queryAll[T any](ctx context.Context, m *Manifest, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := m.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, m.explain(err)
	}
	defer rows.Close()
	all, err := scanAll(rows, fields)
	return all, m.explain(err)
}

func scanAll[T any](rows *sql.Rows, fields func(*T) []any) ([]T, error) {
	var all []T
	for rows.Next() {
		if len(all) == cap(all) {
			all = slices.Grow(all, len(all)+1) // append would copy a long list five times over
		}
		all = all[:len(all)+1]
		if err := rows.Scan(fields(&all[len(all)-1])...); err != nil {
			return nil, fmt.Errorf("read a row: %w", err)
		}
	}
	return all, rows.Err()
}

// queryIn is [queryAll] inside a transaction.
func queryIn[T any](ctx context.Context, tx *sql.Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := tx.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return scanAll(rows, fields)
}
