package effects_test

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

func outboxContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"what commits is published byte for byte": func(w *world[Tx]) {
			kafka := testbed.Kafka(w.t)
			topic := kafka.Topic(1)
			err := w.driver.Transact(w.t.Context(), func(tx Tx) error {
				return errors.Join(w.box.Add(w.t.Context(), tx, record(topic, "k", "rolled back")), errHandler)
			})
			equal(w.t, "it rolled back", errors.Is(err, errHandler), true)
			want := []outbox.Record{
				{Topic: topic},
				{Topic: topic, Key: []byte{}, Value: []byte{}},
				{Topic: topic, Key: []byte("\x00\xff'"), Value: []byte("\\x00\x00"), Headers: []kgo.RecordHeader{
					{Key: "a", Value: []byte{0}}, {Key: "a"}, {Key: "", Value: []byte{}},
				}},
			}
			w.add(want...)
			w.add()
			w.relay(kafka, outbox.RelayConfig{})
			w.awaitDrained(0, 0)
			var got []outbox.Record
			for _, r := range awaitRecords(w.t, kafka, topic, len(want)) {
				got = append(got, outbox.Record{Topic: topic, Key: r.Key, Value: r.Value, Headers: append([]kgo.RecordHeader(nil), r.Headers[:len(r.Headers)-2]...)})
			}
			equal(w.t, "records", got, want)
		},

		"a forwarded id is replaced": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			w.add(record(topic, "k", "0"))
			w.relay(kafka, outbox.RelayConfig{})
			copied := outbox.Record{Topic: topic, Key: []byte("k"), Headers: awaitRecords(w.t, kafka, topic, 1)[0].Headers}
			w.add(copied, copied)
			ids := map[string]int{}
			for _, r := range awaitRecords(w.t, kafka, topic, 3) {
				ids[idOf(r)]++
				equal(w.t, "headers", len(r.Headers), 2)
			}
			equal(w.t, "ids", len(ids), 3)
		},

		"keys keep their order over many rounds": func(w *world[Tx]) {
			kafka := testbed.Kafka(w.t)
			topic := kafka.Topic(3)
			w.relay(kafka, outbox.RelayConfig{})
			long, longValues := numbered(topic, "one transaction", 1300)
			short, shortValues := numbered(topic, "many", 20)
			w.add(long...)
			for _, r := range short {
				w.add(r)
			}
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic), map[string][]string{"one transaction": longValues, "many": shortValues})
		},

		"large rows go in smaller rounds": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			topic := kafka.Topic(1)
			records, values := numbered(topic, "k", 20)
			for _, r := range records {
				w.add(record(topic, "k", string(r.Value)+":"+strings.Repeat("x", 999_000)))
			}
			w.relay(kafka, outbox.RelayConfig{})
			w.awaitDrained(0, 0)
			equal(w.t, "values", published(w.t, kafka, topic)["k"], values)
		},

		"each topic has its partitioner": func(w *world[Tx]) {
			kafka := testbed.Fake(w.t)
			usual, special := kafka.Topic(7), kafka.Topic(7)
			w.add(record(usual, "123456789", "v"), record(special, "123456789", "v"))
			w.relay(kafka, outbox.RelayConfig{Partitioner: keepup.FNV1aPartitioner(), TopicPartitioners: map[string]kgo.Partitioner{special: keepup.CRC32Partitioner()}})
			// The published check values of the two hashes. Sarama reads its own as signed, and drops the sign.
			equal(w.t, "FNV-1a", awaitRecords(w.t, kafka, usual, 1)[0].Partition, (1<<32-0xbb86b11c)%7)
			equal(w.t, "CRC32", awaitRecords(w.t, kafka, special, 1)[0].Partition, 0xcbf43926%7)
		},

		"the status gives the oldest row's age": func(w *world[Tx]) {
			equal(w.t, "empty", must(w.box.Status(w.t.Context())), outbox.Status{})
			w.add(record("orders", "k", "old"))
			w.exec("UPDATE keepup_outbox SET created_at = {after $1}", -time.Hour.Milliseconds())
			w.add(record("orders", "k", "new"))
			equal(w.t, "age", must(w.box.Status(w.t.Context())).OldestAge.Truncate(time.Hour), time.Hour)
		},

		"a bad record fails Add with the cause": func(w *world[Tx]) {
			for want, bad := range map[string]outbox.Record{
				`record 1: "" is not a topic name`:    {},
				`record 1: "a b" is not a topic name`: {Topic: "a b"},
				"raise MaxRecordBytes":                {Topic: "orders", Value: slices.Repeat([]byte{1}, 1_000_001)},
			} {
				w.commit(func(tx Tx) error {
					says(w.t, w.box.Add(w.t.Context(), tx, record("orders", "k", "good"), bad), want)
					return nil
				})
			}
			equal(w.t, "rows", w.unsent(), "0")
		},
	}
}
