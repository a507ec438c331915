-- What the inbox file cannot say about a candidate that has been listed in it.
CREATE TABLE inbox_entries (
  candidate TEXT PRIMARY KEY REFERENCES candidates ON DELETE CASCADE,
  -- The batch that last added it. A copy of the file with a lower number has not seen it.
  batch     INTEGER NOT NULL,
  -- The last promotion before it was listed. Later ones answer this very entry.
  since     INTEGER NOT NULL,
  -- JSON: hashes of every paragraph that was ever written into it, and of the latest ones.
  prints    TEXT NOT NULL,
  latest    TEXT NOT NULL,
  -- 1 if Reject was ticked when it was last seen.
  rejecting INTEGER NOT NULL,
  -- For a proposal: reword, move, merge or retire; the destination; the reason.
  proposal  TEXT NOT NULL,
  target    TEXT NOT NULL,
  why       TEXT NOT NULL,
  -- JSON: the rules that it would replace or remove.
  old_rules TEXT NOT NULL,
  -- JSON: the latest changes that commands made to its wording and ticks, each with its batch.
  edits     TEXT NOT NULL
) STRICT;

-- The journal: one row for each line or note that a promotion wrote or removed.
CREATE TABLE promotions (
  id          INTEGER PRIMARY KEY,
  candidate   TEXT NOT NULL REFERENCES candidates,
  project     TEXT NOT NULL,
  global      INTEGER NOT NULL,
  -- agents-md, global, hindsight or memini.
  destination TEXT NOT NULL,
  -- add, replace, remove, trim (a sentence of a paragraph), merge (the rule was there already) or store.
  action      TEXT NOT NULL,
  -- A file with its links resolved, a bank or a namespace; and the line or document there.
  place       TEXT NOT NULL,
  line        INTEGER NOT NULL,
  document    TEXT NOT NULL,
  text        TEXT NOT NULL,
  -- The rule that made way, and its lines byte for byte or the promotion that stored it.
  replaced    TEXT NOT NULL,
  old_lines   BLOB,
  supersedes  INTEGER NOT NULL,
  -- What a trim left of that rule.
  kept        TEXT NOT NULL,
  -- promoting, done, undoing or undone.
  state       TEXT NOT NULL,
  -- While promoting or undoing: the file's ledger as it will be afterwards.
  ledger      TEXT NOT NULL,
  created     INTEGER NOT NULL,
  undone      INTEGER NOT NULL
) STRICT;

-- What undo must know about an instruction file, as JSON. It holds no text of the user's.
CREATE TABLE instruction_ledgers (
  file   TEXT PRIMARY KEY,
  ledger TEXT NOT NULL
) STRICT, WITHOUT ROWID;
