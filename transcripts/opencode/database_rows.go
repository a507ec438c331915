package opencode

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"hmem-import/transcripts/internal/jsonl"
)

const (
	// largeRow is the size past which rows are fetched one at a time.
	largeRow = 2 << 20
	// maxRecord is the size past which a row or a file is refused unread.
	maxRecord = 128 << 20
)

var (
	errTooLarge     = fmt.Errorf("it is larger than %d MiB", maxRecord>>20)
	errUnknownShape = errors.New("its role is unknown")
	errNoMessage    = errors.New("their message is missing or damaged")
)

// largeRowTurn lets one large row be in memory at a time. It is there twice:
// SQLite loads a value whole, and the driver copies it.
var largeRowTurn sync.Mutex

// A rowQuery names the columns that go into a row.
type rowQuery struct {
	table, id, label, number string
	filter                   string
	// instead may deal with a large row without its body, and report that it did.
	instead func(row) bool
}

type row struct {
	id, label string
	number    int64
	rowid     int64
}

// eachBody calls fn for the session's rows in a table, in no order: sorting in SQLite
// would copy every body. Large rows come last.
func (r *sessionReader) eachBody(ctx context.Context, q rowQuery, fn func(row, jsonl.Value)) error {
	// octet_length does not load the value.
	query := fmt.Sprintf(`SELECT ifnull(%s, ''), ifnull(%s, ''), %s, iif(octet_length(data) > %d, rowid, CAST(data AS BLOB)) FROM %s WHERE session_id = ? %s`,
		q.id, q.label, millis(q.number), largeRow, q.table, q.filter)
	var parser jsonl.Parser
	var current row
	var body bodyColumn
	var large []row
	err := eachRow(ctx, r.tx, query, []any{r.id}, []any{&current.id, &current.label, &current.number, &body}, func() {
		if current.rowid = body.rowid; body.isLarge {
			large = append(large, current)
		} else {
			r.decode(&parser, q, current, body.bytes, fn)
		}
	})
	for _, row := range large {
		if err == nil && (q.instead == nil || !q.instead(row)) {
			err = r.readLarge(ctx, q, row, fn)
		}
	}
	return err
}

func (r *sessionReader) readLarge(ctx context.Context, q rowQuery, large row, fn func(row, jsonl.Value)) error {
	largeRowTurn.Lock()
	defer largeRowTurn.Unlock()
	query := fmt.Sprintf("SELECT iif(octet_length(data) > %d, rowid, CAST(data AS BLOB)) FROM %s WHERE rowid = ?", maxRecord, q.table)
	var body bodyColumn
	err := eachRow(ctx, r.tx, query, []any{large.rowid}, []any{&body}, func() {
		if body.isLarge {
			r.skip(r.db.path, q.table+" "+large.id, errTooLarge)
		} else {
			r.decode(new(jsonl.Parser), q, large, body.bytes, fn)
		}
	})
	// Left to itself, the collector would let several such bodies pile up.
	if size := len(body.bytes); size > 4*largeRow {
		body.bytes = nil
		debug.FreeOSMemory()
	}
	return err
}

func (r *sessionReader) decode(parser *jsonl.Parser, q rowQuery, at row, body []byte, fn func(row, jsonl.Value)) {
	data, err := parser.Parse(body)
	if err != nil {
		r.skip(r.db.path, q.table+" "+at.id, err)
		return
	}
	fn(at, data)
}

// A bodyColumn takes a row's JSON without another copy, or else the rowid that stands in for it.
type bodyColumn struct {
	bytes   []byte
	rowid   int64
	isLarge bool
}

func (b *bodyColumn) Scan(column any) error {
	b.bytes, _ = column.([]byte)
	b.rowid, b.isLarge = column.(int64)
	return nil
}
