package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestEachOrderShipsOnce(t *testing.T) {
	o := options{orders: 5}
	if testbed.OnApache() { // kfake stands behind -brokers, as Apache Kafka takes long to start
		o.postgres, o.brokers = testbed.DedicatedPostgres(t).Database(t), strings.Join(testbed.Fake(t).Brokers, ",")
	}
	var out strings.Builder
	if err := run(t.Context(), o, &out); err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(out.String(), "10 deliveries. The database has 5 orders and 5 shipments.\n") {
		t.Error(out.String())
	}
}

func TestABadURLIsNotPrinted(t *testing.T) {
	_, err := openDatabase(t.Context(), "postgres://user:secret@127.0.0.1:port/shop")
	if text := fmt.Sprint(err); strings.Contains(text, "secret") || !strings.Contains(text, "-postgres") {
		t.Error(text)
	}
}
