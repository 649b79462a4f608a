package collect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// A few offsets that have only just arrived are read all the same, to notice bad timestamps.
	spotChecksPerSweep = 16
	spotCheckEvery     = 30 * time.Second
	// A read is budgeted at its cap and often takes less. Each wave spends what the last one left.
	readWaves = 3
)

var errOverBudget = errors.New("this sweep's budget for reading records is spent")

// worthReading returns the local waits that need a read, in the order that the budget goes to them.
func worthReading(waits []*wait) []*wait {
	needed := filter(waits, func(w *wait) bool { return w.log.unread == nil && w.need != fresh && !w.remote() })
	slices.SortFunc(needed, func(a, b *wait) int {
		// Of those older than the timeline, only the backlog hints which is latest.
		return cmp.Or(cmp.Compare(a.need, b.need), a.since.Compare(b.since), cmp.Compare(b.log.bounds.End-b.at, a.log.bounds.End-a.at))
	})
	// Groups take turns. One late partition is enough to page, so a group with thousands must not keep another from its first.
	turns := map[string]int{}
	for _, w := range needed {
		w.turn = turns[w.reader.group]
		turns[w.reader.group]++
	}
	slices.SortStableFunc(needed, func(a, b *wait) int { return cmp.Or(cmp.Compare(a.need, b.need), cmp.Compare(a.turn, b.turn)) })
	return needed
}

// spotChecks picks the fresh waits whose logs have gone longest without a read.
func (s *sweep) spotChecks(waits []*wait) []*wait {
	due := filter(waits, func(w *wait) bool {
		return w.log.unread == nil && w.need == fresh && !w.remote() && s.time.Sub(w.log.memory.checkedAt) >= spotCheckEvery
	})
	slices.SortFunc(due, func(a, b *wait) int { return a.log.memory.checkedAt.Compare(b.log.memory.checkedAt) })
	return due[:min(len(due), spotChecksPerSweep)]
}

func (s *sweep) spendBudget(ctx context.Context, waits []*wait, allowed time.Duration) {
	deadline := time.Now().Add(allowed)
	for wave := 0; len(waits) > 0 && time.Now().Before(deadline); wave++ {
		if wave >= readWaves && !s.worthAnotherWave(waits[0]) {
			return
		}
		// The sweep's very first wait is read whatever its size, or a batch larger than the budget never would be.
		var foremost *partitionLog
		if wave == 0 && s.bytesRead.Load() == 0 {
			foremost = waits[0].log
		}
		room := s.options.ReadBudget - int(s.bytesRead.Load())
		count := 0
		for ; count < len(waits); count++ {
			room -= waits[count].log.readSize()
			if room < 0 && (count > 0 || foremost == nil) {
				break
			}
		}
		s.readWaits(ctx, waits[:count], deadline, func(l *partitionLog) bool { return l == foremost })
		waits = filter(waits[count:], func(w *wait) bool { return w.log.err == nil && w.log.unread == nil })
	}
}

// worthAnotherWave lets the reads go on while they prove small, as those of transaction markers do.
// A healthy group whose markers are left unread looks late, and would alert as blind.
func (s *sweep) worthAnotherWave(next *wait) bool {
	room := s.options.ReadBudget - int(s.bytesRead.Load())
	return next.need == unchecked && next.reader.urgent && room >= max(s.options.ReadBudget/4, next.log.readSize())
}

// readRemote reads from the remote tier only what nothing else can answer, as real consumers share its few threads.
// Time bounds these reads, and the budget does not, so that neither tier can starve the other.
func (s *sweep) readRemote(ctx context.Context, waits []*wait, allowed time.Duration) {
	needed := filter(waits, func(w *wait) bool {
		return w.remote() && (w.need == unchecked || w.need != recheck && !w.timed)
	})
	s.readWaits(ctx, needed, time.Now().Add(allowed), func(*partitionLog) bool { return true })
}

// readWaits reads on all brokers at once. The logs that pastBudget picks are read on when the budget is spent.
func (s *sweep) readWaits(ctx context.Context, waits []*wait, deadline time.Time, pastBudget func(*partitionLog) bool) {
	wanted := offsetsByLog(waits)
	for _, w := range waits {
		if !w.since.IsZero() {
			w.log.memory.checkedAt = s.time
		}
	}
	eachBroker(logsOf(waits), leaderOf, func(broker int32, logs []*partitionLog) {
		cursors := make([]*cursor, len(logs))
		for i, l := range logs {
			cursors[i] = newCursor(l, wanted[l], len(logs))
			cursors[i].foremost = pastBudget(l)
		}
		s.readRecords(ctx, broker, cursors, deadline)
		for _, l := range logs {
			s.noteDenial(l.topic, l.unread)
		}
	})
}

// reserve sets a round's caps aside from the budget. It stops the cursors whose caps have outgrown what is left.
func (s *sweep) reserve(round []*cursor) (afforded []*cursor, reserved int64) {
	if s.options.ReadBudget == 0 {
		return round, 0
	}
	for _, c := range round {
		size := int64(c.maxBytes)
		if s.bytesRead.Add(size) <= int64(s.options.ReadBudget) || c.foremost {
			afforded, reserved = append(afforded, c), reserved+size
			continue
		}
		s.bytesRead.Add(-size)
		c.wanted = nil
		if c.maxBytes > c.log.readSize() {
			c.log.memory.batchSize = c.maxBytes // so that the next sweep budgets enough
		}
	}
	return afforded, reserved
}
