-- For each subject in the decision log, the record that this manifest last wrote or took in.
CREATE TABLE logged (
  subject TEXT PRIMARY KEY,
  kind    TEXT NOT NULL,
  -- The id here of the candidate or promotion, and a candidate's id in the record.
  local   TEXT NOT NULL,
  alias   TEXT NOT NULL,
  -- JSON: the record's version.
  version TEXT NOT NULL,
  -- 1 if this machine wrote it.
  own     INTEGER NOT NULL,
  -- The subject's state here at that time, and a hash of the rest. A difference is a new decision.
  state   TEXT NOT NULL,
  digest  TEXT NOT NULL,
  -- JSON: hashes of the wordings that a candidate covers, and of the sessions that it came from.
  words   TEXT NOT NULL,
  sources TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- How the logs stood when they last agreed with the manifest, for each place that a command ran in.
CREATE TABLE log_stamps (
  place TEXT PRIMARY KEY,
  stamp TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- '' if it was made here; else 'awaited' until its change has been seen in the file, and then 'arrived'.
ALTER TABLE promotions ADD COLUMN arrival TEXT NOT NULL DEFAULT '';

-- Whatever may be a decision makes the next look at the logs a full one.
CREATE TRIGGER log_new_candidate AFTER INSERT ON candidates
WHEN new.state IN ('rejected', 'promoted', 'undone') OR new.text != new.first_text
BEGIN DELETE FROM log_stamps; END;

CREATE TRIGGER log_candidate AFTER UPDATE OF state, text, first_text ON candidates
WHEN (old.state, old.text, old.first_text) != (new.state, new.text, new.first_text)
  AND (old.state NOT IN ('weak', 'waiting') OR new.state NOT IN ('weak', 'waiting', 'listed') OR new.text != new.first_text)
BEGIN DELETE FROM log_stamps; END;

CREATE TRIGGER log_promotion AFTER INSERT ON promotions
BEGIN DELETE FROM log_stamps; END;

CREATE TRIGGER log_opt_out AFTER INSERT ON exclusions WHEN new.cause = 'opted-out'
BEGIN DELETE FROM log_stamps; END;

CREATE TRIGGER log_note AFTER UPDATE OF state ON documents WHEN new.agent = '' AND new.state != old.state
BEGIN DELETE FROM log_stamps; END;

CREATE TRIGGER log_deleted_note AFTER DELETE ON documents WHEN old.agent = ''
BEGIN DELETE FROM log_stamps; END;

-- A candidate from the log has no evidence that its wording could be checked against,
-- so it counts as found in the history only once some has really been withdrawn.
CREATE TRIGGER withdraw_logged AFTER DELETE ON sightings WHEN old.candidate IS NOT NULL
BEGIN UPDATE candidates SET found_by = 'rules' WHERE id = old.candidate AND found_by = 'log'; END;
