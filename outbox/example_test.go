package outbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	_ "modernc.org/sqlite"

	"github.com/keepup-kafka/keepup/outbox"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	broker := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	defer broker.Close()
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	defer db.Close()
	db.SetMaxOpenConns(1) // each connection would have a memory of its own

	ctx, stop := context.WithCancel(context.Background())
	box, err := outbox.New(outbox.SQLite(db), outbox.Config{})
	check(err)
	check(box.Migrate(ctx))
	relay, err := outbox.NewRelay(box, outbox.RelayConfig{Brokers: broker.ListenAddrs(), Logger: slog.New(slog.DiscardHandler)})
	check(err)
	var running sync.WaitGroup
	running.Go(func() { check(relay.Run(ctx)) })
	defer running.Wait()
	defer stop()

	tx, err := db.BeginTx(ctx, nil)
	check(err)
	// The order's own rows go in the same transaction.
	check(box.Add(ctx, tx, outbox.Record{Topic: "orders", Key: []byte("order-1"), Value: []byte("kettle")}))
	check(tx.Commit())

	reader, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ConsumeTopics("orders"))
	check(err)
	defer reader.Close()
	record := reader.PollFetches(ctx).Records()[0]
	fmt.Printf("%s: %s\n", record.Key, record.Value)
	// Output: order-1: kettle
}
