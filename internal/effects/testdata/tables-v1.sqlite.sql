-- The tables of the inbox and the outbox at version 1, with rows. Every later version must migrate and use them.

CREATE TABLE keepup_inbox (
    consumer_group text NOT NULL,
    id             text NOT NULL,
    claimed_at     integer NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS integer)),
    PRIMARY KEY (consumer_group, id)
) WITHOUT ROWID;
CREATE INDEX keepup_inbox_age ON keepup_inbox (consumer_group, claimed_at);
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
CREATE TABLE keepup_outbox (
    seq        integer PRIMARY KEY AUTOINCREMENT,
    id         text NOT NULL DEFAULT (lower(hex(randomblob(16)))),
    topic      text NOT NULL,
    key        blob,
    value      blob,
    headers    blob,
    created_at integer NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS integer))
);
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
CREATE TABLE keepup_outbox_lease (
    one        integer PRIMARY KEY CHECK (one = 1),
    holder     text NOT NULL,
    turn       integer NOT NULL,
    expires_at integer NOT NULL
);
CREATE TABLE keepup_versions (name text PRIMARY KEY, version integer NOT NULL);

INSERT INTO keepup_versions VALUES ('inbox', 1), ('outbox', 1);
INSERT INTO keepup_inbox VALUES
    ('shipping', 'order-1', 1767225600000),
    ('shipping', 'sha256:a8100ae6aa1940d0b663bb31cd466142ebbdbd5187131b92d93818987832eb89', 1767225600000);
INSERT INTO keepup_jobs VALUES (1, 'shipping', 'order-1', 'orders', x'6b', NULL, x'02610262026e01', 0, 1767225600000, 1767225600000);
INSERT INTO keepup_outbox VALUES
    (2, 'id-2', 'orders', x'6b', x'32', x'02610262026e01', 1767225600000),
    (3, 'id-3', 'orders', x'68', x'33', NULL, 1767225600000);
INSERT INTO keepup_outbox_held VALUES
    ('d25866c218123adb68d580893ba8ecdb', 1, 'id-1', 'orders', x'68', x'31', NULL, 1767225600000, 'MESSAGE_TOO_LARGE', false);
INSERT INTO keepup_outbox_lease VALUES (1, 'host/1/TERM', 7, 1767225600000);
