package collect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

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
	s.current = byName(groups)
	var logs []*partitionLog
	topics := s.findDeadTopics(ctx, filter(groups, (*group).consumes))
	for _, t := range topics {
		if errors.Is(t.err, kerr.TopicAuthorizationFailed) || t.isMissing() {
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
	s.countOutstanding(ctx, topics)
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
	s.fetchWithinBudget(ctx, broker, logs, func(l *partitionLog) int64 {
		_, p := s.deadPartition(l)
		return p.next
	}, func(l *partitionLog, answer *kmsg.FetchResponseTopicPartition, scanner *records.Scanner) (err error) {
		t, p := s.deadPartition(l)
		p.next, err = scanner.Envelopes(answer, p.next, l.bounds.LastStable, func(record records.Envelope) {
			t.count(s.readLetter(record), s.time)
		})
		return err
	})
	for _, l := range logs {
		s.concludeDeadRead(l)
	}
}

// fetchWithinBudget reads each log from its next offset towards its last stable one, and sets the error of each that fails.
func (s *sweep) fetchWithinBudget(ctx context.Context, broker int32, logs []*partitionLog, next func(*partitionLog) int64,
	take func(*partitionLog, *kmsg.FetchResponseTopicPartition, *records.Scanner) error,
) {
	unfinished := func(l *partitionLog) bool { return l.err == nil && next(l) < l.bounds.LastStable }
	if logs = filter(logs, unfinished); len(logs) == 0 {
		return
	}
	scanner := <-s.scanners
	defer func() { s.scanners <- scanner }()

	for fetches, spent := 0, 0; len(logs) > 0 && fetches < deadFetchesPerSweep && spent < deadBytesPerSweep; fetches++ {
		specs := make([]fetchSpec, len(logs))
		for i, l := range logs {
			specs[i] = fetchSpec{l, next(l), deadPartitionCap}
		}
		answers, err := s.fetch(ctx, broker, readCommitted, specs)
		for i, l := range logs {
			if l.err = err; err == nil {
				l.err = answerErr(answers[i])
			}
			if l.err == nil {
				spent += len(answers[i].RecordBatches)
				l.err = take(l, answers[i], scanner)
			}
		}
		logs = filter(logs, unfinished)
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
	if s.options.RedactKeys {
		d.Error = ""
	}
	return letter{s.senderOf(&d), d.ErrorKind()}
}

func (s *sweep) senderOf(d *wire.DeadLetter) sender {
	if group := d.LikelyGroup(); d.Group != "" || s.current[group] != nil {
		return sender{group, d.Topic}
	}
	return sender{source: d.Topic}
}
