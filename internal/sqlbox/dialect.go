package sqlbox

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Dialect is how one kind of database spells what the inbox and outbox need.
type Dialect struct {
	Name   string // also the directory of its schemas
	Remote bool   // it is reached over a connection, which can break

	placeholder string
	macros      map[string]string

	createVersions, lockVersions string
	// These are empty where a migration that waits holds nobody up.
	limitLockWait, lockHolders string
}

const versionsTable = "CREATE TABLE IF NOT EXISTS keepup_versions (name text PRIMARY KEY, version integer NOT NULL)"

// Postgres is PostgreSQL 13 or later.
var Postgres = &Dialect{
	Name: "postgres", Remote: true, placeholder: "$",
	macros: map[string]string{
		"now":        "statement_timestamp()",
		"after":      "(statement_timestamp() + _::bigint * interval '1 millisecond')",
		"age":        "(extract(epoch FROM statement_timestamp() - _) * 1000)::bigint",
		"texts":      "json_array_elements_text(_::text::json)",
		"pairs":      "json_each_text(_::text::json)",
		"skipLocked": "FOR UPDATE SKIP LOCKED",
		"never":      "'infinity'::timestamptz",
		"durably":    "(current_setting('synchronous_commit') <> 'off' OR set_config('synchronous_commit', 'on', true) = 'on')",
	},
	// Two sessions that create one table at once collide, even with IF NOT EXISTS. The number spells "keepup".
	createVersions: "SELECT pg_advisory_xact_lock(x'6b6565707570'::bigint); " + versionsTable,
	lockVersions:   "LOCK TABLE keepup_versions IN EXCLUSIVE MODE",
	// Every statement on a table queues behind a migration that is waiting for its lock.
	limitLockWait: "SET LOCAL lock_timeout = %d",
	lockHolders: `SELECT DISTINCT virtualtransaction FROM pg_locks JOIN pg_class ON pg_class.oid = relation
		WHERE granted AND starts_with(relname, $1) AND pg_table_is_visible(pg_class.oid)
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
}

const sqliteNow = "CAST(unixepoch('subsec') * 1000 AS integer)"

// SQLite is SQLite 3.42 or later. Its times are Unix milliseconds.
var SQLite = &Dialect{
	Name: "sqlite", placeholder: "?",
	macros: map[string]string{
		"now":        sqliteNow,
		"after":      "(" + sqliteNow + " + _)",
		"age":        "(" + sqliteNow + " - _)",
		"texts":      "json_each(_)",
		"pairs":      "json_each(_)",
		"skipLocked": "",
		"never":      "9223372036854775807",
		"durably":    "true",
	},
	createVersions: versionsTable,
	lockVersions:   "DELETE FROM keepup_versions WHERE false", // any write takes the lock
}

var macro = regexp.MustCompile(`\{(\w+) ?([^}]*)\}`)

// SQL translates one of our own statements, whose parameters are written $1, $2 and so on. Its macros are:
//
//	{now}         the database's time, so that hosts' clocks need not agree
//	{after $1}    that many milliseconds from now
//	{age column}  the milliseconds since a time
//	{texts $1}    a table of the items of a List, in the column "value"
//	{pairs $1}    a table of the entries of a Pairs, in the columns "key" and "value"
//	{skipLocked}  ends a SELECT that locks its rows and passes over those that others hold
//	{never}       a time after every other
//	{durably}     true; once evaluated, the transaction's commit waits for the disk even with synchronous_commit=off
func (d *Dialect) SQL(statement string) string {
	expanded := macro.ReplaceAllStringFunc(statement, func(call string) string {
		parts := macro.FindStringSubmatch(call)
		text, known := d.macros[parts[1]]
		if !known {
			panic("sqlbox: no such macro: " + call)
		}
		return argument.ReplaceAllLiteralString(text, parts[2])
	})
	return strings.ReplaceAll(expanded, "$", d.placeholder)
}

var argument = regexp.MustCompile(`\b_\b`)

// List makes one parameter of many values. It is JSON because database/sql has no arrays.
func List[T any](items []T) string {
	text, _ := json.Marshal(items) // callers pass only strings, numbers and structs of them
	return string(text)
}

// Pairs makes one parameter of many keys with their values.
func Pairs(entries map[string]string) string {
	text, _ := json.Marshal(entries) // strings cannot fail
	return string(text)
}

// rowsPerInsert keeps under every limit on parameters, and bounds the statements that a driver caches.
const rowsPerInsert = 100

// Insert adds rows of equal length, in order and durably. The head ends with the list of columns.
func (d *Dialect) Insert(ctx context.Context, conn Conn, head string, rows [][]any) error {
	for chunk := range slices.Chunk(rows, rowsPerInsert) {
		statement, args := []byte(head+" VALUES "), make([]any, 0, len(chunk)*len(chunk[0]))
		for _, row := range chunk {
			separator := "("
			for _, value := range row {
				args = append(args, value)
				statement, separator = fmt.Append(statement, separator, d.placeholder, len(args)), ","
			}
			statement = append(statement, "),"...)
		}
		statement = statement[:len(statement)-1]
		if d.Remote {
			statement = fmt.Append(statement, " RETURNING ", d.macros["durably"])
		}
		if _, err := conn.Exec(ctx, string(statement), args...); err != nil {
			return err
		}
	}
	return nil
}

// Blob is the parameter for a nullable column of bytes. Drivers disagree on whether a nil slice is NULL.
func Blob(value []byte) any {
	if value == nil {
		return nil
	}
	return value
}

// Scanned undoes Blob. Some drivers scan an empty blob as nil, which would turn a record into a tombstone.
func Scanned(value []byte, null bool) []byte {
	if value == nil && !null {
		return []byte{}
	}
	return value
}
