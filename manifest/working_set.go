package manifest

import (
	"cmp"
	"context"
	"slices"

	"hmem-import/transcripts"
)

// Distilling loads only the candidates that something new bears on. The tables
// and triggers for that are explained in migrations/002/working_set.sql.

// ChangeLog is the candidates that have changed since their links were made.
type ChangeLog struct {
	// Candidates may have been removed since.
	Candidates []string
	last       int64
}

// ChangeLog returns the log as it now stands.
func (m *Manifest) ChangeLog(ctx context.Context) (log ChangeLog, err error) {
	type row struct {
		candidate string
		id        int64
	}
	rows, err := queryAll(ctx, m, func(r *row) []any { return []any{&r.candidate, &r.id} }, `SELECT candidate, max(id) FROM changed_candidates GROUP BY 1`)
	for _, r := range rows {
		log.Candidates, log.last = append(log.Candidates, r.candidate), max(log.last, r.id)
	}
	return log, err
}

// JudgedRules returns [Judgement.Rules] as it was last stored for a project, or "".
func (m *Manifest) JudgedRules(ctx context.Context, project string) (string, error) {
	rules, err := queryAll(ctx, m, oneField[string], `SELECT rules FROM judged_projects WHERE project = ?`, project)
	return cmp.Or(rules...), err
}

// Seeds name the candidates from which [Manifest.LinkedCandidates] starts.
type Seeds struct {
	IDs, Links []string
	// Sightings bring in the candidates that quote the same message.
	Sightings []int64
	Sessions  []transcripts.Identity
	// Projects give all their candidates, and DueIn only those that are due.
	Projects, DueIn []string
	// Decided adds those that may hold beyond their project: the global and the promoted.
	Decided bool
}

// LinkedCandidates returns the ids of the seeds, and of all that links and verdicts lead to from them.
func (m *Manifest) LinkedCandidates(ctx context.Context, s Seeds) ([]string, error) {
	// A node is an id or a link. No text is both.
	return queryAll(ctx, m, oneField[string], `
		WITH RECURSIVE reached (node) AS (
			SELECT value FROM json_each(?1)
			UNION SELECT value FROM json_each(?2)
			UNION SELECT other.candidate FROM json_each(?3) CROSS JOIN sightings g ON g.id = value CROSS JOIN sightings other ON other.message_key = g.message_key
			UNION SELECT g.candidate FROM json_each(?4)
				CROSS JOIN distilled_sessions s ON (s.agent, s.session, s.dir) = (value ->> 'Agent', value ->> 'ID', value ->> 'Dir')
				CROSS JOIN distilled_messages m ON m.session = s.id CROSS JOIN sightings g ON g.message_key = m.key
			UNION SELECT candidate FROM json_each(?5) CROSS JOIN candidate_projects ON project = value
			UNION SELECT candidate FROM json_each(?6) CROSS JOIN candidate_projects ON project = value AND due = 1
			UNION SELECT id FROM candidates WHERE ?7 AND (scope = 'global' OR id IN (SELECT candidate FROM promotions))
			UNION SELECT link FROM reached CROSS JOIN candidate_links ON candidate = node
			UNION SELECT candidate FROM reached CROSS JOIN candidate_links ON link = node
			UNION SELECT b FROM reached CROSS JOIN verdicts ON a = node
			UNION SELECT a FROM reached CROSS JOIN verdicts ON b = node)
		SELECT id FROM reached CROSS JOIN candidates ON id = node`,
		asJSON{&s.IDs}, asJSON{&s.Links}, asJSON{&s.Sightings}, asJSON{&s.Sessions}, asJSON{&s.Projects}, asJSON{&s.DueIn}, s.Decided)
}

// HasCandidate reports whether an id is in use.
func (m *Manifest) HasCandidate(ctx context.Context, id string) (bool, error) {
	found, err := queryAll(ctx, m, oneField[string], `SELECT id FROM candidates WHERE id = ?`, id)
	return len(found) > 0, err
}

// CandidatesInPlay returns the candidates, oldest first, each with all its sightings in the order of their ids.
func (m *Manifest) CandidatesInPlay(ctx context.Context, ids []string) ([]Candidate, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	candidates, err := queryAll(ctx, m, (*Candidate).fields,
		`SELECT `+candidateColumns+` FROM candidates WHERE id IN (SELECT value FROM json_each(?)) ORDER BY rowid`, asJSON{&ids})
	if err != nil {
		return nil, err
	}
	return candidates, m.addEvidence(ctx, candidates, `NOT (e.guessed AND e.score > 0)`)
}

// addEvidence gives candidates those of their sightings that meet a condition.
func (m *Manifest) addEvidence(ctx context.Context, candidates []Candidate, condition string) error {
	ids := make([]string, len(candidates))
	for i := range candidates {
		ids[i] = candidates[i].ID
	}
	var row Evidence
	var owner int
	texts := sharedTexts{}
	err := m.eachRow(ctx, append(row.fields(), &owner), func() {
		texts.share(&row)
		candidates[owner].Evidence = append(candidates[owner].Evidence, row)
	}, `SELECT `+evidenceColumns+`, c.key FROM json_each(?) c CROSS JOIN evidence e ON e.candidate = c.value WHERE `+condition, asJSON{&ids})
	for i := range candidates {
		slices.SortFunc(candidates[i].Evidence, func(a, b Evidence) int { return cmp.Compare(a.ID, b.ID) })
	}
	return err
}

