package manifest

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"hmem-import/transcripts/redact"
)

// rowsOf returns a query's rows as text.
func rowsOf(t *testing.T, db *sql.DB, query string) (all []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	succeed(t, err)
	defer rows.Close()
	for rows.Next() {
		var row string
		succeed(t, rows.Scan(&row))
		all = append(all, row)
	}
	succeed(t, rows.Err())
	return all
}

func count[T any](items []T, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(len(items))
}

// Each sample was written by the program at its format version, and is never changed once that is released.
func TestEveryStoredFormatOpensWhole(t *testing.T) {
	const schema = `SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name`
	want := rowsOf(t, mustOpen(t, filepath.Join(t.TempDir(), "new.db"), ReadWrite).db, schema)
	for version := 1; version <= currentVersion(); version++ {
		sample, err := os.ReadFile(fmt.Sprintf("../testdata/formats/v%d/manifest.db", version))
		path := filepath.Join(t.TempDir(), "manifest.db")
		succeed(t, err, os.WriteFile(path, sample, 0o600))
		m, ctx := mustOpen(t, path, ReadWrite), t.Context()
		if !reflect.DeepEqual(rowsOf(t, m.db, schema), want) {
			t.Errorf("version %d ends with another schema than a new manifest: add a migration. If it is not yet released, "+
				"`go test ./cmd/internal/faults -run TestFormatSample -write-sample` writes its sample again", version)
		}
		candidates, evidence, _ := inPlay(t, m)
		got := map[string]string{
			"targets": count(m.Targets(ctx)), "documents": count(m.Documents(ctx, 1)), "backlog": count(m.Backlog(ctx)),
			"exclusions": count(m.Exclusions(ctx, 1)), "distilled sessions": count(m.DistilledSessions(ctx)),
			"candidates": fmt.Sprint(len(candidates)), "evidence": fmt.Sprint(len(evidence)),
			"inbox entries": count(m.InboxEntries(ctx)), "promotions": count(m.Promotions(ctx)),
		}
		if !reflect.DeepEqual(got, sampleContents[version]) {
			t.Errorf("version %d holds %q, want %q", version, got, sampleContents[version])
		}
	}
}

// inPlay returns all that the first distilling after a migration loads, and the owner of each wording in brackets.
func inPlay(t *testing.T, m *Manifest) (candidates []Candidate, evidence []Evidence, owners map[string]string) {
	log, err := m.ChangeLog(t.Context())
	succeed(t, err)
	candidates, err = m.CandidatesInPlay(t.Context(), log.Candidates)
	unattached, unattachedErr := m.Unattached(t.Context(), log)
	succeed(t, err, unattachedErr)
	owners = map[string]string{}
	for _, e := range unattached {
		evidence, owners[e.Wording.String()] = append(evidence, *e), "[]"
	}
	for _, c := range candidates {
		for _, e := range c.Evidence {
			evidence, owners[e.Wording.String()] = append(evidence, e), "["+c.ID+"]"
		}
	}
	return candidates, evidence, owners
}

var sampleContents = map[int]map[string]string{
	1: {
		"targets": "1", "documents": "5", "backlog": "1", "exclusions": "1", "distilled sessions": "3",
		"candidates": "5", "evidence": "6", "inbox entries": "5", "promotions": "3",
	},
	2: {
		"targets": "1", "documents": "3", "backlog": "0", "exclusions": "1", "distilled sessions": "2",
		"candidates": "3", "evidence": "3", "inbox entries": "3", "promotions": "2",
	},
}

func TestVersionOnesGuessesAreTakenBack(t *testing.T) {
	sample, err := os.ReadFile("../testdata/formats/v1/manifest.db")
	path := filepath.Join(t.TempDir(), "manifest.db")
	succeed(t, err, os.WriteFile(path, sample, 0o600))
	db, err := sql.Open("sqlite3", path)
	succeed(t, err)
	_, err = db.ExecContext(t.Context(), `
		INSERT INTO candidates (id, project, scope, first_text, text, found_by, state, part_of, created) VALUES
			('c-junk', '', 'project', 'Commit the changes.', 'Commit the changes.', 'rules', 'rejected', NULL, 0),
			('c-part', '', 'project', 'Never commit.', 'Never commit.', 'rules', 'merged', 'c-junk', 0);
		INSERT INTO sightings (message_key, model, quote, wording, score, kind, global, explicit, after, interrupted, candidate)
		SELECT (SELECT min(key) FROM distilled_messages), '', column1, column1, 1, '', 0, column2, '', 0, column3
		FROM (VALUES ('Commit the changes.', 0, 'c-junk'), ('Never commit.', 1, 'c-part'))`)
	succeed(t, err, db.Close())

	m := mustOpen(t, path, ReadWrite)
	found, err := m.CandidatesByID(t.Context(), "c-junk", "c-part")
	if succeed(t, err); len(found) != 1 || found[0].State != CandidateRejected {
		t.Errorf("want the rejection alone, got %+v", found)
	}
	_, evidence, owners := inPlay(t, m)
	if got := owners["Commit the changes."] + owners["Never commit."]; got != "[c-junk][]" {
		t.Errorf("want the rejection to keep its own words and free the request, got %s", got)
	}

	// Reading the message again drops the guess, which must not pass for withdrawn text.
	request := evidence[slices.IndexFunc(evidence, func(e Evidence) bool { return e.Quote.String() == "Never commit." })]
	redactor, err := redact.New(nil)
	succeed(t, err)
	succeed(t, m.SaveReadings(t.Context(), []Reading{{
		DistilledSession: DistilledSession{Identity: request.Session},
		Messages:         []SpokenMessage{{Key: request.Key, Text: redactor.Redact("Commit the changes. Never commit.")}},
	}}))
	withdrawals, err := m.Withdrawals(t.Context())
	if succeed(t, err); slices.ContainsFunc(withdrawals, func(w Withdrawal) bool { return w.Candidate == "c-junk" }) {
		t.Errorf("the rejection would lose its wording: %+v", withdrawals)
	}
}
