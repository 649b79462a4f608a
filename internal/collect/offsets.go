package collect

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Isolation levels.
const (
	readUncommitted int8 = 0
	readCommitted   int8 = 1
)

// What ListOffsets takes in place of a time.
func earliest(*partitionLog) int64      { return -2 }
func latest(*partitionLog) int64        { return -1 }
func earliestLocal(*partitionLog) int64 { return -4 }

// loadBounds asks for the start first, so that it cannot pass the end. It asks for the last stable
// offset after the end, or a record that arrived between the two would look like an open transaction.
func (s *sweep) loadBounds(ctx context.Context, broker int32, logs []*partitionLog) {
	state := s.stateOf(broker)
	began := time.Now()
	state.listOffsetsVersion = s.listOffsets(ctx, broker, logs, readUncommitted, earliest, func(l *partitionLog, start, _ int64) { l.bounds = &lag.Bounds{Start: start} })
	asked := time.Now()
	s.listOffsets(ctx, broker, logs, readUncommitted, latest, func(l *partitionLog, end, _ int64) { l.bounds.End = end })
	answered := time.Now()
	s.listOffsets(ctx, broker, logs, readCommitted, latest, func(l *partitionLog, stable, _ int64) { l.bounds.LastStable = min(stable, l.bounds.End) })
	state.boundsTook = time.Since(began)
	for _, l := range logs {
		if l.err != nil {
			l.bounds = nil
			continue
		}
		l.memory.timeline.Observe(l.bounds.End, asked, answered)
		l.watchUncommitted(s.time)
	}
}

// listOffsets asks about each of the sorted logs that has no error yet, and sets the error of each that gets no answer.
// It returns the version of the request that the broker speaks.
func (s *sweep) listOffsets(ctx context.Context, broker int32, logs []*partitionLog, isolation int8,
	when func(*partitionLog) int64, got func(l *partitionLog, offset, timestamp int64),
) (version int16) {
	logs = slices.DeleteFunc(slices.Clone(logs), func(l *partitionLog) bool { return l.err != nil })
	if len(logs) == 0 {
		return 0
	}
	response, err := ask[*kmsg.ListOffsetsResponse](ctx, s, broker, s.offsetsRequest(logs, isolation, when))
	for _, l := range logs {
		l.err = cmp.Or(err, errOmitted)
	}
	if err != nil {
		return 0
	}
	for l, answer := range offsetAnswers(response, logs) {
		l.err = kerr.ErrorForCode(answer.ErrorCode)
		if l.err == nil {
			got(l, answer.Offset, answer.Timestamp)
		}
	}
	return response.Version
}

func (s *sweep) offsetsRequest(sorted []*partitionLog, isolation int8, when func(*partitionLog) int64) *kmsg.ListOffsetsRequest {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	request.TimeoutMillis = int32(s.options.Timeout.Milliseconds())
	for run := range byTopic(sorted) {
		partitions := make([]kmsg.ListOffsetsRequestTopicPartition, len(run))
		for i, l := range run {
			partitions[i].Default()
			partitions[i].Partition = l.partition
			partitions[i].Timestamp = when(l)
		}
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: run[0].topic, Partitions: partitions})
	}
	return request
}

// offsetAnswers pairs each answer with the log that it is about.
func offsetAnswers(response *kmsg.ListOffsetsResponse, sorted []*partitionLog) iter.Seq2[*partitionLog, kmsg.ListOffsetsResponseTopicPartition] {
	return func(yield func(*partitionLog, kmsg.ListOffsetsResponseTopicPartition) bool) {
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				l := findLog(sorted, topicPartition{t.Topic, p.Partition})
				if l != nil && !yield(l, p) {
					return
				}
			}
		}
	}
}
