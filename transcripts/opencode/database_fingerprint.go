package opencode

import (
	"context"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// fingerprint gives each session its fingerprint and the time of its first message.
// One that is left without is read every time, and reading it reports what is wrong.
func (db *database) fingerprint(ctx context.Context, tx querier, where tables, sessions []*stored) {
	ids := make([]string, len(sessions))
	for i, session := range sessions {
		ids[i] = session.id
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return
	}
	var index int
	var summary string
	var firstSaid int64
	_ = eachRow(ctx, tx, db.fingerprintQuery(where), []any{string(list)}, []any{&index, &summary, &firstSaid}, func() {
		sessions[index].fingerprint, sessions[index].firstSaid = digest(summary), firstSaid
	})
}

// fingerprintQuery sums up each session in a JSON list of ids, without reading a message's body.
//
// The session's own time_updated trails its messages. Counting rows needs only
// an index, and OpenCode changes in place only the reply that it is writing, so
// sizes and times are taken from the last few messages alone.
func (db *database) fingerprintQuery(where tables) string {
	const stamp = "count(*) || ' ' || total(time_updated) || ' ' || total(octet_length(data))"
	terms := []string{"time_updated", db.optional(where.session, "title"), db.revertIDs(where.session)}
	var firsts string
	summarise := func(messages, order, parts string) {
		firsts += fmt.Sprintf("(SELECT CAST(time_created AS INTEGER) FROM %s WHERE session_id = s.id ORDER BY %s LIMIT 1), ", messages, strings.ReplaceAll(order, " DESC", ""))
		last := fmt.Sprintf("FROM %s WHERE session_id = s.id ORDER BY %s LIMIT 2", messages, order)
		terms = append(terms,
			fmt.Sprintf("(SELECT count(*) FROM %s WHERE session_id = s.id)", messages),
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
	return fmt.Sprintf("SELECT ids.key, concat_ws('|', %s), coalesce(%s0, 0) FROM (SELECT key, value FROM json_each(?)) AS ids CROSS JOIN %s AS s ON s.id = ids.value",
		strings.Join(terms, ", "), firsts, where.session)
}

// revertIDs selects a pending revert's two ids as a JSON array, without the diff that is stored beside them.
func (db *database) revertIDs(table string) string {
	return fmt.Sprintf("iif(json_valid(%[1]s), json_extract(%[1]s, '$.messageID', '$.partID'), NULL)", db.optional(table, "revert"))
}

// digest keeps a title, which is not yet redacted, out of the manifest.
func digest(summary string) string {
	hash := fnv.New64a()
	hash.Write([]byte(summary))
	return strconv.FormatUint(hash.Sum64(), 36)
}
