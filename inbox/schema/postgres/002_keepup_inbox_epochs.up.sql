-- Keepup's inbox, file 2, for PostgreSQL. Builds that know only version 1 keep working beside it.

-- The leader epochs in which an id has been claimed, each between slashes: '/3//5/'. NULL matches every epoch.
ALTER TABLE keepup_inbox ADD COLUMN epochs text;

INSERT INTO keepup_versions (name, version) VALUES ('inbox-files', 2);
