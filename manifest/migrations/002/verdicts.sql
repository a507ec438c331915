-- What a model said of two texts. Each is a hash of its words, and a < b.
CREATE TABLE verdicts (
  a        TEXT NOT NULL,
  b        TEXT NOT NULL,
  -- distinct, duplicate or conflict.
  relation TEXT NOT NULL,
  PRIMARY KEY (a, b)
) STRICT, WITHOUT ROWID;

-- The texts that a model has compared with a project's other rules, hashed likewise.
CREATE TABLE judged_texts (
  project TEXT NOT NULL,
  text    TEXT NOT NULL,
  PRIMARY KEY (project, text)
) STRICT, WITHOUT ROWID;
