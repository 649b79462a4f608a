package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/logs"
)

const (
	concurrentReads = 4
	// A fetch is sized from the records seen so far, within these.
	leastFetch, mostFetch = 4 << 10, 1 << 20
)

var flagOfBound = map[string]string{"bytes": "--max-mb", "time": "--max-time"}

// Bounds limit a sample. Reading stops at whichever comes first.
type Bounds struct {
	Window, Time time.Duration
	Records      int
	// Bytes counts what is fetched, once it is decompressed.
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
	failed    map[int32]error // by partition
}

// Take samples a topic's latest committed records. A partition that cannot be read is left out, and named.
func Take(ctx context.Context, cluster logs.Cluster, name string, bounds Bounds) (*Sample, error) {
	topic, err := cluster.Measured(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &sampler{cluster: cluster, topic: topic, bounds: bounds, sample: &Sample{Topic: name}, failed: map[int32]error{}}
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
			for next, ok := s.next(timed); ok; next, ok = s.next(timed) {
				s.read(timed, next)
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
	if s.sample.ReadBytes >= s.bounds.Bytes {
		s.sample.StoppedBy = "bytes"
	} else if ctx.Err() != nil {
		s.sample.StoppedBy = "time"
	}
	return s.sample.StoppedBy != ""
}

func (s *sampler) read(ctx context.Context, part slice) {
	reader := s.cluster.Reader(s.topic, part.partition)
	s.mu.Lock()
	defer s.mu.Unlock()
	for from, left := part.from, s.turnBytes; from < part.to && !s.mustStop(ctx); {
		if left <= 0 {
			s.pending = append(s.pending, slice{part.partition, part.round, from, part.to})
			return
		}
		reader.MaxBytes = int32(min(max(min((part.to-from)*s.sample.ReadBytes/max(1, s.fetched), left), leastFetch), mostFetch))
		s.mu.Unlock()
		// The fetch runs to the partition's end, so that all of what it cost is counted.
		records, next, err := reader.Fetch(ctx, from, s.topic.Partitions[part.partition].Stable)
		s.mu.Lock()
		if err != nil {
			if !s.mustStop(ctx) {
				s.failed[part.partition] = err
			}
			return
		}
		left -= s.keep(records, part)
		s.sample.Partitions[part.partition].Covered += min(next, part.to) - from
		from = next
	}
}

// keep copies, so that a slice of a few records does not hold their whole fetch. It returns the bytes of them all.
func (s *sampler) keep(records []*kgo.Record, part slice) (bytes int64) {
	for _, record := range records {
		size := len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			size += len(header.Key) + len(header.Value)
		}
		s.fetched++
		if bytes += int64(size); record.Offset >= part.to {
			continue
		}
		kept := Record{Partition: part.partition, Round: part.round, Bytes: int32(size), Key: slices.Clone(record.Key)}
		if s.bounds.Payloads {
			kept.Value = slices.Clone(record.Value)
			for _, header := range record.Headers {
				kept.Headers = append(kept.Headers, kgo.RecordHeader{Key: header.Key, Value: slices.Clone(header.Value)})
			}
		}
		s.sample.Records = append(s.sample.Records, kept)
	}
	s.sample.ReadBytes += bytes
	return bytes
}

func (s *sampler) result(ctx context.Context) (*Sample, error) {
	s.sample.conclude()
	if len(s.sample.Unread) > 0 {
		why := cmp.Or(s.failed[s.sample.Unread[0]], errors.New("the bound on "+s.sample.StoppedBy+" came first: keepup keys takes a larger "+flagOfBound[s.sample.StoppedBy]))
		if s.sample.Reason = why.Error(); len(s.sample.Records) == 0 {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("no record was read: %w", why))
		}
	}
	// Rounds end in any order, and what follows should not depend on it.
	slices.SortStableFunc(s.sample.Records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Round, b.Round), cmp.Compare(a.Partition, b.Partition))
	})
	return s.sample, ctx.Err()
}
