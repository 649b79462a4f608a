-- Keepup's inbox, version 1, for SQLite. Times are Unix milliseconds.

CREATE TABLE keepup_inbox (
    consumer_group text NOT NULL,
    id             text NOT NULL,
    claimed_at     integer NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS integer)),
    PRIMARY KEY (consumer_group, id)
) WITHOUT ROWID;
CREATE INDEX keepup_inbox_age ON keepup_inbox (consumer_group, claimed_at);

-- Records handed off for long work.
CREATE TABLE keepup_jobs (
    seq            integer PRIMARY KEY AUTOINCREMENT,
    consumer_group text NOT NULL,
    id             text NOT NULL,
    topic          text NOT NULL,
    key            blob,
    value          blob,
    headers        blob,
    attempts       integer NOT NULL DEFAULT 0,
    created_at     integer NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS integer)),
    due_at         integer NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS integer))
);
CREATE INDEX keepup_jobs_due ON keepup_jobs (consumer_group, due_at, seq);

CREATE TABLE IF NOT EXISTS keepup_versions (name text PRIMARY KEY, version integer NOT NULL);
INSERT INTO keepup_versions (name, version) VALUES ('inbox', 1);
