//go:build linux

package bench

import (
	"context"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// consumeWithKafkaGo uses a group Reader with periodic commits: the default waits for the broker after every message.
func consumeWithKafkaGo(ctx context.Context, j job, handle func([]byte)) error {
	reader := kafkago.NewReader(kafkago.ReaderConfig{
		Brokers: j.Brokers, GroupID: j.Group, Topic: j.Topic, IsolationLevel: kafkago.ReadCommitted,
		CommitInterval: time.Second, MaxBytes: 10e6, QueueCapacity: 4096,
		MaxWait: 2 * time.Second, // Close waits for it
	})
	defer reader.Close()

	process := func(m kafkago.Message) {
		handle(m.Value)
		_ = reader.CommitMessages(ctx, m) // only queues, and fails only once the run is over
	}
	deliver := process
	if j.Work > 0 {
		queue := perPartition(j, process)
		deliver = func(m kafkago.Message) { queue(m.Partition, m) }
	}
	for {
		message, err := reader.FetchMessage(ctx)
		if err != nil {
			return err
		}
		deliver(message)
	}
}
