package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/outbox"
)

// An event's key is its order's id, so a refund is never handled before its order. This header holds its type.
const eventTypeHeader = "event-type"

// OrderPlaced asks for an order to be paid.
type OrderPlaced struct {
	OrderID string `json:"order_id"`
	Cents   int64  `json:"cents"`
}

// OrderRefunded asks for some of an order's price to be paid back.
type OrderRefunded struct {
	OrderID  string `json:"order_id"`
	RefundID string `json:"refund_id"`
	Cents    int64  `json:"cents"`
}

// Payment is a row of the ledger, and the receipt that is published. A refund's Cents are negative.
type Payment struct {
	ID      string `json:"id"`
	OrderID string `json:"order_id"`
	Cents   int64  `json:"cents"`
}

// The ledger has no unique key, to show that the inbox alone keeps an event from being booked twice.
func createLedger(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS example_ledger (payment_id text NOT NULL, order_id text NOT NULL, cents bigint NOT NULL)")
	return err
}

// payments holds the handlers.
type payments struct {
	provider provider
	outbox   *outbox.Outbox[*sql.Tx]
}

func (p payments) route(in *inbox.Inbox[*sql.Tx]) keepup.Route {
	return keepup.Route{
		Topic:   ordersTopic,
		Timeout: 5 * time.Second,
		Handler: keepup.Dispatch(eventTypeHeader, map[string]keepup.Handler{
			"OrderPlaced":     keepup.Each(keepup.JSON, inbox.Each(in, inbox.DefaultID, p.charge)),
			"OrderRefunded":   keepup.Each(keepup.JSON, inbox.Each(in, inbox.DefaultID, p.refund)),
			keepup.OtherTypes: keepup.Each(keepup.Raw, refuseUnknown),
		}),
	}
}

func (p payments) charge(ctx context.Context, tx *sql.Tx, m keepup.Message[OrderPlaced]) error {
	if m.Tombstone { // It has no value, so m.Data is empty.
		return nil
	}
	if m.Data.OrderID == "" || m.Data.Cents <= 0 {
		return keepup.Permanent(errors.New("an order needs an order_id and cents above 0"))
	}
	return p.book(ctx, tx, Payment{ID: "charge-" + m.Data.OrderID, OrderID: m.Data.OrderID, Cents: m.Data.Cents})
}

func (p payments) refund(ctx context.Context, tx *sql.Tx, m keepup.Message[OrderRefunded]) error {
	if m.Tombstone {
		return nil
	}
	if m.Data.OrderID == "" || m.Data.RefundID == "" || m.Data.Cents <= 0 {
		return keepup.Permanent(errors.New("a refund needs an order_id, a refund_id and cents above 0"))
	}
	return p.book(ctx, tx, Payment{ID: "refund-" + m.Data.RefundID, OrderID: m.Data.OrderID, Cents: -m.Data.Cents})
}

// refuseUnknown keeps an event of a new type as a dead letter, to be replayed once the service knows that type.
func refuseUnknown(_ context.Context, m keepup.Message[[]byte]) error {
	if m.Tombstone {
		return nil
	}
	return keepup.Permanent(errors.New("the event's type is not known"))
}

// book runs in the inbox's transaction, so the ledger row and the receipt are stored together and once.
// The provider's call cannot be rolled back, and repeats if the commit fails. The payment's id makes that harmless.
func (p payments) book(ctx context.Context, tx *sql.Tx, payment Payment) error {
	body, err := json.Marshal(payment)
	if err != nil {
		return err
	}
	if err := p.provider.pay(ctx, payment.ID, body); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO example_ledger VALUES ($1, $2, $3)", payment.ID, payment.OrderID, payment.Cents); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	return p.outbox.Add(ctx, tx, outbox.Record{Topic: receiptsTopic, Key: []byte(payment.OrderID), Value: body})
}
