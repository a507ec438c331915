-- When a rule that git cannot date was first known to be in its file. Without
-- this, each save of the file would make all its rules new.
CREATE TABLE rules_seen (
  file TEXT NOT NULL,
  -- A hash of the redacted text.
  rule TEXT NOT NULL,
  seen INTEGER NOT NULL,
  PRIMARY KEY (file, rule)
) STRICT, WITHOUT ROWID;
