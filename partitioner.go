package keepup

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Murmur2Partitioner places keys as Java and franz-go do. It is the default.
//
// All of a topic's producers must use one partitioner, or a key is split over two partitions. For outputs and
// hand-offs, put kgo.RecordPartitioner(partitioner) in Config.Client. The outbox's relay has a field for it.
func Murmur2Partitioner() kgo.Partitioner { return kgo.StickyKeyPartitioner(nil) }

// CRC32Partitioner places keys as librdkafka does, and so Confluent's Python, Go and .NET clients.
func CRC32Partitioner() kgo.Partitioner { return kgo.StickyKeyPartitioner(wire.CRC32Partition) }

// FNV1aPartitioner places keys as Sarama does.
func FNV1aPartitioner() kgo.Partitioner { return kgo.StickyKeyPartitioner(wire.FNV1aPartition) }
