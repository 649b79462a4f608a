package collect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// partitionLog is one partition, measured once for all the groups that read it.
type partitionLog struct {
	topicPartition
	positions []lag.Position

	topicID       [16]byte
	leader, epoch int32
	memory        *logMemory

	bounds   *lag.Bounds           // nil until the leader has answered
	readings map[int64]lag.Reading // by the offset looked from
	unread   error                 // why the records could not be fetched
	err      error                 // why something is still missing
}

// unanswered returns, in order, the offsets whose waiting record is still to be found.
func (l *partitionLog) unanswered() []int64 {
	if l.err != nil {
		return nil
	}
	var offsets []int64
	for _, position := range l.positions {
		offset, needed := position.ReadFrom(*l.bounds)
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
		slices.ContainsFunc(l.positions, func(p lag.Position) bool { return p.Commit > l.bounds.End })
}

// measureLogs gets each partition's bounds and the time of each waiting record. Brokers work independently.
func (s *sweep) measureLogs(ctx context.Context) {
	pending := slices.SortedFunc(maps.Values(s.logs), func(a, b *partitionLog) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.partition, b.partition))
	})
	for attempt := 1; ; attempt++ {
		for _, l := range pending {
			s.locate(l)
		}
		led := filter(pending, func(l *partitionLog) bool { return l.err == nil })
		progress := s.trackProgress(len(s.logs) - len(led))
		eachBroker(led, func(l *partitionLog) int32 { return l.leader }, func(broker int32, logs []*partitionLog) {
			s.loadBounds(ctx, broker, logs)
			if !s.options.NoRead {
				s.readRecords(ctx, broker, logs, progress)
			}
			s.searchByTime(ctx, broker, logs, progress)
		})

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

// trackProgress returns a func to call with each number of logs finished.
func (s *sweep) trackProgress(finished int) func(more int) {
	if s.options.Progress == nil {
		return func(int) {}
	}
	var done atomic.Int64
	advance := func(more int) { s.options.Progress(int(done.Add(int64(more))), len(s.logs)) }
	advance(finished)
	return advance
}

// locate starts a log afresh from the latest metadata.
func (s *sweep) locate(l *partitionLog) {
	t := s.topics[l.topic]
	p, exists := t.partitions[l.partition]
	*l = partitionLog{
		topicPartition: l.topicPartition, positions: l.positions,
		topicID: t.id, leader: p.Leader, epoch: p.LeaderEpoch, readings: map[int64]lag.Reading{},
	}
	l.memory = s.recall(l)
	switch {
	case t.err != nil:
		l.err = t.err
	case !exists:
		l.err = kerr.UnknownTopicOrPartition
	case p.Leader < 0:
		l.err = errNoLeader
	}
}

// What ListOffsets takes in place of a time, and its isolation levels.
const (
	earliest int64 = -2
	latest   int64 = -1

	readUncommitted int8 = 0
	readCommitted   int8 = 1
)

// loadBounds asks for the start first, so that it cannot pass the end. It asks for the last stable
// offset after the end, or a record that arrived between the two would look like an open transaction.
func (s *sweep) loadBounds(ctx context.Context, broker int32, logs []*partitionLog) {
	list := func(when int64, isolation int8) map[*partitionLog]listedOffset {
		return s.listOffsets(ctx, broker, logs, isolation, func(*partitionLog) int64 { return when })
	}
	starts := list(earliest, readUncommitted)
	asked := time.Now()
	ends := list(latest, readUncommitted)
	answered := time.Now()
	stables := list(latest, readCommitted)
	for _, l := range logs {
		if l.err == nil {
			l.bounds = &lag.Bounds{Start: starts[l].Offset, LastStable: min(stables[l].Offset, ends[l].Offset), End: ends[l].Offset}
			l.memory.timeline.Observe(l.bounds.End, asked, answered)
		}
	}
}

type listedOffset = kmsg.ListOffsetsResponseTopicPartition

// listOffsets asks about each log that has no error yet, and sets the error of each that gets no answer.
func (s *sweep) listOffsets(ctx context.Context, broker int32, logs []*partitionLog, isolation int8, when func(*partitionLog) int64) map[*partitionLog]listedOffset {
	logs = filter(logs, func(l *partitionLog) bool { return l.err == nil })
	if len(logs) == 0 {
		return nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.TimeoutMillis = isolation, int32(s.options.Timeout.Milliseconds())
	for i, l := range logs {
		if i == 0 || logs[i-1].topic != l.topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: l.topic})
		}
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = l.partition, when(l)
		t := &request.Topics[len(request.Topics)-1]
		t.Partitions = append(t.Partitions, p)
	}
	response, err := ask[*kmsg.ListOffsetsResponse](ctx, s, broker, request)
	answers := make(map[*partitionLog]listedOffset, len(logs))
	if err == nil {
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				answers[s.logs[topicPartition{t.Topic, p.Partition}]] = p
			}
		}
	}
	for _, l := range logs {
		if answer, ok := answers[l]; ok {
			l.err = kerr.ErrorForCode(answer.ErrorCode)
		} else {
			l.err = cmp.Or(err, errOmitted)
		}
	}
	return answers
}
