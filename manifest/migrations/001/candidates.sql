-- Every session that was read for distilling, whether or not it held anything.
CREATE TABLE distilled_sessions (
  id         INTEGER PRIMARY KEY,
  agent      TEXT NOT NULL,
  session    TEXT NOT NULL,
  dir        TEXT NOT NULL,
  project    TEXT NOT NULL,
  path       TEXT NOT NULL,
  started    INTEGER NOT NULL,
  -- The source's fingerprint when candidates were last drawn from it. An audit only reads.
  fingerprint TEXT NOT NULL DEFAULT '',
  -- A hash of the fingerprint and the options at the last reading.
  checkpoint TEXT NOT NULL,
  -- The same, once a model has nothing left to read in it.
  model_checkpoint TEXT NOT NULL DEFAULT '',
  -- The version of the redactor that its quotes have been through.
  redactor   TEXT NOT NULL DEFAULT '',
  -- 1 when the agent's history no longer has it.
  gone       INTEGER NOT NULL DEFAULT 0,
  UNIQUE (agent, session, dir)
) STRICT;

-- Which sessions hold each of the user's messages, and those of the agent's
-- that a model quoted. A fork adds rows here and nowhere else.
CREATE TABLE distilled_messages (
  session  INTEGER NOT NULL REFERENCES distilled_sessions ON DELETE CASCADE,
  key      BLOB NOT NULL,
  at       INTEGER NOT NULL,
  by_agent INTEGER NOT NULL,
  -- 0 on the current branch, 1 on an abandoned one, 2 since taken out by a rewind.
  standing INTEGER NOT NULL,
  PRIMARY KEY (session, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX distilled_messages_by_key ON distilled_messages (key, at, by_agent, standing);

-- Messages that the user has edited or removed in some session, perhaps for a
-- secret. A fork still has the old text, which must not be quoted.
CREATE TABLE edited_messages (key BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Each message once, under the oldest session in which it stands best.
CREATE VIEW own_messages AS
SELECT m.key, m.session, m.at, m.by_agent, m.standing
FROM distilled_messages m JOIN distilled_sessions s ON s.id = m.session
WHERE NOT EXISTS (
  SELECT 1 FROM distilled_messages other JOIN distilled_sessions o ON o.id = other.session
  WHERE other.key = m.key AND other.session != m.session
    AND (other.standing, o.started, o.session, o.id) < (m.standing, s.started, s.session, s.id));

-- When, and how much, the user spoke in each session, copies apart.
CREATE VIEW session_activity AS
SELECT s.id, s.agent, s.session, s.project, s.gone,
       count(m.key) AS messages, coalesce(min(m.at), 0) AS first_at, coalesce(max(m.at), 0) AS last_at
FROM distilled_sessions s LEFT JOIN own_messages m ON m.session = s.id AND NOT m.by_agent
GROUP BY s.id;

-- One idea in one project. Each is kept for ever once a person has seen it.
CREATE TABLE candidates (
  id         TEXT PRIMARY KEY,
  -- Where it was said, also when its scope is global; '' if nowhere.
  project    TEXT NOT NULL,
  scope      TEXT NOT NULL,
  -- The wording when it was first listed, and the wording now.
  first_text TEXT NOT NULL,
  text       TEXT NOT NULL,
  kind       TEXT NOT NULL DEFAULT '',
  -- rules, model, hand, adopted or audit.
  found_by   TEXT NOT NULL,
  -- weak, waiting, merged, listed, dismissed, rejected, promoted or undone.
  state      TEXT NOT NULL,
  -- The candidate that this one's evidence also counts for.
  part_of    TEXT REFERENCES candidates ON DELETE SET NULL,
  -- distinct, duplicate or conflict, and to what: a rule in a file, or another candidate.
  relation   TEXT NOT NULL DEFAULT 'distinct',
  related_text      TEXT NOT NULL DEFAULT '',
  related_file      TEXT NOT NULL DEFAULT '',
  related_line      INTEGER NOT NULL DEFAULT 0,
  related_candidate TEXT NOT NULL DEFAULT '',
  -- 1 when the user has since said the opposite.
  superseded INTEGER NOT NULL DEFAULT 0,
  -- Higher is better.
  rank       REAL NOT NULL DEFAULT 0,
  created    INTEGER NOT NULL
) STRICT;
CREATE INDEX candidates_by_state ON candidates (state);
CREATE INDEX candidates_by_head ON candidates (part_of) WHERE part_of IS NOT NULL;

-- Every passage that might be a rule, however weak, so that a repeat is noticed.
CREATE TABLE sightings (
  id          INTEGER PRIMARY KEY,
  message_key BLOB NOT NULL,
  -- '' when no model was used.
  model       TEXT NOT NULL,
  quote       TEXT NOT NULL,
  wording     TEXT NOT NULL,
  score       REAL NOT NULL,
  kind        TEXT NOT NULL,
  global      INTEGER NOT NULL,
  explicit    INTEGER NOT NULL,
  -- The agent's last tool call before the message, and whether it was stopped.
  after       TEXT NOT NULL,
  interrupted INTEGER NOT NULL,
  -- 1 when the message is long enough to be a template.
  bulk        INTEGER NOT NULL DEFAULT 0,
  -- NULL until it is matched. The faintest stay so unless they repeat a candidate.
  candidate   TEXT REFERENCES candidates ON DELETE SET NULL,
  -- 1 once it has been tried against the candidates of its day.
  tried       INTEGER NOT NULL DEFAULT 0,
  UNIQUE (message_key, model, quote)
) STRICT;
CREATE INDEX sightings_by_candidate ON sightings (candidate) WHERE candidate IS NOT NULL;

-- Sightings with the one session that each counts for.
CREATE VIEW evidence AS
SELECT g.*, m.at, m.by_agent, m.standing, s.agent, s.session, s.dir, s.project, s.path, s.gone
FROM sightings g
JOIN own_messages m ON m.key = g.message_key
JOIN distilled_sessions s ON s.id = m.session;

-- The messages for which a model's answer is final.
CREATE TABLE model_reads (
  options TEXT NOT NULL,
  key     BLOB NOT NULL,
  PRIMARY KEY (key, options)
) STRICT, WITHOUT ROWID;

-- A model's verdicts on doubtful pairs of rules, under a hash of the two.
CREATE TABLE settled_pairs (
  pair     TEXT PRIMARY KEY,
  relation TEXT NOT NULL
) STRICT, WITHOUT ROWID;
