-- Rows in the form of version 1. Every later version must read them.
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
