package outboxpgx_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/keepup-kafka/keepup/outbox"
	"github.com/keepup-kafka/keepup/outbox/outboxpgx"
)

// It needs PostgreSQL and Kafka, so it is compiled and not run.
func ExamplePool() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	check(err)
	defer pool.Close()

	box, err := outbox.New(outboxpgx.Pool(pool), outbox.Config{})
	check(err)
	check(box.Migrate(ctx))

	check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "INSERT INTO orders (id, item) VALUES (7, 'kettle')"); err != nil {
			return err
		}
		return box.Add(ctx, tx, outbox.Record{Topic: "orders", Key: []byte("7"), Value: []byte(`{"ID":7}`)})
	}))

	relay, err := outbox.NewRelay(box, outbox.RelayConfig{Brokers: []string{os.Getenv("BROKER")}})
	check(err)
	check(relay.Run(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
