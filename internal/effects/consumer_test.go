package effects_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

func text(_ context.Context, value []byte) (string, error) { return string(value), nil }

// consume reads a topic of one partition in a new group until it has committed n records.
func (w *world[Tx]) consume(kafka *testbed.Cluster, topic string, n int64, handler keepup.Handler) {
	w.t.Helper()
	group, stop := w.startConsumer(kafka, topic, handler, keepup.Observer{})
	defer stop()
	testbed.Eventually(w.t, func() error {
		commits, _ := kafka.Committed(group, topic) // an error shows as no commit
		return differs("commit", commits[0], n)
	})
}

func (w *world[Tx]) startConsumer(kafka *testbed.Cluster, topic string, handler keepup.Handler, observer keepup.Observer) (group string, stop func()) {
	group = testbed.Name("group")
	return group, background(w.t, must(keepup.New(keepup.Config{
		Brokers: kafka.Brokers, Group: group, CommitInterval: 20 * time.Millisecond, Logger: w.logger(), Observers: []keepup.Observer{observer},
		Routes: []keepup.Route{{Topic: topic, Handler: handler}},
	})).Run)
}

// outcome is how a consumer judges a handler's first result. The record goes through a real one, as verdicts are opaque.
func (w *world[Tx]) outcome(handle func(context.Context, message) error) keepup.HandledEvent {
	kafka := testbed.Fake(w.t)
	topic := kafka.Topic(1)
	kafka.Produce(&kgo.Record{Topic: topic, Value: []byte("a")})
	first := make(chan keepup.HandledEvent, 1)
	var once sync.Once
	_, stop := w.startConsumer(kafka, topic, keepup.Each(text, handle),
		keepup.Observer{OnHandled: func(e keepup.HandledEvent) { once.Do(func() { first <- e }) }})
	defer stop()
	testbed.Eventually(w.t, func() error { return differs("calls", len(first), 1) })
	return <-first
}

func consumerContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"an outage is Unavailable and a bad record is not": func(w *world[Tx]) {
			bad := inbox.Each(w.in, inbox.DefaultID, func(ctx context.Context, tx Tx, _ message) error {
				_, err := w.driver.In(tx).Exec(ctx, "INSERT INTO keepup_versions VALUES ('inbox', 1)")
				return err
			})
			equal(w.t, "a broken constraint", w.outcome(bad).Outcome, keepup.OutcomeError)
			equal(w.t, "no id header", w.outcome(inbox.Each(w.in, inbox.HeaderID[string]("id"), w.applyOne)).Outcome, keepup.OutcomePermanent)
			w.exec("DROP TABLE keepup_inbox")
			equal(w.t, "a missing table", w.outcome(bad).Outcome, keepup.OutcomeUnavailable)
			w.close()
			equal(w.t, "no database", w.outcome(bad).Outcome, keepup.OutcomeUnavailable)
		},

		"a handler that spends its time or its transaction fails, and pauses nothing": func(w *world[Tx]) {
			late, cancel := context.WithDeadline(w.t.Context(), time.Time{})
			defer cancel()
			open, ended := w.begin(), w.begin()
			check(w.t, w.driver.Rollback(w.t.Context(), ended))
			ours := func(ctx context.Context, tx Tx) []error {
				return []error{
					w.box.Add(ctx, tx, record("orders", "k", "v")), errorOf(w.in.Claim(ctx, tx, "a")),
					errorOf(w.in.ClaimAll(ctx, tx, []string{"a"})), errorOf(w.in.FinishJob(ctx, tx, new(inbox.Job))),
				}
			}
			errs := slices.Concat(ours(late, open), ours(w.t.Context(), ended))
			if w.driver.Dialect.Remote { // there, a statement that fails spoils the transaction
				spoiled := w.begin()
				says(w.t, errorOf(w.driver.In(spoiled).Exec(w.t.Context(), "SELECT 1/0")), "division")
				errs = append(errs, ours(w.t.Context(), spoiled)...)
			}
			equal(w.t, "failures", slices.Contains(errs, nil), false)
			// A verdict on any of them would decide the whole.
			equal(w.t, "outcome", w.outcome(func(context.Context, message) error { return errors.Join(errs...) }).Outcome, keepup.OutcomeError)
		},

		"a BatchError keeps its verdict when it is wrapped": func(w *world[Tx]) {
			failing := func(result error) error {
				return inbox.Batch(w.in, dataAsID, func(context.Context, Tx, []message) error {
					return fmt.Errorf("ship: %w", keepup.BatchError{0: result})
				})(w.t.Context(), messages("a"))
			}
			causes := []error{keepup.Unavailable(errHandler, time.Hour)}
			if !w.driver.Dialect.Remote {
				causes = append(causes, fmt.Errorf("insert: %w", errors.New("database or disk is full (13)")))
			}
			for _, cause := range causes {
				err := failing(cause)
				equal(w.t, cause.Error(), w.outcome(func(context.Context, message) error { return err }).Outcome, keepup.OutcomeUnavailable)
			}
		},

		"resends and replays are skipped, and records with copied headers are not": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			w.add(record(topic, "k", "sent"))
			w.relay(kafka, outbox.RelayConfig{})
			resend := awaitRecords(w.t, kafka, topic, 1)[0]
			copied := func(key, value string) *kgo.Record {
				return &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value), Headers: resend.Headers}
			}
			origin := keepup.Origin{TopicID: must(kafka.Admin.ListTopics(w.t.Context(), topic))[topic].ID, Offset: 1}
			replayed := func(r *kgo.Record) *kgo.Record {
				r.Headers = slices.Concat(r.Headers, []kgo.RecordHeader{
					{Key: "keepup-replay-topic", Value: []byte(topic)}, {Key: "keepup-replay-group", Value: []byte{}},
					{Key: "keepup-replay-origin", Value: []byte(origin.String())}, {Key: "keepup-replay-count", Value: []byte("1")},
				})
				return r
			}
			plain := func() *kgo.Record { return &kgo.Record{Topic: topic, Value: []byte("plain")} }
			kafka.Produce(plain(), replayed(plain()), copied("k", "sent"), replayed(copied("k", "sent")), copied("x", "copy1"), copied("x", "copy2"))
			w.consume(kafka, topic, 7, keepup.Each(text, inbox.Each(w.in, inbox.DefaultID, w.applyOne)))
			equal(w.t, "effects", w.effects(), "copy1 copy2 plain sent")
		},

		"a resend is skipped after a hand-off, which takes no other record along": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic, slow := kafka.Topic(1), kafka.Topic(1)
			w.add(record(topic, "k", "long"), record(topic, "j", "quick"))
			w.relay(kafka, outbox.RelayConfig{})
			sent := awaitRecords(w.t, kafka, topic, 2)[0]
			kafka.Produce(&kgo.Record{Topic: topic, Key: sent.Key, Value: sent.Value, Headers: sent.Headers})
			w.consume(kafka, topic, 3, keepup.Batch(text, inbox.Batch(w.in, inbox.DefaultID, func(ctx context.Context, tx Tx, batch []message) error {
				if long := slices.IndexFunc(batch, func(m message) bool { return m.Data == "long" }); long >= 0 {
					return keepup.BatchError{long: keepup.HandOff(slow)}
				}
				return w.applyAll(ctx, tx, batch)
			})))
			equal(w.t, "handed off", len(awaitRecords(w.t, kafka, slow, 2)), 2)
			w.consume(kafka, slow, 2, keepup.Each(text, inbox.Each(w.in, inbox.DefaultID, w.applyOne)))
			equal(w.t, "effects", w.effects(), "long quick")
		},

		"a record handed off twice is one job, finished once": func(w *world[Tx]) {
			ctx, kafka := w.t.Context(), testbed.Fake(w.t)
			topic := kafka.Topic(1)
			headers := []kgo.RecordHeader{{Key: "trace", Value: []byte{0, 255}}}
			kafka.Produce(&kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte{}, Headers: headers}, &kgo.Record{Topic: topic, Key: []byte("k")})
			w.consume(kafka, topic, 2, w.in.JobHandler())
			w.consume(kafka, topic, 2, w.in.JobHandler())

			first, second := must(w.in.TakeJob(ctx, time.Hour)), must(w.in.TakeJob(ctx, time.Millisecond))
			equal(w.t, "the first job", []any{first.Topic, first.Key, first.Value, first.Headers, first.Attempt}, []any{topic, []byte("k"), []byte{}, headers, 1})
			equal(w.t, "a tombstone", second.Value, nil)
			var again *inbox.Job
			testbed.Eventually(w.t, func() error {
				again = must(w.in.TakeJob(ctx, time.Hour))
				return differs("it is due again", again != nil, true)
			})
			equal(w.t, "the job whose lease ran out", []any{again.ID, again.Attempt}, []any{second.ID, 2})
			equal(w.t, "no job is due", must(w.in.TakeJob(ctx, time.Hour)) == nil, true)
			w.commit(func(tx Tx) error {
				says(w.t, errorOf(w.in.FinishJob(ctx, tx, nil)), "job is nil")
				return nil
			})
			for i, job := range []*inbox.Job{first, second, again} {
				w.commit(func(tx Tx) error { return differs(fmt.Sprint("finish ", i), must(w.in.FinishJob(ctx, tx, job)), i < 2) })
			}
		},

		"a record handed off twice through the outbox takes effect once": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			from, to := kafka.Topic(1), kafka.Topic(1)
			kafka.Produce(&kgo.Record{Topic: from, Value: []byte("a")}, &kgo.Record{Topic: from, Value: []byte("b")})
			w.consume(kafka, from, 2, w.box.HandOffHandler(to))
			w.consume(kafka, from, 2, w.box.HandOffHandler(to))
			w.relay(kafka, outbox.RelayConfig{})
			w.consume(kafka, to, 4, keepup.Batch(text, inbox.Batch(w.in, inbox.DefaultID, w.applyAll)))
			equal(w.t, "effects", w.effects(), "a b")
		},
	}
}
