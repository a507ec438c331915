-- 1 for a session that came with a repository, and is not in the user's own history.
ALTER TABLE distilled_sessions ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;
ALTER TABLE imports ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;
-- 1 if its author is not known to be the user. person is a hash, and '' if it is no known person.
ALTER TABLE distilled_sessions ADD COLUMN teammate INTEGER NOT NULL DEFAULT 0;
ALTER TABLE distilled_sessions ADD COLUMN person TEXT NOT NULL DEFAULT '';
ALTER TABLE distilled_sessions ADD COLUMN person_name TEXT NOT NULL DEFAULT '';
-- Hashes of the text around a quote, which show a template that several people used.
ALTER TABLE sightings ADD COLUMN surroundings INTEGER NOT NULL DEFAULT 0;

DROP VIEW evidence;
DROP VIEW own_messages;

-- Each message once: in the user's own history if it is there, under the oldest session in which it stands best.
CREATE VIEW own_messages AS
SELECT m.key, m.session, m.at, m.by_agent, m.standing
FROM distilled_messages m JOIN distilled_sessions s ON s.id = m.session
WHERE NOT EXISTS (
  SELECT 1 FROM distilled_messages other JOIN distilled_sessions o ON o.id = other.session
  WHERE other.key = m.key AND other.session != m.session
    AND (o.shared, other.standing, o.started, o.session, o.id) < (s.shared, m.standing, s.started, s.session, s.id));

-- Sightings with the one session that each counts for.
CREATE VIEW evidence AS
SELECT g.*, m.at, m.by_agent, m.standing, s.agent, s.session, s.dir, s.project, s.path, s.gone, s.shared, s.teammate, s.person, s.person_name
FROM sightings g
JOIN own_messages m ON m.key = g.message_key
JOIN distilled_sessions s ON s.id = m.session;
