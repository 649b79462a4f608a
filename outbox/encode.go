package outbox

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Places in a record batch of Kafka's format 2.
const (
	lengthAt      = 8
	afterLength   = 12
	checksumAt    = 17
	afterChecksum = 21
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// encode returns a parcel as one record batch. Every try has the same sequence number, by which the broker knows a repeat.
func (p *producer) encode(parcel *parcel, topicID [16]byte) []byte {
	size := 0
	for _, r := range parcel.rows {
		size += r.size
	}
	records := make([]byte, 0, size)
	var scratch []byte
	for i, r := range parcel.rows {
		record := kmsg.Record{OffsetDelta: int32(i), Key: r.record.Key, Value: r.record.Value, Headers: r.stampedHeaders(topicID)}
		// A record starts with its length. Left at zero that takes one byte, which is replaced here.
		scratch = record.AppendTo(scratch[:0])
		records = append(binary.AppendVarint(records, int64(len(scratch)-1)), scratch[1:]...)
	}
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2,
		FirstTimestamp: parcel.madeAt.UnixMilli(), MaxTimestamp: parcel.madeAt.UnixMilli(),
		ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch, FirstSequence: p.identity.sequences[parcel.to],
		LastOffsetDelta: int32(len(parcel.rows) - 1), NumRecords: int32(len(parcel.rows)), Records: records,
	}
	if compressor, ok := p.client.OptValue(kgo.WithCompressor).(kgo.Compressor); ok {
		var flags []kgo.CompressFlag
		if p.beforeZstd {
			flags = append(flags, kgo.CompressDisableZstd)
		}
		if packed, codec := compressor.Compress(new(bytes.Buffer), records, flags...); packed != nil && len(packed) < len(records) {
			batch.Records = packed
			batch.Attributes = int16(codec)
		}
	}
	data := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(data[lengthAt:], uint32(len(data)-afterLength))
	binary.BigEndian.PutUint32(data[checksumAt:], crc32.Checksum(data[afterChecksum:], castagnoli))
	return data
}
