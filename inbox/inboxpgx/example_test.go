package inboxpgx_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/inbox/inboxpgx"
)

type Order struct{ ID int }

// It needs PostgreSQL and Kafka, so it is compiled and not run.
func ExamplePool() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	check(err)
	defer pool.Close()

	in, err := inbox.New(inboxpgx.Pool(pool), inbox.Config{Group: "shipping"})
	check(err)
	check(in.Migrate(ctx))
	go in.KeepPruned(ctx)

	ship := func(ctx context.Context, tx pgx.Tx, m keepup.Message[Order]) error {
		if m.Tombstone { // the order was deleted, and m.Data is empty
			return nil
		}
		_, err := tx.Exec(ctx, "INSERT INTO shipments (order_id) VALUES ($1)", m.Data.ID)
		return err
	}
	consumer, err := keepup.New(keepup.Config{
		Brokers: []string{os.Getenv("BROKER")}, Group: "shipping",
		Concurrency: int(pool.Config().MaxConns) - 1, // each call holds a connection, and the inbox leaves one free
		Routes:      []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.JSON, inbox.Each(in, inbox.DefaultID, ship))}},
	})
	check(err)
	check(consumer.Run(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
