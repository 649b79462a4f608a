package effects_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

func schemaContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"replicas can migrate at once": func(w *world[Tx]) {
			w = w.at(w.create(w.t))
			var replicas sync.WaitGroup
			errs := make([]error, 4)
			for i := range errs {
				replicas.Go(func() { errs[i] = errors.Join(w.in.Migrate(w.t.Context()), w.box.Migrate(w.t.Context())) })
			}
			replicas.Wait()
			check(w.t, errors.Join(errs...))
			equal(w.t, "versions", w.column("SELECT name || version FROM keepup_versions ORDER BY 1"), []string{"inbox-files2", "inbox1", "outbox-files2", "outbox1"})
		},

		"missing or newer tables are named with the fix": func(w *world[Tx]) {
			ctx, empty := w.t.Context(), w.at(w.create(w.t))
			var log strings.Builder
			config := outbox.RelayConfig{Brokers: testbed.Fake(w.t).Brokers, Logger: slog.New(slog.NewTextHandler(&log, nil))}
			w.exec("UPDATE keepup_versions SET version = 99")
			for want, errs := range map[string][]error{
				"call Migrate": {
					must(outbox.NewRelay(empty.box, config)).Run(ctx),
					inbox.Each(empty.in, dataAsID, empty.applyOne)(ctx, message{Data: "a"}),
					empty.driver.Transact(ctx, func(tx Tx) error { return empty.box.Add(ctx, tx, record("orders", "k", "v")) }),
				},
				"upgrade Keepup": {must(outbox.NewRelay(w.box, config)).Run(ctx), w.in.Migrate(ctx), w.box.Migrate(ctx)},
			} {
				for _, err := range errs {
					says(w.t, err, want)
				}
				equal(w.t, "a relay that ends logs "+want, strings.Contains(log.String(), want), true)
			}
		},

		"a dump of version 1 is migrated and used": func(w *world[Tx]) {
			w = w.at(w.create(w.t))
			ctx := w.t.Context()
			must(w.driver.Pool.Exec(ctx, string(must(os.ReadFile("testdata/tables-v1."+w.driver.Dialect.Name+".sql")))))
			check(w.t, errors.Join(w.in.Migrate(ctx), w.box.Migrate(ctx)))
			equal(w.t, "new ids", w.claimAll(w.in, "order-1", "\xff", "order-2"), []bool{false, false, true})
			equal(w.t, "old ids pruned", must(w.in.Prune(ctx)), 2)
			headers := []kgo.RecordHeader{{Key: "a", Value: []byte("b")}, {Key: "n"}}
			job := must(w.in.TakeJob(ctx, time.Hour))
			equal(w.t, "the job", []any{job.ID, job.Topic, job.Key, job.Value, job.Headers, job.Attempt},
				[]any{"order-1", "orders", []byte("k"), []byte(nil), headers, 1})
			w.commit(func(tx Tx) error { return differs("finished", must(w.in.FinishJob(ctx, tx, job)), true) })

			status, written := must(w.box.Status(ctx)), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			equal(w.t, "status", []any{(time.Since(written) - status.OldestAge).Round(time.Hour), status.Refused, status.Relaying},
				[]any{time.Duration(0), int64(1), false})
			equal(w.t, "refused", must(w.box.Refused(ctx)), []outbox.Refusal{{ID: "id-1", Topic: "orders", Key: []byte("h"), Reason: "MESSAGE_TOO_LARGE"}})
			w.add(record("orders", "h", "4"))
			kafka := testbed.Fake(w.t)
			kafka.CreateTopic("orders", 1)
			w.relay(kafka, outbox.RelayConfig{Lease: time.Second})
			w.awaitDrained(1, 2)
			equal(w.t, "headers", awaitRecords(w.t, kafka, "orders", 1)[0].Headers, append(headers,
				kgo.RecordHeader{Key: "keepup-outbox-id", Value: []byte("id-2")},
				kgo.RecordHeader{Key: "keepup-outbox-for", Value: fmt.Appendf(nil, "orders/%x/8254c329a92850f6", [16]byte(must(kafka.Admin.ListTopics(ctx, "orders"))["orders"].ID))}))
			check(w.t, w.box.Release(ctx, "id-1"))
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, "orders"), map[string][]string{"k": {"2"}, "h": {"1", "3", "4"}})
		},
	}
}
