package keepupotel_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	_ "modernc.org/sqlite"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/keepupotel"
	"github.com/keepup-kafka/keepup/keepuptest"
	"github.com/keepup-kafka/keepup/outbox"
)

func openOutbox(t testing.TB, config outbox.Config) (*sql.DB, *outbox.Outbox[*sql.Tx]) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "test.db")+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	box, err := outbox.New(outbox.SQLite(db), config)
	if err == nil {
		err = box.Migrate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return db, box
}

func TestTheTraceGoesThroughTheOutbox(t *testing.T) {
	spans, config := recorder()
	db, box := openOutbox(t, outbox.Config{Propagate: keepupotel.Propagate(config)})
	topic := testbed.Name("orders")
	handle := keepupotel.Each(config, func(context.Context, keepup.Message[[]byte]) error { return nil })
	kit := keepuptest.Start(t, keepuptest.Config{
		Brokers: testbed.Kafka(t).Brokers, Timeout: testbed.Patience,
		Consumer: keepup.Config{Routes: []keepup.Route{{Topic: topic, Handler: keepup.Each(keepup.Raw, handle)}}},
	})

	ctx, checkout := config.TracerProvider.Tracer("shop").Start(t.Context(), "checkout")
	tx, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	forwarded := []kgo.RecordHeader{traced[0]}
	if err := errors.Join(box.Add(ctx, tx, outbox.Record{Topic: topic, Headers: forwarded}), tx.Commit()); err != nil {
		t.Fatal(err)
	}
	checkout.End()
	keepuptest.Relay(kit, box, outbox.RelayConfig{})
	kit.Wait()

	if parent := spans.Ended()[1].Parent(); !parent.Equal(checkout.SpanContext().WithRemote(true)) {
		t.Errorf("the consumer's span has the parent %v, want %v", parent.SpanID(), checkout.SpanContext().SpanID())
	}
	if string(forwarded[0].Value) != string(traced[0].Value) {
		t.Errorf("the caller's header was changed to %q", forwarded[0].Value)
	}
}
