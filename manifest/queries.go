package manifest

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hmem-import/transcripts"
)

// write runs change in one immediate transaction.
func (m *Manifest) write(ctx context.Context, change func(*writer)) error {
	return m.explain(transact(ctx, m.db, change))
}

func transact(ctx context.Context, db *sql.DB, change func(*writer)) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	// The driver starts a goroutine for each call that can be cancelled. The
	// transaction itself still ends with ctx.
	w := &writer{ctx: context.WithoutCancel(ctx), tx: tx}
	if change(w); w.err != nil {
		// SQLite has often rolled back already, and the first error says why.
		_ = tx.Rollback()
		return cmp.Or(ctx.Err(), w.err)
	}
	return tx.Commit()
}

// exec runs one statement.
func (m *Manifest) exec(ctx context.Context, statement string, args ...any) error {
	_, err := m.db.ExecContext(ctx, statement, args...)
	return m.explain(err)
}

// queryAll returns one T for each row. fields lists where in the T its columns go.
func queryAll[T any](ctx context.Context, m *Manifest, fields func(*T) []any, query string, args ...any) ([]T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Queries are short, and the driver starts a goroutine for each row that can be cancelled.
	all, err := scanAll(context.WithoutCancel(ctx), m.db.QueryContext, fields, query, args)
	return all, m.explain(err)
}

// eachRow scans every row into the same fields, and calls take after each.
func (m *Manifest) eachRow(ctx context.Context, fields []any, take func(), query string, args ...any) error {
	rows, err := m.db.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return m.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return m.explain(fmt.Errorf("read a row: %w", err))
		}
		take()
	}
	return m.explain(rows.Err())
}

