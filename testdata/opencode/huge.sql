-- Run after sqlite-1.19.5/linear.sql. Adds 1,000 sessions of 60 messages in ten projects, and
-- 36 rows of 50 MB: diffs in prompts' summaries, attached images and tool output. About 2 GB.
CREATE TEMP TABLE n AS
  WITH RECURSIVE up(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM up WHERE i < 999) SELECT i FROM up;
CREATE TEMP TABLE turn AS
  SELECT s.i AS session, t.i AS step, printf('ses_%04d', s.i) AS session_id, printf('msg_%04d_%02d', s.i, t.i) AS id,
    printf('msg_%04d_%02d', s.i, t.i / 6 * 6) AS prompt_id, 1790000000000 + s.i * 100000 + t.i * 1000 AS at
  FROM n AS s, n AS t WHERE t.i < 60 ORDER BY 1, 2;

INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated)
  SELECT session_id, 'global', 'big', '/home/dev/src/p' || (session % 10), 'Session ' || session, '1.19.5', at, at FROM turn WHERE step = 0;
INSERT INTO message
  SELECT id, session_id, at, at, iif(step % 6 = 0,
    json_object('role', 'user', 'time', json_object('created', at)),
    json_object('role', 'assistant', 'parentID', prompt_id, 'time', json_object('created', at, 'completed', at))) FROM turn;
INSERT INTO part
  SELECT 'prt_' || turn.id || n.i, turn.id, session_id, at, at, CASE n.i
    WHEN 0 THEN json_object('type', 'text', 'text', 'Step ' || step || ': read the handler again, and check how it retries.')
    WHEN 1 THEN json_object('type', 'tool', 'tool', 'read', 'callID', turn.id, 'state', json_object('status', 'completed',
      'input', json_object('filePath', 'handler.go'), 'output', replace(hex(zeroblob(50)), '0', 'return retry(handler, "next")' || char(10))))
    ELSE json_object('type', 'step-finish', 'reason', 'stop') END
  FROM turn CROSS JOIN n WHERE n.i < iif(step % 6 = 0, 1, 3);

UPDATE message SET data = json_set(data, '$.summary.diffs', hex(zeroblob(25000000)))
  WHERE id IN (SELECT id FROM turn WHERE session < 12 AND step = 0);
INSERT INTO part
  SELECT 'prt_' || id || 'f', id, session_id, at, at, json_object('type', 'file', 'url', 'data:image/png;base64,' || hex(zeroblob(25000000)))
  FROM turn WHERE session < 12 AND step = 6;
UPDATE part SET data = json_set(data, '$.state.output', hex(zeroblob(25000000)))
  WHERE id IN (SELECT 'prt_' || id || 1 FROM turn WHERE session < 12 AND step = 59);
