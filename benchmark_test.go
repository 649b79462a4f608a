package keepup_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// BenchmarkTransform copies a backlog of 100-byte records with the default settings, from the first call to the last commit.
func BenchmarkTransform(b *testing.B) {
	const records, partitions = 1_000_000, 12
	kafka := testbed.Dedicated(b, testbed.ApacheOptions{Heap: "1g", Optimized: true})
	in, out := kafka.Topic(partitions), kafka.Topic(partitions)
	backlog := make([]*kgo.Record, records)
	for i := range backlog {
		key := i % 10_000
		backlog[i] = &kgo.Record{Topic: in, Partition: int32(key % partitions), Key: fmt.Append(nil, key), Value: incompressible(100)}
	}
	kafka.Produce(backlog...)

	for b.Loop() {
		ctx, stop := context.WithCancel(b.Context())
		began := sync.OnceValue(time.Now)
		commits, transactions := map[keepup.TopicPartition]int64{}, 0
		consumer, err := keepup.New(keepup.Config{
			Brokers: kafka.Brokers, Group: testbed.Name("group"), Logger: slog.New(slog.DiscardHandler),
			Routes: []keepup.Route{{Topic: in, Handler: keepup.Transform(keepup.Raw, func(_ context.Context, m message) ([]keepup.Output, error) {
				began()
				return []keepup.Output{{Topic: out, Key: m.Key, Value: m.Data}}, nil
			})}},
			Observers: []keepup.Observer{{OnCommit: func(e keepup.CommitEvent) {
				maps.Copy(commits, e.Offsets)
				var total int64
				for _, offset := range commits {
					total += offset
				}
				if transactions++; total == records && ctx.Err() == nil {
					took := time.Since(began())
					b.Logf("%.0f records/s, in %d transactions of %s", records/took.Seconds(), transactions, (took / time.Duration(transactions)).Round(time.Millisecond))
					stop()
				}
			}}},
		})
		if err == nil {
			err = consumer.Run(ctx)
		}
		if stop(); err != nil {
			b.Fatal(err)
		}
	}
}
