package records

import (
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Records visits the data records from one offset up to another, whole, until visit returns false. It decodes
// one at a time, and each is the visitor's to keep. It returns the offset to fetch next, and may stop early.
// Its only error is an *Unreadable, and the offset is then the end of that.
func (s *Scanner) Records(partition *kmsg.FetchResponseTopicPartition, from, to int64, visit func(*kgo.Record) (more bool)) (next int64, err error) {
	var previous []kgo.RecordHeader
	r := reading{Scanner: s, next: from, to: to, mayBlock: true}
	r.take = func(offset, timestampMillis int64) (bool, error) {
		record, err := s.wholeRecord(previous)
		if err != nil {
			return false, err
		}
		record.Partition = partition.Partition
		record.Offset = offset
		record.Timestamp = time.UnixMilli(timestampMillis)
		previous = append(previous[:0], record.Headers[:min(len(record.Headers), sharedNames)]...)
		return visit(record), nil
	}
	return r.run(partition)
}

// sharedNames is how many of a record's header names are compared with those of the record before, to share their memory.
const sharedNames = 64

func (s *Scanner) wholeRecord(previous []kgo.RecordHeader) (*kgo.Record, error) {
	if s.decoded != nil {
		return s.decoded, nil
	}
	if s.left > s.limit {
		return nil, errMalformed
	}
	body := make([]byte, s.left)
	s.left = 0
	if _, err := io.ReadFull(&s.buffered, body); err != nil {
		return nil, errMalformed
	}
	fields := kbin.Reader{Src: body}
	fields.Int8()    // attributes
	fields.Varlong() // timestamp
	fields.Varint()  // offset
	record := &kgo.Record{
		LeaderEpoch: s.batch.PartitionLeaderEpoch,
		Attrs:       kgo.NewRecordAttrs(kgo.RecordAttrsOpts{Transactional: s.batch.Attributes&transactional != 0}),
	}
	record.Key = fields.VarintBytes()
	record.Value = fields.VarintBytes()
	count := int(fields.Varint())
	if count > maxRecordHeaders {
		return nil, errTooManyHeaders
	}
	if count > len(fields.Src) {
		return nil, errMalformed
	}
	if count > 0 {
		record.Headers = make([]kgo.RecordHeader, count)
	}
	for i := range record.Headers {
		header := &record.Headers[i]
		name := fields.VarintBytes()
		if i < len(previous) && previous[i].Key == string(name) {
			header.Key = previous[i].Key
		} else {
			header.Key = string(name)
		}
		header.Value = fields.VarintBytes()
	}
	if !fields.Ok() {
		return nil, errMalformed
	}
	return record, nil
}
