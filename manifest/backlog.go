package manifest

import "context"

// DocumentCount is how many documents of a target are in one state.
type DocumentCount struct {
	TargetID int64
	State    DocumentState
	Count    int
}

// CountDocuments counts by target and state.
func (m *Manifest) CountDocuments(ctx context.Context) ([]DocumentCount, error) {
	return queryAll(ctx, m, func(c *DocumentCount) []any { return []any{&c.TargetID, &c.State, &c.Count} },
		`SELECT target_id, state, count(*) FROM documents GROUP BY 1, 2`)
}

// Backlog lists the documents of all targets that are pending or failed, oldest first.
func (m *Manifest) Backlog(ctx context.Context) ([]Document, error) {
	return queryAll(ctx, m, (*Document).fields, `SELECT `+documentColumns+` FROM documents WHERE state IN ('pending', 'failed') ORDER BY changed_at, rowid`)
}
