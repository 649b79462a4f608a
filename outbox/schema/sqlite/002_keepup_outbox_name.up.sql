-- Keepup's outbox, file 2, for SQLite. Builds that know only version 1 keep working beside it.

-- The random name that all of this outbox's relays give to Kafka, so that each fences the one before. The first relay sets it.
ALTER TABLE keepup_outbox_lease ADD COLUMN name text;

INSERT INTO keepup_versions (name, version) VALUES ('outbox-files', 2);
