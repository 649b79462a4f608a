package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/records"
)

const (
	concurrentReads = 4
	// A fetch is sized from the records seen so far, within these.
	leastFetch, mostFetch = 4 << 10, 1 << 20
	// Only the start of a longer key or value is kept. JSON takes some twenty times its size to decode.
	maxKeyBytes, maxValueBytes = 64 << 10, 4 << 20
	// What a sampled record and each of its headers take in memory, besides their data.
	recordOverhead, headerOverhead = 96, 40
)

var flagOfBound = map[string]string{"bytes": "--max-mb", "time": "--max-time"}

// Bounds limit a sample. Reading stops at whichever comes first.
type Bounds struct {
	Window, Time time.Duration
	Records      int
	// Bytes bounds both what is read, once it is decompressed, and what the sample holds in memory.
	Bytes int64
	// Payloads keeps values and headers, to try other keys on.
	Payloads bool
}

// DefaultBounds give shares to within about a point.
func DefaultBounds() Bounds {
	return Bounds{Window: time.Hour, Time: 20 * time.Second, Records: 100_000, Bytes: 256e6}
}

type sampler struct {
	cluster logs.Cluster
	topic   *logs.Topic
	bounds  Bounds

	mu      sync.Mutex
	sample  *Sample
	pending []slice
	// turnBytes is what a slice may fetch before the others get a turn, so that large records leave none unread.
	turnBytes int64
	fetched   int64           // records, with those outside the slices
	heldBytes int64           // by the sample, in memory
	failed    map[int32]error // by partition
	// unreadable has the batches that were passed over, by partition and end.
	unreadable map[batchEnd]*records.Unreadable
}

type batchEnd struct {
	partition int32
	offset    int64
}

// Take samples a topic's latest committed records. A partition that cannot be read is left out, and named.
func Take(ctx context.Context, cluster logs.Cluster, name string, bounds Bounds) (*Sample, error) {
	topic, err := cluster.Measured(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &sampler{cluster: cluster, topic: topic, bounds: bounds, sample: &Sample{Topic: name}, failed: map[int32]error{}, unreadable: map[batchEnd]*records.Unreadable{}}
	if err := s.findWindow(ctx); err != nil {
		return nil, err
	}
	// The same log gives the same sample, so that two runs can be compared.
	s.pending = planSlices(s.sample.Partitions, bounds.Records, rand.New(rand.NewPCG(1, 2)))
	s.turnBytes = max(1, bounds.Bytes/int64(2*fewestRounds*len(topic.Partitions)))
	timed, cancel := context.WithTimeout(ctx, bounds.Time)
	defer cancel()
	var reading sync.WaitGroup
	for range concurrentReads {
		reading.Go(func() {
			reader := cluster.Reader(topic, 0)
			for next, ok := s.next(timed); ok; next, ok = s.next(timed) {
				s.read(timed, reader, next)
			}
		})
	}
	reading.Wait()
	return s.result(ctx)
}

func (s *sampler) next(ctx context.Context) (slice, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.pending) > 0 && !s.mustStop(ctx) {
		next := s.pending[0]
		if s.pending = s.pending[1:]; s.failed[next.partition] == nil {
			return next, true
		}
	}
	return slice{}, false
}

// mustStop is asked, with mu held, only when there is more to read.
func (s *sampler) mustStop(ctx context.Context) bool {
	if s.sample.StoppedBy == "" && ctx.Err() != nil {
		s.sample.StoppedBy = "time"
	}
	return s.sample.StoppedBy != ""
}

// read gives a slice one turn, and puts back what is left of it.
func (s *sampler) read(ctx context.Context, reader *logs.Reader, part slice) {
	reader.MoveTo(s.topic, part.partition)
	parts := records.Parts{KeyBytes: maxKeyBytes}
	if s.bounds.Payloads {
		parts.ValueBytes = maxValueBytes
		parts.Header = func(string) bool { return true }
	}
	for left := s.turnBytes; left > 0; {
		reader.MaxBytes = s.fetchSize(part, left)
		var decoded int64
		covered := part.to
		// The fetch runs to the partition's end, so that all of what it cost is counted.
		next, err := reader.FetchEnvelopes(ctx, part.from, s.topic.Partitions[part.partition].Stable, parts, func(record records.Envelope, sentBytes int) bool {
			if !s.take(record, part) {
				covered = min(covered, record.Offset)
				return false
			}
			decoded += int64(record.EncodedBytes)
			wanted := record.Offset+1 < part.to && decoded < left
			return wanted || decoded < int64(sentBytes)
		})
		if !s.advance(ctx, &part, min(next, covered), err) {
			return
		}
		left -= decoded
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, part)
}

