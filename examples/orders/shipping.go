package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"sync/atomic"
	"time"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
)

// shipping is the consumer.
type shipping struct {
	in         *inbox.Inbox[*sql.Tx]
	brokers    []string
	out        *log.Logger
	deliveries atomic.Int64
}

func newShipping(ctx context.Context, db *database, brokers []string, out io.Writer) (*shipping, error) {
	in, err := inbox.New(db.forInbox, inbox.Config{Group: group})
	if err != nil {
		return nil, err
	}
	if err := in.Migrate(ctx); err != nil {
		return nil, err
	}
	// It has no unique key: only the inbox keeps an order from shipping twice.
	_, err = db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS example_shipments (order_id text NOT NULL)")
	return &shipping{in: in, brokers: brokers, out: log.New(out, "", 0)}, err
}

func (s *shipping) run(ctx context.Context) error {
	consumer, err := keepup.New(keepup.Config{
		Brokers: s.brokers, Group: group, CommitInterval: 100 * time.Millisecond,
		Concurrency: 8, // each call holds a database connection
		Routes:      []keepup.Route{{Topic: topic, Handler: keepup.Each(keepup.JSON, inbox.Each(s.in, inbox.DefaultID, s.ship))}},
		Observers:   []keepup.Observer{{OnHandled: func(keepup.HandledEvent) { s.deliveries.Add(1) }}},
	})
	if err != nil {
		return err
	}
	go s.in.KeepPruned(ctx)
	return consumer.Run(ctx)
}

func (s *shipping) ship(ctx context.Context, tx *sql.Tx, m keepup.Message[Order]) error {
	if _, err := tx.ExecContext(ctx, "INSERT INTO example_shipments VALUES ($1)", m.Data.ID); err != nil {
		return fmt.Errorf("ship order %s: %w", m.Data.ID, err)
	}
	// This is outside the transaction, so a crash could repeat it. An email or an API call belongs in an outbox.
	s.out.Printf("Shipping order %s: %s", m.Data.ID, m.Data.Item)
	return nil
}
