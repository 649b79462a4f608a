// Package sqlbox is what the inbox and the outbox share: one view of
// database/sql and pgx, the SQL dialects, migrations, and a record's identity.
package sqlbox

import (
	"context"
	"database/sql"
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
	BeginAt          func(context.Context, sql.IsolationLevel) (Tx, error)
	Commit, Rollback func(context.Context, Tx) error
	Gate             *Gate
}

// Begin starts a transaction at the database's default isolation level.
func (d *Driver[Tx]) Begin(ctx context.Context) (Tx, error) { return d.BeginAt(ctx, sql.LevelDefault) }

// Handle holds a Driver where users cannot reach it. The public DB types embed it under an
// unexported name. It must have no exported field or method, as those would become theirs.
type Handle struct{ driver any }

func (h Handle) get() any        { return h.driver }
func (h *Handle) set(driver any) { h.driver = driver }

// Set puts a driver in a type that embeds a Handle.
func Set[Tx any](db interface{ set(any) }, driver *Driver[Tx]) { db.set(driver) }

// Unwrap returns the driver in a type that embeds a Handle, or an error if it has none.
func Unwrap[Tx any](db interface{ get() any }) (*Driver[Tx], error) {
	driver, _ := db.get().(*Driver[Tx])
	if driver == nil {
		return nil, errors.New("the database is nil: pass an open one to Postgres, SQLite or Pool")
	}
	return driver, nil
}

// Transact commits if work returns nil, and otherwise rolls back, also on a panic.
// An error that is the database's fault and not the work's is marked keepup.Unavailable.
func (d *Driver[Tx]) Transact(ctx context.Context, work func(Tx) error) error {
	return d.transactAt(ctx, sql.LevelDefault, work)
}

func (d *Driver[Tx]) transactAt(ctx context.Context, level sql.IsolationLevel, work func(Tx) error) (err error) {
	tx, err := d.BeginAt(ctx, level)
	if err != nil {
		return Unavailable(fmt.Errorf("begin a transaction: %w", d.Gate.Explain(err)))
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
