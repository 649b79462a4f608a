package keepup_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// commitBytes is about the size of the batch that a commit makes on the offsets topic.
func commitBytes(request kmsg.Request) (size int) {
	const perRecord = 60
	switch request := request.(type) {
	case *kmsg.OffsetCommitRequest:
		for _, topic := range request.Topics {
			for _, p := range topic.Partitions {
				size += perRecord + len(*p.Metadata)
			}
		}
	case *kmsg.TxnOffsetCommitRequest:
		for _, topic := range request.Topics {
			for _, p := range topic.Partitions {
				size += perRecord + len(*p.Metadata)
			}
		}
	}
	return size
}

func fakeWithRecordLimit(t *testing.T, limit int, refusal *kerr.Error) *testbed.Cluster {
	kafka := testbed.Fake(t)
	kafka.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.OffsetCommit, kmsg.TxnOffsetCommit}, Err: refusal, Count: -1,
		When: func(request kmsg.Request) bool { return commitBytes(request) > limit },
	})
	return kafka
}

func (s *stage) sendToEach(partitions int32, keys ...string) {
	var records []*kgo.Record
	for partition := range partitions {
		for _, key := range keys {
			records = append(records, &kgo.Record{Topic: s.topic, Partition: partition, Key: []byte(key)})
		}
	}
	s.Produce(records...)
}

func TestCommitTooLargeForTheOffsetsTopicIsSplit(t *testing.T) {
	const partitions, limit = 280, 8000
	plain := func(t *testing.T, kafka *testbed.Cluster) {
		s := stageOn(t, kafka, partitions)
		s.sendToEach(partitions, "done", "held", "done")
		route := s.route(newGate(t).holding(atOffset(1)))
		route.Timeout = time.Hour
		route.OnFailure = keepup.Block
		config := s.config(route)
		config.Concurrency = 2 * partitions
		config.DrainTimeout = time.Millisecond
		m := s.run(config)
		testbed.Eventually(t, func() error {
			fetched, err := s.Admin.FetchOffsets(t.Context(), s.group)
			for partition := range int32(partitions) {
				commit, _ := fetched.Lookup(s.topic, partition)
				if note := wire.DecodeNote(commit.Metadata, 1); note == nil || len(note.Done) != 1 {
					return fmt.Errorf("partition %d has the note %+v: %w", partition, note, err)
				}
			}
			return nil
		})
		if slices.ContainsFunc(eventsOf[keepup.CommitEvent](m), func(e keepup.CommitEvent) bool {
			return e.Err != nil && strings.Contains(e.Err.Error(), "UNKNOWN_SERVER")
		}) {
			t.Error("a commit failed")
		}
		m.stop()
	}
	transform := func(t *testing.T, kafka *testbed.Cluster) {
		p := newPipeline(t, kafka, partitions)
		p.sendToEach(partitions, "a")
		route := p.transform(nil)
		route.OnFailure = keepup.Block
		p.run(p.config(route))
		p.awaitCommits(slices.Repeat([]int64{1}, partitions)...)
		if outputs := p.readCommitted(p.out); len(outputs) != partitions {
			t.Errorf("%d outputs", len(outputs))
		}
	}
	for _, refusal := range []*kerr.Error{kerr.UnknownServerError, kerr.InvalidCommitOffsetSize} {
		t.Run(refusal.Message, func(t *testing.T) {
			plain(t, fakeWithRecordLimit(t, limit, refusal))
			transform(t, fakeWithRecordLimit(t, limit, refusal))
		})
	}
	t.Run("Apache Kafka", func(t *testing.T) {
		kafka := testbed.Dedicated(t, testbed.ApacheOptions{Properties: []string{fmt.Sprint("message.max.bytes=", limit)}})
		plain(t, kafka)
		transform(t, kafka)
	})
}

func TestNoteTooLargeForTheOffsetsTopicShrinks(t *testing.T) {
	t.Parallel()
	s := stageOn(t, fakeWithRecordLimit(t, 300, kerr.UnknownServerError), 1)
	s.send(0, cycle(4000, 2)...)
	config := s.config(s.route(newGate(t).holding(func(m message) bool { return m.Offset%2 == 0 })))
	s.run(config)
	s.awaitNote(func(n *wire.Note) bool { return n.DoneCount == 2000 && len(n.Done) > 100 })
}

// UNKNOWN_SERVER_ERROR has other causes than size.
func TestRefusalOfEveryCommitDoesNotShrinkLaterNotes(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Fake(t), 1)
	s.send(0, cycle(4000, 2)...)
	fault := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.UnknownServerError, Count: -1})
	config := s.config(s.route(func(ctx context.Context, m message) error {
		if m.Offset%2 == 0 {
			<-ctx.Done()
		}
		return ctx.Err()
	}))
	config.DrainTimeout = time.Millisecond
	config.CommitInterval = time.Hour
	m := s.run(config)
	m.awaitProblem("UNKNOWN_SERVER_ERROR")
	awaitEvent(m, func(e keepup.CommitEvent) bool { return e.Err != nil })
	s.awaitJournal(0, 2000)

	fault.Remove()
	m.stop()
	s.awaitNote(func(n *wire.Note) bool { return len(n.Done) == 2000 })
}
