-- Rows in the form of version 1. Every later version must read them.
INSERT INTO keepup_inbox VALUES
    ('shipping', 'order-1', '2026-01-01 00:00:00+00'),
    ('shipping', 'sha256:a8100ae6aa1940d0b663bb31cd466142ebbdbd5187131b92d93818987832eb89', '2026-01-01 00:00:00+00');
INSERT INTO keepup_jobs VALUES (1, 'shipping', 'order-1', 'orders', '\x6b', NULL, '\x02610262026e01', 0, '2026-01-01 00:00:00+00', '2026-01-01 00:00:00+00');
INSERT INTO keepup_outbox VALUES
    (2, 'id-2', 'orders', '\x6b', '\x32', '\x02610262026e01', '2026-01-01 00:00:00+00'),
    (3, 'id-3', 'orders', '\x68', '\x33', NULL, '2026-01-01 00:00:00+00');
INSERT INTO keepup_outbox_held VALUES
    ('d25866c218123adb68d580893ba8ecdb', 1, 'id-1', 'orders', '\x68', '\x31', NULL, '2026-01-01 00:00:00+00', 'MESSAGE_TOO_LARGE', false);
INSERT INTO keepup_outbox_lease VALUES (1, 'host/1/TERM', 7, '2026-01-01 00:00:00+00');
