-- A model's rating: 0 none yet, 1 no rule, 2 only if it is said again, 3 to 5 worth listing.
ALTER TABLE candidates ADD COLUMN worth INTEGER NOT NULL DEFAULT 0;

DROP VIEW evidence;
ALTER TABLE sightings RENAME TO old_sightings;
DROP INDEX sightings_by_candidate;

-- Passages that are or may repeat a rule. A model may find two rules in one.
CREATE TABLE sightings (
  id          INTEGER PRIMARY KEY,
  message_key BLOB NOT NULL,
  -- '' when no model was used.
  model       TEXT NOT NULL,
  quote       TEXT NOT NULL,
  wording     TEXT NOT NULL,
  -- 0 for a sentence that is kept only to notice a rule's very words said again.
  score       REAL NOT NULL,
  kind        TEXT NOT NULL,
  global      INTEGER NOT NULL,
  explicit    INTEGER NOT NULL,
  -- The agent's last tool call before the message, and whether it was stopped.
  after       TEXT NOT NULL,
  interrupted INTEGER NOT NULL,
  candidate   TEXT REFERENCES candidates ON DELETE SET NULL,
  -- 1 where version 1 gave it to the candidate on a guess, which distilling takes back.
  guessed     INTEGER NOT NULL DEFAULT 0,
  UNIQUE (message_key, model, quote, wording)
) STRICT;
CREATE INDEX sightings_by_candidate ON sightings (candidate) WHERE candidate IS NOT NULL;
CREATE INDEX sightings_unattached ON sightings (id) WHERE candidate IS NULL AND score > 0;

-- The evidence of a merged candidate goes to the one that spoke for it.
WITH RECURSIVE owner (member, head) AS (
  SELECT id, id FROM candidates WHERE state != 'merged'
  UNION SELECT c.id, head FROM owner JOIN candidates c ON c.part_of = member AND c.state = 'merged')
INSERT INTO sightings
SELECT g.id, message_key, model, quote, wording, iif(model != '' OR explicit, score, 0), g.kind, global, explicit, after, interrupted,
       c.id, c.id IS NOT NULL AND (c.state IN ('weak', 'waiting') OR wording NOT IN (c.first_text, c.text))
FROM old_sightings g LEFT JOIN owner ON member = g.candidate LEFT JOIN candidates c ON c.id = head;
DROP TABLE old_sightings;

DROP INDEX candidates_by_head;
ALTER TABLE candidates DROP COLUMN part_of;
DELETE FROM candidates WHERE state = 'merged';

-- A model's wording and rating must not outlive a message that went into them.
CREATE TRIGGER rate_again AFTER DELETE ON sightings WHEN old.candidate IS NOT NULL
BEGIN
  UPDATE candidates SET worth = 0 WHERE id = old.candidate AND state IN ('weak', 'waiting');
END;

-- Sightings with the one session that each counts for.
CREATE VIEW evidence AS
SELECT g.*, m.at, m.by_agent, m.standing, s.agent, s.session, s.dir, s.project, s.path, s.gone
FROM sightings g
JOIN own_messages m ON m.key = g.message_key
JOIN distilled_sessions s ON s.id = m.session;

-- These verdicts are under hashes that can no longer be derived.
DROP TABLE settled_pairs;
