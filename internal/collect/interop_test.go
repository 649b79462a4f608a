package collect_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/interop"
)

func awaitCommits(t *testing.T, kafka *testbed.Cluster, group, topic string, want map[int32]int64) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if commits, err := kafka.Committed(group, topic); err != nil || !maps.Equal(commits, want) {
			return fmt.Errorf("%s has committed %v, want %v: %w", group, commits, want, err)
		}
		return nil
	})
}

func TestOffsetsAgreeWithKafkasOwnTool(t *testing.T) {
	testbed.NeedApache(t, "it drives the Java client and librdkafka")
	kafka := testbed.Kafka(t)
	topic, brokers := kafka.Topic(3), kafka.Brokers[0]
	logs := [][]*kgo.Record{secondApart(topic, 0, 40), secondApart(topic, 1, 100), secondApart(topic, 2, 75)}
	kafka.Produce(slices.Concat(logs...)...)
	var groups []string
	for _, protocol := range []string{lag.Classic, lag.Consumer} {
		java, python := testbed.Name("java-"+protocol), testbed.Name("librdkafka-"+protocol)
		kafka.Start(testbed.Java(t.Context(), interop.Path(t, "PartialConsumer.java"), brokers, java, topic, protocol, "40"))
		kafka.Start(testbed.Python(t.Context(), interop.Path(t, "partial_consumer.py"), brokers, python, topic, protocol, "40"))
		groups = append(groups, java, python)
	}
	args := []string{"org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", brokers, "--timeout", "60000", "--describe"}
	for _, group := range groups {
		awaitCommits(t, kafka, group, topic, map[int32]int64{0: 40, 1: 40, 2: 40})
		args = append(args, "--group", group)
	}

	tool := kafka.Start(testbed.Java(t.Context(), args...))
	var theirs, ours []string
	if tool.ExitCode() != 0 {
		t.Fatal("the tool failed")
	}
	for line := range strings.Lines(tool.Output()) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[1] == topic {
			theirs = append(theirs, strings.Join(fields, " "))
		}
	}
	s := watch(t, kafka, groups...).sweep()
	for _, g := range s.Groups {
		for _, p := range g.Partitions {
			ours = append(ours, fmt.Sprintf("%s %s %d %d %d %d %s /%s %s",
				g.Name, p.Topic, p.Partition, *p.Committed, *p.End, *p.LagOffsets, p.Owner.MemberID, p.Owner.Host, p.Owner.ClientID))
		}
		if !strings.Contains(g.Name, g.Type) {
			t.Errorf("%s has type %s", g.Name, g.Type)
		}
		s.partition(g.Name, topic, 0).isCaughtUp()
		s.partition(g.Name, topic, 1).waitsSince(logs[1][40].Timestamp, 60)
	}
	slices.Sort(theirs)
	if diff := cmp.Diff(theirs, ours); diff != "" || len(ours) != 12 {
		t.Errorf("%d rows; the tool's against ours:\n%s", len(ours), diff)
	}
}

func TestStreamsGroup(t *testing.T) {
	testbed.NeedApache(t, "kfake has no streams groups")
	kafka := testbed.Kafka(t)
	topic, former, group := kafka.Topic(2), kafka.Topic(1), testbed.Name("streams")
	kafka.Produce(append(records(topic, 0, 5, ago(time.Hour)), records(topic, 1, 3, ago(time.Hour))...)...)
	kafka.Commit(group, former, 0)
	kafka.Start(testbed.Java(t.Context(), interop.Path(t, "PausingStreams.java"), kafka.Brokers[0], group, topic, t.TempDir()))
	awaitCommits(t, kafka, group, topic, map[int32]int64{0: 5, 1: 3})
	stamped := ago(time.Minute)
	kafka.Produce(&kgo.Record{Topic: topic, Partition: 1, Value: []byte("hang"), Timestamp: stamped})

	s := monitor(t, kafka, group).await(group, 1, 2)
	if d := s.group(group).Detail; len(d.Members) != 1 || d.Epoch < 1 {
		t.Errorf("got %+v", d)
	}
	s.partition(group, topic, 0).isCaughtUp()
	s.partition(group, topic, 1).waitsSince(stamped, 1)
	if g := s.group(group); g.Type != lag.Streams || !g.Complete || !s.partition(group, former, 0).Abandoned {
		t.Errorf("got %+v", g)
	}
}
