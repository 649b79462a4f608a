// Package records finds offsets and timestamps in a raw fetch response.
//
// franz-go's decoder inflates a whole batch and allocates every record in it.
// Lag needs a few bytes of one record, so this package streams instead: its
// memory does not depend on how many records a batch holds.
package records

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The layout that every batch format shares, and the attribute bits of format 2.
const (
	lengthAt   = 8
	prefixSize = 12 // base offset and length
	magicAt    = 16
	crcFrom    = 21

	codecMask     = 0b111
	logAppendTime = 1 << 3
	transactional = 1 << 4
	control       = 1 << 5
)

// Stop is what a Visit returns to end the scan.
const Stop = math.MaxInt64

// Visit receives the first data record at or after the wanted offset, and
// returns the next offset wanted. A missing timestamp is negative.
type Visit func(offset, timestampMillis int64) (next int64)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("malformed record")
)

// Scanner holds decoders for reuse. One goroutine may use it at a time.
type Scanner struct {
	inflater
	buffered bufio.Reader
	left     int         // unread bytes of the record being visited
	decoded  *kgo.Record // the record being visited, in the old formats
}

// NewScanner returns a scanner that leaves the formats which cannot be streamed to whole.
func NewScanner(whole kgo.Decompressor) *Scanner {
	return &Scanner{inflater: inflater{whole: whole}}
}

// FirstBatchSize returns the size of the response's first batch, or 0 without one.
func FirstBatchSize(data []byte) int {
	if len(data) <= magicAt {
		return 0
	}
	return prefixSize + int(binary.BigEndian.Uint32(data[lengthAt:])&math.MaxInt32)
}

// Scan visits data records, passing over markers and aborted records. It
// returns the offset to fetch next: nothing wanted lies before it.
func (s *Scanner) Scan(partition *kmsg.FetchResponseTopicPartition, want int64, visit Visit) (next int64, err error) {
	aborts := newAborts(partition.AbortedTransactions)
	for data := partition.RecordBatches; want != Stop; {
		size := FirstBatchSize(data)
		if size == 0 || size > len(data) {
			break // the broker cuts the last batch short at the byte cap
		}
		if data[magicAt] < 2 {
			want, err = s.scanMessageSet(data[:size], want, visit)
		} else {
			want, err = s.scanBatch(data[:size], aborts, want, visit)
		}
		if err != nil {
			return want, err
		}
		data = data[size:]
	}
	return want, nil
}

func (s *Scanner) scanBatch(raw []byte, aborts *aborts, want int64, visit Visit) (int64, error) {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(raw); err != nil || batch.Magic != 2 {
		return want, errors.New("malformed batch")
	}
	if uint32(batch.CRC) != crc32.Checksum(raw[crcFrom:], castagnoli) {
		return want, errors.New("corrupt batch: its checksum is wrong")
	}
	last := batch.FirstOffset + int64(batch.LastOffsetDelta)
	if aborts.hide(&batch, last) || last < want || batch.NumRecords == 0 {
		return max(want, last+1), nil
	}
	stream, err := s.open(batch.Records, kgo.CompressionCodecType(batch.Attributes&codecMask))
	if err != nil {
		return want, fmt.Errorf("decompress: %w", err)
	}
	s.buffered.Reset(stream)
	defer s.release()
	for range batch.NumRecords {
		size, offsetDelta, timeDelta, err := peekRecord(&s.buffered)
		if err != nil {
			return want, err
		}
		s.left = size
		if offset := batch.FirstOffset + offsetDelta; offset >= want {
			timestamp := batch.FirstTimestamp + timeDelta
			if batch.Attributes&logAppendTime != 0 {
				timestamp = batch.MaxTimestamp
			}
			if want = visit(offset, timestamp); want > last {
				break
			}
		}
		if _, err := s.buffered.Discard(s.left); err != nil {
			return want, fmt.Errorf("%w: %w", errMalformed, err)
		}
	}
	// Compaction keeps a batch's last offset after removing that record.
	return max(want, last+1), nil
}

// peekRecord consumes a record's length and looks at the fields that follow it.
func peekRecord(r *bufio.Reader) (size int, offsetDelta, timeDelta int64, err error) {
	length, err := binary.ReadVarint(r)
	if err != nil {
		return 0, 0, 0, fmt.Errorf("%w: %w", errMalformed, err)
	}
	if length < 3 || length > math.MaxInt32 {
		return 0, 0, 0, errMalformed
	}
	head, err := r.Peek(int(min(length, 1+binary.MaxVarintLen64+binary.MaxVarintLen32)))
	if err != nil {
		return 0, 0, 0, fmt.Errorf("%w: %w", errMalformed, err)
	}
	timeDelta, n := binary.Varint(head[1:]) // after one byte of attributes
	if n <= 0 {
		return 0, 0, 0, errMalformed
	}
	offsetDelta, n = binary.Varint(head[1+n:])
	if n <= 0 {
		return 0, 0, 0, errMalformed
	}
	return int(length), offsetDelta, timeDelta, nil
}

// scanMessageSet reads the formats from before Kafka 0.11, which 2.x and 3.x brokers may still hold.
func (s *Scanner) scanMessageSet(raw []byte, want int64, visit Visit) (int64, error) {
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: want},
		&kmsg.FetchResponseTopicPartition{RecordBatches: raw}, s.whole, nil)
	for _, record := range decoded.Records {
		if record.Offset >= want {
			s.decoded = record
			want = visit(record.Offset, record.Timestamp.UnixMilli())
		}
	}
	s.decoded = nil
	return max(want, next), decoded.Err
}

// release lets go of the response, which may be large.
func (s *Scanner) release() {
	s.buffered.Reset(nil)
	s.source.Reset(nil)
}
