package keepup_test

import (
	"context"
	"errors"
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

func eager() []kgo.GroupBalancer { return []kgo.GroupBalancer{kgo.RangeBalancer()} }

// Members come and go under load, with buffers full and partitions paused at each revoke.
func TestCleanRebalancesRepeatNothingAndSkipNothing(t *testing.T) {
	for name, shape := range map[string]func(*keepup.Config){
		"cooperative": func(*keepup.Config) {},
		"eager":       func(c *keepup.Config) { c.Balancers = eager() },
		"consumer":    func(c *keepup.Config) { c.Protocol = keepup.ConsumerProtocol },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, 4)
			config := s.config(s.route(func(_ context.Context, m message) error {
				time.Sleep(time.Duration(m.Offset%5) * time.Millisecond)
				return nil
			}))
			config.Concurrency, config.Buffer.MaxRecords, config.CommitInterval = 8, 40, time.Hour
			shape(&config)
			const rounds, perRound = 4, 150
			older := s.run(config)
			for round := range rounds {
				for partition := range int32(4) {
					s.send(partition, cycle(perRound, 13)...)
				}
				newer := s.run(config)
				newer.awaitOwning(2)
				older.stop()
				if h := older.Health(); len(h.Partitions) > 0 || h.Running > 0 {
					t.Errorf("round %d: a stopped member holds %+v", round, h)
				}
				older = newer
			}
			s.awaitJournal(0, 4*rounds*perRound)
			older.awaitHealth("an empty buffer", func(h keepup.Health) bool {
				return len(h.Partitions) == 4 && !slices.ContainsFunc(h.Partitions, func(p keepup.PartitionHealth) bool { return p.BufferedBytes != 0 })
			})
			older.stop()
			s.expectEachOnceInOrder(slices.Repeat([]int64{rounds * perRound}, 4)...)
		})
	}
}

func TestRevokeDrainsOnlyWhatMoves(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		s := newStage(t, 2)
		s.send(0, "held", "held")
		s.send(1, "held", "held")
		gate := newGate(t)
		route := s.route(gate.holding(atOffset(0)))
		route.Timeout = time.Hour
		config := s.config(route)
		config.Protocol, config.DrainTimeout = protocol, 2*testbed.Patience
		first := s.run(config)
		s.awaitJournal(2, 0)
		second := s.run(config)

		// Feed both until one stops: that one is draining, and the other must still be fetched and run.
		var ends [2]int64
		testbed.Eventually(t, func() error {
			for partition := range ends {
				s.send(int32(partition), "free")
				ends[partition]++
			}
			var counts [2]int64
			_, handled := s.journal()
			for _, m := range handled {
				counts[m.Partition]++
			}
			if max(counts[0], counts[1])-min(counts[0], counts[1]) < 10 {
				return fmt.Errorf("handled %v", counts)
			}
			return nil
		})
		if len(first.Health().Partitions) != 2 || len(second.Health().Partitions) != 0 {
			t.Error("the partition moved while its call was running")
		}
		gate.open()
		second.awaitOwning(1)
		s.expectEachOnceInOrder(ends[0]+2, ends[1]+2)
	})
}

func TestKeyWaitsForItsOldCallWhenThePartitionComesBack(t *testing.T) {
	s := newStage(t, 1)
	s.send(0, "a", "a", "b")
	gate, cancelled := newGate(t), newGate(t)
	var held atomic.Bool
	config := s.config(s.route(func(ctx context.Context, m message) error {
		if m.Offset == 0 && !held.Swap(true) {
			<-ctx.Done()
			cancelled.open()
			<-gate.opened
		}
		return nil
	}))
	config.Balancers, config.DrainTimeout = eager(), 50*time.Millisecond
	m := s.run(config)
	s.awaitJournal(2, 1)

	// An eager rebalance takes everything away. The newcomer reads another topic, so it all comes back.
	s.Join(s.group, kgo.ConsumeTopics(s.Topic(1)), kgo.Balancers(eager()...))
	m.awaitHealth("the call cancelled", func(keepup.Health) bool { return cancelled.isOpen() })
	s.send(0, "c")
	s.awaitJournal(3, 2)
	if calls, _ := s.journal(); len(calls) != 3 || calls[2].Offset != 3 || m.Health().Partitions[0].Committed != 0 {
		t.Errorf("calls %v, health %+v", offsetsOf(calls), m.Health())
	}
	gate.open()
	s.awaitCommits(4)
	if _, handled := s.journal(); !slices.Equal(offsetsOf(handled), []int64{2, 3, 0, 0, 1}) {
		t.Errorf("handled %v", offsetsOf(handled))
	}
}

