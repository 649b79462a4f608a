package keepup

import (
	"slices"
	"sort"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// noEpoch stands for a leader epoch that is not known.
const noEpoch = -1

// leaderEpochs holds the leader epochs in which one partition's offsets were read, by this owner or an earlier one.
//
// After a truncation Kafka gives offsets out again, but always in another epoch. So an offset and its epoch name one
// record, and a record that arrives with another epoch than the one held here is new.
type leaderEpochs struct {
	// spans are in order, and each begins where the one before it ends. The first ends where the ownership began.
	spans []wire.EpochSpan
}

// epochsFrom begins at an offset, given the epoch of the record before it and the spans of the records from it on.
func epochsFrom(offset int64, before int32, later []wire.EpochSpan) leaderEpochs {
	return leaderEpochs{append([]wire.EpochSpan{{Epoch: before, To: offset}}, later...)}
}

// end is the offset after the last one that was read.
func (l *leaderEpochs) end() int64 { return l.spans[len(l.spans)-1].To }

// before returns the epoch of the record before an offset, which is the epoch that Kafka expects with that offset.
func (l *leaderEpochs) before(offset int64) int32 {
	i := slices.IndexFunc(l.spans, func(span wire.EpochSpan) bool { return span.To >= offset })
	if i < 0 || offset < l.spans[0].To {
		return noEpoch
	}
	return l.spans[i].Epoch
}

// between returns a copy of the spans that hold the offsets from one up to another.
func (l *leaderEpochs) between(from, to int64) (spans []wire.EpochSpan) {
	for _, span := range l.spans {
		if span.To > from && from < to {
			span.To = min(span.To, to)
			spans = append(spans, span)
			from = span.To
		}
	}
	return spans
}

// cut forgets the offsets from one on.
func (l *leaderEpochs) cut(offset int64) {
	l.spans = append(l.spans[:1], l.between(l.spans[0].To, offset)...)
}

// read notes the epochs of fetched records. It returns the offsets that meant other records before, if there are any.
func (l *leaderEpochs) read(records []*kgo.Record) (replaced wire.Range, found bool) {
	for len(records) > 0 {
		epoch := records[0].LeaderEpoch
		n := sort.Search(len(records), func(i int) bool { return records[i].LeaderEpoch != epoch }) // epochs never go back
		run := wire.Range{From: records[0].Offset, To: records[n-1].Offset + 1}
		if offset, differs := l.firstOtherThan(epoch, run); differs {
			replaced = wire.Range{From: offset, To: l.end()}
			found = true
			l.cut(offset)
		}
		l.extend(epoch, run.To)
		records = records[n:]
	}
	return replaced, found
}

// firstOtherThan finds the first offset of a run that is known to have had another epoch.
func (l *leaderEpochs) firstOtherThan(epoch int32, run wire.Range) (int64, bool) {
	from := run.From
	for _, span := range l.between(run.From, run.To) {
		if span.Epoch != epoch && span.Epoch != noEpoch {
			return from, true
		}
		from = span.To
	}
	return 0, false
}

func (l *leaderEpochs) extend(epoch int32, to int64) {
	last := len(l.spans) - 1
	switch {
	case to <= l.end():
	case last > 0 && l.spans[last].Epoch == epoch:
		l.spans[last].To = to
	default:
		l.spans = append(l.spans, wire.EpochSpan{Epoch: epoch, To: to})
	}
}
