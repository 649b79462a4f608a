package staging

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
)

// goMember is a consumer in this process.
type goMember struct {
	service
	ctx         context.Context
	cancel      context.CancelFunc
	currentCost atomic.Int64
}

func (m *goMember) setCost(s float64) { m.currentCost.Store(int64(seconds(s))) }
func (m *goMember) stop()             { m.cancel() }

func (m *goMember) nextCost() time.Duration {
	return time.Duration(float64(m.currentCost.Load()) * (0.5 + rand.Float64()))
}

func (r *run) startGoMember(clientID string) member {
	m := &goMember{service: r.service}
	m.ctx, m.cancel = context.WithCancel(r.t.Context())
	m.setCost(m.cost)
	options := []kgo.Opt{
		kgo.ClientID(clientID), kgo.DisableClientMetrics(), kgo.FetchMaxWait(fetchWait),
		kgo.FetchMaxPartitionBytes(int32(m.fetchRecords * recordBytes)),
	}
	consume := m.pollLoop
	if m.client == library {
		consume = m.runLibrary
	}
	r.background.Go(func() {
		if err := consume(options); err != nil && m.ctx.Err() == nil {
			r.t.Error(err)
		}
	})
	return m
}

func (m *goMember) balancer() kgo.GroupBalancer {
	switch {
	case m.faultyAssignor != nil:
		return faultyBalancer{kgo.RangeBalancer(), m.faultyAssignor}
	case m.protocol == eager || m.rangeAssignor:
		return kgo.RangeBalancer()
	default:
		return kgo.CooperativeStickyBalancer()
	}
}

// pollLoop is a plain franz-go consumer that handles one record at a time.
func (m *goMember) pollLoop(options []kgo.Opt) error {
	options = append(options,
		kgo.SeedBrokers(m.brokers...), kgo.ConsumerGroup(m.group), kgo.ConsumeTopics(m.topics...),
		kgo.Balancers(m.balancer()), kgo.BlockRebalanceOnPoll(), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(seconds(m.commitInterval)),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, assigned map[string][]int32) {
			if len(assigned) > 0 {
				sleep(m.ctx, seconds(m.warmUp))
			}
		}))
	if m.protocol == kip848 {
		options = append(options, kgo.ServerSideBalancer())
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()

	var busyUntil time.Time
	for m.ctx.Err() == nil {
		client.PollRecords(m.ctx, m.batchRecords).EachPartition(func(p kgo.FetchTopicPartition) {
			for _, record := range p.Records {
				switch string(record.Value) {
				case poison:
					client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Partition}})
					return
				case hang:
					<-m.ctx.Done()
				case invalid:
					client.Produce(m.ctx, &kgo.Record{Topic: m.deadLetterTopic, Key: record.Key, Value: record.Value}, nil)
				default:
					// A sleep that overruns is made up for, so that a busy machine does not change the member's pace.
					busyUntil = later(busyUntil, time.Now().Add(-100*time.Millisecond)).Add(m.nextCost())
					sleep(m.ctx, time.Until(busyUntil))
				}
				client.MarkCommitRecords(record)
			}
		})
		client.AllowRebalance()
	}
	return nil
}

func (m *goMember) runLibrary(options []kgo.Opt) error {
	route := keepup.Route{Topic: m.topics[0], DeadLetterTopic: m.deadLetterTopic, Handler: keepup.Each(keepup.Raw, m.handle)}
	if m.blockOnFailure {
		route.OnFailure = keepup.Block
	}
	config := keepup.Config{
		Brokers: m.brokers, Group: m.group, Routes: []keepup.Route{route}, Concurrency: 8,
		Balancers: []kgo.GroupBalancer{m.balancer()}, CommitInterval: seconds(m.commitInterval),
		Logger: slog.New(slog.DiscardHandler), Client: options,
	}
	if m.protocol == kip848 {
		config.Protocol = keepup.ConsumerProtocol
	}
	consumer, err := keepup.New(config)
	if err != nil {
		return err
	}
	return consumer.Run(m.ctx)
}

func (m *goMember) handle(ctx context.Context, message keepup.Message[[]byte]) error {
	sleep(ctx, m.nextCost())
	if m.outage != nil && m.outage.Load() != nil {
		return *m.outage.Load()
	}
	switch string(message.Data) {
	case poison:
		return errors.New("unknown currency XTS")
	case invalid:
		return keepup.Permanent(fmt.Errorf("order %d has no address", message.Offset))
	}
	return nil
}

// faultyBalancer is a custom assignor with an off-by-one mistake.
type faultyBalancer struct {
	kgo.GroupBalancer
	faulty *atomic.Bool
}

func (b faultyBalancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	balancer, err := kgo.NewConsumerBalancer(b, members)
	if err != nil {
		return nil, nil, err
	}
	return balancer, balancer.MemberTopics(), nil
}

func (b faultyBalancer) Balance(group *kgo.ConsumerBalancer, partitions map[string]int32) kgo.IntoSyncAssignment {
	if partitions = maps.Clone(partitions); b.faulty.Load() {
		for topic := range partitions {
			partitions[topic]--
		}
	}
	return b.GroupBalancer.(kgo.ConsumerBalancerBalance).Balance(group, partitions)
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
