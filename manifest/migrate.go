package manifest

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
)

// Folder N holds the statements that take version N-1 to N, run in the order of
// their file names. A released folder is never edited.
//
//go:embed migrations
var embedded embed.FS

// migrations is a variable so that tests can add a version.
var migrations fs.FS = embedded

func currentVersion() int {
	// An embedded folder can always be read.
	folders, _ := fs.ReadDir(migrations, "migrations")
	return len(folders)
}

func storedVersion(ctx context.Context, db *sql.DB) (int, error) {
	var version int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return 0, err
	}
	switch {
	case version <= 0:
		return 0, errNoSchema
	case version > currentVersion():
		return 0, fmt.Errorf("it has format version %d, and this program knows only up to %d: upgrade hmem-import", version, currentVersion())
	}
	return version, nil
}

func migrate(ctx context.Context, db *sql.DB, from int) error {
	for version := from + 1; version <= currentVersion(); version++ {
		if err := transact(ctx, db, func(tx *sql.Tx) error { return applyMigration(ctx, tx, version) }); err != nil {
			return fmt.Errorf("migrate to version %d: %w", version, err)
		}
	}
	return nil
}

func applyMigration(ctx context.Context, tx *sql.Tx, version int) error {
	files, err := fs.Glob(migrations, fmt.Sprintf("migrations/%03d/*.sql", version))
	if err != nil {
		return err
	}
	for _, file := range files {
		statements, err := fs.ReadFile(migrations, file)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, string(statements)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	_, err = tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", version))
	return err
}
