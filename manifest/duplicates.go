package manifest

import (
	"context"

	"hmem-import/transcripts/project"
)

// DuplicateEntry is an entry with the words of another candidate, found when two roots became one project.
type DuplicateEntry struct{ Candidate, Kept string }

func (d *DuplicateEntry) fields() []any { return []any{&d.Candidate, &d.Kept} }

// DuplicateEntries lists them, also those that have left the inbox.
func (m *Manifest) DuplicateEntries(ctx context.Context) ([]DuplicateEntry, error) {
	return queryAll(ctx, m, (*DuplicateEntry).fields, `SELECT candidate, kept FROM duplicates ORDER BY candidate`)
}

// mergeDuplicates leaves one candidate where two roots had the same words, the decided one if
// there is one. It only notes those that are listed, since the inbox alone knows their ticks.
func mergeDuplicates(w *writer, changes project.Changes) {
	roots := movedTo(changes)
	for _, root := range changes.Joined {
		roots = append(roots, root)
	}
	for _, root := range roots {
		for _, d := range queryIn(w, (*DuplicateEntry).fields, `
			SELECT id, kept FROM (
				SELECT id, state, text = first_text AS untouched, first_value(id) OVER (PARTITION BY first_text, scope
					ORDER BY state IN ('weak', 'waiting'), state = 'dismissed', state = 'listed', text = first_text, created, id) AS kept
				FROM candidates WHERE project = ? AND found_by IN ('rules', 'model') AND first_text != '')
			WHERE id != kept AND untouched AND state IN ('weak', 'waiting', 'listed')`, changes.Root(root)) {
			w.exec(`INSERT OR REPLACE INTO duplicates SELECT id, ?2 FROM candidates WHERE id = ?1 AND state = 'listed'`, d.fields()...)
			w.exec(`UPDATE sightings SET candidate = ?2 WHERE candidate = (SELECT id FROM candidates WHERE id = ?1 AND state != 'listed')`, d.fields()...)
			w.exec(`DELETE FROM candidates WHERE id = ? AND state != 'listed' AND id NOT IN (SELECT candidate FROM promotions)`, d.Candidate)
		}
	}
}

func saveMerged(w *writer, merged []DuplicateEntry) {
	for _, statement := range []string{
		`UPDATE sightings SET candidate = ?2 WHERE candidate = ?1`,
		`DELETE FROM duplicates WHERE candidate = ?2 AND kept = ?1`,
		`UPDATE duplicates SET kept = ?2 WHERE kept = ?1`,
		`INSERT OR REPLACE INTO duplicates VALUES (?1, ?2)`,
	} {
		execEach(w, statement, merged, func(d DuplicateEntry) []any { return d.fields() })
	}
}
