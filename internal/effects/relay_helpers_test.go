package effects_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

// record has no key if key is empty.
func record(topic, key, value string) outbox.Record {
	r := outbox.Record{Topic: topic, Value: []byte(value)}
	if key != "" {
		r.Key = []byte(key)
	}
	return r
}

// numbered returns n records for one key, and their values.
func numbered(topic, key string, n int) (records []outbox.Record, values []string) {
	for i := range n {
		records, values = append(records, record(topic, key, fmt.Sprint(i))), append(values, fmt.Sprint(i))
	}
	return records, values
}

func (w *world[Tx]) add(records ...outbox.Record) {
	w.t.Helper()
	w.commit(func(tx Tx) error { return w.box.Add(w.t.Context(), tx, records...) })
}

// relay runs one that polls often. With the default lease no test machine is slow enough to cause a repeat.
func (w *world[Tx]) relay(kafka *testbed.Cluster, config outbox.RelayConfig) (stop func()) {
	config.Brokers, config.PollInterval, config.Logger = kafka.Brokers, 10*time.Millisecond, cmp.Or(config.Logger, w.logger())
	return background(w.t, must(outbox.NewRelay(w.box, config)).Run)
}

// awaitDrained waits until every row is sent but for these numbers.
func (w *world[Tx]) awaitDrained(refused, held int64) {
	w.t.Helper()
	testbed.Eventually(w.t, func() error {
		s := must(w.box.Status(w.t.Context()))
		return differs("refused, held, unsent", []any{s.Refused, s.Held, w.unsent()}, []any{refused, held, fmt.Sprint(refused + held)})
	})
}

// unsent counts both tables in one snapshot, as rows move between them.
func (w *world[Tx]) unsent() string {
	return w.column("SELECT CAST((SELECT count(*) FROM keepup_outbox) + (SELECT count(*) FROM keepup_outbox_held) AS text)")[0]
}

// awaitRecords waits for a topic to hold at least n records, and returns all that it holds.
func awaitRecords(t *testing.T, kafka *testbed.Cluster, topic string, n int) (records []*kgo.Record) {
	t.Helper()
	total := 0
	testbed.Eventually(t, func() error {
		ends, err := kafka.Admin.ListEndOffsets(t.Context(), topic)
		total = 0
		for _, end := range ends[topic] {
			total += int(end.Offset)
		}
		if err == nil && total < n {
			err = fmt.Errorf("%s has %d of %d records", topic, total, n)
		}
		return cmp.Or(err, ends.Error())
	})
	client := kafka.Client(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	for len(records) < total {
		records = append(records, client.PollFetches(ctx).Records()...)
		check(t, ctx.Err())
	}
	return records
}

// published returns each key's values in the order of their first copies, cut at a colon.
func published(t *testing.T, kafka *testbed.Cluster, topic string) map[string][]string {
	t.Helper()
	values, seen := map[string][]string{}, map[string]bool{}
	for _, r := range awaitRecords(t, kafka, topic, 0) {
		if id := idOf(r); !seen[id] {
			seen[id] = true
			value, _, _ := strings.Cut(string(r.Value), ":")
			values[string(r.Key)] = append(values[string(r.Key)], value)
		}
	}
	return values
}

func idOf(r *kgo.Record) string {
	return string(r.Headers[slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == outbox.IDHeader })].Value)
}
