package dlt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// AnyStatus is a Filter's status for every dead letter.
const AnyStatus ledger.Status = "all"

// Filter picks the dead letters that meet all of its fields. The zero value picks those that are outstanding.
type Filter struct {
	Status       ledger.Status
	Since, Until time.Time
	// Error is part of the error's type or message, or of its kind as a summary gives it, in any case.
	Error string
	// Key is exact. An empty one that is not nil picks the empty key.
	Key                []byte
	OriginTopic, Group string
	// OrNoGroup adds the dead letters that name no group, where the monitor counts them for Group. It needs Prepare.
	OrNoGroup bool
	Offsets   []Offsets

	scope *collect.LetterScope // for OrNoGroup
	// allowNewerOrigin is for Key, which a share group's record has only at its origin.
	allowNewerOrigin bool
}

// Prepare asks Kafka what the filter needs to know of its group, if anything.
func (f *Filter) Prepare(ctx context.Context, cluster logs.Cluster) (err error) {
	if !f.OrNoGroup {
		return nil
	}
	f.scope, err = collect.ScopeOf(ctx, cluster.Client, cluster.Timeout, f.Group)
	if err != nil {
		return fmt.Errorf("--or-no-group %w", err)
	}
	return nil
}

// Offsets are those from First to Last, both included, in one partition or, if that is negative, in any.
type Offsets struct {
	Partition   int32
	First, Last int64
}

var errOffsets = errors.New("give PARTITION:OFFSET or PARTITION:FIRST-LAST, as in 0:17 or 2:100-250; 2:100- runs to the end, and 100-250 is in any partition")

// ParseOffsets reads a list with commas.
func ParseOffsets(list string) (all []Offsets, err error) {
	for item := range strings.SplitSeq(list, ",") {
		o := Offsets{Partition: -1, Last: math.MaxInt64 - 1}
		span := strings.TrimSpace(item)
		if partition, rest, found := strings.Cut(span, ":"); found {
			number, err := strconv.ParseUint(partition, 10, 31)
			if err != nil {
				return nil, errOffsets
			}
			o.Partition, span = int32(number), rest
		}
		first, last, isSpan := strings.Cut(span, "-")
		if !isSpan {
			last = first
		}
		firstOffset, firstErr := strconv.ParseUint(first, 10, 62)
		lastOffset, lastErr := strconv.ParseUint(last, 10, 62)
		if o.First = int64(firstOffset); last != "" {
			o.Last = int64(lastOffset)
		}
		if firstErr != nil || lastErr != nil && last != "" || o.Last < o.First {
			return nil, errOffsets
		}
		all = append(all, o)
	}
	// 1,500 as it is printed would otherwise pick offsets 1 and 500.
	if len(all) > 1 && slices.ContainsFunc(all, func(o Offsets) bool { return o.Partition < 0 }) {
		return nil, errors.New("in a list, give each item its partition, and write offsets without commas: 0:1500,2:7-9")
	}
	return all, nil
}

func (o Offsets) covers(partition int32) bool { return o.Partition < 0 || o.Partition == partition }

// narrow cuts a partition's span down to what the offsets can pick.
func (f *Filter) narrow(partition int32, from, to int64) (int64, int64) {
	if len(f.Offsets) == 0 {
		return from, to
	}
	first, end := int64(math.MaxInt64), int64(0)
	for _, o := range f.Offsets {
		if o.covers(partition) {
			first, end = min(first, o.First), max(end, o.Last+1)
		}
	}
	return max(from, first), min(to, end)
}

// spans returns the parts of a partition's span that the offsets pick, in order and with no overlap.
func (f *Filter) spans(partition int32, from, to int64) (spans []ledger.Span) {
	if len(f.Offsets) == 0 {
		return []ledger.Span{{from, to}}
	}
	byFirst := func(a, b Offsets) int { return cmp.Compare(a.First, b.First) }
	for _, o := range slices.SortedFunc(slices.Values(f.Offsets), byFirst) {
		span := ledger.Span{max(from, o.First), min(to, o.Last+1)}
		if o.covers(partition) && span[0] < span[1] {
			spans = append(spans, span)
			from = span[1]
		}
	}
	return spans
}

// picksUnreadable is true if the filter picks a dead letter whatever it holds. To the monitor, such a one names no group.
func (f *Filter) picksUnreadable(topic string) bool {
	return f.Since.IsZero() && f.Until.IsZero() && f.Error == "" && f.Key == nil && f.OriginTopic == "" && f.picksGroup(topic, &wire.DeadLetter{})
}

func (f *Filter) picksGroup(topic string, about *wire.DeadLetter) bool {
	if f.OrNoGroup {
		return f.scope.Counts(topic, about)
	}
	return f.Group == "" || f.Group == about.LikelyGroup()
}

func (f *Filter) status() ledger.Status { return cmp.Or(f.Status, ledger.Outstanding) }

// picksRecord needs no headers.
func (f *Filter) picksRecord(l *Letter) bool {
	switch {
	case f.status() != AnyStatus && f.status() != l.Status(),
		!f.Since.IsZero() && l.Timestamp.Before(f.Since),
		!f.Until.IsZero() && (!l.Timestamp.Before(f.Until) || l.Timestamp.UnixMilli() < 0):
		return false
	}
	return len(f.Offsets) == 0 || slices.ContainsFunc(f.Offsets, func(o Offsets) bool {
		return o.covers(l.Partition) && o.First <= l.Offset && l.Offset <= o.Last
	})
}

// picksKey looks up the key of a share group's dead letter that has no copy of its record. One whose record is gone has no key.
func (f *Filter) picksKey(ctx context.Context, l *Letter, origins *Origins) (bool, error) {
	if f.Key == nil {
		return true, nil
	}
	key := l.Key
	if l.incomplete && !l.hasPayload() {
		whole := *l
		absence, err := origins.Complete(ctx, &whole)
		if err != nil {
			return false, err
		}
		if absence != nil && absence.denied {
			return false, fmt.Errorf("cannot pick by key, as a share group's dead letters have their keys only at their origin: %s", absence.Reason)
		}
		key = whole.Key
	}
	return key != nil && bytes.Equal(f.Key, key), nil
}

func (f *Filter) picksFailure(l *Letter) bool {
	if f.OriginTopic != "" && f.OriginTopic != l.About.Topic || !f.picksGroup(l.Topic, &l.About) {
		return false
	}
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(f.Error)) }
	return f.Error == "" || holds(l.About.ErrorType+": "+l.About.Error) || holds(l.About.ErrorKind())
}
