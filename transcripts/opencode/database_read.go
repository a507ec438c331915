package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"hmem-import/transcripts"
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
	errUnknownShape = errors.New("it has no role")
	errNoMessage    = errors.New("their message is missing or damaged")
)

// largeRowTurn lets one large row be in memory at a time. It is there twice:
// SQLite loads a value whole, and the driver copies it.
var largeRowTurn sync.Mutex

// A sessionReader reads one session.
type sessionReader struct {
	conversation
	db      *database
	tx      querier
	id      string
	options transcripts.ReadOptions
}

func (db *database) read(ctx context.Context, id string, where tables, options transcripts.ReadOptions) (*conversation, error) {
	r := sessionReader{conversation: conversation{layout: where.layout}, db: db, id: id, options: options}
	err := inSnapshot(ctx, db.readers(), func(tx querier) error {
		r.tx = tx
		return r.readTables(ctx, where)
	})
	if err != nil {
		return nil, db.explain(err)
	}
	return &r.conversation, nil
}

func (r *sessionReader) readTables(ctx context.Context, where tables) error {
	err := r.readHeader(ctx, where.session)
	if err == nil && where.hasV1 {
		err = r.readV1(ctx)
	}
	if err == nil && where.hasV2 {
		err = r.readV2(ctx)
	}
	if err == nil && len(r.messages) == 0 && len(r.problems) > 0 {
		return fmt.Errorf("%w: none of the session's messages could be read (%s)", errUnknownSchema, r.problems[0].Message)
	}
	return err
}

func (r *sessionReader) readHeader(ctx context.Context, table string) error {
	query := fmt.Sprintf("SELECT ifnull(%s, ''), ifnull(ids ->> 0, ''), ifnull(ids ->> 1, '') FROM (SELECT %[1]s, %s AS ids FROM %s WHERE id = ?)",
		r.db.optional(table, "title"), r.db.revertIDs(table), table)
	return eachRow(ctx, r.tx, query, []any{r.id}, []any{&r.title, &r.revert.messageID, &r.revert.partID}, func() {})
}

func (r *sessionReader) readV1(ctx context.Context) error {
	answered := map[string]bool{}
	err := r.eachBody(ctx, rowQuery{
		table: "message", id: "id", label: "''", number: "time_created",
		// A prompt's row is large only for the diffs in its summary, at times by
		// hundreds of megabytes. A reply that names it tells us all we need.
		instead: func(row row) bool {
			if answered[row.id] {
				r.messages = append(r.messages, message{id: row.id, kind: transcripts.User, created: timeOf(row.number)})
			}
			return answered[row.id]
		},
	}, func(row row, data jsonl.Value) {
		m, known := decodeMessage(row.id, data)
		if !known {
			r.skip(r.db.path, "message "+row.id, errUnknownShape)
			return
		}
		if m.created.IsZero() {
			m.created = timeOf(row.number)
		}
		answered[m.promptID] = true
		r.messages = append(r.messages, m)
	})
	if err != nil {
		return err
	}
	parts := map[string][]part{}
	err = r.eachBody(ctx, rowQuery{table: "part", id: "id", label: "message_id", number: "0"}, func(row row, data jsonl.Value) {
		if p := decodePart(row.id, data, r.options); p.kind != otherPart || p.id == r.revert.partID {
			parts[row.label] = append(parts[row.label], p)
		}
	})
	for i := range r.messages {
		r.messages[i].parts = parts[r.messages[i].id]
		delete(parts, r.messages[i].id)
	}
	if len(parts) > 0 {
		r.skip(r.db.path, "parts of session "+r.id, errNoMessage)
	}
	r.sort()
	return err
}

// numbered is a message or a part with its place in the order.
type numbered[T any] struct {
	number int64
	item   T
}

