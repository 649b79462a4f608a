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

// worthReading returns the waits that should be read, in the order that the budget goes to them.
func (s *sweep) worthReading(waits []wait) []*wait {
	var needed, spotChecks []*wait
	for i := range waits {
		switch w := &waits[i]; {
		case w.log.unread != nil:
		case w.need != fresh:
			needed = append(needed, w)
		case s.time.Sub(w.log.memory.checkedAt) >= spotCheckEvery:
			spotChecks = append(spotChecks, w)
		}
	}
	slices.SortFunc(needed, func(a, b *wait) int {
		// Of those older than the timeline, only the backlog hints which is latest.
		return cmp.Or(cmp.Compare(a.need, b.need), a.since.Compare(b.since), cmp.Compare(b.log.bounds.End-b.at, a.log.bounds.End-a.at))
	})
	slices.SortFunc(spotChecks, func(a, b *wait) int { return a.log.memory.checkedAt.Compare(b.log.memory.checkedAt) })
	return append(needed, spotChecks[:min(len(spotChecks), spotChecksPerSweep)]...)
}

func (s *sweep) spendBudget(ctx context.Context, waits []*wait) {
	began := time.Now()
	for wave := 0; wave < readWaves && len(waits) > 0 && time.Since(began) < s.options.Timeout; wave++ {
		room, count := s.options.ReadBudget-int(s.bytesRead.Load()), 0
		for ; count < len(waits); count++ {
			// The very first is read whatever its size, or a batch larger than the budget never would be.
			if room -= waits[count].log.readSize(); room < 0 && wave+count > 0 {
				break
			}
		}
		s.readWaits(ctx, waits[:count], wave == 0)
		waits = filter(waits[count:], func(w *wait) bool { return w.log.err == nil && w.log.unread == nil })
	}
}

func (s *sweep) readWaits(ctx context.Context, waits []*wait, firstWave bool) {
	wanted := map[*partitionLog][]int64{}
	for _, w := range waits {
		wanted[w.log] = append(wanted[w.log], w.from)
		if !w.since.IsZero() {
			w.log.memory.checkedAt = s.time
		}
	}
	eachBroker(logsOf(waits), leaderOf, func(broker int32, logs []*partitionLog) {
		cursors := make([]*cursor, len(logs))
		for i, l := range logs {
			slices.Sort(wanted[l])
			cursors[i] = newCursor(l, wanted[l], len(logs))
			cursors[i].foremost = firstWave && l == waits[0].log
		}
		s.readRecords(ctx, broker, cursors, func(int) {})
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
