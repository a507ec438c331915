package manifest

import (
	"context"
	"database/sql"
	"fmt"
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
	var all []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, m.explain(fmt.Errorf("read a row: %w", err))
		}
		all = append(all, item)
	}
	return all, m.explain(rows.Err())
}

// queryIn is [queryAll] inside a transaction.
func queryIn[T any](ctx context.Context, tx *sql.Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := tx.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}
