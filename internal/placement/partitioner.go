// Package placement knows where Kafka's clients put a key, and works out from records which of them a topic's producers use.
package placement

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Partitioner is a client's default way from a key to a partition.
type Partitioner string

// The partitioners.
const (
	Murmur2 Partitioner = "murmur2" // Java, franz-go
	CRC32   Partitioner = "crc32"   // librdkafka
	FNV1a   Partitioner = "fnv1a"   // Sarama, kafka-go
	Unknown Partitioner = "unknown"
)

// Known lists the partitioners that can place a key, the commonest first.
var Known = [...]Partitioner{Murmur2, CRC32, FNV1a}

// It keeps state only for records without a key.
var java = kgo.StickyKeyPartitioner(nil).ForTopic("")

// Partition places a key that is not null. Unknown places it as Java does.
func (p Partitioner) Partition(key []byte, partitions int32) int32 {
	switch p {
	case CRC32:
		return int32(wire.CRC32Partition(key, int(partitions)))
	case FNV1a:
		return int32(wire.FNV1aPartition(key, int(partitions)))
	default:
		return int32(java.Partition(&kgo.Record{Key: key}, int(partitions)))
	}
}
