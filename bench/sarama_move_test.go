//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	movePartitions = 6
	moveKeys       = 60
	moveHeartbeat  = 100 * time.Millisecond
)

func TestRollingMoveFromSarama(t *testing.T) {
	for name, test := range map[string]struct {
		theirs func() sarama.BalanceStrategy
		ours   []kgo.GroupBalancer
	}{
		"range":              {sarama.NewBalanceStrategyRange, []kgo.GroupBalancer{kgo.RangeBalancer()}},
		"round robin":        {sarama.NewBalanceStrategyRoundRobin, []kgo.GroupBalancer{kgo.RoundRobinBalancer()}},
		"sticky":             {sarama.NewBalanceStrategySticky, []kgo.GroupBalancer{kgo.StickyBalancer()}},
		"cooperative sticky": {sarama.NewBalanceStrategyCooperativeSticky, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka := testbed.Kafka(t)
			m := &move{t: t, kafka: kafka, topic: kafka.Topic(movePartitions), group: testbed.Name("group"), calls: map[string]int{}}
			kafka.Commit(m.group, m.topic, make([]int64, movePartitions)...) // waits for a coordinator
			stopTraffic := m.start("traffic", m.produce)

			stopFirst, stopSecond := m.startSarama("sarama-1", test.theirs()), m.startSarama("sarama-2", test.theirs())
			m.awaitWorking("sarama-1", "sarama-2")
			inherited := m.awaitCommits(func(commit int64) bool { return commit > 0 })

			stopThird := m.startKeepup("keepup-1", test.ours, inherited)
			m.awaitWorking("sarama-1", "sarama-2", "keepup-1")
			stopFirst()
			m.awaitWorking("sarama-2", "keepup-1")
			stopFourth := m.startKeepup("keepup-2", test.ours, inherited)
			m.awaitWorking("sarama-2", "keepup-1", "keepup-2")
			stopSecond()
			m.awaitWorking("keepup-1", "keepup-2")

			stopTraffic()
			m.awaitCommits(func(commit int64) bool { return commit == int64(m.produced)*moveKeys/movePartitions })
			stopThird()
			stopFourth()
			for key, handled := range m.handled {
				if handled != m.produced {
					t.Errorf("key %d: %d of %d records were handled", key, handled, m.produced)
				}
			}
		})
	}
}

// move is a group under traffic, with an account of what its members have handled.
type move struct {
	t            *testing.T
	kafka        *testbed.Cluster
	topic, group string
	produced     uint32 // records for each key; read only once the traffic has stopped

	mu      sync.Mutex
	handled [moveKeys]uint32 // how far each key has come without a gap
	calls   map[string]int   // by member
}

// start runs a part until stop is called or the test ends.
func (m *move) start(name string, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(m.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil && !errors.Is(err, context.Canceled) {
			m.t.Errorf("%s: %v", name, err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	m.t.Cleanup(stop)
	return stop
}

// produce sends rounds of one record for every key, and never stops within a round.
func (m *move) produce(ctx context.Context) error {
	producer, err := kgo.NewClient(kgo.SeedBrokers(m.kafka.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer producer.Close()
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		round := make([]*kgo.Record, moveKeys)
		for key := range round {
			value := make([]byte, payloadSize)
			payload{key: uint32(key), sequence: m.produced}.put(value)
			round[key] = &kgo.Record{Topic: m.topic, Partition: int32(key % movePartitions), Key: fmt.Append(nil, key), Value: value}
		}
		if err := producer.ProduceSync(context.WithoutCancel(ctx), round...).FirstErr(); err != nil {
			return err
		}
		m.produced++
	}
	return nil
}

func (m *move) startSarama(name string, strategy sarama.BalanceStrategy) (stop func()) {
	config := saramaConfig()
	config.ClientID = name
	config.Consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{strategy}
	config.Consumer.Group.Rebalance.Retry.Backoff = moveHeartbeat
	config.Consumer.Group.Rebalance.Retry.Max = 100
	config.Consumer.Group.Heartbeat.Interval = moveHeartbeat
	config.Consumer.Offsets.AutoCommit.Interval = moveHeartbeat
	config.Consumer.MaxWaitTime = moveHeartbeat
	return m.start(name, func(ctx context.Context) error {
		return runSaramaGroup(ctx, m.kafka.Brokers, m.group, m.topic, config, func(message *sarama.ConsumerMessage) {
			m.account(name, readPayload(message.Value))
		})
	})
}

func (m *move) startKeepup(name string, balancers []kgo.GroupBalancer, inherited map[int32]int64) (stop func()) {
	handle := func(_ context.Context, message keepup.Message[[]byte]) error {
		if commit := inherited[message.Partition]; message.Offset < commit {
			m.t.Errorf("%s went back to offset %d of partition %d, where Sarama had committed %d", name, message.Offset, message.Partition, commit)
		}
		p := readPayload(message.Data)
		// Uneven work, so that a handover finds records finished out of order.
		time.Sleep(time.Duration((p.key+p.sequence)%7) * 10 * time.Millisecond)
		m.account(name, p)
		return nil
	}
	consumer, err := keepup.New(keepup.Config{
		Brokers: m.kafka.Brokers, Group: m.group, Balancers: balancers, Concurrency: moveKeys,
		Routes:         []keepup.Route{{Topic: m.topic, Handler: keepup.Each(keepup.Raw, handle)}},
		CommitInterval: moveHeartbeat, Logger: slog.New(slog.NewTextHandler(m.t.Output(), nil)).With("member", name),
		Client: []kgo.Opt{kgo.ClientID(name), kgo.HeartbeatInterval(moveHeartbeat)},
	})
	if err != nil {
		m.t.Fatal(err)
	}
	return m.start(name, consumer.Run)
}

// account allows a key to go back and repeat, as it may at a handover, but not to skip ahead.
func (m *move) account(member string, p payload) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if due := m.handled[p.key]; p.sequence > due {
		m.t.Errorf("%s handled record %d of key %d before record %d", member, p.sequence, p.key, due)
	}
	m.handled[p.key] = max(m.handled[p.key], p.sequence+1)
	m.calls[member]++
}

// awaitWorking waits for a stable group of just these members, then for each to handle more records.
func (m *move) awaitWorking(members ...string) {
	m.t.Helper()
	testbed.Eventually(m.t, func() error {
		groups, err := m.kafka.Admin.DescribeGroups(m.t.Context(), m.group)
		if g := groups[m.group]; err == nil && (g.State != "Stable" || len(g.Members) != len(members)) {
			err = fmt.Errorf("the group is %s with %d members, want %v", g.State, len(g.Members), members)
		}
		return err
	})
	calls := func(member string) int {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.calls[member]
	}
	for _, member := range members {
		want := calls(member) + moveKeys
		testbed.Eventually(m.t, func() error {
			if calls(member) < want {
				return fmt.Errorf("%s is not working beside %v", member, members)
			}
			return nil
		})
	}
}

func (m *move) awaitCommits(reached func(commit int64) bool) (commits map[int32]int64) {
	m.t.Helper()
	testbed.Eventually(m.t, func() (err error) {
		commits, err = m.kafka.Committed(m.group, m.topic)
		for partition := range int32(movePartitions) {
			if err == nil && !reached(commits[partition]) {
				err = fmt.Errorf("the commits are still %v", commits)
			}
		}
		return err
	})
	return commits
}
