package records

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An envelope holds the start of each field, and the last of a record's headers.
const (
	maxFieldBytes = 4096
	maxHeaders    = 128
)

// Envelope is a record without its value.
type Envelope struct {
	Offset, TimestampMillis int64

	Key     []byte // nil when the record has none
	Headers []kgo.RecordHeader
}

// Envelopes visits the data records from one offset up to another, and returns the offset to fetch next.
func (s *Scanner) Envelopes(partition *kmsg.FetchResponseTopicPartition, from, to int64, visit func(Envelope)) (next int64, err error) {
	var malformed error
	next, err = s.Scan(partition, from, func(offset, timestampMillis int64) int64 {
		if offset >= to {
			return Stop
		}
		var envelope Envelope
		if envelope, malformed = s.envelope(); malformed != nil {
			to = offset
			return Stop
		}
		envelope.Offset, envelope.TimestampMillis = offset, timestampMillis
		visit(envelope)
		return offset + 1
	})
	return min(next, to), cmp.Or(malformed, err)
}

func (s *Scanner) envelope() (Envelope, error) {
	if s.decoded != nil {
		return Envelope{Key: s.decoded.Key}, nil
	}
	r := fieldReader{Scanner: s}
	r.take(1, 0) // attributes
	r.number()   // timestamp
	r.number()   // offset
	envelope := Envelope{Key: r.take(r.number(), maxFieldBytes)}
	r.take(r.number(), 0) // value
	for count := r.number(); count > 0 && !r.bad; count-- {
		key := r.take(r.number(), maxFieldBytes)
		envelope.Headers = append(envelope.Headers, kgo.RecordHeader{Key: string(key), Value: r.take(r.number(), maxFieldBytes)})
		envelope.Headers = envelope.Headers[max(0, len(envelope.Headers)-maxHeaders):]
	}
	if r.bad {
		return Envelope{}, errMalformed
	}
	return envelope, nil
}

// fieldReader reads the fields of the record being visited, and never past its end.
type fieldReader struct {
	*Scanner
	bad bool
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
	kept := make([]byte, min(int(size), keep))
	_, readErr := io.ReadFull(&r.buffered, kept)
	_, skipErr := r.buffered.Discard(int(size) - len(kept))
	r.bad = readErr != nil || skipErr != nil
	return kept
}
