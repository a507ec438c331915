package opencode

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"hmem-import/transcripts"
)

// addNamedDatabase reports false for a database that shows no sign of being OpenCode's.
func (found *inventory) addNamedDatabase(ctx context.Context, input transcripts.Input) bool {
	if input.Data != nil {
		found.fail(fmt.Errorf("%s is a database, which cannot be read from a pipe: give its path", input.Path))
		return true
	}
	tables := found.addDatabase(ctx, input.Path)
	return tables == nil || hasDatabaseName(input.Path) || slices.ContainsFunc(tables, func(table string) bool {
		return table == "session" || table == "session_v2" || isNewerTable(table)
	})
}

// addDatabase lists a database's sessions, and returns its tables if it could be opened.
func (found *inventory) addDatabase(ctx context.Context, path string) []string {
	db := newDatabase(path)
	pool, tables, err := db.open(ctx)
	if err != nil {
		found.fail(db.explain(err))
		return nil
	}
	defer pool.Close()
	if len(tables) == 0 {
		found.warn(path, "the database is empty")
		return []string{}
	}
	if i := slices.IndexFunc(tables, isNewerTable); i >= 0 {
		found.fail(db.explain(fmt.Errorf("%w: table %s was not read", errUnknownSchema, tables[i])))
	}
	if err = db.probe(ctx, pool, tables); err == nil {
		err = found.addSessions(ctx, db, pool)
	}
	if err != nil {
		found.fail(db.explain(err))
	}
	return tables
}

// tables says where one session's rows are.
type tables struct {
	layout  layout
	session string
	// hasV1 stands for message and part, hasV2 for session_message and session_part.
	hasV1, hasV2 bool
}

func (found *inventory) addSessions(ctx context.Context, db *database, pool *sql.DB) error {
	tx, err := pool.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	v2, errV2 := db.sessions(ctx, tx, "session_v2", version2)
	v1, errV1 := db.sessions(ctx, tx, "session", version1)
	if err := errors.Join(errV2, errV1); err != nil {
		return err
	}
	inV2 := make(map[string]bool, len(v2))
	for i := range v2 {
		inV2[v2[i].id] = true
	}
	queries := map[tables]string{}
	for _, session := range append(v2, v1...) {
		where := tables{layout: version2, session: "session_v2", hasV2: true}
		if session.layout == version1 {
			// Late releases of version 1 write some sessions' messages in the new form.
			where = tables{layout: version1, session: "session", hasV1: db.has("message"), hasV2: db.has("session_message") && !inV2[session.id]}
		}
		id := session.id
		session.read = func(ctx context.Context, options transcripts.ReadOptions) (*conversation, error) {
			return db.read(ctx, id, where, options)
		}
		if found.isWanted(session.dir) {
			if queries[where] == "" {
				queries[where] = db.fingerprintQuery(where)
			}
			session.fingerprint = fingerprintOf(ctx, tx, queries[where], id)
		}
		found.copies = append(found.copies, session)
	}
	return ctx.Err()
}

func (db *database) sessions(ctx context.Context, tx *sql.Tx, table string, of layout) ([]stored, error) {
	if !db.has(table) {
		return nil, nil
	}
	query := fmt.Sprintf(`SELECT ifnull(id, ''), ifnull(directory, ''), ifnull(%s, ''), ifnull(%s, ''), %s, %s FROM %s`,
		db.optional(table, "parent_id"), db.optional(table, "agent"), millis("time_created"), millis("time_updated"), table)
	var all []stored
	var created, updated int64
	row := stored{layout: of, path: db.path}
	err := eachRow(ctx, tx, query, nil, []any{&row.id, &row.dir, &row.parentID, &row.persona, &created, &updated}, func() {
		row.created, row.updated = timeOf(created), timeOf(updated)
		all = append(all, row)
	})
	return all, err
}

// millis reads a time column as a number, whatever a row holds there.
func millis(column string) string { return "ifnull(CAST(" + column + " AS INTEGER), 0)" }

func timeOf(millis int64) time.Time {
	if at := time.UnixMilli(millis).UTC(); millis > 0 && at.Year() <= 9999 {
		return at
	}
	return time.Time{}
}

// fingerprintQuery sums up a session without reading a message's body.
//
// The session's own time_updated trails its messages. Counting rows needs only
// an index, and OpenCode changes in place only the reply that it is writing, so
// sizes and times are taken from the last few messages alone.
func (db *database) fingerprintQuery(where tables) string {
	const stamp = "count(*) || ' ' || total(time_updated) || ' ' || total(octet_length(data))"
	terms := []string{"time_updated", db.optional(where.session, "title"), db.revertIDs(where.session)}
	summarise := func(messages, order, parts string) {
		last := fmt.Sprintf("FROM %s WHERE session_id = ?1 ORDER BY %s LIMIT 2", messages, order)
		terms = append(terms,
			fmt.Sprintf("(SELECT count(*) FROM %s WHERE session_id = ?1)", messages),
			fmt.Sprintf("(SELECT group_concat(mark) FROM (SELECT concat_ws(' ', id, time_updated, octet_length(data)) AS mark %s))", last))
		if db.has(parts) {
			terms = append(terms, fmt.Sprintf("(SELECT %s FROM %s WHERE message_id IN (SELECT id %s))", stamp, parts, last))
		}
	}
	if where.hasV1 {
		summarise("message", "time_created DESC, id DESC", "part")
	}
	if where.hasV2 {
		summarise("session_message", "seq DESC", "session_part")
	}
	return fmt.Sprintf("SELECT concat_ws('|', %s) FROM %s WHERE id = ?1", strings.Join(terms, ", "), where.session)
}

// revertIDs selects a pending revert's two ids as a JSON array, without the diff that is stored beside them.
func (db *database) revertIDs(table string) string {
	return fmt.Sprintf("iif(json_valid(%[1]s), json_extract(%[1]s, '$.messageID', '$.partID'), NULL)", db.optional(table, "revert"))
}

// fingerprintOf is empty if the query fails. The session is then read, and that reports why.
func fingerprintOf(ctx context.Context, tx *sql.Tx, query, id string) string {
	summary, err := queryStrings(ctx, tx, query, id)
	if err != nil || len(summary) == 0 {
		return ""
	}
	return digest(summary[0])
}

// digest keeps a title, which is not yet redacted, out of the manifest.
func digest(summary string) string {
	hash := fnv.New64a()
	hash.Write([]byte(summary))
	return strconv.FormatUint(hash.Sum64(), 36)
}
