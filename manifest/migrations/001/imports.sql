-- A bank on a server.
CREATE TABLE targets (
  id               INTEGER PRIMARY KEY,
  server           TEXT NOT NULL,
  bank             TEXT NOT NULL,
  -- The repository after which the bank is named, if it is.
  project          TEXT NOT NULL DEFAULT '',
  project_identity TEXT NOT NULL DEFAULT '',
  -- Set while we hold the bank's consolidation back: what to restore, 'on' or 'default'.
  deferred         TEXT NOT NULL DEFAULT '',
  UNIQUE (server, bank)
) STRICT;

-- A session as it was when it was last planned for a target.
CREATE TABLE imports (
  target_id   INTEGER NOT NULL REFERENCES targets (id),
  agent       TEXT NOT NULL,
  session     TEXT NOT NULL,
  dir         TEXT NOT NULL,
  project     TEXT NOT NULL,
  -- Empty when the session must be read again, changed or not.
  fingerprint TEXT NOT NULL,
  options     TEXT NOT NULL,
  -- Why it has no document, if it has none.
  remark      TEXT NOT NULL,
  PRIMARY KEY (target_id, agent, session, dir)
) STRICT;

-- What each document should hold, and how far its delivery has come.
CREATE TABLE documents (
  target_id      INTEGER NOT NULL REFERENCES targets (id),
  id             TEXT NOT NULL,
  -- Empty for a promoted note. dir is also empty until a document that was
  -- found on the server has met its session.
  agent          TEXT NOT NULL,
  session        TEXT NOT NULL,
  dir            TEXT NOT NULL,
  project        TEXT NOT NULL,
  -- The turns that it owns, in order; see manifest.Turn.
  turns          BLOB NOT NULL,
  tags           TEXT NOT NULL,
  -- The version of the redaction rules that its text last passed.
  rules          TEXT NOT NULL,
  content_hash   TEXT NOT NULL,
  messages       INTEGER NOT NULL,
  bytes          INTEGER NOT NULL,
  chunks         INTEGER NOT NULL,
  forgotten      INTEGER NOT NULL,
  -- pending, stored, empty, failed or deleted.
  state          TEXT NOT NULL,
  delete_first   INTEGER NOT NULL,
  -- Written before the request. The operation is open until it is seen to end,
  -- and current while it carries the present content.
  operation_id      TEXT NOT NULL,
  operation_open    INTEGER NOT NULL,
  operation_current INTEGER NOT NULL,
  failures       INTEGER NOT NULL,
  error          TEXT NOT NULL,
  facts          INTEGER NOT NULL,
  server_hash    TEXT NOT NULL,
  changed_at     INTEGER NOT NULL,
  PRIMARY KEY (target_id, id)
) STRICT;

CREATE INDEX forgotten_documents ON documents (target_id, agent, session, dir) WHERE forgotten;

-- The redacted request for each document that is not yet stored.
CREATE TABLE outbox (
  target_id   INTEGER NOT NULL,
  document_id TEXT NOT NULL,
  envelope    TEXT NOT NULL,
  content     TEXT NOT NULL,
  PRIMARY KEY (target_id, document_id),
  FOREIGN KEY (target_id, document_id) REFERENCES documents (target_id, id) ON DELETE CASCADE
) STRICT;
