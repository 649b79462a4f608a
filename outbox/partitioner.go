package outbox

import (
	"hash/crc32"
	"hash/fnv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Murmur2 places keys as Java and franz-go do.
func Murmur2() kgo.Partitioner { return kgo.StickyKeyPartitioner(nil) }

// CRC32 places keys as librdkafka does, and so Confluent's Python, Go and .NET clients.
func CRC32() kgo.Partitioner {
	return kgo.StickyKeyPartitioner(func(key []byte, partitions int) int {
		return int(int64(crc32.ChecksumIEEE(key)) % int64(partitions))
	})
}

// FNV1a places keys as Sarama does.
func FNV1a() kgo.Partitioner {
	return kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(func(key []byte) uint32 {
		hash := fnv.New32a()
		hash.Write(key)
		return hash.Sum32()
	}))
}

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
