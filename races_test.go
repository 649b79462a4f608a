package keepup_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// takeAwayAndGiveBack holds the poller where it is, through an eager rebalance that returns every partition.
func (s *stage) takeAwayAndGiveBack(m *member, pollerHeld, poller *gate) {
	m.awaitHealth("the poller held", func(keepup.Health) bool { return pollerHeld.isOpen() })
	s.Join(s.group, kgo.ConsumeTopics(s.Topic(1)), kgo.Balancers(eager()...))
	awaitEvent(m, func(e keepup.RebalanceEvent) bool { return e.Change == keepup.PartitionsRevoked })
	time.Sleep(time.Second) // time to join again, for a member that wrongly does not wait for its poller
	poller.open()
}

type onPolled func(*kgo.Record)

func (f onPolled) OnFetchRecordUnbuffered(record *kgo.Record, polled bool) {
	if polled {
		f(record)
	}
}

func TestPartitionRevokedAndReassignedBetweenPollAndBuffer(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	pollerHeld, poller := newGate(t), newGate(t)
	config := s.config(s.route(nil))
	config.Balancers = eager()
	config.Client = append(config.Client, kgo.WithHooks(onPolled(func(record *kgo.Record) {
		if record.Offset == 2 {
			pollerHeld.open()
			<-poller.opened
		}
	})))
	m := s.run(config)
	_ = m.Pause()
	s.send(0, "a", "b")
	m.awaitHealth("two buffered", func(h keepup.Health) bool { return len(h.Partitions) == 1 && h.Partitions[0].BufferedRecords == 2 })
	s.send(0, "c", "d")

	s.takeAwayAndGiveBack(m, pollerHeld, poller)
	_ = m.Resume()
	s.expectEachOnceInOrder(4)
}

func TestRewindFromAnOldOwnershipDoesNotMoveTheNewOne(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.send(0, "a")
	first, pollerHeld, poller := newGate(t), newGate(t), newGate(t)
	config := s.config(s.route(func(ctx context.Context, m message) error {
		if m.Offset >= 6 && !poller.isOpen() {
			return keepup.Unavailable(errDown, 10*time.Millisecond)
		}
		return first.wait(ctx)
	}))
	config.Balancers, config.Buffer.MaxBytes = eager(), 2 // every fetch is cut short after one record
	// A loss is reported between deciding on a rewind and making it.
	config.Observers = []keepup.Observer{{OnLoss: func(keepup.LossEvent) {
		pollerHeld.open()
		<-poller.opened
	}}}
	m := s.run(config)
	s.awaitJournal(1, 0)
	s.send(0, cycle(9, 1)...)
	s.deleteBefore(6)
	first.open()

	s.takeAwayAndGiveBack(m, pollerHeld, poller)
	s.awaitCommits(10)
	if _, handled := s.journal(); len(handled) < 5 || !slices.Equal(offsetsOf(handled[len(handled)-4:]), []int64{6, 7, 8, 9}) {
		t.Errorf("handled %v", offsetsOf(handled))
	}
}

func TestShutdownWhileAJoinIsPendingStillCommitsAndLeaves(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	var slowPeer atomic.Bool
	// A member that is slow to revoke keeps every other member's join pending.
	s.Join(s.group, kgo.ConsumeTopics(s.Topic(1)), kgo.OnPartitionsRevoked(
		func(context.Context, *kgo.Client, map[string][]int32) {
			if slowPeer.Load() {
				<-t.Context().Done()
			}
		}))
	joins := &joinCounter{}
	config := s.config(s.route(nil))
	config.CommitInterval, config.Client = time.Hour, append(config.Client, kgo.WithHooks(joins))
	m := s.run(config)
	s.awaitCommits(0)
	s.awaitMembers(2, "Stable")
	slowPeer.Store(true)
	before := joins.Load()
	s.Join(s.group, kgo.ConsumeTopics(s.Topic(1)))
	m.awaitHealth("a pending join", func(keepup.Health) bool { return joins.Load() > before })

	s.send(0, cycle(50, 5)...)
	s.awaitJournal(50, 50)
	m.stop()
	s.expectEachOnceInOrder(50)
	s.awaitMembers(2, "PreparingRebalance")
}

func (s *stage) awaitMembers(n int, state string) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		groups, err := s.Admin.DescribeGroups(s.t.Context(), s.group)
		if g := groups[s.group]; len(g.Members) != n || g.State != state {
			return fmt.Errorf("%d members, %s: %w", len(g.Members), g.State, err)
		}
		return nil
	})
}

type joinCounter struct{ atomic.Int64 }

func (j *joinCounter) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.JoinGroup.Int16() {
		j.Add(1)
	}
}

func TestFetchesThatFailInSilenceAreAProblem(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Fake(t), 1)
	s.send(0, "a")
	fault := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: -1})
	m := s.run(s.config(s.route(nil)))

	m.awaitProblem("none arrives")
	awaitEvent(m, func(e keepup.ErrorEvent) bool { return e.Topic == s.topic })
	fault.Remove()
	m.awaitHealth("no problem", func(h keepup.Health) bool { return len(h.Problems) == 0 })
	s.expectEachOnceInOrder(1)
}
