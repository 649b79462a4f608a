//go:build linux

package bench

import (
	"context"
	"errors"

	"github.com/IBM/sarama"
)

// consumeWithSarama uses a consumer group, which always runs a goroutine per partition.
func consumeWithSarama(ctx context.Context, j job, handle func([]byte)) error {
	config := saramaConfig()
	config.ChannelBufferSize = 4096
	return runSaramaGroup(ctx, j.Brokers, j.Group, j.Topic, config, func(m *sarama.ConsumerMessage) { handle(m.Value) })
}

func saramaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.V4_0_0_0
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	return config
}

// runSaramaGroup rejoins after each rebalance until the context ends, then commits and leaves.
func runSaramaGroup(ctx context.Context, brokers []string, group, topic string, config *sarama.Config, handle saramaHandler) error {
	member, err := sarama.NewConsumerGroup(brokers, group, config)
	if err != nil {
		return err
	}
	for ctx.Err() == nil && err == nil {
		err = member.Consume(ctx, []string{topic}, handle)
	}
	return errors.Join(err, member.Close())
}

// saramaHandler marks each message once it has been handled.
type saramaHandler func(*sarama.ConsumerMessage)

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (handle saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() { // closed when the claim ends
		handle(message)
		session.MarkMessage(message, "")
	}
	return nil
}
