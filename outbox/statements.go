package outbox

import "github.com/keepup-kafka/keepup/internal/sqlbox"

// statements are the relay's that differ between databases by more than a macro. Lists are passed as JSON.
type statements struct {
	// settings starts each transaction. It takes the milliseconds that one may be idle.
	settings string
	// read takes a limit and, if there is a writers statement, a list of spans.
	read string
	// writers names the transactions that may yet commit a row. It is empty where rows commit in the order of seq.
	writers string
	// checkLease takes a holder and a turn, and returns true if the lease still has them.
	checkLease string
	// remove deletes a list of rowNames from the outbox.
	remove string
	// hold copies a list of places from the outbox to the held table.
	hold string
	// moveBack moves a list of places from the held table to the outbox.
	moveBack []string
}

// rowName has the id too, as a replica promoted without the latest commits may have given the seq to another row.
type rowName struct {
	Seq int64  `json:"seq"`
	ID  string `json:"id"`
}

// place is where a row is held, and why.
type place struct {
	Lane   string `json:"lane"`
	Seq    int64  `json:"seq"`
	Reason string `json:"reason,omitempty"`
	Retry  bool   `json:"retry"`
}

const (
	readColumns  = `seq, id, topic, key, key IS NULL, value, value IS NULL, headers`
	movedColumns = `seq, id, topic, key, value, headers, created_at`
	holdInto     = `INSERT INTO keepup_outbox_held (lane, reason, retry, ` + movedColumns + `) `
	moveBackInto = `INSERT INTO keepup_outbox (` + movedColumns + `) SELECT ` + movedColumns

	postgresPlaces = `json_to_recordset($1::text::json) AS p (lane text, seq bigint, reason text, retry boolean)`
	sqlitePlaces   = `(SELECT value ->> 'lane' AS lane, value ->> 'seq' AS seq, value ->> 'reason' AS reason, value ->> 'retry' AS retry FROM json_each(?1))`
	sqliteHeld     = ` FROM keepup_outbox_held WHERE (lane, seq) IN (SELECT lane, seq FROM ` + sqlitePlaces + `)`

	// preparedWriter stands for any transaction between the phases of a two-phase commit, which may have changed its name.
	preparedWriter = "prepared"
)

var dialects = map[*sqlbox.Dialect]*statements{
	sqlbox.Postgres: {
		// A queue's statistics are always wrong: a plan made while it was empty would scan a million rows for each thousand.
		settings: `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = %d;
			SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
			SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off`,
		read: `SELECT ` + readColumns + ` FROM json_to_recordset($2::text::json) AS s (low bigint, high bigint),
			LATERAL (SELECT * FROM keepup_outbox WHERE seq BETWEEN low AND high ORDER BY seq LIMIT $1) AS o
			ORDER BY seq LIMIT $1`,
		// An INSERT takes this lock before it draws a seq, and keeps it until its commit is visible.
		writers: `SELECT CASE WHEN pid IS NULL THEN '` + preparedWriter + `' ELSE virtualtransaction END FROM pg_locks
			WHERE relation = 'keepup_outbox'::regclass AND mode = 'RowExclusiveLock'
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
		// With synchronous_commit=off a row can be read before its commit is on disk. This write's
		// own commit comes later in the log and waits for the disk, so a crash cannot take the row back.
		checkLease: `UPDATE keepup_outbox_lease SET turn = turn WHERE holder = $1 AND turn = $2 AND {durably} RETURNING true`,
		// These look each item up in turn. As plain joins, a plan could scan the table instead.
		remove: `DELETE FROM keepup_outbox WHERE ctid = ANY (ARRAY (
			SELECT (SELECT ctid FROM keepup_outbox WHERE seq = r.seq AND id = r.id) FROM json_to_recordset($1::text::json) AS r (seq bigint, id text)))`,
		hold: holdInto + `SELECT lane, reason, retry, o.* FROM ` + postgresPlaces + `,
			LATERAL (SELECT ` + movedColumns + ` FROM keepup_outbox WHERE seq = p.seq OFFSET 0) AS o`,
		moveBack: []string{`WITH moved AS (DELETE FROM keepup_outbox_held WHERE ctid = ANY (ARRAY (
			SELECT (SELECT ctid FROM keepup_outbox_held WHERE lane = p.lane AND seq = p.seq) FROM ` + postgresPlaces + `)) RETURNING *) ` +
			moveBackInto + ` FROM moved`},
	},
	sqlbox.SQLite: {
		read:       `SELECT ` + readColumns + ` FROM keepup_outbox ORDER BY seq LIMIT ?1`,
		checkLease: `SELECT true FROM keepup_outbox_lease WHERE holder = $1 AND turn = $2`,
		remove:     `DELETE FROM keepup_outbox WHERE (seq, id) IN (SELECT value ->> 'seq', value ->> 'id' FROM json_each(?1))`,
		hold:       holdInto + `SELECT lane, reason, retry, ` + movedColumns + ` FROM ` + sqlitePlaces + ` CROSS JOIN keepup_outbox USING (seq)`,
		moveBack:   []string{moveBackInto + sqliteHeld, `DELETE` + sqliteHeld},
	},
}
