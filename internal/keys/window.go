package keys

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// findWindow picks the offsets to sample, which cover the same time in every partition.
func (s *sampler) findWindow(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 4*s.cluster.Timeout)
	defer cancel()
	now := time.Now().UnixMilli()
	since := max(0, now-s.bounds.Window.Milliseconds())
	recent, firstAt, err := s.spansSince(ctx, since)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(recent, func(span Span) bool { return span.size() > 0 }) {
		for _, p := range s.topic.Partitions {
			s.sample.Partitions = append(s.sample.Partitions, Span{From: p.Start, To: p.Stable})
		}
		return nil
	}
	if held := s.heldSince(recent, firstAt); held > since && held <= now {
		since = held
		if recent, _, err = s.spansSince(ctx, since); err != nil {
			return err
		}
	}
	s.sample.Partitions, s.sample.WindowSeconds = recent, new(float64(max(1, now-since))/1000)
	return nil
}

// spansSince also returns the time of each span's first record. Times are in milliseconds.
func (s *sampler) spansSince(ctx context.Context, since int64) (spans []Span, firstAt []int64, err error) {
	listed, err := kadm.NewClient(s.cluster.Client).ListOffsetsAfterMilli(ctx, since, s.topic.Name)
	if err = cmp.Or(err, listed.Error()); err != nil {
		return nil, nil, fmt.Errorf("cannot find where the window begins in %s: %w", s.topic.Name, err)
	}
	for number, p := range s.topic.Partitions {
		first, _ := listed.Lookup(s.topic.Name, int32(number))
		spans, firstAt = append(spans, Span{From: min(max(first.Offset, p.Start), p.Stable), To: p.Stable}), append(firstAt, first.Timestamp)
	}
	return spans, firstAt, nil
}

// heldSince is when the records begin, or 0 if that is before the window. The topic may be young, or retention.bytes
// may have cut its busy partitions to the size of the others. A quiet partition that has expired says nothing.
func (s *sampler) heldSince(spans []Span, firstAt []int64) int64 {
	const leastCut = 100
	largest := slices.MaxFunc(spans, func(a, b Span) int { return cmp.Compare(a.size(), b.size()) }).size()
	var cutAt int64
	var beginnings []int64
	young := true
	for number, span := range spans {
		start := s.topic.Partitions[number].Start
		if young = young && span.From == start; span.size() > 0 {
			beginnings = append(beginnings, firstAt[number])
		}
		if span.From == start && start > 0 && span.size() >= max(largest/2, leastCut) {
			cutAt = max(cutAt, firstAt[number])
		}
	}
	if cutAt == 0 && young {
		return slices.Min(beginnings)
	}
	return cutAt
}
