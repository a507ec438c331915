// Package opencodetest turns the files of testdata/opencode into data folders for tests.
package opencodetest

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	_ "github.com/mattn/go-sqlite3" // the driver
	"github.com/rogpeppe/go-internal/txtar"
)

// Install fills a data folder: each .sql file is run on its opencode.db, and
// each .txtar file is unpacked into it.
func Install(dataDir string, fixtures ...string) error {
	for _, fixture := range fixtures {
		content, err := os.ReadFile(fixture)
		if err != nil {
			return err
		}
		if filepath.Ext(fixture) == ".txtar" {
			err = txtar.Write(txtar.Parse(content), dataDir)
		} else {
			err = Exec(filepath.Join(dataDir, "opencode.db"), string(content))
		}
		if err != nil {
			return fmt.Errorf("install %s: %w", fixture, err)
		}
	}
	return nil
}

// Exec runs SQL on a database, which is created if need be.
func Exec(path, statements string, args ...any) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	db, err := sql.Open("sqlite3", path+"?_sync=0&_journal=WAL")
	if err != nil {
		return err
	}
	_, err = db.Exec(statements, args...)
	return errors.Join(err, db.Close())
}
