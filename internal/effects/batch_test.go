package effects_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// runRoute consumes a topic of one partition until n records are committed.
func (w *world[Tx]) runRoute(kafka *testbed.Cluster, route keepup.Route, n int64, observer keepup.Observer) {
	w.t.Helper()
	group := testbed.Name("group")
	defer background(w.t, must(keepup.New(keepup.Config{
		Brokers: kafka.Brokers, Group: group, CommitInterval: 20 * time.Millisecond, Logger: w.logger(),
		Observers: []keepup.Observer{observer}, Routes: []keepup.Route{route},
	})).Run)()
	testbed.Eventually(w.t, func() error {
		commits, _ := kafka.Committed(group, route.Topic) // an error shows as no commit
		return differs("commit", commits[0], n)
	})
}

// produceHundred writes the values 00 to 99 in one batch, each under a key of its own.
func produceHundred(kafka *testbed.Cluster, topic string) (values []string) {
	var records []*kgo.Record
	for i := range 100 {
		values = append(values, fmt.Sprintf("%02d", i))
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(values[i]), Value: []byte(values[i])})
	}
	kafka.ProduceBatch(kgo.NoCompression(), records...)
	return values
}

func holds(batch []message, value string) bool {
	return slices.ContainsFunc(batch, func(m message) bool { return m.Data == value })
}

func batchContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"one bad row in a hundred costs a few calls, and no other record an attempt": func(w *world[Tx]) {
			kafka := testbed.Kafka(w.t)
			topic := kafka.Topic(1)
			values := produceHundred(kafka, topic)
			var calls, failures atomic.Int64
			handle := inbox.Batch(w.in, inbox.DefaultID, func(ctx context.Context, tx Tx, batch []message) error {
				calls.Add(1)
				if err := w.applyAll(ctx, tx, batch); err != nil || !holds(batch, "37") {
					return err
				}
				return keepup.Permanent(errHandler)
			})
			w.runRoute(kafka, keepup.Route{Topic: topic, BatchSize: 100, Handler: keepup.Batch(text, handle)}, 100,
				keepup.Observer{OnHandled: func(e keepup.HandledEvent) {
					if e.Outcome == keepup.OutcomePermanent {
						failures.Add(1)
					}
				}})
			equal(w.t, "effects", w.effects(), strings.Join(slices.Delete(values, 37, 38), " "))
			equal(w.t, "the dead letter", string(awaitRecords(w.t, kafka, topic+"-dlt", 1)[0].Value), "37")
			if calls.Load() > 20 || failures.Load() != 1 {
				w.t.Errorf("%d calls and %d failed attempts, want at most 20 and 1", calls.Load(), failures.Load())
			}
		},

		"a batch that is split keeps its partition's order": func(w *world[Tx]) {
			kafka := testbed.Kafka(w.t)
			topic := kafka.Topic(1)
			values := produceHundred(kafka, topic)
			w.exec("CREATE TABLE ledger (place integer, name text)")
			var mu sync.Mutex
			place := 0
			handle := inbox.Batch(w.in, inbox.DefaultID, func(ctx context.Context, tx Tx, batch []message) error {
				mu.Lock()
				defer mu.Unlock()
				for i, m := range batch {
					if m.Data == "37" && m.Attempt < 3 {
						return fmt.Errorf("book: %w", keepup.BatchError{i: errHandler})
					}
					place++
					if _, err := w.driver.In(tx).Exec(ctx, w.driver.Dialect.SQL("INSERT INTO ledger VALUES ($1, $2)"), place, m.Data); err != nil {
						return err
					}
				}
				return nil
			})
			w.runRoute(kafka, keepup.Route{
				Topic: topic, BatchSize: 100, Order: keepup.ByPartition, Retry: keepup.Retry{Backoff: time.Millisecond}, Handler: keepup.Batch(text, handle),
			}, 100, keepup.Observer{})
			equal(w.t, "the ledger", w.column("SELECT name FROM ledger ORDER BY place"), values)
		},

		"a batch acknowledges only what was committed": func(w *world[Tx]) {
			for name, c := range map[string]struct {
				id     func(message) (string, error)
				result error
			}{
				"error":      {dataAsID, errHandler},
				"BatchError": {dataAsID, keepup.BatchError{0: errHandler}},
				"no id":      {func(m message) (string, error) { return m.Data, map[string]error{"c": errHandler}[m.Data] }, nil},
			} {
				w.exec("DELETE FROM effects")
				err := inbox.Batch(must(inbox.New(w.inboxDB, inbox.Config{Group: name})), c.id, func(ctx context.Context, tx Tx, batch []message) error {
					check(w.t, w.applyAll(ctx, tx, batch))
					if holds(batch, "c") {
						return c.result
					}
					return nil
				})(w.t.Context(), messages("a", "b", "c", "d"))
				some, _ := errors.AsType[keepup.BatchError](err)
				equal(w.t, name+": failed", slices.Sorted(maps.Keys(some)), []int{2, 3})
				equal(w.t, name+": outcome", keepup.OutcomeOf(err), keepup.OutcomeError)
				equal(w.t, name+": effects", w.effects(), "a b")
			}
		},

		"an outage or a time-out is not searched for a bad record": func(w *world[Tx]) {
			for name, fail := range map[string]func(cancel func()) error{
				"outage": func(func()) error { return keepup.Unavailable(errHandler, 0) },
				"time-out": func(cancel func()) error {
					cancel()
					return errHandler
				},
			} {
				ctx, cancel := context.WithCancel(w.t.Context())
				calls := 0
				err := inbox.Batch(w.in, dataAsID, func(context.Context, Tx, []message) error {
					calls++
					return fail(cancel)
				})(ctx, messages("a", "b", "c", "d"))
				cancel()
				equal(w.t, name+": calls, and whether the whole batch failed", []any{calls, errors.Is(err, errHandler)}, []any{1, true})
			}
		},
	}
}
