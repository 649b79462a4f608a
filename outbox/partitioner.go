package outbox

import "github.com/twmb/franz-go/pkg/kgo"

type partitionerByTopic struct {
	topics map[string]kgo.Partitioner
	others kgo.Partitioner
}

func (p partitionerByTopic) ForTopic(topic string) kgo.TopicPartitioner {
	if chosen := p.topics[topic]; chosen != nil {
		return chosen.ForTopic(topic)
	}
	return p.others.ForTopic(topic)
}
