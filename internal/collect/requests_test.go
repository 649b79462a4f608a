package collect_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// crowd stages groups that share a topic, each at its own offset of every partition.
type crowd struct {
	topic, prefix      string
	partitions, groups int
	records            []*kgo.Record // of the first partition; the others have the same timestamps
}

func newCrowd(kafka *testbed.Cluster, partitions, groups int) crowd {
	c := crowd{topic: kafka.Topic(int32(partitions)), prefix: testbed.Name("crowd"), partitions: partitions, groups: groups}
	c.records = secondApart(c.topic, 0, groups)
	var all []*kgo.Record
	for partition := range int32(partitions) {
		for _, record := range c.records {
			all = append(all, &kgo.Record{Topic: c.topic, Partition: partition, Timestamp: record.Timestamp})
		}
	}
	kafka.Produce(all...)
	for i := range groups {
		kafka.Commit(c.group(i), c.topic, slices.Repeat([]int64{int64(i)}, partitions)...)
	}
	return c
}

func (c crowd) group(i int) string { return fmt.Sprint(c.prefix, "-", i) }

func (c crowd) check(s swept) {
	s.t.Helper()
	for i := range c.groups {
		for partition := range int32(c.partitions) {
			s.partition(c.group(i), c.topic, partition).waitsSince(c.records[i].Timestamp, int64(c.groups-i))
		}
	}
	if len(s.Errors) > 0 {
		s.t.Errorf("errors: %+v", s.Errors)
	}
}

func TestRequestsGrowWithBrokersAloneAndOnlyRead(t *testing.T) {
	kafka := testbed.Kafka(t)
	crowd := newCrowd(kafka, 120, 40)
	probe := watch(t, kafka, crowd.prefix+"*")
	crowd.check(probe.sweep())

	perBroker := map[kmsg.Key]int{kmsg.ListGroups: 1, kmsg.DescribeGroups: 1, kmsg.OffsetFetch: 1, kmsg.ListOffsets: 4, kmsg.Fetch: 1}
	for key, count := range probe.sent() {
		// Version checks follow connections, and metadata is asked for again when a broker is slow.
		if key != kmsg.ApiVersions && key != kmsg.Metadata && count > perBroker[key]*len(kafka.Brokers) {
			t.Errorf("sent %d %s requests to %d brokers", count, key.Name(), len(kafka.Brokers))
		}
	}
}

func TestDetailsOfManyGroupsShareTheirRequests(t *testing.T) {
	kafka, prefix := testbed.Kafka(t), testbed.Name("many")
	names := make([]string, 20)
	var letters, held []*kgo.Record
	for i := range names {
		names[i] = fmt.Sprint(prefix, "-", i)
		kafka.CreateTopic(names[i], 1)
		kafka.CreateTopic(names[i]+"-dlt", 1)
		kafka.Commit(names[i], names[i], 0)
		letters, held = append(letters, deadLetters(names[i], names[i], 2)...), append(held, records(names[i], 0, 1, ago(0))...)
	}
	kafka.Begin(held...)
	probe := monitor(t, kafka, prefix+"*")
	probe.sweep()
	kafka.Produce(letters...)
	s := probe.sweep()
	for _, name := range names {
		s.expectDeadLetters(name, lag.DeadLetters{Topic: name + "-dlt", Own: 2, TopError: noOrder})
		if d := s.partition(name, name, 0).Detail; d.Transaction == nil || d.RetentionSeconds == nil {
			t.Errorf("got %+v", d)
		}
	}
	perBroker := map[kmsg.Key]int{
		kmsg.ListGroups: 2, kmsg.DescribeGroups: 2, kmsg.OffsetFetch: 2, kmsg.ListOffsets: 13, kmsg.Fetch: 3,
		kmsg.DescribeConfigs: 2, kmsg.DescribeProducers: 1, kmsg.ListTransactions: 1,
	}
	for key, count := range probe.sent() {
		if key != kmsg.ApiVersions && key != kmsg.Metadata && count > perBroker[key]*len(kafka.Brokers) {
			t.Errorf("two sweeps sent %d %s requests to %d brokers", count, key.Name(), len(kafka.Brokers))
		}
	}
}

func TestNamingWhatDoesNotExistCreatesNothing(t *testing.T) {
	kafka := testbed.Fake(t, kfake.AllowAutoTopicCreation())
	probe := newProbe(t, kafka.Client, collect.Options{Groups: lag.Select("no-group"), Topics: lag.Select("no-topic")})
	if s := probe.sweep(); len(s.Errors) != 2 {
		t.Errorf("got errors %+v, want one for each name", s.Errors)
	}
	if _, err := probe.CheckAccess(t.Context()); err != nil {
		t.Fatal(err)
	}
	if kafka.Fake.TopicInfo("no-topic") != nil || kafka.Fake.TopicInfo("__consumer_offsets") != nil || kafka.Fake.GroupInfo("no-group") != nil {
		t.Error("something was created")
	}
	if probe.sent()[kmsg.FindCoordinator] > 0 {
		t.Error("FindCoordinator makes a new cluster create its offsets topic")
	}
}

func TestOldBrokers(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{
		"2.0": kversion.V2_0_0(), "2.4": kversion.V2_4_0(), "2.8": kversion.V2_8_0(), "3.0": kversion.V3_0_0(), "3.6": kversion.V3_6_0(),
	} {
		t.Run(name, func(t *testing.T) {
			// Apache Kafka 4 still speaks the requests of 2.1 and later, so there the client holds back.
			kafka := testbed.Fake(t, kfake.MaxVersions(versions))
			if testbed.OnApache() && name != "2.0" {
				kafka = testbed.Kafka(t)
			}
			connect := func(options ...kgo.Opt) *kgo.Client {
				if kafka.Fake == nil {
					options = append(options, kgo.MaxVersions(versions))
				}
				return kafka.Client(options...)
			}
			crowd := newCrowd(kafka, 3, 60)
			kafka.Join(crowd.group(0), kgo.ConsumeTopics(crowd.topic))
			options := collect.Options{Groups: lag.Select(crowd.prefix + "*")}
			crowd.check(newProbe(t, connect, options).await(crowd.group(0), 1, 3))

			detailed := newProbe(t, connect, monitoring(crowd.prefix+"*"))
			crowd.check(detailed.sweep())
			crowd.check(detailed.sweep())

			options.NoRead = true
			probe := newProbe(t, connect, options)
			probe.sweep().partition(crowd.group(5), crowd.topic, 1).isEstimatedSince(crowd.records[5].Timestamp, time.Second, "search")
			if access, err := probe.CheckAccess(t.Context()); err != nil || len(access.Missing)+len(access.Errors) > 0 {
				t.Errorf("access: %+v, %v", access, err)
			}
		})
	}
}
