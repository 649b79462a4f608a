//go:build linux

package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	moveEvery  = 5 * time.Second
	stuckOneIn = 50
)

// movingGroup has one member, which speaks just enough of the protocol to own a topic and commit.
// Thousands of real consumers would leave the monitor no CPU to be measured on.
type movingGroup struct {
	name, topic, member string
	topicID             [16]byte
	generation          int32
}

func groupName(i int) string { return fmt.Sprint("group-", i) }

// keepMoving gives each group a topic. In every round each partition gets a record, and each
// group commits up to the round before, except one in fifty, which is stuck.
func keepMoving(b *testing.B, kafka *testbed.Cluster, count int) (stop func()) {
	groups, client := make([]movingGroup, count), kafka.Producer(kgo.MaxBufferedRecords(1<<20), kgo.UnknownTopicRetries(-1))
	inParallel(b, count, func(i int) error {
		groups[i] = movingGroup{name: groupName(i), topic: fmt.Sprint("topic-", i)}
		created, err := kafka.Admin.CreateTopic(b.Context(), partitionsPerGroup, 1, nil, groups[i].topic)
		groups[i].topicID = created.ID
		return err
	})
	produce := func() {
		var records []*kgo.Record
		for _, g := range groups {
			for partition := range int32(partitionsPerGroup) {
				records = append(records, &kgo.Record{Topic: g.topic, Partition: partition, Key: []byte(g.name), Value: make([]byte, 100)})
			}
		}
		if err := client.ProduceSync(b.Context(), records...).FirstErr(); err != nil {
			b.Error(err)
		}
	}
	commit := func(round int64) {
		inParallel(b, count, func(i int) error {
			if i%stuckOneIn == 0 {
				return groups[i].commit(b.Context(), client, 0)
			}
			return groups[i].commit(b.Context(), client, round)
		})
	}
	produce()
	kafka.Commit(groups[0].name, groups[0].topic, 0) // waits for the coordinator
	inParallel(b, count, func(i int) error { return groups[i].join(b.Context(), client) })
	if commit(0); b.Failed() {
		b.FailNow()
	}

	stopping := make(chan struct{})
	var moving sync.WaitGroup
	moving.Go(func() {
		for round, tick := int64(1), time.Tick(moveEvery); ; round++ {
			produce()
			commit(round)
			select {
			case <-tick:
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		moving.Wait()
	}
}

func inParallel(b *testing.B, count int, work func(int) error) {
	const workers = 16
	var running sync.WaitGroup
	for first := range workers {
		running.Go(func() {
			for i := first; i < count && !b.Failed(); i += workers {
				if err := work(i); err != nil {
					b.Error(err)
				}
			}
		})
	}
	running.Wait()
}

func (g *movingGroup) join(ctx context.Context, client *kgo.Client) error {
	const session = 30 * time.Minute // outlasts the run, so no heartbeat is needed
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{g.topic}}
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.InstanceID, join.ProtocolType = g.name, &g.name, "consumer"
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = int32(session.Milliseconds()), int32(session.Milliseconds())
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}}
	joined, err := join.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	g.member, g.generation = joined.MemberID, joined.Generation

	owned := kmsg.ConsumerMemberAssignmentTopic{Topic: g.topic}
	for partition := range int32(partitionsPerGroup) {
		owned.Partitions = append(owned.Partitions, partition)
	}
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{owned}}
	assign := kmsg.NewPtrSyncGroupRequest()
	assign.Group, assign.InstanceID, assign.MemberID, assign.Generation = g.name, &g.name, g.member, g.generation
	assign.ProtocolType, assign.Protocol = &join.ProtocolType, joined.Protocol
	assign.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: g.member, MemberAssignment: assignment.AppendTo(nil)}}
	assigned, err := assign.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(cmp.Or(joined.ErrorCode, assigned.ErrorCode))
}

func (g *movingGroup) commit(ctx context.Context, client *kgo.Client, offset int64) error {
	partitions := slices.Repeat([]kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}, partitionsPerGroup)
	for i := range partitions {
		partitions[i].Partition = int32(i)
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.InstanceID, request.MemberID, request.Generation = g.name, &g.name, g.member, g.generation
	request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: g.topic, TopicID: g.topicID, Partitions: partitions}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}
