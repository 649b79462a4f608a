//go:build linux

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

const (
	deadLetters    = 1_000_000
	deadPartitions = 12
	deadRuns       = 5
)

func init() { roles["copy"] = bareCopy }

// BenchmarkDeadLetters times keepup dlt list and replay, as fresh processes, against a bare franz-go copy of the same topic.
func BenchmarkDeadLetters(b *testing.B) {
	kafka := testbed.Dedicated(b, testbed.ApacheOptions{Heap: "1g", Optimized: true})
	binary, broker := buildKeepup(b), kafka.Brokers[0]
	topic := kafka.Topic(deadPartitions)
	dlt := topic + "-dlt"
	kafka.CreateTopic(dlt, deadPartitions)
	kafka.Commit("shipping", topic, 0)
	fillDeadLetters(b, kafka, topic, dlt)

	seconds, megabytes := map[string][]float64{}, map[string][]float64{}
	for run := range deadRuns + 1 {
		copyTo := kafka.Topic(deadPartitions)
		for _, c := range []struct {
			name, want string
			args       []string
		}{
			{"copy", "", slices.Concat([]string{"env", roleVariable + "=copy"}, roleCommand(b, "copy", broker, dlt, copyTo, strconv.Itoa(deadLetters)).Args)},
			{"list", "1,000,000 outstanding", []string{binary, "dlt", "list", dlt, "-b", broker}},
			{"replay", "Replayed 1,000,000 of", []string{binary, "dlt", "replay", dlt, "--execute", "-b", broker}},
		} {
			got := runMetered(b, c.args...)
			if !strings.Contains(string(got.stdout), c.want) {
				b.Fatalf("%s printed %s", c.name, got.stdout)
			}
			if run > 0 { // the first warms the broker for all
				seconds[c.name], megabytes[c.name] = append(seconds[c.name], got.seconds), append(megabytes[c.name], got.megabytes)
			}
		}
		if _, err := kafka.Admin.DeleteTopics(b.Context(), copyTo, ledger.TopicFor(dlt)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(0, "ns/op")
	for name := range seconds {
		b.ReportMetric(median(seconds[name]), name+"-s")
		b.ReportMetric(slices.Max(megabytes[name]), name+"-MB")
		if name != "copy" {
			b.ReportMetric(median(seconds["copy"])/median(seconds[name]), name+"-speed/copy")
		}
	}
}

// fillDeadLetters writes what our library would for orders of 300 bytes, half of them random.
func fillDeadLetters(b *testing.B, kafka *testbed.Cluster, topic, dlt string) {
	producer := kafka.Client()
	var first kgo.FirstErrPromise
	byKey := kgo.StickyKeyPartitioner(nil).ForTopic("")
	for i := range int64(deadLetters) {
		record := &kgo.Record{Topic: dlt, Key: fmt.Append(nil, "cus-", i%50_000), Value: []byte(strings.Repeat(`{"item":"book"}`, 20))}
		_, _ = rand.Read(record.Value[:150])
		partition := int32(byKey.Partition(record, deadPartitions))
		record.Headers = wire.DeadLetterHeaders([]kgo.RecordHeader{{Key: "trace", Value: []byte(rand.Text())}}, wire.DeadLetter{
			Topic: topic, Group: "shipping", Partition: partition, Partitions: deadPartitions, Offset: i, Attempts: 4,
			ErrorType: "*url.Error", Error: fmt.Sprintf("POST /carriers/%c/parcels/%d: 502 Bad Gateway", 'a'+i%5, i),
			Origin: wire.Origin{TopicID: [16]byte{1}, Partition: partition, Offset: i},
		})
		producer.Produce(b.Context(), record, first.Promise())
	}
	if err := first.Err(); err != nil {
		b.Fatal(err)
	}
}

// bareCopy reads once and writes once, with franz-go's defaults and no transaction.
func bareCopy(args []string) error {
	broker, from, to := args[0], args[1], args[2]
	left, err := strconv.Atoi(args[3])
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(from), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	var first kgo.FirstErrPromise
	for ctx := context.Background(); left > 0; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			client.Produce(ctx, &kgo.Record{Topic: to, Partition: record.Partition, Key: record.Key, Value: record.Value, Headers: record.Headers}, first.Promise())
			left--
		}
	}
	return first.Err()
}
