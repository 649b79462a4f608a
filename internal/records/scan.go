// Package records reads offsets, timestamps and records from a raw fetch response.
//
// franz-go's decoder inflates a whole batch and allocates every record in it.
// This package streams instead: its memory does not depend on how far a batch
// inflates, or on how many records it holds.
package records

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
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
	// oldFormatFraming is the least that a record takes in the formats from before Kafka 0.11.
	oldFormatFraming = 26

	codecMask     = 0b111
	logAppendTime = 1 << 3
	transactional = 1 << 4
	control       = 1 << 5
)

// maxScannedBytes bounds the time that Scan spends inflating one batch.
const maxScannedBytes = 1 << 30

// Stop is what a Visit returns to end the scan.
const Stop = math.MaxInt64

// Visit receives the first data record at or after the wanted offset, and
// returns the next offset wanted. A missing timestamp is negative.
type Visit func(offset, timestampMillis int64) (next int64)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	errMalformed = errors.New("a record is malformed")
)

// Scanner holds decoders for reuse. One goroutine may use it at a time.
type Scanner struct {
	inflater
	buffered bufio.Reader
	batch    *kmsg.RecordBatch // being read
	limit    int               // its inflated size, where that was measured
	left     int               // unread bytes of the record being visited
	decoded  *kgo.Record       // the record being visited, in the old formats
	refused  map[batchIdentity]error
}

// NewScanner returns a scanner that leaves the formats which cannot be streamed to whole.
func NewScanner(whole kgo.Decompressor) *Scanner {
	return &Scanner{inflater: inflater{whole: whole}, refused: map[batchIdentity]error{}}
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

// parseBatch returns what it could read of the batch's header, even with an error.
func parseBatch(raw []byte) (kmsg.RecordBatch, error) {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(raw); err != nil || batch.Magic != 2 {
		return batch, errors.New("it is corrupt: its header is malformed")
	}
	if uint32(batch.CRC) != crc32.Checksum(raw[crcFrom:], castagnoli) {
		return batch, errors.New("it is corrupt: its checksum is wrong")
	}
	return batch, nil
}

func (s *Scanner) scanBatch(raw []byte, aborts *aborts, want int64, visit Visit) (int64, error) {
	batch, err := parseBatch(raw)
	if err != nil {
		return want, fmt.Errorf("its batch is unreadable: %w", err)
	}
	last := batch.FirstOffset + int64(batch.LastOffsetDelta)
	if aborts.hide(&batch, last) || last < want || batch.NumRecords == 0 {
		return max(want, last+1), nil
	}
	defer s.begin(&batch, true)()
	stream, err := s.open(batch.Records, codecOf(&batch))
	if err != nil {
		return want, fmt.Errorf("its batch is unreadable: %w", explainInflation(err))
	}
	limited := &io.LimitedReader{R: stream, N: maxScannedBytes}
	want, err = s.visitRecords(limited, want, visit)
	if err != nil && limited.N == 0 {
		return want, fmt.Errorf("its batch is unreadable: it inflates to more than %d MiB", maxScannedBytes>>20)
	}
	if err != nil {
		return want, err
	}
	// Compaction keeps a batch's last offset after removing that record.
	return max(want, last+1), nil
}

// begin makes a batch the one being read, until end is called. With inTurn, a large decoder waits for any other to end.
func (s *Scanner) begin(batch *kmsg.RecordBatch, inTurn bool) (end func()) {
	s.batch = batch
	large := needsLargeDecoder(batch.Records, codecOf(batch))
	if large && inTurn {
		largeDecoder.Lock()
	}
	return func() {
		s.release()
		if large {
			s.zstd = nil
		}
		if large && inTurn {
			largeDecoder.Unlock()
		}
	}
}

// visitRecords goes through the inflated records of the batch being read, and returns the offset wanted next.
func (s *Scanner) visitRecords(stream io.Reader, want int64, visit Visit) (int64, error) {
	batch := s.batch
	last := batch.FirstOffset + int64(batch.LastOffsetDelta)
	s.buffered.Reset(stream)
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
	return want, nil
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
	decoded, next := s.decodeMessageSet(raw, want)
	for _, record := range decoded.Records {
		if record.Offset >= want {
			s.decoded = record
			want = visit(record.Offset, record.Timestamp.UnixMilli())
		}
	}
	s.decoded = nil
	return max(want, next), decoded.Err
}

func (s *Scanner) decodeMessageSet(raw []byte, from int64) (decoded kgo.FetchPartition, next int64) {
	const smallest = magicAt + 2 // franz-go passes over anything shorter without a word
	if len(raw) < smallest {
		return kgo.FetchPartition{Err: errors.New("it is corrupt: its header is malformed")}, from
	}
	defer s.release()
	return kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from},
		&kmsg.FetchResponseTopicPartition{RecordBatches: raw}, messageSetInflater{&s.inflater}, nil)
}

// release lets go of the response, which may be large.
func (s *Scanner) release() {
	s.batch = nil
	s.decoded = nil
	s.buffered.Reset(nil)
	s.source.Reset(nil)
}
