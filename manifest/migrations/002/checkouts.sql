-- Each checkout as it was last seen, the earliest first. See project.Checkout.
CREATE TABLE checkouts (
  position     INTEGER PRIMARY KEY,
  path         TEXT NOT NULL UNIQUE,
  -- What the project columns of other tables hold for it: path, or that of an earlier clone.
  root         TEXT NOT NULL,
  id           TEXT NOT NULL,
  former_ids   TEXT NOT NULL DEFAULT '[]',
  first_commit TEXT NOT NULL DEFAULT '',
  stamp        TEXT NOT NULL DEFAULT '',
  used         INTEGER NOT NULL
) STRICT;

-- Sessions that began in old_path before until belong to the checkout at new_path.
CREATE TABLE moves (
  old_path      TEXT NOT NULL,
  new_path      TEXT NOT NULL,
  until         INTEGER NOT NULL,
  same_checkout INTEGER NOT NULL,
  stamp         TEXT NOT NULL,
  PRIMARY KEY (old_path, until)
) STRICT;

-- See DuplicateEntry. A row outlives the merge, since an old copy of the inbox may bring a tick.
CREATE TABLE duplicates (
  candidate TEXT PRIMARY KEY,
  kept      TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Version 1 knew a repository only where a bank was named after it.
INSERT INTO checkouts (path, root, id, used)
SELECT project, project, coalesce((SELECT max(project_identity) FROM targets t
                                   WHERE t.project = known.project AND project_identity NOT LIKE 'local::%'), ''), max(used)
FROM (SELECT project, started AS used FROM distilled_sessions
      UNION ALL SELECT project, created FROM candidates
      UNION ALL SELECT project, created FROM promotions
      UNION ALL SELECT project, changed_at FROM documents
      UNION ALL SELECT project, 0 FROM imports) known
WHERE project != '' GROUP BY project ORDER BY min(used), project;
