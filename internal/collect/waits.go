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
	log  *partitionLog
	from int64
	at   int64 // past the markers that are known
	need need
	// reader is one of the groups that stand there: an urgent one, if there is any.
	reader *reader
	// turn counts the waits of the same group that are more in need of a read.
	turn  int
	timed bool      // the timeline brackets it closely enough
	since time.Time // zero if it arrived before the timeline began
}

// measureOnBudget gets every log's bounds before it reads any, so that the budget goes where it is needed most.
// Groups that can alert come first at each step: thousands of abandoned ones must not keep them waiting.
func (s *sweep) measureOnBudget(ctx context.Context, logs []*partitionLog) {
	eachBroker(logs, leaderOf, func(broker int32, logs []*partitionLog) { s.loadBounds(ctx, broker, logs) })
	var urgent, others []*wait
	for _, l := range logs {
		l.answerFromMemory(s.time)
		for _, w := range s.waitsOf(l) {
			if w.reader.urgent {
				urgent = append(urgent, w)
			} else {
				others = append(others, w)
			}
		}
	}
	old := filter(slices.Concat(urgent, others), func(w *wait) bool { return w.need != fresh })
	eachBroker(logsOf(old), leaderOf, func(broker int32, logs []*partitionLog) { s.loadLocalStarts(ctx, broker, logs) })

	timeForOthers := s.options.Timeout / 5
	if !s.options.NoRead {
		s.spendBudget(ctx, slices.Concat(worthReading(urgent), s.spotChecks(urgent)), s.options.Timeout)
		s.spendBudget(ctx, worthReading(others), timeForOthers)
		s.readRemote(ctx, urgent, s.options.Timeout)
		s.readRemote(ctx, others, timeForOthers)
	}
	s.estimateUnread(ctx, urgent, 2*s.options.Timeout)
	s.estimateUnread(ctx, others, timeForOthers)
}

// waitsOf returns one wait for each offset of a log whose record is still to be found.
func (s *sweep) waitsOf(l *partitionLog) []*wait {
	offsets := l.unanswered()
	waits := make([]*wait, len(offsets))
	for i, from := range offsets {
		waits[i] = s.newWait(l, from)
	}
	for i := 0; i < len(l.readers) && len(waits) > 0; i++ {
		r := &l.readers[i]
		from, needed := l.watched(r.group, r.position).ReadFrom(*l.bounds)
		place, found := slices.BinarySearch(offsets, from)
		if needed && found && (waits[place].reader == nil || r.urgent) {
			waits[place].reader = r
		}
	}
	return waits
}

// estimateUnread answers the waits that were not read: from what is known, or else by a search.
func (s *sweep) estimateUnread(ctx context.Context, waits []*wait, allowed time.Duration) {
	var toSearch []*wait
	for _, w := range waits {
		_, read := w.log.readings[w.from]
		if !read && !s.estimate(w) && !s.leaveForLater(w.log, w.from) {
			toSearch = append(toSearch, w)
		}
	}
	deadline := time.Now().Add(allowed)
	eachBroker(toSearch, (*wait).leader, func(broker int32, waits []*wait) {
		s.searchByTime(ctx, broker, offsetsByLog(waits), deadline)
	})
	for _, w := range toSearch {
		if reading, ok := w.log.readings[w.from]; ok {
			w.settle(*reading)
		}
	}
}

func (w *wait) leader() int32 { return w.log.leader }

func (w *wait) remote() bool { return w.log.isRemote(w.at) }

// offsetsByLog returns each log's offsets in order.
func offsetsByLog(waits []*wait) map[*partitionLog][]int64 {
	offsets := map[*partitionLog][]int64{}
	for _, w := range waits {
		offsets[w.log] = append(offsets[w.log], w.from)
	}
	for _, ofLog := range offsets {
		slices.Sort(ofLog)
	}
	return offsets
}

func (s *sweep) newWait(l *partitionLog, from int64) *wait {
	m := l.memory
	w := &wait{log: l, from: from, at: l.pastMarkers(from), need: late}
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
	found, searched := l.searched(w.from)
	switch {
	case w.need == recheck:
		put(&l.readings, w.from, new(l.memory.readings[w.from].Reading))
	case w.need == fresh:
		w.settle(lag.Reading{Found: true, Offset: w.at, Timed: justArrived})
	case w.timed:
		w.settle(lag.Reading{Found: true, Offset: w.at, Timed: byTimeline + l.whyNotRead()})
	case searched:
		w.settle(found)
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
