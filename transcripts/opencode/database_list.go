package opencode

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
		err = inSnapshot(ctx, pool, func(tx querier) error { return found.addSessions(ctx, db, tx) })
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

func (found *inventory) addSessions(ctx context.Context, db *database, tx querier) error {
	v2, errV2 := db.sessions(ctx, tx, "session_v2", version2, found.wanted.Since)
	v1, errV1 := db.sessions(ctx, tx, "session", version1, found.wanted.Since)
	if err := errors.Join(errV2, errV1); err != nil {
		return err
	}
	inV2 := make(map[string]bool, len(v2))
	for i := range v2 {
		inV2[v2[i].id] = true
	}
	all := slices.Concat(v2, v1)
	wanted := map[tables][]*stored{}
	for i := range all {
		session, where := &all[i], tables{layout: version2, session: "session_v2", hasV2: true}
		if session.layout == version1 {
			// Late releases of version 1 write some sessions' messages in the new form.
			where = tables{layout: version1, session: "session", hasV1: db.has("message"), hasV2: db.has("session_message") && !inV2[session.id]}
		}
		session.read = func(ctx context.Context, options transcripts.ReadOptions) (*conversation, error) {
			return db.read(ctx, session.id, where, options)
		}
		if found.isWanted(session.dir) {
			wanted[where] = append(wanted[where], session)
		}
	}
	for where, sessions := range wanted {
		db.fingerprint(ctx, tx, where, sessions)
	}
	found.copies = append(found.copies, all...)
	return ctx.Err()
}

// sessions lists a table. With a time, it keeps those that have been updated since in either table.
func (db *database) sessions(ctx context.Context, tx querier, table string, of layout, since time.Time) ([]stored, error) {
	if !db.has(table) {
		return nil, nil
	}
	checkout := "NULL"
	if db.hasColumn(table, "project_id") && db.hasColumn("project", "id") && db.hasColumn("project", "worktree") {
		checkout = "(SELECT nullif(worktree, '" + noCheckout + "') FROM project WHERE project.id = project_id)"
	}
	query := fmt.Sprintf(`SELECT ifnull(id, ''), ifnull(directory, ''), ifnull(%s, ''), ifnull(%s, ''), ifnull(%s, ''), ifnull(%s, ''), %s, %s FROM %s`,
		db.optional(table, "parent_id"), db.optional(table, "agent"), checkout, db.optional(table, "project_id"), millis("time_created"), millis("time_updated"), table)
	if !since.IsZero() {
		query += " WHERE 0"
		for _, either := range []string{"session", "session_v2"} {
			if db.has(either) {
				query += fmt.Sprintf(" OR id IN (SELECT id FROM %s WHERE %s >= %d)", either, millis("time_updated"), since.UnixMilli())
			}
		}
	}
	var all []stored
	var created, updated int64
	row := stored{layout: of, path: db.path}
	err := eachRow(ctx, tx, query, nil, []any{&row.id, &row.dir, &row.parentID, &row.persona, &row.checkout, &row.projectID, &created, &updated}, func() {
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
