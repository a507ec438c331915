-- What lets distilling pass over the candidates that nothing new bears on. All of it is derived.
-- A release that judges differently, or makes other links, logs every candidate as changed.

-- Candidates whose row, evidence or verdicts have changed since their links were made.
CREATE TABLE changed_candidates (
  id        INTEGER PRIMARY KEY,
  candidate TEXT NOT NULL
) STRICT;
INSERT INTO changed_candidates (candidate) SELECT id FROM candidates;

-- Hashes of a candidate's wordings. Two candidates bear on each other only if
-- they have a link in common, or a verdict joins two of their links.
CREATE TABLE candidate_links (
  link      TEXT NOT NULL,
  candidate TEXT NOT NULL,
  PRIMARY KEY (link, candidate)
) STRICT, WITHOUT ROWID;
CREATE INDEX candidate_links_by_candidate ON candidate_links (candidate);
CREATE INDEX verdicts_by_b ON verdicts (b);

-- A candidate's own project and those in which it was said. due is 0 while
-- judging it there again, with no model and by the same rules, would change nothing.
CREATE TABLE candidate_projects (
  candidate TEXT NOT NULL,
  project   TEXT NOT NULL,
  due       INTEGER NOT NULL DEFAULT 1,
  PRIMARY KEY (candidate, project)
) STRICT, WITHOUT ROWID;
CREATE INDEX candidate_projects_by_project ON candidate_projects (project, due);

-- A hash of the rules in force by which a project's candidates were last judged.
CREATE TABLE judged_projects (
  project TEXT PRIMARY KEY,
  rules   TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- A hook asks about a few sessions, and about one of each kind in a project.
CREATE INDEX distilled_sessions_by_id ON distilled_sessions (session);
CREATE INDEX distilled_sessions_by_kind ON distilled_sessions (project, agent, dir, redactor);

CREATE TRIGGER candidate_added AFTER INSERT ON candidates
BEGIN INSERT INTO changed_candidates (candidate) VALUES (new.id); END;
CREATE TRIGGER candidate_changed AFTER UPDATE ON candidates
BEGIN INSERT INTO changed_candidates (candidate) VALUES (new.id); END;
CREATE TRIGGER candidate_removed AFTER DELETE ON candidates
BEGIN INSERT INTO changed_candidates (candidate) VALUES (old.id); END;

CREATE TRIGGER promotion_saved AFTER INSERT ON promotions
BEGIN INSERT INTO changed_candidates (candidate) VALUES (new.candidate); END;
CREATE TRIGGER promotion_changed AFTER UPDATE ON promotions
BEGIN INSERT INTO changed_candidates (candidate) VALUES (new.candidate); END;

CREATE TRIGGER verdict_saved AFTER INSERT ON verdicts
BEGIN INSERT INTO changed_candidates (candidate) SELECT candidate FROM candidate_links WHERE link IN (new.a, new.b); END;

CREATE TRIGGER sighting_changed AFTER UPDATE ON sightings
BEGIN
  INSERT INTO changed_candidates (candidate)
  SELECT old.candidate WHERE old.candidate IS NOT NULL UNION ALL SELECT new.candidate WHERE new.candidate IS NOT NULL;
END;
-- UPDATE OR REPLACE may delete another sighting of the message, and fires no trigger for that.
CREATE TRIGGER sighting_reworded BEFORE UPDATE OF quote, wording ON sightings
BEGIN INSERT INTO changed_candidates (candidate) SELECT candidate FROM sightings WHERE message_key = old.message_key AND candidate IS NOT NULL; END;
CREATE TRIGGER sighting_removed AFTER DELETE ON sightings WHEN old.candidate IS NOT NULL
BEGIN INSERT INTO changed_candidates (candidate) VALUES (old.candidate); END;

-- Another copy of a message may change the session that it counts for.
CREATE TRIGGER message_added AFTER INSERT ON distilled_messages
BEGIN INSERT INTO changed_candidates (candidate) SELECT candidate FROM sightings WHERE message_key = new.key AND candidate IS NOT NULL; END;
CREATE TRIGGER message_changed AFTER UPDATE ON distilled_messages
BEGIN INSERT INTO changed_candidates (candidate) SELECT candidate FROM sightings WHERE message_key = new.key AND candidate IS NOT NULL; END;
CREATE TRIGGER message_removed AFTER DELETE ON distilled_messages
BEGIN INSERT INTO changed_candidates (candidate) SELECT candidate FROM sightings WHERE message_key = old.key AND candidate IS NOT NULL; END;

CREATE TRIGGER session_changed AFTER UPDATE ON distilled_sessions
WHEN (old.project, old.dir, old.started, old.shared, old.teammate, old.person) != (new.project, new.dir, new.started, new.shared, new.teammate, new.person)
BEGIN
  INSERT INTO changed_candidates (candidate)
  SELECT g.candidate FROM distilled_messages m CROSS JOIN sightings g ON g.message_key = m.key WHERE m.session = new.id AND g.candidate IS NOT NULL;
END;
