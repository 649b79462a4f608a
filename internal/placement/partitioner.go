// Package placement knows where Kafka's clients put a key, and works out from records which of them a topic's producers use.
package placement

import (
	"hash/crc32"
	"hash/fnv"

	"github.com/twmb/franz-go/pkg/kgo"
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

var (
	// It keeps state only for records without a key.
	java   = kgo.StickyKeyPartitioner(nil).ForTopic("")
	sarama = kgo.SaramaCompatHasher(func(key []byte) uint32 {
		sum := fnv.New32a()
		sum.Write(key)
		return sum.Sum32()
	})
)

// Partition places a key that is not null. Unknown places it as Java does.
func (p Partitioner) Partition(key []byte, partitions int32) int32 {
	switch p {
	case CRC32:
		return int32(crc32.ChecksumIEEE(key) % uint32(partitions))
	case FNV1a:
		return int32(sarama(key, int(partitions)))
	default:
		return int32(java.Partition(&kgo.Record{Key: key}, int(partitions)))
	}
}
