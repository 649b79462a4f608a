package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

const applicationID = 0x4b505550 // "KPUP"

// migrations[n] takes the format from version n to n+1. Append to it, never edit it, and add a fixture for each version.
var migrations = []func(*txn) error{
	func(t *txn) error { return t.exec(schemaV1) },
}

// Times are Unix milliseconds.
const schemaV1 = `
CREATE TABLE groups (
	id INTEGER PRIMARY KEY AUTOINCREMENT, cluster TEXT NOT NULL, name TEXT NOT NULL,
	UNIQUE (cluster, name)
) STRICT;

CREATE TABLE sweeps (
	id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, time INTEGER NOT NULL, interval INTEGER NOT NULL, lags BLOB NOT NULL
) STRICT;
CREATE INDEX sweeps_by_time ON sweeps (cluster, time);

CREATE TABLE samples (
	sweep INTEGER NOT NULL, group_id INTEGER NOT NULL, block BLOB NOT NULL,
	PRIMARY KEY (sweep, group_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE chunks (
	id INTEGER PRIMARY KEY, group_id INTEGER NOT NULL, width INTEGER NOT NULL, hour INTEGER NOT NULL, block BLOB NOT NULL
) STRICT;
CREATE INDEX chunks_by_group ON chunks (group_id, hour);
CREATE INDEX chunks_by_age ON chunks (width, hour);

CREATE TABLE open_findings (
	id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, group_name TEXT NOT NULL, cause TEXT NOT NULL,
	first INTEGER NOT NULL, last INTEGER NOT NULL, lapses INTEGER NOT NULL, worst TEXT NOT NULL, json TEXT NOT NULL
) STRICT;

CREATE TABLE findings (
	id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, group_name TEXT NOT NULL, cause TEXT NOT NULL,
	first INTEGER NOT NULL, last INTEGER NOT NULL, ended INTEGER, worst TEXT NOT NULL, json TEXT NOT NULL
) STRICT;
CREATE INDEX findings_by_group ON findings (cluster, group_name, last);
CREATE INDEX findings_by_age ON findings (last);

CREATE TABLE events (
	id INTEGER PRIMARY KEY, cluster TEXT NOT NULL, group_name TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
	first INTEGER NOT NULL, last INTEGER NOT NULL, json TEXT NOT NULL,
	UNIQUE (cluster, group_name, first, kind, subject)
) STRICT;
CREATE INDEX events_by_age ON events (last);

CREATE TABLE alerts (
	id TEXT PRIMARY KEY, cluster TEXT NOT NULL, group_name TEXT NOT NULL,
	first INTEGER NOT NULL, last INTEGER NOT NULL, json TEXT NOT NULL
) STRICT;
CREATE INDEX alerts_by_age ON alerts (last);

CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
`

// formatVersion returns 0 for an empty database, and an error for one that this build must not touch.
func formatVersion(db *sql.DB) (version int, err error) {
	var application, objects int
	err = db.QueryRow(`SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_user_version, pragma_application_id`).Scan(&version, &application, &objects)
	switch {
	case err != nil:
		return 0, err
	case version == 0 && application == 0 && objects == 0:
		return 0, nil
	case application != applicationID || version < 1:
		return 0, corrupt(errors.New("it is another program's database"))
	case version > len(migrations):
		return 0, fmt.Errorf("%w (format %d; this one reads up to %d): upgrade, or use another --data-dir",
			ErrNewer, version, len(migrations))
	}
	return version, nil
}

// migrate applies the steps that the database lacks, all or none.
func migrate(db *sql.DB, steps []func(*txn) error) error {
	version, err := formatVersion(db)
	if err != nil {
		return err
	}
	if version == 0 {
		if _, err := db.Exec("PRAGMA auto_vacuum = incremental"); err != nil {
			return err
		}
	}
	if _, err := db.Exec("PRAGMA journal_mode = wal"); err != nil || version == len(steps) {
		return err
	}
	return transact(context.Background(), db, func(t *txn) error {
		for i, step := range steps[version:] {
			if err := step(t); err != nil {
				return fmt.Errorf("move to format %d: %w", version+i+1, err)
			}
		}
		return t.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
	})
}
