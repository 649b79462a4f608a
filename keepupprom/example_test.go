package keepupprom_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	_ "modernc.org/sqlite"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/keepupprom"
	"github.com/keepup-kafka/keepup/outbox"
)

func Example() {
	broker := brokerWithAnOrder()
	defer broker.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ship := func(_ context.Context, m keepup.Message[[]byte]) error {
		if m.Tombstone { // the order was deleted, and m.Data is empty
			return nil
		}
		stop()
		return nil
	}

	metrics := keepupprom.New(keepupprom.Config{Group: "shipping"})
	consumer, err := keepup.New(keepup.Config{
		Brokers: broker.ListenAddrs(), Group: "shipping", Logger: slog.New(slog.DiscardHandler),
		Routes:    []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.Raw, ship)}},
		Observers: []keepup.Observer{metrics.Observer()},
	})
	check(err)
	metrics.Watch(consumer)
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics)
	check(consumer.Run(ctx))

	printSeries(registry, `keepup_consumer_attempts_total{group="shipping",outcome="ok"`)
	// Output: keepup_consumer_attempts_total{group="shipping",outcome="ok",topic="orders"} 1
}

func ExampleNewOutbox() {
	db, box := openOutbox()
	defer db.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(keepupprom.NewOutbox(box, keepupprom.OutboxConfig{}))

	printSeries(registry, "keepup_outbox_")
	// Output:
	// keepup_outbox_held_rows 0
	// keepup_outbox_oldest_age_seconds 0
	// keepup_outbox_refused_rows 0
	// keepup_outbox_relaying 0
	// keepup_outbox_status_ok 1
}

func printSeries(registry *prometheus.Registry, prefix string) {
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.HasPrefix(line, prefix) {
			fmt.Print(line)
		}
	}
}

func brokerWithAnOrder() *kfake.Cluster {
	broker := kfake.MustCluster(kfake.SeedTopics(1, "orders"))
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	check(err)
	defer producer.Close()
	check(producer.ProduceSync(context.Background(), kgo.StringRecord("kettle")).FirstErr())
	return broker
}

func openOutbox() (*sql.DB, *outbox.Outbox[*sql.Tx]) {
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	db.SetMaxOpenConns(1) // each connection would have a memory of its own
	box, err := outbox.New(outbox.SQLite(db), outbox.Config{})
	check(err)
	check(box.Migrate(context.Background()))
	return db, box
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
