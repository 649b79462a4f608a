// Package outbox publishes records to Kafka if and only if a SQL transaction commits.
// Add stores them in that transaction, and a Relay sends them.
//
//	box, err := outbox.New(outbox.Postgres(db), outbox.Config{})
//	err = box.Migrate(ctx)
//	relay, err := outbox.NewRelay(box, outbox.RelayConfig{Brokers: brokers})
//	go relay.Run(ctx)
//
//	err = box.Add(ctx, tx, outbox.Record{Topic: "orders", Key: key, Value: value})
//
// Delivery is at least once, and each record carries an id by which the inbox package skips
// repeats. The package imports no driver; for native pgx see outboxpgx.
package outbox

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// IDHeader is the header that holds a record's id, which is the same each time that it is sent.
const IDHeader = "keepup-outbox-id"

// Schema holds the tables as SQL for your own migration tool, in schema/postgres
// and schema/sqlite. Apply the files in order. A released file never changes.
//
//go:embed schema
var Schema embed.FS

var tables = sqlbox.Schema{Name: "outbox", Files: Schema}

// Config describes an outbox. The zero value is safe.
type Config struct {
	// MaxRecordBytes is the most that Add takes in a record's key, value and headers, so that one too
	// large fails its transaction rather than hold up its key. The default, 1,000,000, fits Kafka's. At most 64 MiB.
	MaxRecordBytes int
	// Propagate, if set, is given Add's context and a copy of each record's headers, and returns the
	// headers to store. keepupotel.Propagate carries the trace to the record's consumers that way.
	Propagate func(context.Context, []kgo.RecordHeader) []kgo.RecordHeader
}

const largestRecord = 64 << 20

// Outbox is a database's table of records to publish. It is safe for concurrent use.
type Outbox[Tx any] struct {
	config Config
	db     *sqlbox.Driver[Tx]
}

// New checks the config and returns an outbox. It makes no connection.
func New[Tx any](db DB[Tx], config Config) (*Outbox[Tx], error) {
	driver, err := sqlbox.Unwrap[Tx](db.handle)
	if config.MaxRecordBytes < 0 || config.MaxRecordBytes > largestRecord {
		err = errors.Join(err, fmt.Errorf("MaxRecordBytes is %d: give up to 64 MiB, or 0 for the default", config.MaxRecordBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("outbox: invalid config: %w", err)
	}
	config.MaxRecordBytes = cmp.Or(config.MaxRecordBytes, 1_000_000)
	return &Outbox[Tx]{config, driver}, nil
}

// Migrate creates or upgrades the tables. Every replica may call it at every start.
func (o *Outbox[Tx]) Migrate(ctx context.Context) error {
	return failed("migrate", sqlbox.Migrate(ctx, o.db, tables, slog.Default()))
}

func failed(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("outbox: %s: %w", action, tables.Explain(err))
}
