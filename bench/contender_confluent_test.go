//go:build linux && cgo

package bench

import (
	"context"
	"strings"
	"sync"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// consumeWithConfluent is librdkafka's poll loop, or a goroutine per partition for a slow handler.
func consumeWithConfluent(ctx context.Context, j job, handle func([]byte)) error {
	consumer, err := confluent.NewConsumer(&confluent.ConfigMap{
		"bootstrap.servers":        strings.Join(j.Brokers, ","),
		"group.id":                 j.Group,
		"auto.offset.reset":        "earliest",
		"isolation.level":          "read_committed",
		"enable.auto.offset.store": j.Work == 0,
		"fetch.queue.backoff.ms":   10, // the default idles for a second whenever the queue has filled
	})
	if err != nil {
		return err
	}
	var storing sync.WaitGroup
	defer func() {
		storing.Wait()
		_ = consumer.Close()
	}()
	if err := consumer.Subscribe(j.Topic, nil); err != nil {
		return err
	}

	deliver := func(m *confluent.Message) { handle(m.Value) }
	if j.Work > 0 {
		queue := perPartition(j, func(m *confluent.Message) {
			defer storing.Done()
			handle(m.Value)
			_, _ = consumer.StoreMessage(m) // fails only after a rebalance, and the group has one member
		})
		deliver = func(m *confluent.Message) {
			storing.Add(1)
			queue(int(m.TopicPartition.Partition), m)
		}
	}
	for ctx.Err() == nil {
		switch event := consumer.Poll(100).(type) {
		case *confluent.Message:
			deliver(event)
		case confluent.Error:
			return event
		}
	}
	return nil
}
