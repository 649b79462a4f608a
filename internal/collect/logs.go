package collect

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// partitionLog is one partition, measured once for all the groups that read it.
type partitionLog struct {
	topicPartition
	readers []reader

	topicID       [16]byte
	leader, epoch int32
	memory        *logMemory

	bounds   *lag.Bounds            // nil until the leader has answered
	readings map[int64]*lag.Reading // by the offset looked from
	unread   error                  // why the records could not be fetched
	err      error                  // why something is still missing
	counted  bool                   // towards Options.Progress
}

// reader is one group's place in a log.
type reader struct {
	group    string
	position lag.Position
	// urgent is set for a group that can alert. Its records are timed before those of groups that nobody runs.
	urgent bool
}

func (a topicPartition) compare(b topicPartition) int {
	return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
}

func compareLogs(a, b *partitionLog) int { return a.compare(b.topicPartition) }

func leaderOf(l *partitionLog) int32 { return l.leader }

// unanswered returns, in order, the offsets whose waiting record is still to be found.
func (l *partitionLog) unanswered() []int64 {
	if l.err != nil {
		return nil
	}
	var offsets []int64
	for _, r := range l.readers {
		offset, needed := l.watched(r.group, r.position).ReadFrom(*l.bounds)
		if _, answered := l.readings[offset]; needed && !answered {
			offsets = append(offsets, offset)
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// A new leader's end can trail a commit for a moment, so only one that stays past the end is flagged.
func (l *partitionLog) worthRepeating() bool {
	return worthRetrying(l.err) || l.err == nil &&
		slices.ContainsFunc(l.readers, func(r reader) bool { return r.position.Commit > l.bounds.End })
}

// measureLogs gets each partition's bounds and the time of each waiting record. Brokers work independently.
func (s *sweep) measureLogs(ctx context.Context) {
	s.sorted = slices.SortedFunc(maps.Values(s.logs), compareLogs)
	pending := s.sorted
	if s.options.Progress != nil {
		s.options.Progress(0, len(s.logs))
	}
	for attempt := 1; ; attempt++ {
		for _, l := range pending {
			s.locate(l)
		}
		led := filter(pending, func(l *partitionLog) bool { return l.err == nil })
		if s.options.ReadBudget > 0 {
			s.measureOnBudget(ctx, led)
		} else {
			eachBroker(led, leaderOf, func(broker int32, logs []*partitionLog) { s.measureAll(ctx, broker, logs) })
		}
		for _, l := range pending {
			s.countFinished(l)
		}

		pending = filter(pending, (*partitionLog).worthRepeating)
		if len(pending) == 0 || !pause(ctx, attempt) {
			return
		}
		var topics []string
		for _, l := range pending {
			topics = append(topics, l.topic)
		}
		s.loadTopics(ctx, slices.Compact(topics))
	}
}

// measureAll times every waiting record of one broker's logs: by reading it, or else by a search.
func (s *sweep) measureAll(ctx context.Context, broker int32, logs []*partitionLog) {
	s.loadBounds(ctx, broker, logs)
	var waiting []*partitionLog
	for _, l := range logs {
		if !s.options.NoRead {
			l.answerFromMemory(s.time)
		}
		if len(l.unanswered()) > 0 {
			waiting = append(waiting, l)
		} else {
			s.countFinished(l)
		}
	}
	s.loadLocalStarts(ctx, broker, waiting)
	if !s.options.NoRead {
		s.readAll(ctx, broker, waiting)
	}
	toSearch := map[*partitionLog][]int64{}
	for _, l := range waiting {
		for _, offset := range l.unanswered() {
			if l.unread == nil && !s.options.NoRead {
				l.unread = errNoTime
			}
			if !s.leaveForLater(l, offset) {
				toSearch[l] = append(toSearch[l], offset)
			}
		}
	}
	s.searchByTime(ctx, broker, toSearch, time.Time{})
}

// countFinished reports a log to Options.Progress, once.
func (s *sweep) countFinished(l *partitionLog) {
	if s.options.Progress != nil && !l.counted {
		l.counted = true
		s.options.Progress(int(s.finished.Add(1)), len(s.logs))
	}
}

// locate starts a log afresh from the latest metadata.
func (s *sweep) locate(l *partitionLog) {
	t := s.topics[l.topic]
	p, exists := t.partitions[l.partition]
	*l = partitionLog{topicPartition: l.topicPartition, readers: l.readers, counted: l.counted, topicID: t.id, leader: p.leader, epoch: p.epoch}
	l.memory = s.recall(l)
	switch {
	case t.err != nil:
		l.err = t.err
	case !exists:
		l.err = kerr.UnknownTopicOrPartition
	case p.leader < 0:
		l.err = errNoLeader
	}
}

// byTopic splits sorted logs into each topic's.
func byTopic(logs []*partitionLog) iter.Seq[[]*partitionLog] {
	return func(yield func([]*partitionLog) bool) {
		for first, i := 0, 1; i <= len(logs); i++ {
			if i == len(logs) || logs[i].topic != logs[first].topic {
				if !yield(logs[first:i]) {
					return
				}
				first = i
			}
		}
	}
}

func findLog(sorted []*partitionLog, tp topicPartition) *partitionLog {
	if i, found := slices.BinarySearchFunc(sorted, tp, (*partitionLog).compare); found {
		return sorted[i]
	}
	return nil
}
