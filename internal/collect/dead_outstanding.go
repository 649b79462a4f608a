package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/records"
)

// countOutstanding follows each topic's ledger, and reads on from the oldest dead letter that the ledger does not cover.
func (s *sweep) countOutstanding(ctx context.Context, topics []*deadTopic) {
	topics = filter(topics, func(t *deadTopic) bool { return t.err == nil })
	for _, t := range topics {
		if t.backlog == nil || t.backlog.topicID != t.id {
			t.backlog = newBacklog(t.id)
		}
		t.backlog.unknown = s.whyNotRead(t.name)
		t.backlog.redact(s.options.RedactKeys)
	}
	known := func(t *deadTopic) bool { return t.backlog.unknown == "" }
	s.lookForLedgers(ctx, filter(topics, func(t *deadTopic) bool { return known(t) && (t.unlooked == 0 || t.backlog.shares == nil) }))
	for _, t := range filter(topics, known) {
		s.checkTruncation(ctx, t)
	}
	s.readLedgers(ctx, filter(topics, known))
	s.readBacklogs(ctx, filter(topics, known))
}

func (s *sweep) whyNotRead(topic string) string {
	switch {
	case s.options.NoRead:
		return "no record is read under --no-read"
	case s.deniedRead(topic):
		return fmt.Sprintf("Read is denied on %s: see keepup access", topic)
	default:
		return ""
	}
}

func (s *sweep) lookForLedgers(ctx context.Context, topics []*deadTopic) {
	byLedger := map[string]*deadTopic{}
	var names []string
	for _, t := range topics {
		if name := ledger.TopicFor(t.name); !s.deniedRead(name) {
			byLedger[name], names = t, append(names, name)
		}
	}
	if len(names) == 0 {
		return
	}
	response, err := askAside[*kmsg.MetadataResponse](ctx, s, new(metadataFor(names...)))
	for _, t := range byLedger {
		t.backlog.ledgerErr = cmp.Or(err, errOmitted)
	}
	if err != nil {
		return
	}
	for _, answer := range response.Topics {
		if t := byLedger[*cmp.Or(answer.Topic, new(""))]; t != nil {
			t.updateLedger(answer)
			s.noteDenial(*answer.Topic, t.backlog.ledgerErr)
		}
	}
}

func (t *deadTopic) updateLedger(answer kmsg.MetadataResponseTopic) {
	err := kerr.ErrorForCode(answer.ErrorCode)
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.backlog.ledgerErr = err
		return
	}
	if t.backlog.hasLedger && (err != nil || answer.TopicID != t.backlog.ledgerID) {
		t.backlog = t.backlog.emptied() // what the deleted ledger covered is outstanding again
	}
	b := t.backlog
	b.hasLedger, b.ledgerID, b.ledgerErr = err == nil, answer.TopicID, nil
	for _, p := range answer.Partitions {
		if p.Partition == ledger.Partition {
			b.ledgerPartition = logs.Partition{Leader: p.Leader, Epoch: p.LeaderEpoch}
		}
	}
}

func (s *sweep) readLedgers(ctx context.Context, topics []*deadTopic) {
	var logs []*partitionLog
	owners := map[*partitionLog]*deadTopic{}
	for _, t := range topics {
		b, name := t.backlog, ledger.TopicFor(t.name)
		if b.unknown = s.whyNotRead(name); b.unknown == "" && b.ledgerErr != nil {
			s.cannotCount(t, "its ledger", b.ledgerErr)
		}
		if b.unknown == "" && b.hasLedger {
			l := &partitionLog{topicPartition: topicPartition{name, ledger.Partition}, topicID: b.ledgerID, leader: b.ledgerPartition.Leader}
			logs, owners[l] = append(logs, l), t
		}
	}
	next := func(l *partitionLog) int64 { return max(owners[l].backlog.ledgerNext, l.bounds.Start) }
	s.eachBounded(ctx, logs, func(broker int32, logs []*partitionLog) {
		s.fetchWithinBudget(ctx, broker, logs, next, func(l *partitionLog, answer *kmsg.FetchResponseTopicPartition, scanner *records.Scanner) error {
			return owners[l].backlog.applyEntries(ctx, scanner, answer, next(l), l.bounds.LastStable)
		})
	})
	for l, t := range owners {
		if s.noteDenial(l.topic, l.err); l.err != nil {
			s.cannotCount(t, "its ledger", l.err)
		} else if next(l) < l.bounds.LastStable {
			t.backlog.unknown = "its ledger is still being read"
		}
	}
}

