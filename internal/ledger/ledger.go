package ledger

import (
	"cmp"
	"encoding/hex"
	"iter"
	"slices"
	"sort"
)

// Ledger is the sum of one dead-letter topic's entries.
type Ledger struct {
	topicID    string
	partitions map[int32][]stretch // in order, and never overlapping
}

type stretch struct {
	from, to int64
	*Settlement
}

// New returns the ledger of a topic in which everything is outstanding.
func New(topicID [16]byte) *Ledger {
	return &Ledger{topicID: hex.EncodeToString(topicID[:]), partitions: map[int32][]stretch{}}
}

// Concerns reports whether an entry is of this ledger's topic, and not nil.
func (l *Ledger) Concerns(e *Entry) bool { return e != nil && e.TopicID == l.topicID }

// Apply adds an entry, unless it is nil or of another topic. A replay outranks a discard; otherwise the first entry stands.
func (l *Ledger) Apply(e *Entry) {
	if !l.Concerns(e) {
		return
	}
	settlement := new(e.Settlement) // a copy, so that the entry's spans can be freed
	for partition, spans := range e.Offsets {
		if len(spans) == 0 {
			continue
		}
		added, all := stretchesOf(spans, settlement), l.partitions[partition]
		first := endingAfter(all, added[0].from)
		last := sort.Search(len(all), func(i int) bool { return all[i].from >= added[len(added)-1].to })
		kept := all[first:last]
		if e.Status == Replayed {
			added = without(added, slices.DeleteFunc(slices.Clone(kept), func(s stretch) bool { return s.Status != Replayed }))
			kept = without(kept, added)
		} else {
			added = without(added, kept)
		}
		merged := slices.Concat(kept, added)
		slices.SortFunc(merged, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
		l.partitions[partition] = slices.Replace(all, first, last, merged...)
	}
}

// stretchesOf sorts spans and joins those that touch.
func stretchesOf(spans []Span, settlement *Settlement) (out []stretch) {
	for _, span := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a[0], b[0]) }) {
		if n := len(out); n > 0 && span[0] <= out[n-1].to {
			out[n-1].to = max(out[n-1].to, span[1])
		} else {
			out = append(out, stretch{span[0], span[1], settlement})
		}
	}
	return out
}

func endingAfter(stretches []stretch, offset int64) int {
	return sort.Search(len(stretches), func(i int) bool { return stretches[i].to > offset })
}

func without(stretches, taken []stretch) (left []stretch) {
	for _, s := range stretches {
		for span := range gaps(taken, s.from, s.to) {
			left = append(left, stretch{span[0], span[1], s.Settlement})
		}
	}
	return left
}

func gaps(taken []stretch, from, to int64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		next := from
		for _, s := range taken[endingAfter(taken, from):] {
			if s.from >= to {
				break
			}
			if s.from > next && !yield(Span{next, s.from}) {
				return
			}
			next = s.to
		}
		if next < to {
			yield(Span{next, to})
		}
	}
}

// At returns how a dead letter was dealt with, or nil while it is outstanding.
func (l *Ledger) At(partition int32, offset int64) *Settlement {
	all := l.partitions[partition]
	if i := endingAfter(all, offset); i < len(all) && all[i].from <= offset {
		return all[i].Settlement
	}
	return nil
}

// Outstanding yields the parts of a span that no entry covers.
func (l *Ledger) Outstanding(partition int32, from, to int64) iter.Seq[Span] {
	return gaps(l.partitions[partition], from, to)
}

// Statuses cuts a span into parts that have one status each, and yields them in order.
func (l *Ledger) Statuses(partition int32, from, to int64) iter.Seq2[Span, Status] {
	return func(yield func(Span, Status) bool) {
		all := l.partitions[partition]
		for next := from; next < to; {
			end := to
			status := Outstanding
			if i := endingAfter(all, next); i < len(all) && all[i].from <= next {
				end = min(to, all[i].to)
				status = all[i].Status
			} else if i < len(all) {
				end = min(to, all[i].from)
			}
			if !yield(Span{next, end}, status) {
				return
			}
			next = end
		}
	}
}

// NextOutstanding returns the first offset of a span that no entry covers, or else its end.
func (l *Ledger) NextOutstanding(partition int32, from, to int64) int64 {
	for span := range l.Outstanding(partition, from, to) {
		return span[0]
	}
	return max(from, to)
}

// End returns the offset after the last that any entry covers.
func (l *Ledger) End(partition int32) int64 {
	if all := l.partitions[partition]; len(all) > 0 {
		return all[len(all)-1].to
	}
	return 0
}