func (s *sampler) fetchSize(part slice, most int64) int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	expected := (part.to - part.from) * s.sample.ReadBytes / max(1, s.fetched)
	return int32(min(max(min(expected, most), leastFetch), mostFetch))
}

// take counts a record, and keeps it if it is in the slice. It refuses one that would pass the bound on bytes.
func (s *sampler) take(record records.Envelope, part slice) bool {
	var held int
	if record.Offset < part.to {
		held = recordOverhead + len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			held += headerOverhead + len(header.Key) + len(header.Value)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sample.ReadBytes+int64(record.EncodedBytes) > s.bounds.Bytes || s.heldBytes+int64(held) > s.bounds.Bytes {
		s.sample.StoppedBy = "bytes"
		return false
	}
	s.fetched++
	s.sample.ReadBytes += int64(record.EncodedBytes)
	s.heldBytes += int64(held)
	if record.Offset >= part.to {
		return true
	}
	kept := Record{Partition: part.partition, Round: part.round, Bytes: int32(record.PayloadBytes), Key: record.Key}
	if s.bounds.Payloads {
		kept.Value = record.Value
		kept.Headers = record.Headers
	}
	s.sample.Records = append(s.sample.Records, kept)
	return true
}

// advance moves the start of a slice past what one fetch has read, and reports whether to read more of it.
func (s *sampler) advance(ctx context.Context, part *slice, next int64, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	covered := next
	if batch, unreadable := errors.AsType[*records.Unreadable](err); unreadable {
		covered = min(covered, batch.From)
		if batch.From < part.to {
			s.noteUnreadable(part.partition, batch)
		}
	} else if err != nil {
		if !s.mustStop(ctx) {
			s.failed[part.partition] = err
		}
		return false
	}
	s.sample.Partitions[part.partition].Covered += covered - part.from
	part.from = next
	return part.from < part.to && !s.mustStop(ctx)
}

// noteUnreadable is called with mu held. Several slices can meet one batch, each from an offset of its own.
func (s *sampler) noteUnreadable(partition int32, batch *records.Unreadable) {
	end := batchEnd{partition, batch.To}
	if known := s.unreadable[end]; known == nil || batch.From < known.From {
		s.unreadable[end] = batch
	}
}

// whyUnread explains a partition of which nothing was read.
func (s *sampler) whyUnread(partition int32) error {
	if err := s.failed[partition]; err != nil {
		return err
	}
	if s.sample.StoppedBy != "" {
		return errors.New("the bound on " + s.sample.StoppedBy + " came first: keepup keys takes a larger " + flagOfBound[s.sample.StoppedBy])
	}
	return s.firstUnreadable(func(end batchEnd) bool { return end.partition == partition })
}

// firstUnreadable names the first of the unreadable batches that are picked. It is nil if there is none.
func (s *sampler) firstUnreadable(pick func(batchEnd) bool) error {
	ends := slices.SortedFunc(maps.Keys(s.unreadable), func(a, b batchEnd) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
	})
	i := slices.IndexFunc(ends, pick)
	if i < 0 {
		return nil
	}
	return fmt.Errorf("%s/%d: %w", s.topic.Name, ends[i].partition, s.unreadable[ends[i]])
}

func (s *sampler) result(ctx context.Context) (*Sample, error) {
	s.sample.conclude()
	s.sample.UnreadableBatches = len(s.unreadable)
	s.sample.FirstUnreadable = s.firstUnreadable(func(batchEnd) bool { return true })
	if len(s.sample.Unread) > 0 {
		why := s.whyUnread(s.sample.Unread[0])
		s.sample.Reason = why.Error()
		if len(s.sample.Records) == 0 {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("no record was read: %w", why))
		}
	}
	// Rounds end in any order, and what follows should not depend on it.
	slices.SortStableFunc(s.sample.Records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Round, b.Round), cmp.Compare(a.Partition, b.Partition))
	})
	return s.sample, ctx.Err()
}
