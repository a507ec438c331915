-- What was forgotten in a bank, in the form that every machine shares; see manifest.Marker.
CREATE TABLE markers (
  target_id INTEGER NOT NULL REFERENCES targets (id),
  id        TEXT NOT NULL,
  content   TEXT NOT NULL,
  -- Whether the server has ever had it.
  published INTEGER NOT NULL,
  PRIMARY KEY (target_id, id)
) STRICT;

-- The bank's revision when the manifest last took in all that it holds.
ALTER TABLE targets ADD COLUMN revision TEXT NOT NULL DEFAULT '';

CREATE TRIGGER log_marker AFTER INSERT ON markers
BEGIN DELETE FROM log_stamps; END;
