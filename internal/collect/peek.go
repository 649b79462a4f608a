package collect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/records"
)

// Peeked is a group's place in one partition.
type Peeked struct {
	Partition lag.Partition
	Record    *kgo.Record // nil when the group is caught up
}

// Peek returns the record that a group is waiting on.
func Peek(ctx context.Context, client *kgo.Client, timeout time.Duration, group, topic string, partition int32) (*Peeked, error) {
	s := New(client, Options{Groups: lag.Only(group), Topics: lag.Only(topic), Timeout: timeout}).newSweep()
	snapshot, err := s.run(ctx)
	if err != nil {
		return nil, err
	}
	p, err := findPartition(snapshot, group, topic, partition)
	if err != nil {
		return nil, err
	}
	l := s.logs[topicPartition{topic, partition}]
	switch {
	case p.WaitingOffset != nil:
		record, err := s.readRecord(ctx, l, *p.WaitingOffset)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s/%d at offset %d: %s", topic, partition, *p.WaitingOffset, explain(err))
		}
		return &Peeked{Partition: p, Record: record}, nil
	case p.Precision == lag.Exact:
		return &Peeked{Partition: p}, nil
	case errors.Is(l.unread, kerr.TopicAuthorizationFailed):
		return nil, fmt.Errorf("showing a record needs Read on topic %q, which is denied: see keepup access", topic)
	case l.unread != nil:
		return nil, fmt.Errorf("cannot read %s/%d: %s", topic, partition, explain(l.unread))
	default:
		return nil, fmt.Errorf("cannot tell which record of %s/%d is waiting: %s", topic, partition, p.Reason)
	}
}

func findPartition(snapshot *lag.Snapshot, group, topic string, partition int32) (lag.Partition, error) {
	for _, g := range snapshot.Groups {
		if i := slices.IndexFunc(g.Partitions, func(p lag.Partition) bool { return p.Partition == partition }); i >= 0 {
			return g.Partitions[i], nil
		}
	}
	for _, g := range snapshot.Groups {
		if g.Reason != "" {
			return lag.Partition{}, fmt.Errorf("group %q: %s", group, g.Reason)
		}
	}
	for _, e := range snapshot.Errors {
		if e.Group == group {
			return lag.Partition{}, fmt.Errorf("group %q: %s", group, e.Message)
		}
	}
	return lag.Partition{}, fmt.Errorf("group %q does not read %s/%d: keepup lag --all lists its partitions", group, topic, partition)
}

// readRecord reads a record that is known to be data, so it needs no list of aborts.
func (s *sweep) readRecord(ctx context.Context, l *partitionLog, offset int64) (*kgo.Record, error) {
	// The first batch comes whole whatever the cap, and a cap of one byte brings no other.
	answers, err := s.fetch(ctx, l.leader, readUncommitted, []fetchSpec{{l, offset, 1}})
	if err != nil {
		return nil, err
	}
	if err := answerErr(answers[0]); err != nil {
		return nil, err
	}
	var found *kgo.Record
	_, err = records.NewScanner(s.decompressor()).Records(answers[0], offset, math.MaxInt64, func(record *kgo.Record) bool {
		found = record
		return false
	})
	if err != nil {
		return nil, err
	}
	if found == nil || found.Offset != offset {
		return nil, errors.New("it was compacted away just now: try again")
	}
	return found, nil
}
