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
	// deadLettersPerFetch bounds the time spent on one partition's answer, as a small batch can hold millions.
	deadLettersPerFetch = 100_000
)

func (s *sweep) countDeadLetters(ctx context.Context, groups []*group) {
	s.current = byName(groups)
	slices.Sort(s.others)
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
	}, func(l *partitionLog, answer *kmsg.FetchResponseTopicPartition, scanner *records.Scanner) error {
		t, p := s.deadPartition(l)
		var unreadable *records.Unreadable
		p.next, unreadable = s.eachLetter(scanner, answer, p.next, l.bounds.LastStable, func(_ records.Envelope, read letter) bool {
			t.count(read, s.time)
			return true
		})
		if unreadable != nil {
			t.countUnread(unreadable.To - unreadable.From)
		}
		return nil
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

	for fetches, spent := 0, 0; len(logs) > 0 && (fetches == 0 || ctx.Err() == nil) && fetches < deadFetchesPerSweep && spent < deadBytesPerSweep; fetches++ {
		specs := make([]fetchSpec, len(logs))
		for i, l := range logs {
			specs[i] = fetchSpec{l, next(l), deadPartitionCap}
		}
		answers, err := s.fetch(ctx, broker, readCommitted, specs)
		for i, l := range logs {
			if l.err = err; err == nil {
				l.err = answerErr(answers[i])
			}
			if errors.Is(l.err, kerr.CorruptMessage) { // the scanner calls that offset unreadable
				l.err = nil
			}
			if l.err == nil && ctx.Err() == nil {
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

// eachLetter visits some of an answer's dead letters, until visit returns false. It returns the offset
// to go on from, which is past the unreadable batch if it met one.
func (s *sweep) eachLetter(scanner *records.Scanner, answer *kmsg.FetchResponseTopicPartition, from, to int64,
	visit func(records.Envelope, letter) (more bool),
) (next int64, unreadable *records.Unreadable) {
	parts := records.Parts{Header: func(name string) bool { return !wire.IsOwnHeader(name) }}
	left := deadLettersPerFetch
	next, err := scanner.Envelopes(answer, from, to, parts, func(record records.Envelope) bool {
		d, _ := wire.ReadDeadLetter(record.Headers)
		if s.options.RedactKeys {
			d.Error = ""
		}
		left--
		return visit(record, letter{senderOf(&d, s.groupExists), d.ErrorKind()}) && left > 0
	})
	unreadable, _ = errors.AsType[*records.Unreadable](err)
	return next, unreadable
}
