//go:build linux

package bench

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// consumeWithFranzGo is the bare poll loop with automatic commits, or a goroutine per partition for a slow handler.
// Like every peer it reads committed records only, as Keepup does.
func consumeWithFranzGo(ctx context.Context, j job, handle func([]byte)) error {
	options := []kgo.Opt{
		kgo.SeedBrokers(j.Brokers...), kgo.ConsumerGroup(j.Group), kgo.ConsumeTopics(j.Topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	}
	if j.Work > 0 {
		options = append(options, kgo.AutoCommitMarks())
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()

	deliver := func(r *kgo.Record) { handle(r.Value) }
	if j.Work > 0 {
		queue := perPartition(j, func(r *kgo.Record) {
			handle(r.Value)
			client.MarkCommitRecords(r)
		})
		deliver = func(r *kgo.Record) { queue(int(r.Partition), r) }
	}
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		fetches.EachRecord(deliver)
	}
}
