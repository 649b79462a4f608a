// Orders is an order service that publishes through the outbox, and a shipping consumer that reads through the inbox.
//
//	go run ./examples/orders
//	go run ./examples/orders -postgres postgres://localhost/shop -brokers localhost:9092
//
// It places some orders and ships them. Then it has Kafka deliver them all again, and ships none twice.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"time"
)

type options struct {
	postgres, brokers string
	orders            int
}

func main() {
	var o options
	flag.StringVar(&o.postgres, "postgres", "", "PostgreSQL `URL`; put the password in PGPASSWORD (default a temporary SQLite file)")
	flag.StringVar(&o.brokers, "brokers", "", "Kafka's host:port `addresses`, with commas between (default an embedded broker)")
	flag.IntVar(&o.orders, "orders", 5, "how many orders to place")
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelWarn)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	if o.orders < 1 {
		return errors.New("-orders must be at least 1")
	}
	db, err := openDatabase(ctx, o.postgres)
	if err != nil {
		return err
	}
	defer db.close()
	kafka, err := openKafka(ctx, o.brokers)
	if err != nil {
		return err
	}
	defer kafka.close()
	shop, err := newShop(ctx, db, kafka.brokers)
	if err != nil {
		return err
	}
	shipping, err := newShipping(ctx, db, kafka.brokers, out)
	if err != nil {
		return err
	}

	for i := range o.orders {
		if err := shop.place(ctx, []string{"kettle", "lamp", "chair"}[i%3]); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "Placed %d orders.\n", o.orders)

	// A real service runs both for as long as it lives, and each in its own process.
	if err := runUntil(ctx, shop.relay.Run, shop.hasPublishedAll); err != nil {
		return err
	}
	if err := runUntil(ctx, shipping.run, kafka.isCaughtUp); err != nil {
		return err
	}
	fmt.Fprintln(out, "Rewinding the group, so that every order is delivered again.")
	if err := kafka.rewind(ctx); err != nil {
		return err
	}
	if err := runUntil(ctx, shipping.run, kafka.isCaughtUp); err != nil {
		return err
	}

	var orders, shipments int
	if err := db.QueryRowContext(ctx, "SELECT (SELECT count(*) FROM example_orders), count(*) FROM example_shipments").Scan(&orders, &shipments); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d deliveries. The database has %d orders and %d shipments.\n", shipping.deliveries.Load(), orders, shipments)
	return nil
}

// runUntil runs a service until it is done, and stops it.
func runUntil(ctx context.Context, service func(context.Context) error, done func(context.Context) (bool, error)) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- service(running) }()
	for {
		select {
		case err := <-ended:
			return errors.Join(err, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
		if finished, err := done(ctx); finished || err != nil {
			stop()
			return errors.Join(err, <-ended)
		}
	}
}