// queryOne returns the first row, or nil.
func queryOne[T any](ctx context.Context, m *Manifest, fields func(*T) []any, query string, args ...any) (*T, error) {
	found, err := queryAll(ctx, m, fields, query, args...)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// oneField is the fields of a row that has one column.
func oneField[T any](value *T) []any { return []any{value} }

type queryFunc func(context.Context, string, ...any) (*sql.Rows, error)

func scanAll[T any](ctx context.Context, run queryFunc, fields func(*T) []any, query string, args []any) ([]T, error) {
	rows, err := run(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	var row, zero T
	for columns := fields(&row); rows.Next(); row = zero {
		if err := rows.Scan(columns...); err != nil {
			return nil, fmt.Errorf("read a row: %w", err)
		}
		if len(all) == cap(all) {
			all = slices.Grow(all, len(all)+1) // append would copy a long list five times over
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// writer runs a transaction's statements. After one fails it runs no more, and
// the transaction is rolled back with that error.
type writer struct {
	ctx context.Context
	tx  *sql.Tx
	err error
}

func (w *writer) exec(statement string, args ...any) {
	if w.err == nil {
		_, w.err = w.tx.ExecContext(w.ctx, statement, args...)
	}
}

// fail rolls the transaction back, unless err is nil.
func (w *writer) fail(err error) { w.err = cmp.Or(w.err, err) }

// scanRow runs a statement that returns one row.
func (w *writer) scanRow(statement string, args []any, into ...any) {
	if w.err == nil {
		w.err = w.tx.QueryRowContext(w.ctx, statement, args...).Scan(into...)
	}
}

// queryIn is [queryAll] inside a transaction.
func queryIn[T any](w *writer, fields func(*T) []any, query string, args ...any) (all []T) {
	if w.err == nil {
		all, w.err = scanAll(w.ctx, w.tx.QueryContext, fields, query, args)
	}
	return all
}

// execEach prepares a statement once and runs it for each item.
func execEach[T any](w *writer, statement string, items []T, args func(T) []any) {
	if len(items) == 0 || w.err != nil {
		return
	}
	var prepared *sql.Stmt
	if prepared, w.err = w.tx.PrepareContext(w.ctx, statement); w.err != nil {
		return
	}
	defer prepared.Close()
	for i := 0; i < len(items) && w.err == nil; i++ {
		_, w.err = prepared.ExecContext(w.ctx, args(items[i])...)
	}
}

// oneArg is the arguments of a statement that takes the item itself.
func oneArg[T any](item T) []any { return []any{item} }

// marksFor returns "(?, ?, …)" with one mark for each column.
func marksFor(columns string) string {
	return "(?" + strings.Repeat(", ?", strings.Count(columns, ",")) + ")"
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// millis stores a time as Unix milliseconds, and the zero time as 0.
type millis struct{ at *time.Time }

func (m millis) Value() (driver.Value, error) {
	if m.at.IsZero() {
		return int64(0), nil
	}
	return m.at.UnixMilli(), nil
}

func (m millis) Scan(column any) error {
	*m.at = time.Time{}
	if n, ok := column.(int64); ok && n != 0 {
		*m.at = time.UnixMilli(n).UTC()
	}
	return nil
}

// asJSON stores what its pointer points to as JSON text.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	encoded, err := json.Marshal(j.pointer, json.Deterministic(true))
	return string(encoded), err
}

func (j asJSON) Scan(column any) error {
	text, ok := column.(string)
	if !ok {
		return fmt.Errorf("found %T in place of JSON text", column)
	}
	return json.Unmarshal([]byte(text), j.pointer)
}

// oneKey stores a message key.
type oneKey struct{ key *transcripts.Key }

func (k oneKey) Value() (driver.Value, error) { return k.key[:], nil }

func (k oneKey) Scan(column any) error {
	stored, _ := column.([]byte)
	if len(stored) != keySize {
		return errors.New("a message key is cut short")
	}
	*k.key = transcripts.Key(stored)
	return nil
}

func keyField(key *transcripts.Key) []any { return []any{oneKey{key}} }

const keySize = len(transcripts.Key{})

// keyList stores keys end to end in one column.
type keyList struct{ keys *[]transcripts.Key }

func (l keyList) Value() (driver.Value, error) {
	packed := make([]byte, 0, len(*l.keys)*keySize)
	for _, key := range *l.keys {
		packed = append(packed, key[:]...)
	}
	return packed, nil
}

func (l keyList) Scan(column any) error {
	packed, _ := column.([]byte)
	if len(packed)%keySize != 0 {
		return errors.New("a list of keys is cut short")
	}
	*l.keys = make([]transcripts.Key, 0, len(packed)/keySize)
	for key := range slices.Chunk(packed, keySize) {
		*l.keys = append(*l.keys, transcripts.Key(key))
	}
	return nil
}

// turnList stores turns end to end: key, piece, digest and stamp, big-endian,
// then a byte that is 1 for an edited turn, and one for its masks.
type turnList struct{ turns *[]Turn }

const packedTurnSize = keySize + 4 + 8 + 8 + 1 + 1

func (l turnList) Value() (driver.Value, error) {
	packed := make([]byte, 0, len(*l.turns)*packedTurnSize)
	for _, turn := range *l.turns {
		packed = append(packed, turn.Key[:]...)
		packed = binary.BigEndian.AppendUint32(packed, turn.Piece)
		packed = binary.BigEndian.AppendUint64(packed, turn.Digest)
		packed = binary.BigEndian.AppendUint64(packed, turn.Stamp)
		var edited byte
		if turn.Edited {
			edited = 1
		}
		packed = append(packed, edited, turn.Masks)
	}
	return packed, nil
}

func (l turnList) Scan(column any) error {
	packed, _ := column.([]byte)
	if len(packed)%packedTurnSize != 0 {
		return errors.New("a list of turns is cut short")
	}
	*l.turns = make([]Turn, 0, len(packed)/packedTurnSize)
	for turn := range slices.Chunk(packed, packedTurnSize) {
		rest := turn[keySize:]
		*l.turns = append(*l.turns, Turn{
			TurnID: TurnID{Key: transcripts.Key(turn), Piece: binary.BigEndian.Uint32(rest)},
			Digest: binary.BigEndian.Uint64(rest[4:]),
			Stamp:  binary.BigEndian.Uint64(rest[12:]),
			Edited: rest[20] == 1,
			Masks:  rest[21],
		})
	}
	return nil
}
