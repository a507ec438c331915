package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"hmem-import/transcripts/project"
)

// The columns that hold a project's root, and those that hold a file in a checkout.
// The directories of sessions stay as the agents recorded them.
var (
	rootColumns = []column{
		{"candidates", "project"}, {"distilled_sessions", "project"}, {"documents", "project"}, {"imports", "project"},
		{"judged_texts", "project"}, {"promotions", "project"}, {"targets", "project"},
	}
	pathColumns = []column{
		{"candidates", "related_file"}, {"distilled_sessions", "path"}, {"instruction_ledgers", "file"},
		{"promotions", "place"}, {"promotions", "document"}, {"rules_seen", "file"},
	}
)

type column struct{ table, name string }

func checkoutFields(c *project.Checkout) []any {
	return []any{&c.Path, &c.Root, &c.ID, asJSON{&c.FormerIDs}, &c.FirstCommit, &c.Stamp, millis{&c.Used}}
}

func moveFields(m *project.Move) []any {
	return []any{&m.From, &m.To, millis{&m.Until}, &m.SameCheckout, &m.Stamp}
}

const (
	selectCheckouts = `SELECT path, root, id, former_ids, first_commit, stamp, used FROM checkouts ORDER BY position`
	selectMoves     = `SELECT old_path, new_path, until, same_checkout, stamp FROM moves ORDER BY until`
)

// OpenExisting opens the manifest for reading, and returns nil if nothing was ever stored.
func OpenExisting(ctx context.Context, path string) (*Manifest, error) {
	for _, file := range []string{path, projectsPath(path)} {
		if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			return Open(ctx, path, ReadOnly)
		}
	}
	return nil, nil
}

// OpenFollowing is [Open] for the modes that write nothing. It shows the manifest
// as it will be once [Manifest.SaveCheckouts] has made the changes.
func OpenFollowing(ctx context.Context, path string, mode Mode, before project.Records, changes project.Changes) (*Manifest, error) {
	m, err := Open(ctx, path, mode)
	if err != nil || changes.IsEmpty() {
		return m, err
	}
	if err = m.KeepWritesInMemory(ctx); err == nil {
		err = m.write(ctx, func(w *writer) { follow(w, before, changes) })
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// Checkouts returns what is known of the checkouts on this machine.
func (m *Manifest) Checkouts(ctx context.Context) (records project.Records, err error) {
	if records.Checkouts, err = queryAll(ctx, m, checkoutFields, selectCheckouts); err == nil {
		records.Moves, err = queryAll(ctx, m, moveFields, selectMoves)
	}
	return records, err
}

// SaveCheckouts stores the records that differ from those that were read, and makes all
// that is stored follow the changes. It is one transaction, so a crash leaves no half move.
func (m *Manifest) SaveCheckouts(ctx context.Context, before, now project.Records, changes project.Changes) error {
	var checkouts []project.Checkout
	moves := slices.DeleteFunc(slices.Clone(now.Moves), func(move project.Move) bool { return slices.Contains(before.Moves, move) })
	onlyUsed := len(moves) == 0 && changes.IsEmpty()
	for _, c := range now.Checkouts {
		at := slices.IndexFunc(before.Checkouts, func(old project.Checkout) bool {
			return old.Path == c.Path && old.Root == c.Root && old.ID == c.ID && old.Stamp == c.Stamp && old.FirstCommit == c.FirstCommit
		})
		if at < 0 || !before.Checkouts[at].Used.Equal(c.Used) || slices.Contains(movedTo(changes), c.Path) {
			checkouts, onlyUsed = append(checkouts, c), onlyUsed && at >= 0
		}
	}
	if onlyUsed && len(checkouts) == 0 {
		return nil
	}
	return m.write(ctx, func(w *writer) {
		follow(w, before, changes)
		if saveRecords(w, checkouts, moves); !onlyUsed {
			m.writeProjectsFile(w)
		}
	})
}

func saveRecords(w *writer, checkouts []project.Checkout, moves []project.Move) {
	execEach(w, `INSERT INTO checkouts (path, root, id, former_ids, first_commit, stamp, used) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (path) DO UPDATE SET root = excluded.root, id = excluded.id, former_ids = excluded.former_ids,
			first_commit = excluded.first_commit, stamp = excluded.stamp, used = max(used, excluded.used)`,
		checkouts, func(c project.Checkout) []any { return checkoutFields(&c) })
	execEach(w, `INSERT OR REPLACE INTO moves VALUES (?, ?, ?, ?, ?)`, moves, func(move project.Move) []any { return moveFields(&move) })
}

func movedTo(changes project.Changes) (paths []string) {
	for _, to := range changes.Moved {
		paths = append(paths, to)
	}
	return paths
}

func follow(w *writer, before project.Records, changes project.Changes) {
	if changes.IsEmpty() {
		return
	}
	// Another process may have followed a move already, and stored the new occupant's rows under the old path.
	stored, pending := queryIn(w, checkoutFields, selectCheckouts), map[string]string{}
	for _, old := range before.Checkouts {
		isAsRead := func(c project.Checkout) bool { return c.Path == old.Path && c.ID == old.ID && c.Stamp == old.Stamp }
		if to, moved := changes.Moved[old.Path]; moved && slices.ContainsFunc(stored, isAsRead) {
			pending[old.Path] = to
		}
	}
	changes.Moved = pending
	rewrite(w, column{"checkouts", "path"}, func(path string) string {
		if to, moved := pending[path]; moved {
			return to
		}
		return path
	})
	for _, c := range rootColumns {
		rewrite(w, c, changes.Root)
	}
	for _, c := range pathColumns {
		rewrite(w, c, changes.Path)
	}
	for _, entry := range queryIn(w, (*InboxEntry).fields, `SELECT `+inboxEntryColumns+` FROM inbox_entries WHERE old_rules NOT IN ('', '[]', 'null')`) {
		for i := range entry.OldRules {
			entry.OldRules[i].File = changes.Path(entry.OldRules[i].File)
		}
		w.exec(`UPDATE inbox_entries SET old_rules = ? WHERE candidate = ?`, asJSON{&entry.OldRules}, entry.Candidate)
	}
	w.exec(`UPDATE OR IGNORE distilled_sessions SET dir = project WHERE shared`)
	w.exec(`DELETE FROM log_stamps`)
	mergeDuplicates(w, changes)
}

// rewrite changes a column's values in two steps, since two checkouts may have changed
// places. Where a row with the new key exists, that one stays.
func rewrite(w *writer, c column, change func(string) string) {
	var steps [2][][]any
	for _, old := range queryIn(w, oneField[string], fmt.Sprintf(`SELECT DISTINCT %s FROM %s`, c.name, c.table)) {
		if now := change(old); now != old {
			between := "\x01" + old
			steps[0], steps[1] = append(steps[0], []any{between, old}), append(steps[1], []any{now, between})
		}
	}
	for _, step := range steps {
		execEach(w, fmt.Sprintf(`UPDATE OR IGNORE %s SET %s = ? WHERE %[2]s = ?`, c.table, c.name), step, func(args []any) []any { return args })
	}
	if len(steps[0]) > 0 {
		w.exec(fmt.Sprintf(`DELETE FROM %s WHERE substr(%s, 1, 1) = char(1)`, c.table, c.name))
	}
}
