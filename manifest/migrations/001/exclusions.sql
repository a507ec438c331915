-- Messages that no session may carry in, kept so that the bar outlives the
-- session's file.
CREATE TABLE exclusions (
  -- 0 for every target; otherwise the one that the exclusion holds for.
  target_id   INTEGER NOT NULL,
  agent       TEXT NOT NULL,
  session     TEXT NOT NULL,
  dir         TEXT NOT NULL,
  -- opted-out, edited, plugin or forgotten.
  cause       TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  -- Message keys, 16 bytes each.
  keys        BLOB NOT NULL,
  PRIMARY KEY (target_id, cause, agent, session, dir)
) STRICT;
