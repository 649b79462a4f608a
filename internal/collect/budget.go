package collect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	// widestWindow is the most time between two sweeps that still times a young offset well enough.
	widestWindow = 35 * time.Second
	// A few offsets that have only just arrived are read all the same, to notice bad timestamps.
	spotChecksPerSweep = 16
	spotCheckEvery     = 30 * time.Second
	// A read is budgeted at its cap and often takes less. Each wave spends what the last one left.
	readWaves = 3

	byTimeline  = "timed from when it arrived, "
	justArrived = byTimeline + "which was since the sweep before"
)

var errOverBudget = errors.New("this sweep's budget for reading records is spent")

// need is how much a wait would gain from a read, the most first.
type need int

const (
	// unchecked: there may be no record, only markers. A read settles that for as long as the commit stands.
	unchecked need = iota
	// late: the group is moving through a backlog.
	late
	// fresh: it arrived since the sweep before.
	fresh
)

// wait is an offset that some group stands at, and whose record has not been read.
type wait struct {
	log   *partitionLog
	from  int64
	at    int64 // past the markers that are known
	need  need
	timed bool      // the timeline brackets it closely enough
	since time.Time // zero if it arrived before the timeline began
}

// measureOnBudget gets every log's bounds before it reads any, so that the budget goes where it is needed most.
func (s *sweep) measureOnBudget(ctx context.Context, logs []*partitionLog) {
	eachBroker(logs, leaderOf, func(broker int32, logs []*partitionLog) { s.loadBounds(ctx, broker, logs) })
	waits := make([]wait, 0, len(logs))
	for _, l := range logs {
		l.answerFromMemory(s.time)
		for _, from := range l.unanswered() {
			waits = append(waits, s.newWait(l, from))
		}
	}
	if !s.options.NoRead {
		s.spendBudget(ctx, s.worthReading(waits))
	}

	var toSearch []wait
	for _, w := range waits {
		if _, read := w.log.readings[w.from]; !read && !s.estimate(w) {
			toSearch = append(toSearch, w)
		}
	}
	eachBroker(logsOf(toSearch), leaderOf, func(broker int32, logs []*partitionLog) { s.searchByTime(ctx, broker, logs, func(int) {}) })
	for _, w := range toSearch {
		if reading, ok := w.log.readings[w.from]; ok {
			w.settle(reading)
			if w.log.hasID() {
				put(&w.log.memory.searches, w.from, reading.Timestamp)
			}
		}
	}
}

func (s *sweep) newWait(l *partitionLog, from int64) wait {
	m := l.memory
	w := wait{log: l, from: from, at: l.pastMarkers(from), need: late}
	if after, by := m.timeline.Arrival(w.at); !after.IsZero() {
		w.since, w.timed = after, by.Sub(after) <= max(widestWindow, s.time.Sub(by))
	}
	switch {
	case w.timed && m.bounds != nil && w.at >= m.bounds.End && !m.watchesFrom(from):
		w.need = fresh
	case m.bounds == nil || slices.Contains(m.waiting, from) || m.timeline.AmongLatest(w.at):
		w.need = unchecked
	}
	if s.deniedRead(l.topic) {
		l.unread = kerr.TopicAuthorizationFailed
	}
	return w
}

// worthReading returns the waits that should be read, in the order that the budget goes to them.
func (s *sweep) worthReading(waits []wait) []wait {
	var needed, spotChecks []wait
	for _, w := range waits {
		switch {
		case w.log.unread != nil:
		case w.need != fresh:
			needed = append(needed, w)
		case s.time.Sub(w.log.memory.checkedAt) >= spotCheckEvery:
			spotChecks = append(spotChecks, w)
		}
	}
	slices.SortFunc(needed, func(a, b wait) int {
		// Of those older than the timeline, only the backlog hints which is latest.
		return cmp.Or(cmp.Compare(a.need, b.need), a.since.Compare(b.since), cmp.Compare(b.log.bounds.End-b.at, a.log.bounds.End-a.at))
	})
	slices.SortFunc(spotChecks, func(a, b wait) int { return a.log.memory.checkedAt.Compare(b.log.memory.checkedAt) })
	return append(needed, spotChecks[:min(len(spotChecks), spotChecksPerSweep)]...)
}

func (s *sweep) spendBudget(ctx context.Context, waits []wait) {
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
		waits = filter(waits[count:], func(w wait) bool { return w.log.err == nil && w.log.unread == nil })
	}
}

func (s *sweep) readWaits(ctx context.Context, waits []wait, firstWave bool) {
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

// estimate answers a wait that was not read, if that takes no request.
func (s *sweep) estimate(w wait) bool {
	l := w.log
	if l.unread == nil && !s.options.NoRead {
		l.unread = errOverBudget
	}
	timestamp, searched := l.memory.searches[w.from]
	switch due, read := l.recalled(w.from); {
	case read: // it is due to be read again, and is still the best answer
		put(&l.readings, w.from, due.Reading)
	case w.need == fresh:
		w.settle(lag.Reading{Found: true, Offset: w.at, Timed: justArrived})
	case w.timed:
		w.settle(lag.Reading{Found: true, Offset: w.at, Timed: byTimeline + l.whyNotRead()})
	case searched:
		w.settle(lag.Reading{Found: true, Offset: w.from, Timestamp: timestamp, Searched: bySearch + l.whyNotRead()})
	default:
		return false
	}
	return true
}

// settle records an estimate. It is in doubt only while a read is to come: one that cannot be read must be able to page.
func (w wait) settle(reading lag.Reading) {
	reading.Unchecked = w.need == unchecked && errors.Is(w.log.unread, errOverBudget)
	put(&w.log.readings, w.from, reading)
}

func logsOf(waits []wait) []*partitionLog {
	logs := make([]*partitionLog, len(waits))
	for i, w := range waits {
		logs[i] = w.log
	}
	slices.SortFunc(logs, compareLogs)
	return slices.Compact(logs)
}
