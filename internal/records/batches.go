package records

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// inflatedPerCall is where the reading of one response stops, between two batches. A response's own
// size bounds nothing, as a few kilobytes can inflate to the limit.
const inflatedPerCall = 16 << 20

// maxRecordHeaders is the most that a readable record has. An empty header takes 2 bytes in a batch, and 40 in memory.
const maxRecordHeaders = 250_000

// maxRefusals bounds the unreadable batches that a scanner remembers.
const maxRefusals = 1000

var errTooManyHeaders = errors.New("it has more than 250,000 headers")

// Unreadable is a batch, or a part of one, whose records cannot be had. The offsets after it can still be read.
type Unreadable struct {
	// From is its first offset, and To the one after its last.
	From, To int64
	Cause    error
}

// Offsets gives them as "7" or "7-9", both ends included.
func (u *Unreadable) Offsets() string {
	if u.To == u.From+1 {
		return fmt.Sprint(u.From)
	}
	return fmt.Sprint(u.From, "-", u.To-1)
}

func (u *Unreadable) Error() string {
	noun := "offsets"
	if u.To == u.From+1 {
		noun = "offset"
	}
	return fmt.Sprintf("the batch at %s %s is unreadable: %v", noun, u.Offsets(), u.Cause)
}

// reading is one pass over a response for whole records or envelopes.
type reading struct {
	*Scanner
	next, to int64
	inflated int64
	stopped  bool
	// mayBlock says that take can wait for other readers, so it must not run under the lock of large decoders.
	mayBlock bool
	// take reads the record being visited. Its error makes that record unreadable.
	take func(offset, timestampMillis int64) (more bool, err error)
}

// run returns the offset to fetch next. Its only error is an *Unreadable, and the offset is then the end of that.
func (r *reading) run(partition *kmsg.FetchResponseTopicPartition) (next int64, err error) {
	from := r.next
	if from >= r.to {
		return r.to, nil
	}
	if partition.ErrorCode == kerr.CorruptMessage.Code {
		return r.giveUp(from+1, errors.New("the broker finds its log corrupt there"))
	}
	aborts := newAborts(partition.AbortedTransactions)
	data := partition.RecordBatches
	for r.next < r.to && !r.stopped && (r.inflated < inflatedPerCall || r.next == from) {
		size := FirstBatchSize(data)
		if size == 0 || size > len(data) {
			break // the broker cuts the last batch short at the byte cap
		}
		end, err := r.readBatch(data[:size], data[size:], aborts)
		if err != nil {
			return r.giveUp(end, err)
		}
		data = data[size:]
	}
	return min(r.next, r.to), nil
}

// giveUp passes over the offsets up to an end, and over at least one.
func (r *reading) giveUp(end int64, cause error) (int64, error) {
	if r.next >= r.to {
		return r.to, nil
	}
	end = min(max(end, r.next+1), r.to)
	return end, &Unreadable{From: r.next, To: end, Cause: cause}
}

// readBatch moves next on. With an error, the offsets from next up to the end that it returns are unreadable.
func (r *reading) readBatch(raw, rest []byte, aborts *aborts) (end int64, err error) {
	if len(raw) > magicAt && raw[magicAt] < 2 {
		return r.readMessageSet(raw)
	}
	batch, err := parseBatch(raw)
	end = batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
	if err != nil {
		// The damage may be in the batch's own count of offsets, so the start of the next is better evidence.
		if FirstBatchSize(rest) > 0 && baseOffset(rest) > batch.FirstOffset {
			end = baseOffset(rest)
		}
		if batch.Magic == 2 && end <= r.next {
			return 0, nil
		}
		return end, err
	}
	if aborts.hide(&batch, end-1) || end <= r.next || batch.NumRecords == 0 {
		r.next = max(r.next, end)
		return 0, nil
	}
	r.next = max(r.next, batch.FirstOffset)
	if r.next >= r.to {
		return 0, nil
	}
	defer r.begin(&batch, !r.mayBlock)()
	stream, size, err := r.openReadable(&batch)
	if err != nil {
		return end, err
	}
	r.inflated += size
	r.limit = int(size)

	var refusal error
	_, err = r.visitRecords(stream, r.next, func(offset, timestampMillis int64) int64 {
		refusal = r.visit(offset, timestampMillis)
		if refusal != nil || r.stopped {
			return Stop
		}
		return r.next
	})
	if refusal != nil {
		return r.next + 1, refusal
	}
	if err != nil {
		return end, err
	}
	if !r.stopped {
		r.next = max(r.next, end) // compaction keeps a batch's last offset after removing that record
	}
	return 0, nil
}

// batchIdentity tells one batch from any other.
type batchIdentity struct {
	firstOffset int64
	length, crc int32
}

// openReadable remembers the batches that it refuses. A sample meets one many times, and each refusal can inflate 64 MiB.
func (s *Scanner) openReadable(batch *kmsg.RecordBatch) (stream io.Reader, size int64, err error) {
	identity := batchIdentity{batch.FirstOffset, batch.Length, batch.CRC}
	if err := s.refused[identity]; err != nil {
		return nil, 0, err
	}
	stream, size, err = s.openMeasured(batch.Records, codecOf(batch))
	if err != nil {
		if len(s.refused) == maxRefusals {
			clear(s.refused)
		}
		s.refused[identity] = err
	}
	return stream, size, err
}

// visit leaves next at the record if it is unreadable, and otherwise after it.
func (r *reading) visit(offset, timestampMillis int64) error {
	r.next = offset
	if offset >= r.to {
		r.stopped = true
		return nil
	}
	more, err := r.take(offset, timestampMillis)
	if err != nil {
		return err
	}
	r.next++
	r.stopped = !more
	return nil
}

func (r *reading) readMessageSet(raw []byte) (end int64, err error) {
	decoded, next := r.decodeMessageSet(raw, r.next)
	if decoded.Err != nil {
		return baseOffset(raw) + 1, decoded.Err // these formats give a set the offset of its last record
	}
	defer r.release()
	for _, record := range decoded.Records {
		r.decoded = record
		r.inflated += int64(len(record.Key) + len(record.Value))
		if err := r.visit(record.Offset, record.Timestamp.UnixMilli()); err != nil || r.stopped {
			return 0, err
		}
	}
	r.next = max(r.next, next)
	return 0, nil
}

func baseOffset(data []byte) int64 { return int64(binary.BigEndian.Uint64(data)) }

func codecOf(batch *kmsg.RecordBatch) kgo.CompressionCodecType {
	return kgo.CompressionCodecType(batch.Attributes & codecMask)
}
