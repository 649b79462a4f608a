package collect

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	// firstVersionWithTiers is the ListOffsets of Kafka 3.5, the first that gives the start of the local log.
	firstVersionWithTiers = 8
	// tierCheckEvery is how often a log that was all on the broker's disk is asked again.
	tierCheckEvery = 10 * time.Minute

	awaitsRemoteTier = "the waiting record is in remote storage, which is read a few partitions at a time, and its turn has not come"
)

// tiered reports whether some of the log exists only in the remote tier.
func (l *partitionLog) tiered() bool { return l.memory.localStart > l.bounds.Start }

func (l *partitionLog) isRemote(offset int64) bool { return offset < l.memory.localStart && l.tiered() }

// loadLocalStarts finds where each of the sorted logs begins on the broker's own disk.
// It ignores errors: a log that is wrongly taken for local is still read, and is then found to be slow.
func (s *sweep) loadLocalStarts(ctx context.Context, broker int32, logs []*partitionLog) {
	if s.stateOf(broker).listOffsetsVersion < firstVersionWithTiers {
		return
	}
	logs = filter(logs, func(l *partitionLog) bool {
		return l.tiered() || s.time.Sub(l.memory.tierCheckedAt) >= tierCheckEvery
	})
	if len(logs) == 0 {
		return
	}
	response, err := askWithin[*kmsg.ListOffsetsResponse](ctx, s, broker, s.offsetsRequest(logs, readUncommitted, earliestLocal), s.options.Timeout/2)
	if err != nil {
		return
	}
	for l, answer := range offsetAnswers(response, logs) {
		l.memory.tierCheckedAt = s.time
		if answer.ErrorCode == 0 {
			l.memory.localStart = answer.Offset
		}
	}
}

// leaveForLater marks a remote record that only time kept from being read, and reports whether it did.
// A search for it would take a dozen remote calls where a read takes one.
func (s *sweep) leaveForLater(l *partitionLog, from int64) bool {
	onlyTimeLacked := errors.Is(l.unread, errOverBudget) || errors.Is(l.unread, errNoTime)
	if !l.isRemote(from) || !onlyTimeLacked {
		return false
	}
	reason := awaitsRemoteTier
	if s.options.ReadBudget == 0 {
		reason += ": a longer --timeout reads more"
	}
	put(&l.readings, from, &lag.Reading{Failed: reason})
	return true
}
