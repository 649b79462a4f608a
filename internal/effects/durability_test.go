package effects_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// With these settings a commit stays in the server's memory for up to ten seconds, and a crash loses it.
func TestNothingRunsAheadOfADurableCommit(t *testing.T) {
	t.Parallel()
	server := testbed.DedicatedPostgres(t, "synchronous_commit=off", "wal_writer_delay=10s", "fsync=off", "autovacuum=off")
	t.Run("database/sql", func(t *testing.T) { crashAfterEachPath(server, newWorld(t, databaseOn(server), openSmallStdPool)) })
	t.Run("pgx", func(t *testing.T) { crashAfterEachPath(server, newWorld(t, databaseOn(server), openSmallPgxPool)) })
}

func databaseOn(server *testbed.Postgres) func(*testing.T) string {
	return func(t *testing.T) string { return server.Database(t) }
}

func crashAfterEachPath[Tx any](server *testbed.Postgres, w *world[Tx]) {
	kafka := testbed.Kafka(w.t)
	crashAndExpectTen := func(what, table string) {
		server.Crash()
		check(w.t, server.Start(w.t.Context()))
		w = w.at(w.address)
		if got := w.column("SELECT count(*)::text FROM " + table)[0]; got != "10" {
			w.t.Errorf("%s: %s of 10 rows survived the crash", what, got)
		}
	}
	consumeTen := func(handler keepup.Handler) {
		topic := kafka.Topic(1)
		for i := range 10 {
			kafka.Produce(&kgo.Record{Topic: topic, Value: fmt.Append(nil, i)})
		}
		w.exec("DELETE FROM effects")
		w.exec("CHECKPOINT")
		w.consume(kafka, topic, 10, handler)
	}

	consumeTen(keepup.Each(text, inbox.Each(w.in, inbox.DefaultID, w.applyOne)))
	crashAndExpectTen("Each", "effects")
	consumeTen(keepup.Batch(text, inbox.Batch(w.in, inbox.DefaultID, w.applyAll)))
	crashAndExpectTen("Batch", "effects")
	out := kafka.Topic(1)
	consumeTen(w.box.HandOffHandler(out))
	crashAndExpectTen("HandOffHandler", "keepup_outbox")

	// The relay's delete is made to fail, so that only what came before the send can have flushed the rows.
	w.exec("DELETE FROM keepup_outbox")
	w.exec("DELETE FROM effects")
	w.exec("CREATE RULE keep AS ON DELETE TO keepup_outbox DO INSTEAD NOTHING")
	w.exec("CHECKPOINT")
	stop := w.relay(kafka, outbox.RelayConfig{Lease: time.Hour})
	testbed.Eventually(w.t, func() error { return differs("relaying", must(w.box.Status(w.t.Context())).Relaying, true) })
	w.exec(`WITH effect AS (INSERT INTO effects SELECT generate_series(1, 10) RETURNING name)
		INSERT INTO keepup_outbox (topic, value) SELECT $1, name::bytea FROM effect`, out)
	awaitRecords(w.t, kafka, out, 10)
	crashAndExpectTen("published from plain SQL", "effects")
	stop()
}
