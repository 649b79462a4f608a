// Package inbox makes a handler's SQL effect happen once, however often its record is delivered.
// It stores the record's id in the same transaction as the effect, and skips ids that it has.
//
//	in, err := inbox.New(inbox.Postgres(db), inbox.Config{Group: "shipping"})
//	err = in.Migrate(ctx)
//	go in.KeepPruned(ctx)
//	handler := keepup.Each(keepup.JSON, inbox.Each(in, inbox.DefaultID, ship))
//
//	func ship(ctx context.Context, tx *sql.Tx, m keepup.Message[Order]) error {
//		if m.Tombstone { // the order was deleted, and m.Data is empty
//			return nil
//		}
//		_, err := tx.ExecContext(ctx, "INSERT INTO shipments (order_id) VALUES ($1)", m.Data.ID)
//		return err
//	}
//
// It covers only what is done in that transaction. It imports no driver; for native pgx see inboxpgx.
package inbox

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// Schema holds the tables as SQL for your own migration tool, in schema/postgres
// and schema/sqlite. Apply the files in order. A released file never changes.
//
//go:embed schema
var Schema embed.FS

var tables = sqlbox.Schema{Name: "inbox", Files: Schema}

// Config describes an inbox. Group is required.
type Config struct {
	// Group scopes the ids, so that consumer groups which share a database each handle every record.
	// Use the consumer group's name. A new name forgets what was handled.
	Group string
	// Retention is how long an id is kept. It must outlast the record, in its topic and as a dead
	// letter; see CheckRetention. The default, 60 days, covers the 49 that default topic settings allow.
	Retention time.Duration
	// Isolation is the level of the transactions that Each and Batch begin: sql.LevelReadCommitted,
	// LevelRepeatableRead or LevelSerializable. The default is the database's. SQLite is always serializable.
	Isolation sql.IsolationLevel
	// MaxJobAttempts is how often TakeJob hands out a job before it sets the job aside. Default 10.
	MaxJobAttempts int
	// OnRepeat hears of each record that is skipped. It is called from many goroutines and holds up the handler, so keep it quick.
	OnRepeat func(Repeat)
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// Inbox is one group's record of what it has handled. It is safe for concurrent use.
type Inbox[Tx any] struct {
	config Config
	db     *sqlbox.Driver[Tx]

	claimOne, claimMany string
	repeats             atomic.Int64
}

var isolationLevels = []sql.IsolationLevel{sql.LevelDefault, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable}

// New checks the config and returns an inbox. It makes no connection.
func New[Tx any](db DB[Tx], config Config) (*Inbox[Tx], error) {
	driver, err := sqlbox.Unwrap[Tx](db.handle)
	if config.Group == "" {
		err = errors.Join(err, errors.New("the Group is empty: name the consumer group"))
	}
	if config.Retention != 0 && config.Retention < time.Minute {
		err = errors.Join(err, fmt.Errorf("the Retention is %v: give a minute or more, or 0 for 60 days", config.Retention))
	}
	if !slices.Contains(isolationLevels, config.Isolation) {
		err = errors.Join(err, fmt.Errorf("the Isolation is %v: give sql.LevelReadCommitted, LevelRepeatableRead or LevelSerializable", config.Isolation))
	}
	if config.MaxJobAttempts < 0 {
		err = errors.Join(err, fmt.Errorf("MaxJobAttempts is %d: give 1 or more, or 0 for 10", config.MaxJobAttempts))
	}
	if err != nil {
		return nil, fmt.Errorf("inbox: invalid config: %w", err)
	}
	config.Group = storable(config.Group)
	config.Retention = cmp.Or(config.Retention, 60*24*time.Hour)
	config.MaxJobAttempts = cmp.Or(config.MaxJobAttempts, 10)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &Inbox[Tx]{config: config, db: driver, claimOne: driver.Dialect.SQL(claimOne), claimMany: driver.Dialect.SQL(claimMany)}, nil
}

// Migrate creates or upgrades the tables. Every replica may call it at every start.
func (in *Inbox[Tx]) Migrate(ctx context.Context) error {
	if err := sqlbox.Migrate(ctx, in.db, tables, in.config.Logger); err != nil {
		return fmt.Errorf("inbox: migrate: %w", err)
	}
	return nil
}

// failed describes the failure of a statement of ours, which is never a record's fault.
func failed(action string, err error) error {
	if err == nil {
		return nil
	}
	return sqlbox.Unavailable(fmt.Errorf("inbox: %s: %w", action, tables.Explain(err)))
}
