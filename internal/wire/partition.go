package wire

import (
	"hash/crc32"
	"hash/fnv"
)

// CRC32Partition places a key as librdkafka does.
func CRC32Partition(key []byte, partitions int) int {
	return int(crc32.ChecksumIEEE(key) % uint32(partitions))
}

// FNV1aPartition places a key as Sarama and kafka-go do. They read the hash as signed, and drop the sign.
func FNV1aPartition(key []byte, partitions int) int {
	hash := fnv.New32a()
	hash.Write(key)
	place := int(int32(hash.Sum32())) % partitions
	return max(place, -place)
}
