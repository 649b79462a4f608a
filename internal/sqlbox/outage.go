package sqlbox

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup"
)

// Unavailable marks an error that no record is to blame for, so that none is dead-lettered for it.
// It leaves one that the caller brought about, which would otherwise pause the route for ever.
func Unavailable(err error) error {
	if isSpentTransaction(err) {
		return err
	}
	if LostRace(err) {
		return keepup.Unavailable(err, 10*time.Millisecond)
	}
	return keepup.Unavailable(err, time.Second)
}

// LostRace reports a serialization failure or a deadlock. The database is well, and the transaction may pass if it is run again.
func LostRace(err error) bool {
	state := sqlState(err)
	return state == "40001" || state == "40P01"
}

// InTime fails if the caller's context has ended before a statement of ours. The database is not to blame for that.
func InTime(ctx context.Context, action string) error {
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("%s: the context had already ended: %w", action, err)
	}
	return nil
}

// Drivers' errors are told by their methods, since importing their types would link the drivers in.
type (
	postgresError interface {
		error
		SQLState() string
	}
	pgxConnectionError interface {
		error
		SafeToRetry() bool
	}
)

func sqlState(err error) string {
	if e, ok := errors.AsType[postgresError](err); ok {
		return e.SQLState()
	}
	return ""
}

// Connection failures, resources run out, shutdowns, I/O errors, and a primary turned read-only.
var outageStates = []string{"080", "53", "57P", "58", "25006"}

// SQLite's words for BUSY, LOCKED, READONLY, IOERR, FULL and CANTOPEN. Its drivers share no error type.
var outageTexts = []string{
	"database is locked", "database table is locked", "attempt to write a readonly database",
	"disk I/O error", "database or disk is full", "unable to open database file",
}

// isOutage reports whether a database has said that it cannot work now.
func isOutage(err error) bool {
	if err == nil {
		return false
	}
	if state := sqlState(err); state != "" {
		return slices.ContainsFunc(outageStates, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
	}
	// Only the driver's own words count: those wrapped around them may quote a record.
	cause := rootCause(err)
	return errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		slices.ContainsFunc(outageTexts, func(text string) bool { return strings.HasPrefix(cause.Error(), text) })
}

// isSpentTransaction reports whether a statement came after its transaction had ended or failed.
func isSpentTransaction(err error) bool {
	return err != nil && (errors.Is(err, sql.ErrTxDone) || sqlState(err) == "25P02" || rootCause(err).Error() == "tx is closed") // pgx's words
}

// rootCause takes the last of errors that are joined.
func rootCause(err error) error {
	for {
		next := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 0 {
			next = joined.Unwrap()[len(joined.Unwrap())-1]
		}
		if next == nil {
			return err
		}
		err = next
	}
}

// isDisconnect reports whether some connection broke, though not whose.
func isDisconnect(err error) bool {
	_, network := errors.AsType[net.Error](err)
	_, pgx := errors.AsType[pgxConnectionError](err)
	return network || pgx || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func isMissingTable(err error) bool {
	return err != nil && (sqlState(err) == "42P01" || strings.Contains(err.Error(), "no such table"))
}

func isMissingColumn(err error) bool {
	return err != nil && (sqlState(err) == "42703" || strings.Contains(err.Error(), "has no column named"))
}
