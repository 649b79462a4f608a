package effects_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// postgresContract needs transactions that overlap, or a server.
func postgresContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"a row that commits late is sent, before its key's next": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			late := w.begin()
			check(w.t, w.box.Add(w.t.Context(), late, record(topic, "k", "0")))
			log := &logWatch{phrase: "numbered below"}
			w.relay(kafka, outbox.RelayConfig{Logger: log.logger()})
			for range 12 { // long enough for the relay to look at the writers a few times
				w.add(record(topic, "other", "v"))
				w.awaitDrained(0, 0)
				time.Sleep(50 * time.Millisecond)
			}
			check(w.t, w.driver.Commit(w.t.Context(), late))
			w.add(record(topic, "k", "1"))
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic)["k"], []string{"0", "1"})
			equal(w.t, "it took the audit to find it", log.seen.Load(), false)
		},

		"rows are sent after the sequence is reset": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			records, values := numbered(topic, "k", 8)
			w.relay(kafka, outbox.RelayConfig{Lease: time.Second})
			w.add(records[:5]...)
			w.awaitDrained(0, 0)
			w.exec("TRUNCATE keepup_outbox RESTART IDENTITY")
			w.add(records[5:]...)
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic)["k"], values)
		},

		"rows are sent after a dump and restore": func(w *world[Tx]) {
			ctx, kafka := w.t.Context(), testbed.Fake(w.t)
			topic := kafka.Topic(1, smallTopic)
			server, _ := sharedPostgres(w.t)
			old, restored := w.at(server.Database(w.t)), w.at(server.Database(w.t))
			check(w.t, old.box.Migrate(ctx))
			old.add(record(topic, "k", "0"), oversized(topic, "held"), record(topic, "held", "0"))
			stop := old.relay(kafka, outbox.RelayConfig{})
			old.awaitDrained(1, 1)
			stop()
			old.add(record(topic, "k", "1"))

			restore := server.Client(ctx, "psql", restored.address, "--no-psqlrc", "--set", "ON_ERROR_STOP=1")
			restore.Stdin = bytes.NewReader(must(server.Client(ctx, "pg_dump", old.address).Output()))
			must(restore.Output())
			restored.add(record(topic, "k", "2"), record(topic, "held", "1"))
			restored.relay(kafka, outbox.RelayConfig{})
			restored.awaitDrained(1, 2)
			check(w.t, restored.box.Discard(ctx, must(restored.box.Refused(ctx))[0].ID))
			restored.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic), map[string][]string{"k": {"0", "1", "2"}, "held": {"0", "1"}})
		},

		"a claim waits for a rival, and wins if that rolls back": func(w *world[Tx]) {
			ctx, rival := w.t.Context(), w.begin()
			must(w.in.Claim(ctx, rival, "a"))
			var rivalPID int64
			check(w.t, w.driver.In(rival).Query(ctx, sqlbox.Into(&rivalPID), "SELECT pg_backend_pid()"))
			done := make(chan error, 1)
			go func() { done <- inbox.Each(w.in, dataAsID, w.applyOne)(ctx, message{Data: "a"}) }()
			testbed.Eventually(w.t, func() error {
				return differs("waiters", len(w.column(fmt.Sprintf("SELECT query FROM pg_stat_activity WHERE %d = ANY (pg_blocking_pids(pid))", rivalPID))), 1)
			})
			check(w.t, w.driver.Rollback(ctx, rival))
			check(w.t, <-done)
			equal(w.t, "effects", w.effects(), "a")
		},

		"a lost connection is Unavailable, and another service's is not": func(w *world[Tx]) {
			disconnect := func(ctx context.Context, tx Tx) error {
				_, err := w.driver.In(tx).Exec(ctx, "SELECT pg_terminate_backend(pg_backend_pid())")
				return err
			}
			outcome := func(handle func(context.Context, Tx) error) keepup.Outcome {
				return w.outcome(inbox.Each(w.in, inbox.DefaultID, func(ctx context.Context, tx Tx, _ message) error { return handle(ctx, tx) })).Outcome
			}
			equal(w.t, "as it is lost", outcome(disconnect), keepup.OutcomeUnavailable)
			equal(w.t, "at the next statement", outcome(func(ctx context.Context, tx Tx) error {
				_ = disconnect(ctx, tx)
				return w.addEffect(tx, "a")
			}), keepup.OutcomeUnavailable)
			equal(w.t, "at the commit", outcome(func(ctx context.Context, tx Tx) error {
				_ = disconnect(ctx, tx)
				return nil
			}), keepup.OutcomeUnavailable)
			equal(w.t, "another service's", outcome(func(context.Context, Tx) error { return &net.OpError{Op: "dial", Err: errHandler} }), keepup.OutcomeError)
			equal(w.t, "an error that the handler swallowed", outcome(func(ctx context.Context, tx Tx) error {
				_, _ = w.driver.In(tx).Exec(ctx, "SELECT 1/0")
				return nil
			}), keepup.OutcomeError)
		},
	}
}
