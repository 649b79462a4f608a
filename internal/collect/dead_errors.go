package collect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/records"
)

// A topic's partitions share maxCountedErrors between them, though each gets at least leastCountedErrors.
const (
	maxCountedErrors   = 2048
	leastCountedErrors = 16
)

// errorTally counts the errors of one partition's outstanding dead letters below an offset.
//
// Keeping each letter's error would take memory without bound. So when some are settled the
// tally is emptied, and the rest are read again. It never holds the error of a settled one.
type errorTally struct {
	counts map[letter]int64
	next   int64
}

// add forgets the rarer half of the errors once there are too many. Each sender's commonest goes last.
func (t *errorTally) add(l letter, limit int) {
	if l.kind == "" {
		return
	}
	put(&t.counts, l, t.counts[l]+1)
	if len(t.counts) <= limit {
		return
	}
	commonestFirst := slices.SortedFunc(maps.Keys(t.counts), func(a, b letter) int { return cmp.Compare(t.counts[b], t.counts[a]) })
	var tops, others []letter
	hasTop := map[sender]bool{}
	for _, l := range commonestFirst {
		if hasTop[l.sender] {
			others = append(others, l)
		} else {
			tops = append(tops, l)
			hasTop[l.sender] = true
		}
	}
	for _, rare := range slices.Concat(tops, others)[limit/2:] {
		delete(t.counts, rare)
	}
}

func (b *backlog) errorLimit() int {
	return max(leastCountedErrors, maxCountedErrors/len(b.partitions))
}

// untalliedFrom returns the first outstanding offset that has been read and is not in the tally, or else the end of what has been read.
func (p *backlogPartition) untalliedFrom() int64 {
	i := sort.Search(len(p.runs), func(i int) bool { return p.runs[i].to > p.errors.next })
	if i == len(p.runs) {
		return p.next
	}
	return max(p.runs[i].from, p.errors.next)
}

// recountErrors fills the tallies that were emptied. What it cannot read costs the top error, and not the count.
func (s *sweep) recountErrors(ctx context.Context, logs []*partitionLog) {
	partitionOf := func(l *partitionLog) (*backlog, *backlogPartition) {
		b := s.deadTopics[l.topic].backlog
		return b, b.partitions[l.partition]
	}
	from := func(l *partitionLog) int64 {
		_, p := partitionOf(l)
		if from := p.untalliedFrom(); from < p.next {
			return from
		}
		return l.bounds.LastStable
	}
	eachBroker(logs, leaderOf, func(broker int32, logs []*partitionLog) {
		s.fetchWithinBudget(ctx, broker, logs, from, func(l *partitionLog, answer *kmsg.FetchResponseTopicPartition, scanner *records.Scanner) error {
			b, p := partitionOf(l)
			p.errors.next, _ = s.eachLetter(scanner, answer, p.untalliedFrom(), p.next, func(record records.Envelope, read letter) bool {
				if b.ledger.At(l.partition, record.Offset) == nil {
					p.errors.add(read, b.errorLimit())
				}
				return true
			})
			return nil
		})
	})
}

// topError returns the commonest error among the outstanding dead letters of the senders that count.
func (b *backlog) topError(counts func(sender) bool) (top string) {
	totals := map[string]int64{}
	for _, p := range b.partitions {
		for l, n := range p.errors.counts {
			if counts(l.sender) {
				totals[l.kind] += n
			}
		}
	}
	for kind, n := range totals {
		if n > totals[top] || n == totals[top] && kind < top {
			top = kind
		}
	}
	return top
}
