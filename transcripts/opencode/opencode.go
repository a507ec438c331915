// Package opencode reads OpenCode's sessions, wherever a version has put them:
//
//   - legacy: one JSON file for each session, message and part, under storage/
//   - version 1: the SQLite tables session, message and part
//   - version 2: the SQLite tables session_v2 and session_message
//   - the output of export, in both forms, and of run --format json
//
// Each layout yields stored copies (union.go), and reads one into a list of
// messages (message.go). Upgrades leave old copies behind, so the copies of a
// session are joined before they become a transcript (transcript.go).
//
// The database also holds the user's logins. Only the tables named above,
// session_part and project, are ever queried.
package opencode

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hmem-import/transcripts"
	"hmem-import/transcripts/agent"
	"hmem-import/transcripts/internal/histfile"
)

const (
	folderName   = "opencode"
	databaseName = "opencode.db"
	storageName  = "storage"
	// noCheckout is the worktree of the project that holds all sessions outside git.
	noCheckout = "/"
)

type source struct{}

// New returns OpenCode as an agent.
func New() agent.Agent { return source{} }

// DataDir returns the folder of OpenCode's sessions. It follows the XDG rules on every system.
func DataDir() string { return xdgDir("XDG_DATA_HOME", "~/.local/share") }

// ConfigDir returns the folder of OpenCode's settings, plugins and global instructions.
func ConfigDir() string { return xdgDir("XDG_CONFIG_HOME", "~/.config") }

// store returns the database that OpenCode was told to use, or its data folder.
func store() string {
	database := os.Getenv("OPENCODE_DB")
	if filepath.IsAbs(database) {
		return database
	}
	return filepath.Join(DataDir(), database)
}

func xdgDir(variable, fallback string) string {
	return filepath.Join(histfile.Absolute(cmp.Or(os.Getenv(variable), fallback)), folderName)
}

func (source) Agent() transcripts.Agent { return transcripts.OpenCode }

func (source) Info() agent.Info {
	home := histfile.Absolute(cmp.Or(os.Getenv("OPENCODE_CONFIG_DIR"), ConfigDir()))
	return agent.Info{Title: "OpenCode", Home: home, Store: store(), GlobalRules: filepath.Join(home, "AGENTS.md")}
}

func (source) Find(ctx context.Context, search transcripts.Search) transcripts.Listing {
	dir := DataDir()
	found := inventory{wanted: search}
	databases := found.databasesIn(dir)
	databases = append(databases, filepath.Join(dir, databaseName))
	if named := os.Getenv("OPENCODE_DB"); filepath.IsAbs(named) {
		databases = append(databases, filepath.Clean(named))
	} else if named != "" && named != ":memory:" {
		databases = append(databases, filepath.Join(dir, named))
	}
	slices.Sort(databases)
	found.addDataDir(ctx, dir, slices.Compact(databases))
	return found.listing()
}

func (source) Recognize(ctx context.Context, input transcripts.Input) (transcripts.Listing, bool) {
	var found inventory
	var recognized bool
	switch {
	case input.IsDir:
		recognized = found.addFolder(ctx, input.Path)
	case isSQLite(input):
		recognized = found.addNamedDatabase(ctx, input)
	default:
		recognized = found.addOutput(ctx, input)
	}
	if !recognized {
		return transcripts.Listing{}, false
	}
	return found.listing(), true
}

// addFolder takes a data folder or its storage folder. Any other folder may
// hold more than OpenCode's sessions, and is left to be walked.
func (found *inventory) addFolder(ctx context.Context, dir string) bool {
	if isStorage(dir) {
		found.addStorage(ctx, dir)
		return true
	}
	if filepath.Base(dir) != folderName {
		return false
	}
	databases := found.databasesIn(dir)
	if len(databases) == 0 && !isStorage(filepath.Join(dir, storageName)) {
		return false
	}
	found.addDataDir(ctx, dir, databases)
	return true
}

func (found *inventory) addDataDir(ctx context.Context, dir string, databases []string) {
	for _, path := range databases {
		if found.search(path) {
			found.addDatabase(ctx, path)
		}
	}
	if storage := filepath.Join(dir, storageName); found.search(filepath.Join(storage, "session")) {
		found.addStorage(ctx, storage)
	}
	if len(found.copies) == 0 && hasEarlyLayout(dir) {
		found.fail(fmt.Errorf("%s has an unknown OpenCode layout, older than those that hmem-import reads: let OpenCode convert it, or move it away",
			filepath.Join(dir, "project")))
	}
}

// databasesIn lists the databases of every release channel.
func (found *inventory) databasesIn(dir string) []string {
	folder, err := histfile.ReadFolder(dir)
	found.fail(err)
	return slices.DeleteFunc(folder.Files, func(path string) bool { return !hasDatabaseName(path) })
}

func hasDatabaseName(path string) bool {
	name := filepath.Base(path)
	return name == databaseName || strings.HasPrefix(name, "opencode-") && strings.HasSuffix(name, ".db")
}

// hasEarlyLayout reports whether each project has a storage folder of its own.
func hasEarlyLayout(dir string) bool {
	projects, _ := histfile.ReadFolder(filepath.Join(dir, "project")) // what cannot be read shows no layout
	return slices.ContainsFunc(projects.Folders, func(project string) bool {
		return isDir(filepath.Join(project, storageName, "session"))
	})
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