// applyEntries never gets past an entry that it cannot read or apply.
func (b *backlog) applyEntries(ctx context.Context, scanner *records.Scanner, answer *kmsg.FetchResponseTopicPartition, from, to int64) error {
	var refusal error
	epoch := int32(-1)
	next, err := scanner.Records(answer, from, to, func(record *kgo.Record) bool {
		entry, err := ledger.Decode(record.Key, record.Value)
		if err == nil {
			err = b.apply(ctx, entry)
		}
		if err != nil {
			refusal = fmt.Errorf("the entry at offset %d: %w", record.Offset, err)
			return false
		}
		b.ledgerNext = record.Offset + 1
		epoch = record.LeaderEpoch
		return true
	})
	if refusal == nil && err == nil {
		b.ledgerNext = next
	}
	b.ledgerWatch.relyOn(epoch, b.ledgerNext)
	return cmp.Or(refusal, err)
}

func (s *sweep) readBacklogs(ctx context.Context, topics []*deadTopic) {
	var logs []*partitionLog
	for _, t := range topics {
		for number, p := range t.partitions {
			logs = append(logs, &partitionLog{topicPartition: topicPartition{t.name, number}, topicID: t.id, leader: p.leader})
		}
		t.backlog.trim() // this makes room
	}
	backlogOf := func(l *partitionLog) *backlog { return s.deadTopics[l.topic].backlog }
	s.eachBounded(ctx, logs, func(broker int32, logs []*partitionLog) {
		for _, l := range logs {
			p := backlogOf(l).partitions[l.partition]
			p.start = l.bounds.Start
			p.stable = l.bounds.LastStable
			if p.stable < p.next { // the log was truncated
				p.next = 0
				p.runs = nil
				p.errors = errorTally{}
			}
		}
		// The smallest backlogs go first, so that a flood in one topic does not leave the others unread.
		slices.SortStableFunc(logs, func(a, b *partitionLog) int { return cmp.Compare(backlogOf(a).unread, backlogOf(b).unread) })
		s.fetchWithinBudget(ctx, broker, logs, func(l *partitionLog) int64 {
			if b := backlogOf(l); !b.isFull(l.partition) {
				return b.unreadFrom(l.partition)
			}
			return l.bounds.LastStable
		}, func(l *partitionLog, answer *kmsg.FetchResponseTopicPartition, scanner *records.Scanner) error {
			s.indexLetters(backlogOf(l), l.partition, answer, scanner)
			return nil
		})
	})
	for _, t := range topics {
		t.backlog.trim()
		t.backlog.addUp()
	}
	for _, l := range filter(logs, func(l *partitionLog) bool { return l.err != nil }) {
		s.noteDenial(l.topic, l.err)
		s.cannotCount(s.deadTopics[l.topic], "it", l.err)
	}
	s.recountErrors(ctx, filter(logs, func(l *partitionLog) bool { return l.err == nil }))
}

func (s *sweep) indexLetters(b *backlog, number int32, answer *kmsg.FetchResponseTopicPartition, scanner *records.Scanner) {
	p := b.partitions[number]
	// A tally that is being filled again comes to these letters in its turn.
	tallying := p.untalliedFrom() == p.next
	epoch := int32(-1)
	next, unreadable := s.eachLetter(scanner, answer, b.unreadFrom(number), p.stable, func(record records.Envelope, read letter) bool {
		epoch = record.LeaderEpoch
		if b.ledger.At(number, record.Offset) != nil {
			return true
		}
		p.add(record.Offset, record.TimestampMillis, read.sender)
		if tallying {
			p.errors.add(read, b.errorLimit())
		}
		return !b.isFull(number)
	})
	if unreadable != nil {
		for span := range b.ledger.Outstanding(number, unreadable.From, unreadable.To) {
			p.addUnreadable(span)
		}
	}
	p.next = next
	p.watch.relyOn(epoch, next)
	if tallying {
		p.errors.next = next
	}
}

// eachBounded gives each broker's work the logs whose start and last stable offset are known. The others get an error.
func (s *sweep) eachBounded(ctx context.Context, logs []*partitionLog, work func(broker int32, logs []*partitionLog)) {
	slices.SortFunc(logs, compareLogs)
	eachBroker(logs, leaderOf, func(broker int32, logs []*partitionLog) {
		for _, l := range logs {
			if l.bounds = (&lag.Bounds{}); broker < 0 {
				l.err = errNoLeader
			}
		}
		s.listOffsets(ctx, broker, logs, readCommitted, latest, func(l *partitionLog, stable, _ int64) { l.bounds.LastStable = stable })
		written := filter(logs, func(l *partitionLog) bool { return l.bounds.LastStable > 0 })
		s.listOffsets(ctx, broker, written, readUncommitted, earliest, func(l *partitionLog, start, _ int64) { l.bounds.Start = start })
		work(broker, filter(logs, func(l *partitionLog) bool { return l.err == nil }))
	})
}

func (s *sweep) cannotCount(t *deadTopic, what string, err error) {
	t.backlog.unknown = cmp.Or(s.whyNotRead(t.name), s.whyNotRead(ledger.TopicFor(t.name)), what+" cannot be read: "+explain(err))
	t.due = s.time // a leader may have moved
}
