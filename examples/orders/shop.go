package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"

	"github.com/keepup-kafka/keepup/outbox"
)

// Order is the record that the shop publishes.
type Order struct {
	ID   string `json:"id"`
	Item string `json:"item"`
}

// shop is the order service.
type shop struct {
	db    *database
	box   *outbox.Outbox[*sql.Tx]
	relay *outbox.Relay
}

func newShop(ctx context.Context, db *database, brokers []string) (*shop, error) {
	box, err := outbox.New(db.forOutbox, outbox.Config{})
	if err != nil {
		return nil, err
	}
	if err := box.Migrate(ctx); err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS example_orders (id text PRIMARY KEY, item text NOT NULL)"); err != nil {
		return nil, err
	}
	relay, err := outbox.NewRelay(box, outbox.RelayConfig{Brokers: brokers})
	return &shop{db, box, relay}, err
}

// place stores an order and its record together, so that no crash can leave one without the other.
func (s *shop) place(ctx context.Context, item string) error {
	order := Order{ID: rand.Text()[:8], Item: item}
	value, err := json.Marshal(order)
	if err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	if _, err := tx.ExecContext(ctx, "INSERT INTO example_orders VALUES ($1, $2)", order.ID, order.Item); err != nil {
		return err
	}
	if err := s.box.Add(ctx, tx, outbox.Record{Topic: topic, Key: []byte(order.ID), Value: value}); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *shop) hasPublishedAll(ctx context.Context) (bool, error) {
	status, err := s.box.Status(ctx)
	return status.OldestAge == 0, err
}
