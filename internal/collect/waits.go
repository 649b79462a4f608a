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
	// busyAfter is how often a log must have grown past an offset before more than markers are taken to wait there.
	busyAfter = 3

	byTimeline  = "timed from when it arrived, "
	justArrived = byTimeline + "which was since the sweep before"
)

// need is how much a wait would gain from a read, the most first.
type need int

const (
	// unchecked: there may be no record, only markers. A read settles that for as long as the commit stands.
	unchecked need = iota
	// stuck: the commit stands still while the log grows. One read makes it exact.
	stuck
	// late: the group is moving through a backlog.
	late
	// recheck: it was read long ago or from another leader, and that answer stands meanwhile.
	recheck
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

	var toSearch []*wait
	for i := range waits {
		w := &waits[i]
		if _, read := w.log.readings[w.from]; !read && !s.estimate(w) {
			toSearch = append(toSearch, w)
		}
	}
	eachBroker(logsOf(toSearch), leaderOf, func(broker int32, logs []*partitionLog) { s.searchByTime(ctx, broker, logs, func(int) {}) })
	for _, w := range toSearch {
		if reading, ok := w.log.readings[w.from]; ok {
			w.settle(*reading)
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
	_, readBefore := l.recalled(from)
	moves := m.timeline.MovesSince(w.at)
	switch _, standing := slices.BinarySearch(m.waiting, from); {
	case readBefore:
		w.need = recheck
	case w.timed && m.bounds != nil && w.at >= m.bounds.End && !m.watchesFrom(from):
		w.need = fresh
	case moves == 0 || standing && moves < busyAfter:
		w.need = unchecked
	case standing:
		w.need = stuck
	}
	if s.deniedRead(l.topic) {
		l.unread = kerr.TopicAuthorizationFailed
	} else if s.time.Before(m.unreadableUntil) {
		l.unread = m.unreadable
	}
	return w
}

// estimate answers a wait that was not read, if that takes no request.
func (s *sweep) estimate(w *wait) bool {
	l := w.log
	if l.unread == nil && !s.options.NoRead {
		l.unread = cmp.Or(l.err, errOverBudget)
	}
	timestamp, searched := l.memory.searches[w.from]
	switch {
	case w.need == recheck:
		put(&l.readings, w.from, new(l.memory.readings[w.from].Reading))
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
func (w *wait) settle(reading lag.Reading) {
	reading.Unchecked = w.need == unchecked && (w.log.err != nil || errors.Is(w.log.unread, errOverBudget))
	put(&w.log.readings, w.from, &reading)
}

func logsOf(waits []*wait) []*partitionLog {
	logs := make([]*partitionLog, len(waits))
	for i, w := range waits {
		logs[i] = w.log
	}
	slices.SortFunc(logs, compareLogs)
	return slices.Compact(logs)
}