func inOrder[T any](items []numbered[T]) []T {
	slices.SortStableFunc(items, func(a, b numbered[T]) int { return cmp.Compare(a.number, b.number) })
	ordered := make([]T, len(items))
	for i := range items {
		ordered[i] = items[i].item
	}
	return ordered
}

func (r *sessionReader) readV2(ctx context.Context) error {
	parts := map[string][]numbered[part]{}
	if r.db.has("session_part") {
		err := r.eachBody(ctx, rowQuery{table: "session_part", id: "message_id", label: "''", number: "ordinal"}, func(row row, data jsonl.Value) {
			parts[row.id] = append(parts[row.id], numbered[part]{row.number, decodePart("", data, r.options)})
		})
		if err != nil {
			return err
		}
	}
	var messages []numbered[message]
	err := r.eachBody(ctx, rowQuery{table: "session_message", id: "id", label: "type", number: "seq"}, func(row row, data jsonl.Value) {
		m := decodeMessageV2(row.id, row.label, data, r.options)
		if own := parts[m.id]; own != nil { // rows of session_part replace the message's content
			m.parts = inOrder(own)
		}
		messages = append(messages, numbered[message]{row.number, m})
	})
	isMixed := len(r.messages) > 0 && len(messages) > 0
	r.messages = append(r.messages, inOrder(messages)...)
	if isMixed {
		r.sort()
	}
	return err
}

// A rowQuery names the columns that go into a row.
type rowQuery struct {
	table, id, label, number string
	// instead may deal with a large row without its body, and report that it did.
	instead func(row) bool
}

type row struct {
	id, label string
	number    int64
	rowid     int64
}

// eachBody visits the session's rows in a table, in no order: sorting in SQLite
// would copy every body. Large rows come last.
func (r *sessionReader) eachBody(ctx context.Context, q rowQuery, visit func(row, jsonl.Value)) error {
	// octet_length does not load the value.
	query := fmt.Sprintf(`SELECT ifnull(%s, ''), ifnull(%s, ''), %s, iif(octet_length(data) > %d, rowid, CAST(data AS BLOB)) FROM %s WHERE session_id = ?`,
		q.id, q.label, millis(q.number), largeRow, q.table)
	var parser jsonl.Parser
	var current row
	var body bodyColumn
	var large []row
	err := eachRow(ctx, r.tx, query, []any{r.id}, []any{&current.id, &current.label, &current.number, &body}, func() {
		if current.rowid = body.rowid; body.isLarge {
			large = append(large, current)
		} else {
			r.decode(&parser, q, current, body.bytes, visit)
		}
	})
	for _, row := range large {
		if err == nil && (q.instead == nil || !q.instead(row)) {
			err = r.visitLarge(ctx, q, row, visit)
		}
	}
	return err
}

func (r *sessionReader) visitLarge(ctx context.Context, q rowQuery, large row, visit func(row, jsonl.Value)) error {
	largeRowTurn.Lock()
	defer largeRowTurn.Unlock()
	query := fmt.Sprintf("SELECT iif(octet_length(data) > %d, rowid, CAST(data AS BLOB)) FROM %s WHERE rowid = ?", maxRecord, q.table)
	var body bodyColumn
	err := eachRow(ctx, r.tx, query, []any{large.rowid}, []any{&body}, func() {
		if body.isLarge {
			r.skip(r.db.path, q.table+" "+large.id, errTooLarge)
		} else {
			r.decode(new(jsonl.Parser), q, large, body.bytes, visit)
		}
	})
	// Left to itself, the collector would let several such bodies pile up.
	if size := len(body.bytes); size > 4*largeRow {
		body.bytes = nil
		debug.FreeOSMemory()
	}
	return err
}

func (r *sessionReader) decode(parser *jsonl.Parser, q rowQuery, at row, body []byte, visit func(row, jsonl.Value)) {
	data, err := parser.Parse(body)
	if err != nil {
		r.skip(r.db.path, q.table+" "+at.id, err)
		return
	}
	visit(at, data)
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
