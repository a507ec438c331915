-- Where in the project a rule should go, as "api/AGENTS.md#Testing"; '' for the usual place.
ALTER TABLE candidates ADD COLUMN place TEXT NOT NULL DEFAULT '';
