package records

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An envelope holds the start of each header, and the last of the headers that are wanted.
const (
	maxHeaderBytes = 4096
	maxHeaders     = 128
)

// Parts says what to keep of each record.
type Parts struct {
	// KeyBytes and ValueBytes are how much to keep of the start of each.
	KeyBytes, ValueBytes int
	// Header picks headers by name. If it is nil, none is kept.
	Header func(name string) bool
}

// Envelope is the parts of a record that were asked for, so its size is bounded whatever the record's.
type Envelope struct {
	Offset, TimestampMillis int64
	// LeaderEpoch is the epoch in which the record was written. It is negative in the formats from before Kafka 0.11.
	LeaderEpoch int32

	Key, Value []byte // nil when the record has none
	Headers    []kgo.RecordHeader

	// PayloadBytes is the full size of the key, the value and the headers. EncodedBytes adds the record's framing.
	PayloadBytes, EncodedBytes int
}

// Envelopes is Records for a visitor that needs only parts of each record, and does not wait for another scanner.
func (s *Scanner) Envelopes(partition *kmsg.FetchResponseTopicPartition, from, to int64, parts Parts, visit func(Envelope) (more bool)) (next int64, err error) {
	r := reading{Scanner: s, next: from, to: to}
	r.take = func(offset, timestampMillis int64) (bool, error) {
		envelope, err := s.envelope(parts)
		if err != nil {
			return false, err
		}
		envelope.Offset = offset
		envelope.TimestampMillis = timestampMillis
		return visit(envelope), nil
	}
	return r.run(partition)
}

func (s *Scanner) envelope(parts Parts) (Envelope, error) {
	if old := s.decoded; old != nil {
		size := len(old.Key) + len(old.Value)
		return Envelope{
			LeaderEpoch: -1, PayloadBytes: size, EncodedBytes: size + oldFormatFraming,
			Key: startOf(old.Key, parts.KeyBytes), Value: startOf(old.Value, parts.ValueBytes),
		}, nil
	}
	envelope := Envelope{LeaderEpoch: s.batch.PartitionLeaderEpoch, EncodedBytes: s.left + 1}
	r := fieldReader{Scanner: s}
	r.take(1, 0) // attributes
	r.number()   // timestamp
	r.number()   // offset
	r.taken = 0
	envelope.Key = r.take(r.number(), parts.KeyBytes)
	envelope.Value = r.take(r.number(), parts.ValueBytes)
	count := r.number()
	if count > maxRecordHeaders {
		return Envelope{}, errTooManyHeaders
	}
	for ; count > 0 && !r.bad; count-- {
		name := string(r.take(r.number(), maxHeaderBytes))
		if parts.Header == nil || !parts.Header(name) {
			r.take(r.number(), 0)
			continue
		}
		if len(envelope.Headers) == maxHeaders {
			envelope.Headers[0] = kgo.RecordHeader{}
			envelope.Headers = envelope.Headers[1:]
		}
		envelope.Headers = append(envelope.Headers, kgo.RecordHeader{Key: name, Value: r.take(r.number(), maxHeaderBytes)})
	}
	if r.bad {
		return Envelope{}, errMalformed
	}
	envelope.PayloadBytes = r.taken
	return envelope, nil
}

// startOf copies, so that the rest can be freed.
func startOf(field []byte, size int) []byte {
	return slices.Clone(field[:min(len(field), size)])
}

// fieldReader reads the fields of the record being visited, and never past its end.
type fieldReader struct {
	*Scanner
	bad   bool
	taken int // bytes of fields, kept or not
}

func (r *fieldReader) ReadByte() (byte, error) {
	if r.left == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	r.left--
	return r.buffered.ReadByte()
}

func (r *fieldReader) number() int64 {
	number, err := binary.ReadVarint(r)
	r.bad = r.bad || err != nil
	return number
}

// take consumes a field and returns its start. A negative size stands for null.
func (r *fieldReader) take(size int64, keep int) []byte {
	if r.bad = r.bad || size > int64(r.left); r.bad || size < 0 {
		return nil
	}
	r.left -= int(size)
	r.taken += int(size)
	kept := make([]byte, min(int(size), keep))
	_, readErr := io.ReadFull(&r.buffered, kept)
	_, skipErr := r.buffered.Discard(int(size) - len(kept))
	r.bad = readErr != nil || skipErr != nil
	return kept
}
