package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/outbox"
)

// shop plays the service that takes orders. It shares the payments service's database, and so its relay.
type shop struct {
	db     *database
	outbox *outbox.Outbox[*sql.Tx]
}

func newShop(ctx context.Context, db *database) (*shop, error) {
	box, err := outbox.New(db.forOutbox, outbox.Config{})
	if err != nil {
		return nil, err
	}
	return &shop{db: db, outbox: box}, box.Migrate(ctx)
}

// trade places some orders, and refunds the last.
func (s *shop) trade(ctx context.Context, orders int) error {
	var last OrderPlaced
	for i := range int64(orders) {
		last = OrderPlaced{OrderID: rand.Text()[:8], Cents: 1000 + 250*i}
		if err := s.publish(ctx, "OrderPlaced", last.OrderID, last); err != nil {
			return err
		}
	}
	return s.publish(ctx, "OrderRefunded", last.OrderID, OrderRefunded{OrderID: last.OrderID, RefundID: rand.Text()[:8], Cents: last.Cents})
}

// publish adds an event to the outbox. A real shop would store the order in the same transaction.
func (s *shop) publish(ctx context.Context, eventType, orderID string, event any) error {
	value, err := json.Marshal(event)
	if err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	headers := []kgo.RecordHeader{{Key: eventTypeHeader, Value: []byte(eventType)}}
	if err := s.outbox.Add(ctx, tx, outbox.Record{Topic: ordersTopic, Key: []byte(orderID), Value: value, Headers: headers}); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *shop) outboxIsEmpty(ctx context.Context) (bool, error) {
	status, err := s.outbox.Status(ctx)
	return status.OldestAge == 0, err
}
