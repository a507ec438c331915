package opencode

import (
	"context"
	"path/filepath"
	"slices"
)

// HasRunVersion2 reports whether OpenCode 2 has used the data folder. That
// tells the major version without starting the program.
func HasRunVersion2(ctx context.Context) bool {
	pool, tables, err := newDatabase(filepath.Join(DataDir(), databaseName)).open(ctx)
	if err != nil {
		return false
	}
	defer pool.Close()
	return slices.Contains(tables, "session_v2")
}
