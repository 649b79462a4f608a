package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachEventIsBookedOnce(t *testing.T) {
	o := options{orders: 5}
	if testbed.OnApache() { // kfake stands behind -brokers, as Apache Kafka takes long to start
		o.postgres = testbed.DedicatedPostgres(t).Database(t)
		o.brokers = strings.Join(testbed.Fake(t).Brokers, ",")
	}
	var out strings.Builder
	check(t, runTrial(t.Context(), o, &out))
	if !strings.HasSuffix(out.String(), "12 deliveries made 6 payments. The ledger has 6 rows, and Kafka 6 receipts.\n") {
		t.Error(out.String())
	}
}

// setUp makes the service on an embedded broker and SQLite, and returns a function that runs it.
func setUp(t *testing.T, bank http.Handler) (kafka *testbed.Cluster, db *database, url string, run func(context.Context) error) {
	kafka = testbed.Fake(t)
	kafka.CreateTopic(ordersTopic, 1)
	kafka.CreateTopic(receiptsTopic, 1)
	db, err := openSQLite()
	check(t, err)
	t.Cleanup(db.close)
	connection, err := loadConnection(options{brokers: kafka.Brokers[0]})
	check(t, err)
	server := httptest.NewServer(bank)
	t.Cleanup(server.Close)
	s, err := newService(t.Context(), db, connection, provider{url: server.URL})
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return kafka, db, "http://" + listener.Addr().String(), func(ctx context.Context) error { return s.run(ctx, listener) }
}

func TestTheServiceRidesOutAnOutageAndBooksNoTombstone(t *testing.T) {
	var calls atomic.Int32
	kafka, db, url, run := setUp(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	event := func(eventType string, value []byte) *kgo.Record {
		return &kgo.Record{Topic: ordersTopic, Key: []byte("7"), Value: value, Headers: []kgo.RecordHeader{{Key: eventTypeHeader, Value: []byte(eventType)}}}
	}
	kafka.Produce(event("OrderPlaced", []byte(`{"order_id": "7", "cents": 900}`)), event("OrderRefunded", nil), event("", nil), event("OrderRefunded", []byte("{}")))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- run(ctx) }()

	for _, want := range []struct{ path, text string }{
		{"/readyz", "ready"},
		{"/livez", "live"},
		{"/metrics", "keepup_outbox_relaying 1"},
		{"/metrics", `keepup_consumer_dead_letters_total{group="` + group + `",topic="` + ordersTopic + `"} 1`},
	} {
		testbed.Eventually(t, func() error {
			response, err := http.Get(url + want.path)
			check(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			if response.StatusCode != http.StatusOK || !strings.Contains(string(body), want.text) {
				return fmt.Errorf("%s lacks %s: %s", want.path, want.text, body)
			}
			return err
		})
	}
	stop()
	check(t, <-ended)
	var rows, cents int
	check(t, db.QueryRow("SELECT count(*), sum(cents) FROM example_ledger").Scan(&rows, &cents))
	if rows != 1 || cents != 900 || calls.Load() != 2 {
		t.Errorf("%d calls booked %d rows of %d cents", calls.Load(), rows, cents)
	}
}

func TestARelayThatFailsStopsTheServiceAndIsReported(t *testing.T) {
	_, db, _, run := setUp(t, http.NotFoundHandler())
	_, err := db.Exec("DROP TABLE keepup_versions")
	check(t, err)
	if err := run(t.Context()); err == nil || !strings.Contains(err.Error(), "relay: ") {
		t.Errorf("got %v", err)
	}
}

func TestABadURLIsNotPrinted(t *testing.T) {
	_, err := openDatabase(t.Context(), "postgres://user:secret@127.0.0.1:port/shop")
	if text := fmt.Sprint(err); strings.Contains(text, "secret") || !strings.Contains(text, "-postgres") {
		t.Error(text)
	}
}