// Unattached lists the findings that need a candidate. One that was attached on a guess needs one.
func (m *Manifest) Unattached(ctx context.Context, log ChangeLog) (all []*Evidence, err error) {
	var row Evidence
	texts := sharedTexts{}
	err = m.eachRow(ctx, row.fields(), func() {
		texts.share(&row)
		all = append(all, new(row))
	}, `SELECT `+evidenceColumns+` FROM (
			SELECT id FROM sightings INDEXED BY sightings_unattached WHERE candidate IS NULL AND score > 0
			UNION ALL SELECT g.id FROM json_each(?) CROSS JOIN sightings g ON candidate = value WHERE guessed AND score > 0) found
		CROSS JOIN evidence e ON e.id = found.id`, asJSON{&log.Candidates})
	return all, err
}

// sharedTexts keeps one copy of each text that many rows of evidence have.
type sharedTexts map[string]string

func (s sharedTexts) share(e *Evidence) {
	for _, text := range []*string{&e.Model, &e.Kind, (*string)(&e.Session.Agent), &e.Session.ID, &e.Session.Dir, &e.Project, &e.Path} {
		if first, known := s[*text]; known {
			*text = first
		} else {
			s[*text] = *text
		}
	}
	if e.Wording == e.Quote {
		e.Wording = e.Quote
	}
}

// Judgement is what a step of distilling has found out about the candidates that it loaded.
type Judgement struct {
	// Log is the one that it started from, and has dealt with.
	Log ChangeLog
	// Relinked are the candidates that are new or have changed. One that is gone has no links or projects.
	Relinked []LinkedCandidate
	// Unsettled stay in the log, since judging them again may change more.
	Unsettled []string
	// Rules has a hash of the rules in force, and Settled the candidates that are no longer due, by project.
	Rules   map[string]string
	Settled map[string][]string
}

// LinkedCandidate is what a candidate is found by.
type LinkedCandidate struct {
	ID              string
	Links, Projects []string
}

// markNeighboursDue takes the ids of candidates, as JSON.
const markNeighboursDue = `
	WITH own (link) AS (SELECT DISTINCT link FROM json_each(?) CROSS JOIN candidate_links ON candidate = value)
	UPDATE candidate_projects SET due = 1 WHERE +due = 0 AND candidate IN (SELECT candidate FROM candidate_links WHERE link IN (
		SELECT link FROM own UNION SELECT b FROM own CROSS JOIN verdicts ON a = link UNION SELECT a FROM own CROSS JOIN verdicts ON b = link))`

// saveJudgement runs change, which it does not count as news. What others have logged meanwhile stays.
func saveJudgement(w *writer, j *Judgement, change func()) {
	var last int64
	w.scanRow(`SELECT coalesce(max(id), 0) FROM changed_candidates`, nil, &last)
	change()
	w.exec(`DELETE FROM changed_candidates WHERE id <= ? OR id > ?`, j.Log.last, last)
	execEach(w, `INSERT INTO changed_candidates (candidate) VALUES (?)`, j.Unsettled, oneArg)
	relink(w, j.Relinked)
	for project, rules := range j.Rules {
		w.exec(`UPDATE candidate_projects SET due = 1 WHERE project = ? AND due = 0`, project)
		w.exec(`INSERT OR REPLACE INTO judged_projects VALUES (?, ?)`, project, rules)
	}
	for project, ids := range j.Settled {
		w.exec(`UPDATE candidate_projects SET due = 0 WHERE project = ? AND due = 1 AND +candidate IN (SELECT value FROM json_each(?))`, project, asJSON{&ids})
	}
}

func relink(w *writer, candidates []LinkedCandidate) {
	var ids []string
	var links, projects [][2]string
	for _, c := range candidates {
		ids = append(ids, c.ID)
		for _, link := range c.Links {
			links = append(links, [2]string{c.ID, link})
		}
		for _, project := range c.Projects {
			projects = append(projects, [2]string{c.ID, project})
		}
	}
	pair := func(p [2]string) []any { return []any{p[0], p[1]} }
	w.exec(markNeighboursDue, asJSON{&ids})
	w.exec(`DELETE FROM candidate_links WHERE candidate IN (SELECT value FROM json_each(?))`, asJSON{&ids})
	w.exec(`DELETE FROM candidate_projects WHERE candidate IN (SELECT value FROM json_each(?))`, asJSON{&ids})
	execEach(w, `INSERT OR IGNORE INTO candidate_links (candidate, link) VALUES (?, ?)`, links, pair)
	execEach(w, `INSERT OR IGNORE INTO candidate_projects (candidate, project) VALUES (?, ?)`, projects, pair)
	w.exec(markNeighboursDue, asJSON{&ids})
}