func TestOldOwnerCannotRewindTheNewOnesCommit(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		s := newStage(t, 2)
		next := &stage{Cluster: s.Cluster, t: t, topic: s.topic, group: s.group, busy: map[string]bool{}}
		s.send(0, cycle(100, 1)...)
		s.send(1, cycle(100, 1)...)
		gate := newGate(t)
		config := s.config(s.route(func(_ context.Context, m message) error {
			if m.Offset == 4 {
				<-gate.opened
			}
			return nil
		}))
		config.Protocol, config.DrainTimeout = protocol, 50*time.Millisecond
		old := s.run(config)
		s.awaitJournal(10, 8)
		config.Routes = []keepup.Route{next.route(nil)}
		moved := next.run(config).awaitOwning(1).Partitions[0].Partition
		commits := []int64{4, 4}
		commits[moved] = 100
		s.awaitCommits(commits...)

		gate.open()
		s.awaitCommits(100, 100)
		for _, commit := range eventsOf[keepup.CommitEvent](old) {
			if offset := commit.Offsets[keepup.TopicPartition{Topic: s.topic, Partition: moved}]; offset > 4 {
				t.Errorf("the old owner committed %d", offset)
			}
		}
		if _, handled := next.journal(); handled[0].Offset != 4 {
			t.Errorf("the new owner began at %d", handled[0].Offset)
		}
	})
}

func TestMemberThatIsThrownOutStopsAndJoinsAgain(t *testing.T) {
	s := stageOn(t, testbed.Fake(t), 1)
	s.send(0, "a", "a")
	var held atomic.Bool
	m := s.run(s.config(s.route(func(ctx context.Context, _ message) error {
		if !held.Swap(true) {
			<-ctx.Done()
			return keepup.Permanent(ctx.Err()) // no verdict counts once the partition is gone
		}
		return nil
	})))
	s.awaitJournal(1, 0)
	s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration})

	awaitEvent(m, func(e keepup.RebalanceEvent) bool { return e.Change == keepup.PartitionsLost })
	s.expectEachOnceInOrder(2)
	if dead := s.deadLetters(); len(dead) > 0 {
		t.Errorf("dead letters: %v", dead)
	}
}

func TestStaticMemberRestartsWithNoRebalance(t *testing.T) {
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		s := newStage(t, 2)
		static := func(id string) *member {
			config := s.config(s.route(nil))
			config.Protocol, config.InstanceID = protocol, id
			return s.run(config)
		}
		steady := static("steady")
		steady.awaitOwning(2)
		restarting := static("restarting")
		before := restarting.awaitOwning(1).Partitions[0].Partition
		steady.awaitOwning(1)
		restarting.stop()
		s.send(before, "a")
		after := static("restarting").awaitOwning(1).Partitions[0].Partition

		s.awaitJournal(1, 1)
		if changes := eventsOf[keepup.RebalanceEvent](steady); after != before || len(changes) != 2 {
			t.Errorf("partition %d became %d; the other member saw %v", before, after, changes)
		}
		want := map[keepup.Protocol]string{keepup.ClassicProtocol: "classic", keepup.ConsumerProtocol: "consumer"}[protocol]
		if groups, err := s.Admin.ListGroupsByType(t.Context(), []string{want}); !slices.Contains(groups.Groups(), s.group) {
			t.Errorf("not a %s group: %v", want, err)
		}
	})
}

func TestDeletedTopicEndsRun(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.send(0, "a")
	m := s.run(s.config(s.route(nil)))
	s.awaitCommits(1)
	if _, err := s.Admin.DeleteTopic(t.Context(), s.topic); err != nil {
		t.Fatal(err)
	}
	m.awaitHealth("the end", func(h keepup.Health) bool { return !h.Live })
	if err := m.result(); err == nil || errors.Is(err, context.Canceled) {
		t.Errorf("Run returned %v", err)
	}
}
