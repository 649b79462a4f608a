-- Keepup's outbox, version 1, for SQLite. Times are Unix milliseconds.

-- Rows waiting to be sent. AUTOINCREMENT keeps a new row's seq above every held one.
CREATE TABLE keepup_outbox (
    seq        integer PRIMARY KEY AUTOINCREMENT,
    id         text NOT NULL DEFAULT (lower(hex(randomblob(16)))),
    topic      text NOT NULL,
    key        blob,
    value      blob,
    headers    blob,
    created_at integer NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS integer))
);

-- Rows that Kafka refused, which have a reason, and the later rows of their keys.
CREATE TABLE keepup_outbox_held (
    lane       text NOT NULL,
    seq        integer NOT NULL,
    id         text NOT NULL,
    topic      text NOT NULL,
    key        blob,
    value      blob,
    headers    blob,
    created_at integer NOT NULL,
    reason     text,
    retry      boolean NOT NULL DEFAULT false,
    PRIMARY KEY (lane, seq)
);
CREATE INDEX keepup_outbox_refused ON keepup_outbox_held (id) WHERE reason IS NOT NULL;

-- Which relay is sending.
CREATE TABLE keepup_outbox_lease (
    one        integer PRIMARY KEY CHECK (one = 1),
    holder     text NOT NULL,
    turn       integer NOT NULL,
    expires_at integer NOT NULL
);

CREATE TABLE IF NOT EXISTS keepup_versions (name text PRIMARY KEY, version integer NOT NULL);
INSERT INTO keepup_versions (name, version) VALUES ('outbox', 1);
