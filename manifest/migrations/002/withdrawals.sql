-- Candidates whose entry may hold text that has since been withdrawn. The row with
-- no candidate says that the file's own bytes may, until it is rebuilt.
CREATE TABLE withdrawals (
  candidate     TEXT PRIMARY KEY,
  -- 1 if it has lost a sighting, and 0 if only the redaction rules are new.
  lost_evidence INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER note_withdrawal AFTER DELETE ON sightings
BEGIN
  INSERT INTO withdrawals VALUES ('', 0), (coalesce(old.candidate, ''), 1) ON CONFLICT DO UPDATE SET lost_evidence = 1;
END;

-- Version 1 left an entry in the inbox when its evidence was withdrawn.
INSERT INTO withdrawals
SELECT id, 1 FROM candidates
WHERE state = 'listed' AND found_by IN ('rules', 'model') AND id NOT IN (SELECT candidate FROM sightings WHERE candidate IS NOT NULL)
  AND (EXISTS (SELECT 1 FROM exclusions WHERE cause = 'opted-out') OR EXISTS (SELECT 1 FROM edited_messages));
