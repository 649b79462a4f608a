package effects_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

const smallTopic = "max.message.bytes=100000"

// oversized is too large for a smallTopic, even compressed.
func oversized(topic, key string) outbox.Record {
	noise := make([]byte, 150_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	return record(topic, key, "big:"+string(noise))
}

func refusalContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"a refused row holds back its own key until it is released": func(w *world[Tx]) {
			ctx, kafka := w.t.Context(), testbed.Kafka(w.t)
			topic, other := kafka.Topic(1, smallTopic), kafka.Topic(1)
			behind, behindValues := numbered(topic, "bad", 1100)
			w.add(slices.Concat([]outbox.Record{record(topic, "bad", "before"), record(topic, "good", "0"), oversized(topic, "bad")}, behind,
				[]outbox.Record{record(topic, "good", "1"), record(other, "bad", "elsewhere")})...)
			reports := make(chan outbox.Refusal, 10)
			stop := w.relay(kafka, outbox.RelayConfig{OnRefused: func(r outbox.Refusal) { reports <- r }})
			w.awaitDrained(1, 1100)
			stop()
			refusal := <-reports
			equal(w.t, "listed", must(w.box.Refused(ctx)), []outbox.Refusal{refusal})
			equal(w.t, "reported", []any{refusal.Topic, string(refusal.Key), refusal.WillRetry, strings.Contains(refusal.Reason, "MESSAGE_TOO_LARGE")},
				[]any{topic, "bad", false, true})

			w.relay(kafka, outbox.RelayConfig{Lease: time.Second}) // the hold outlives the relay that made it
			w.add(record(topic, "bad", "later"), record(topic, "good", "2"))
			w.awaitDrained(1, 1101)
			equal(w.t, "while held", published(w.t, kafka, topic), map[string][]string{"bad": {"before"}, "good": {"0", "1", "2"}})
			equal(w.t, "the same key in another topic", published(w.t, kafka, other), map[string][]string{"bad": {"elsewhere"}})
			w.exec("UPDATE keepup_outbox_held SET created_at = {after $1} WHERE id = $2", -time.Hour.Milliseconds(), refusal.ID)

			check(w.t, w.box.Release(ctx, refusal.ID)) // with nothing fixed
			w.awaitDrained(1, 1101)
			equal(w.t, "its age", must(w.box.Status(ctx)).OldestAge.Truncate(time.Hour), time.Hour)

			must(kafka.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1000000")}}, topic))
			w.add(record(topic, "bad", "last"))
			testbed.Eventually(w.t, func() error { // the broker takes a moment to apply the limit
				_ = w.box.Release(ctx, refusal.ID)
				return differs("unsent", w.unsent(), "0")
			})
			equal(w.t, "released", published(w.t, kafka, topic)["bad"], slices.Concat([]string{"before", "big"}, behindValues, []string{"later", "last"}))
			equal(w.t, "a second release", errors.Is(w.box.Release(ctx, refusal.ID), outbox.ErrNotRefused), true)
		},

		"a discarded row frees its key, and one with no key holds none": func(w *world[Tx]) {
			kafka := testbed.Kafka(w.t)
			topic := kafka.Topic(1, smallTopic)
			w.add(oversized(topic, "k"), record(topic, "k", "0"), oversized(topic, ""), record(topic, "", "free"))
			w.relay(kafka, outbox.RelayConfig{Lease: time.Second})
			w.awaitDrained(2, 1)
			check(w.t, w.box.Discard(w.t.Context(), must(w.box.Refused(w.t.Context()))[0].ID))
			w.awaitDrained(1, 0)
			equal(w.t, "values", published(w.t, kafka, topic), map[string][]string{"k": {"0"}, "": {"free"}})
		},

		"a missing topic holds up no other, and is sent to once it exists": func(w *world[Tx]) {
			kafka := testbed.Kafka(w.t)
			missing, topic := testbed.Name("missing"), kafka.Topic(1)
			records, values := numbered(missing, "k", 600)
			w.add(append(records, record(missing, "j", "0"), record(topic, "k", "0"))...)
			w.relay(kafka, outbox.RelayConfig{Lease: time.Second})
			awaitRecords(w.t, kafka, topic, 1)
			testbed.Eventually(w.t, func() error {
				return differs("retried", slices.ContainsFunc(must(w.box.Refused(w.t.Context())), func(r outbox.Refusal) bool { return r.WillRetry }), true)
			})
			kafka.CreateTopic(missing, 2)
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, missing), map[string][]string{"k": values, "j": {"0"}})
		},

		"Write is all that a relay needs, and a topic without it holds up no other": func(w *world[Tx]) {
			kafka := testbed.Secure(w.t)
			denied, granted := kafka.Topic(1), kafka.Topic(1)
			user := kafka.User(testbed.DescribeTopic(denied), testbed.Grant{Operation: kmsg.ACLOperationWrite, Resource: kmsg.ACLResourceTypeTopic, Name: granted})
			w.add(record(denied, "k", "0"), record(denied, "k", "1"), record(granted, "k", "0"))
			log := &logWatch{phrase: "grant Write on the transactional id"}
			w.relay(kafka, outbox.RelayConfig{Client: user.Options(), Logger: log.logger()})
			testbed.Eventually(w.t, func() error {
				refused := must(w.box.Refused(w.t.Context()))
				return differs("refused as not permitted", len(refused) == 1 && strings.Contains(refused[0].Reason, "AUTHORIZATION"), true)
			})
			w.awaitDrained(1, 1)
			equal(w.t, "values", published(w.t, kafka, granted)["k"], []string{"0"})
			check(w.t, log.check())
		},

		"a row from plain SQL is sent, or set aside if it is damaged": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			const insert = "INSERT INTO keepup_outbox (topic, value, headers) VALUES ($1, $2, $3)"
			w.exec(insert, topic, []byte("damaged"), []byte{0x7e})
			w.exec(insert, "", []byte("no topic"), nil)
			w.exec(insert, topic, []byte("good"), nil)
			w.relay(kafka, outbox.RelayConfig{})
			w.awaitDrained(2, 0)
			equal(w.t, "values", published(w.t, kafka, topic), map[string][]string{"": {"good"}})
		},
	}
}
