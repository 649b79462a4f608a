// Package keys samples a topic, and says how its key spreads the traffic and how another would.
//
// The JSON names in this package are a public contract: add, never rename.
package keys

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Sample is records of one topic, each standing for some of those in a window of time.
type Sample struct {
	Topic string
	Coverage
	// Partitions has every partition's part of the window, by number.
	Partitions []Span
	Records    []Record
	// UnreadableBatches counts the batches that were passed over, and FirstUnreadable names one of them.
	UnreadableBatches int
	FirstUnreadable   error
}

// Coverage says how much was read.
type Coverage struct {
	// WindowSeconds is less than was asked for if the topic holds less. It is nil when nothing had arrived that lately,
	// and the whole log was taken.
	WindowSeconds *float64 `json:"window_seconds"`
	// Offsets is the size of the window. WindowRecords estimates those that hold a committed record.
	Offsets        int64 `json:"offsets"`
	WindowRecords  int64 `json:"window_records"`
	SampledRecords int   `json:"sampled_records"`
	ReadBytes      int64 `json:"read_bytes"`
	// Exact says that all of the window was read.
	Exact bool `json:"exact"`
	// StoppedBy is the bound that cut the sample short: "time" or "bytes".
	StoppedBy string `json:"stopped_by,omitempty"`
	// Unread lists the partitions with traffic of which nothing was read, and Reason says why.
	Unread []int32 `json:"unread_partitions"`
	Reason string  `json:"reason,omitempty"`
}

// Span is one partition's offsets in the window.
type Span struct {
	From, To int64
	// Covered counts those that were read.
	Covered int64
}

// Record is one that was sampled. Its Value and Headers are kept only if they were asked for.
type Record struct {
	Partition int32
	Round     int32
	Bytes     int32
	Key       []byte
	Value     []byte
	Headers   []kgo.RecordHeader
}

func (s Span) size() int64 { return max(0, s.To-s.From) }

// weight is how many records of the window a sampled one stands for.
func (s *Sample) weight(r *Record) float64 {
	span := s.Partitions[r.Partition]
	return float64(span.size()) / float64(span.Covered)
}

// conclude fills in the coverage from the spans.
func (s *Sample) conclude() {
	s.SampledRecords, s.Exact, s.Offsets, s.Unread = len(s.Records), true, 0, []int32{}
	for number, span := range s.Partitions {
		s.Offsets += span.size()
		s.Exact = s.Exact && span.Covered == span.size()
		if span.Covered == 0 && span.size() > 0 {
			s.Unread = append(s.Unread, int32(number))
		}
	}
	var records float64
	for i := range s.Records {
		records += s.weight(&s.Records[i])
	}
	s.WindowRecords = int64(records + 0.5)
}

// Sparse reports whether more offsets lack a record than a transaction marker after each would explain.
func (c Coverage) Sparse() bool {
	return len(c.Unread) == 0 && 5*c.WindowRecords < 2*c.Offsets
}

// slice is a run of offsets to read.
type slice struct {
	partition, round int32
	from, to         int64
}

// A sample is taken in rounds, each a small sample of every partition. So it stays in proportion wherever it is cut
// short, and the differences between rounds show the error even when a key comes in bursts.
const (
	fewestRounds, mostRounds = 4, 32
	// wantedSlices bounds the fetches, as each slice takes at least one.
	wantedSlices = 2048
)

// planSlices spreads about so many records over the spans, in proportion, in the order to read them.
func planSlices(spans []Span, records int, random *rand.Rand) (all []slice) {
	var busy []int32
	var total int64
	for number, span := range spans {
		if total += span.size(); span.size() > 0 {
			busy = append(busy, int32(number))
		}
	}
	slices.SortStableFunc(busy, func(a, b int32) int { return cmp.Compare(spans[b].size(), spans[a].size()) })
	wanted, fraction := min(max(wantedSlices/max(1, len(busy)), fewestRounds), mostRounds), min(1, float64(records)/float64(total))
	if fraction == 1 { // thin slices would fetch each batch many times over
		wanted = fewestRounds
	}
	roundBits := bits.Len(uint(wanted)) - 1
	rounds := int64(1) << roundBits
	for round := range rounds {
		stratum := int64(bits.Reverse8(uint8(round)) >> (8 - roundBits)) // early rounds lie far apart
		for _, number := range busy {
			span := spans[number]
			from, to := span.From+span.size()*stratum/rounds, span.From+span.size()*(stratum+1)/rounds
			if length := max(1, int64(fraction*float64(to-from)+0.5)); to > from {
				from += random.Int64N(to - from - length + 1)
				all = append(all, slice{number, int32(round), from, from + length})
			}
		}
	}
	return all
}
