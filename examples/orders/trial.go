package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/keepup-kafka/keepup"
)

// trial is the service's surroundings.
type trial struct {
	db          *database
	kafka       *cluster
	shop        *shop
	providerURL string
	deliveries  atomic.Int64
}

func runTrial(ctx context.Context, o options, out io.Writer) error {
	if o.orders < 1 {
		return errors.New("-orders must be at least 1")
	}
	db, err := openDatabase(ctx, o.postgres)
	if err != nil {
		return err
	}
	defer db.close()
	kafka, err := openKafka(ctx, o)
	if err != nil {
		return err
	}
	defer kafka.close()
	shop, err := newShop(ctx, db)
	if err != nil {
		return err
	}
	bank := &standInProvider{out: out}
	server := httptest.NewServer(bank)
	defer server.Close()
	t := &trial{db: db, kafka: kafka, shop: shop, providerURL: server.URL}

	if err := shop.trade(ctx, o.orders); err != nil {
		return err
	}
	fmt.Fprintf(out, "Placed %d orders, and refunded the last.\n", o.orders)
	if err := t.runUntilIdle(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "Rewinding the group, so that every event is delivered again.")
	if err := kafka.rewind(ctx); err != nil {
		return err
	}
	if err := t.runUntilIdle(ctx); err != nil {
		return err
	}

	var rows int
	if err := db.QueryRowContext(ctx, "SELECT count(*) FROM example_ledger").Scan(&rows); err != nil {
		return err
	}
	receipts, err := kafka.count(ctx, receiptsTopic)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d deliveries made %d payments. The ledger has %d rows, and Kafka %d receipts.\n", t.deliveries.Load(), bank.count(), rows, receipts)
	return nil
}

// runUntilIdle starts the service, and stops it once it has nothing left to do.
func (t *trial) runUntilIdle(ctx context.Context) error {
	counter := keepup.Observer{OnHandled: func(e keepup.HandledEvent) {
		if e.Outcome == keepup.OutcomeOK {
			t.deliveries.Add(1)
		}
	}}
	s, err := newService(ctx, t.db, t.kafka.Connection, provider{url: t.providerURL}, counter)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- s.run(running, listener) }()
	for {
		select {
		case err := <-ended:
			return errors.Join(err, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
		if idle, err := t.isIdle(ctx); idle || err != nil {
			stop()
			return errors.Join(err, <-ended)
		}
	}
}

// isIdle follows the records' path: the shop's events are sent, then consumed, and then their receipts are sent.
func (t *trial) isIdle(ctx context.Context) (bool, error) {
	for _, done := range []func(context.Context) (bool, error){t.shop.outboxIsEmpty, t.kafka.isCaughtUp, t.shop.outboxIsEmpty} {
		if isDone, err := done(ctx); !isDone || err != nil {
			return false, err
		}
	}
	return true, nil
}
