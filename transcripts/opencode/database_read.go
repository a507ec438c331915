package opencode

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"hmem-import/transcripts"
	"hmem-import/transcripts/internal/jsonl"
)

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

// withoutSteps leaves out the parts that mark a step's start and finish. They
// are half of all rows, and fetching a row costs more than searching it.
const withoutSteps = `AND (octet_length(data) > 512 OR NOT ifnull(data, '') GLOB '*"type":"step-*' OR data GLOB '*"text"*' OR data GLOB '*"state"*')`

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
	partQuery := rowQuery{table: "part", id: "id", label: "message_id", number: "0"}
	if r.revert.partID == "" {
		partQuery.filter = withoutSteps
	}
	parts := make(map[string][]part, len(r.messages))
	err = r.eachBody(ctx, partQuery, func(row row, data jsonl.Value) {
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
		m, known := decodeMessageV2(row.id, row.label, data, r.options)
		if !known {
			r.skip(r.db.path, "message "+row.id, errUnknownShape)
			return
		}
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
