//go:build unix

package collect_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestBrokerStallsDiesAndReturns(t *testing.T) {
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Nodes: 3, Properties: []string{"offsets.topic.replication.factor=1"}})
	crowd := crowd{topic: "orders", prefix: "group", partitions: 12, groups: 1, records: secondApart("orders", 0, 1)}
	kafka.Commit("warm-up", kafka.Topic(1), 0)
	healthy := kafka.Admin.FindGroupCoordinators(t.Context(), crowd.group(0))[crowd.group(0)].NodeID
	victim := healthy%3 + 1
	createOn(t, kafka, crowd.topic, slices.Insert(slices.Repeat([]int32{healthy}, 11), victimPartition, victim))
	for partition := range int32(12) {
		kafka.Produce(&kgo.Record{Topic: crowd.topic, Partition: partition, Timestamp: crowd.records[0].Timestamp})
	}
	kafka.Commit(crowd.group(0), crowd.topic, make([]int64, 12)...)
	probe := newProbe(t, kafka.Client, collect.Options{Groups: lag.Select("group*"), Timeout: 4 * time.Second, Detailed: true})
	awaitSweep := func(want string, done func(s swept) bool) (s swept) {
		testbed.Eventually(t, func() error {
			snapshot, err := probe.Sweep(t.Context())
			if s = (swept{snapshot, t}); err == nil && (len(s.Groups) == 0 || !done(s)) {
				err = fmt.Errorf("want %s, got %+v", want, snapshot)
			}
			return err
		})
		return s
	}
	oneUnknown := func(s swept) bool {
		known := slices.DeleteFunc(slices.Clone(s.Groups[0].Partitions), func(p lag.Partition) bool { return p.Precision != lag.Exact })
		return len(known) == 11
	}
	whole := func(s swept) bool { return s.Groups[0].Complete && len(s.Errors) == 0 }
	crowd.check(awaitSweep("everything", whole))

	if err := kafka.Apache.Node(victim).Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	expectOneUnknown(crowd, awaitSweep("one unknown", oneUnknown), "")

	kafka.Apache.Node(victim).Kill()
	s := awaitSweep("the broker fenced", func(s swept) bool {
		return oneUnknown(s) && len(s.Errors) == 1 && strings.Contains(s.Errors[0].Message, "__consumer_offsets have no leader")
	})
	expectOneUnknown(crowd, s, "no leader")
	for _, p := range s.Groups[0].Partitions {
		if p.Detail.Offline != (p.Partition == victimPartition) || p.Detail.TopicID == "" {
			t.Errorf("partition %d: got %+v", p.Partition, p.Detail)
		}
	}

	if err := kafka.Apache.Restart(t.Context(), victim); err != nil {
		t.Fatal(err)
	}
	crowd.check(awaitSweep("everything again", whole))
}

// createOn creates a topic whose partitions each have one replica, on the given brokers.
func createOn(t *testing.T, kafka *testbed.Cluster, name string, leaders []int32) {
	t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for partition, leader := range leaders {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: []int32{leader}})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(t.Context(), kafka.Client())
	if err != nil || response.Topics[0].ErrorCode != 0 {
		t.Fatal(err, response)
	}
	testbed.Eventually(t, func() error {
		ends, err := kafka.Admin.ListEndOffsets(t.Context(), name)
		if len(ends[name]) != len(leaders) {
			err = errors.Join(err, kerr.UnknownTopicOrPartition)
		}
		return errors.Join(err, ends.Error())
	})
}
