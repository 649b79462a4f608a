package collect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/wire"
)

const (
	// A sweep stops fetching dead letters from a broker at either of these, and the next goes on from there.
	deadBytesPerSweep   = 4 << 20
	deadFetchesPerSweep = 4
	deadPartitionCap    = 1 << 20
	// maxDeadBacklog is how many of a partition's new offsets are read. Older ones are only counted.
	maxDeadBacklog = 5000
)

func (s *sweep) countDeadLetters(ctx context.Context, groups []*group) {
	var logs []*partitionLog
	for _, t := range s.findDeadTopics(ctx, filter(groups, (*group).consumes)) {
		if errors.Is(t.err, kerr.TopicAuthorizationFailed) || errors.Is(t.err, kerr.UnknownTopicOrPartition) {
			continue
		}
		for number, p := range t.partitions {
			if p.leader < 0 {
				t.fellBehind(explain(errNoLeader))
				continue
			}
			logs = append(logs, &partitionLog{topicPartition: topicPartition{t.name, number}, topicID: t.id, leader: p.leader})
		}
	}
	slices.SortFunc(logs, compareLogs)
	eachBroker(logs, leaderOf, func(broker int32, logs []*partitionLog) {
		s.readDeadLetters(ctx, broker, s.grownDeadLogs(ctx, broker, logs))
	})
	for _, l := range logs {
		if l.err != nil {
			t := s.deadTopics[l.topic]
			t.fellBehind(explain(l.err))
			t.due = time.Time{} // its leader may have moved
		}
	}
}

func (s *sweep) deadPartition(l *partitionLog) (*deadTopic, *deadPartition) {
	t := s.deadTopics[l.topic]
	return t, t.partitions[l.partition]
}

// grownDeadLogs returns the logs with records to read. It stops at the last stable offset, as a later record may yet abort.
func (s *sweep) grownDeadLogs(ctx context.Context, broker int32, logs []*partitionLog) (unread []*partitionLog) {
	s.listOffsets(ctx, broker, logs, readCommitted, latest, func(l *partitionLog, stable, _ int64) {
		_, p := s.deadPartition(l)
		if !p.begun && (!p.isNew || stable == 0) || stable < p.next { // the latter: the log was truncated
			p.begun, p.next = true, stable
		}
		if stable > p.next {
			l.bounds = &lag.Bounds{LastStable: stable}
		}
	})
	grown := filter(logs, func(l *partitionLog) bool { return l.bounds != nil })
	s.listOffsets(ctx, broker, grown, readUncommitted, earliest, func(l *partitionLog, start, _ int64) { l.bounds.Start = start })
	for _, l := range filter(grown, func(l *partitionLog) bool { return l.err == nil }) {
		_, p := s.deadPartition(l)
		if !p.begun {
			p.begun, p.next = true, l.bounds.Start
		}
		s.passOver(l, max(l.bounds.Start, l.bounds.LastStable-maxDeadBacklog))
		if s.options.NoRead || s.deniedRead(l.topic) {
			s.passOver(l, l.bounds.LastStable)
		}
		if p.next < l.bounds.LastStable {
			unread = append(unread, l)
		}
	}
	return unread
}

// passOver counts the offsets up to one without reading them.
func (s *sweep) passOver(l *partitionLog, to int64) {
	if t, p := s.deadPartition(l); to > p.next {
		t.countUnread(to - p.next)
		p.next = to
	}
}

func (s *sweep) readDeadLetters(ctx context.Context, broker int32, logs []*partitionLog) {
	if len(logs) == 0 {
		return
	}
	scanner := <-s.scanners
	defer func() { s.scanners <- scanner }()

	pending := logs
	for fetches, spent := 0, 0; len(pending) > 0 && fetches < deadFetchesPerSweep && spent < deadBytesPerSweep; fetches++ {
		specs := make([]fetchSpec, len(pending))
		for i, l := range pending {
			_, p := s.deadPartition(l)
			specs[i] = fetchSpec{l, p.next, deadPartitionCap}
		}
		answers, err := s.fetch(ctx, broker, readCommitted, specs)
		for i, l := range pending {
			if l.err = err; err == nil {
				l.err = answerErr(answers[i])
			}
			if t, p := s.deadPartition(l); l.err == nil {
				spent += len(answers[i].RecordBatches)
				p.next, l.err = scanner.Envelopes(answers[i], p.next, l.bounds.LastStable, func(record records.Envelope) {
					t.count(s.readLetter(record), s.time)
				})
			}
		}
		pending = filter(pending, func(l *partitionLog) bool {
			_, p := s.deadPartition(l)
			return l.err == nil && p.next < l.bounds.LastStable
		})
	}
	for _, l := range logs {
		s.concludeDeadRead(l)
	}
}

// concludeDeadRead gives up on records that stay unreadable, so that they are at least counted.
func (s *sweep) concludeDeadRead(l *partitionLog) {
	t, p := s.deadPartition(l)
	s.noteDenial(l.topic, l.err)
	if p.failures++; l.err == nil {
		p.failures = 0
	} else if p.failures >= attempts || s.deniedRead(l.topic) {
		s.passOver(l, l.bounds.LastStable)
		l.err = nil
	}
	if l.err == nil && p.next < l.bounds.LastStable {
		t.fellBehind("more arrived than one sweep reads")
	}
}

func (s *sweep) readLetter(record records.Envelope) letter {
	d, _ := wire.ReadDeadLetter(record.Headers)
	// A sink connector's group has this name unless it is overridden.
	if usual := "connect-" + d.Connector; d.Connector != "" && s.groups[usual] != nil {
		d.Group = cmp.Or(d.Group, usual)
	}
	if s.options.RedactKeys {
		d.Error = ""
	}
	return letter{group: d.Group, source: d.Topic, kind: d.ErrorKind()}
}
