// Package sqlbox is what the inbox and the outbox share: one view of
// database/sql and pgx, the SQL dialects, migrations, and a record's identity.
package sqlbox

import (
	"context"
	"errors"
	"fmt"
)

// Conn runs statements, on a pool or in a transaction.
type Conn interface {
	// Exec returns the number of rows changed. With no arguments it takes several statements.
	Exec(ctx context.Context, query string, args ...any) (int64, error)
	// Query calls each for every row.
	Query(ctx context.Context, each func(Row) error, query string, args ...any) error
}

// Row is one row of a result.
type Row interface{ Scan(into ...any) error }

// Into scans a query's only row. With no row it leaves the values as they are.
func Into(values ...any) func(Row) error {
	return func(row Row) error { return row.Scan(values...) }
}

// Driver is a database whose transactions have the type Tx.
type Driver[Tx any] struct {
	Dialect          *Dialect
	Pool             Conn
	In               func(Tx) Conn
	Begin            func(context.Context) (Tx, error)
	Commit, Rollback func(context.Context, Tx) error
}

// DB hides a Driver from users, to whom the public packages hand it.
type DB[Tx any] struct{ driver *Driver[Tx] }

// Wrap makes a DB.
func Wrap[Tx any](driver *Driver[Tx]) DB[Tx] { return DB[Tx]{driver} }

// Unwrap returns the driver, or an error for a zero DB.
func Unwrap[Tx any](db DB[Tx]) (*Driver[Tx], error) {
	if db.driver == nil {
		return nil, errors.New("the database is nil: pass an open one to Postgres, SQLite or Pool")
	}
	return db.driver, nil
}

// Transact commits if work returns nil, and otherwise rolls back, also on a panic.
// An error that is the database's fault and not the work's is marked keepup.Unavailable.
func (d *Driver[Tx]) Transact(ctx context.Context, work func(Tx) error) (err error) {
	tx, err := d.Begin(ctx)
	if err != nil {
		return Unavailable(fmt.Errorf("begin a transaction: %w", err))
	}
	committing := false
	defer func() {
		if committing {
			return
		}
		// The work's own network error may be another service's. A rollback that fails too shows whose it is.
		disconnected := d.Rollback(ctx, tx) != nil && d.Dialect.Remote && ctx.Err() == nil && isDisconnect(err)
		if disconnected || isOutage(err) {
			err = Unavailable(err)
		}
	}()
	if err := work(tx); err != nil {
		return err
	}
	committing = true
	inTime := ctx.Err() == nil // if not, the work was too slow, and the database is not to blame
	if err = d.Commit(ctx, tx); err == nil {
		return nil
	}
	if err = fmt.Errorf("commit: %w", err); isOutage(err) || isDisconnect(err) && inTime {
		return Unavailable(err)
	}
	return err
}
