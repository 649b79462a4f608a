package collect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func eachProtocol(t *testing.T, test func(t *testing.T, kind string, protocol kgo.Opt)) {
	t.Run(lag.Classic, func(t *testing.T) { test(t, lag.Classic, kgo.Balancers(kgo.RangeBalancer())) })
	t.Run(lag.Consumer, func(t *testing.T) { test(t, lag.Consumer, kgo.ServerSideBalancer()) })
}

func TestMembersAndOwners(t *testing.T) {
	eachProtocol(t, func(t *testing.T, kind string, protocol kgo.Opt) {
		kafka := testbed.Kafka(t)
		topic, group := kafka.Topic(7), testbed.Name("group")
		for i := range 7 {
			kafka.Join(group, protocol, kgo.ConsumeTopics(topic), kgo.ClientID(fmt.Sprint("member-", i)))
		}

		g := watch(t, kafka, group).await(group, 7, 7).group(group)
		owners := map[string]bool{}
		for _, p := range g.Partitions {
			owners[p.Owner.ClientID] = true
			if p.Owner.Host != "127.0.0.1" || p.Owner.MemberID == "" {
				t.Errorf("owner %+v", p.Owner)
			}
		}
		if g.Type != kind || len(owners) != 7 || !g.Complete {
			t.Errorf("want a complete %s group with 7 owners, got %+v", kind, g)
		}
	})
}

func TestPartitionStaysListedAsItsOwnersComeAndGo(t *testing.T) {
	eachProtocol(t, func(t *testing.T, _ string, protocol kgo.Opt) {
		kafka := testbed.Kafka(t)
		topic, group, stamped := kafka.Topic(1), testbed.Name("group"), ago(time.Minute)
		kafka.Produce(records(topic, 0, 5, stamped)...)
		kafka.Commit(group, topic, 1)
		probe := watch(t, kafka, group)
		for _, name := range []string{"first", "second", "third"} {
			member := kafka.Join(group, protocol, kgo.ConsumeTopics(topic), kgo.ClientID(name))
			p := probe.await(group, 1, 1).partition(group, topic, 0)
			p.waitsSince(stamped, 4)
			if p.Owner.ClientID != name {
				t.Errorf("the owner is %+v, want %s", p.Owner, name)
			}
			member.Close()
			probe.await(group, 0, 0).partition(group, topic, 0).waitsSince(stamped, 4)
		}
	})
}

func TestAssignedButNeverCommitted(t *testing.T) {
	eachProtocol(t, func(t *testing.T, _ string, protocol kgo.Opt) {
		kafka := testbed.Kafka(t)
		topic, group := kafka.Topic(2), testbed.Name("group")
		kafka.Produce(records(topic, 0, 1050, ago(time.Hour))...)
		deleteBefore(t, kafka, topic, 1000)
		kafka.Join(group, protocol, kgo.ConsumeTopics(topic))

		s := watch(t, kafka, group).await(group, 1, 2)
		p := s.partition(group, topic, 0)
		p.isUnknown("never committed")
		if p.Committed != nil || *p.LagOffsets != 50 || *p.LostOffsets != 0 {
			t.Errorf("got %+v, want no commit and 50 to read", p.Partition)
		}
		s.partition(group, topic, 1).isCaughtUp()
	})
}

func TestAbandonedTopicIsListedButNotCounted(t *testing.T) {
	eachProtocol(t, func(t *testing.T, _ string, protocol kgo.Opt) {
		kafka := testbed.Kafka(t)
		former, current, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
		stamped := ago(time.Hour)
		kafka.Produce(records(former, 0, 5, stamped)...)
		kafka.Commit(group, former, 1)
		kafka.Join(group, protocol, kgo.ConsumeRegex(), kgo.ConsumeTopics("^"+current+"$"))

		s := watch(t, kafka, group).await(group, 1, 1)
		s.partition(group, former, 0).waitsSince(stamped, 4)
		if g := s.group(group); !s.partition(group, former, 0).Abandoned || s.partition(group, current, 0).Abandoned ||
			*g.LagSeconds != 0 || !g.Complete {
			t.Errorf("got %+v", g)
		}
	})
}

func TestShareGroupShowsTheBrokersLag(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	setShareStart(t, kafka, group)
	kafka.Produce(records(topic, 0, 10, ago(time.Hour))...)
	member := kafka.Client(kgo.ShareGroup(group), kgo.ConsumeTopics(topic))
	for accepted := 0; accepted < 10; {
		member.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) {
			r.Ack(kgo.AckAccept)
			accepted++
		})
	}
	if err := member.FlushAcks(t.Context()); err != nil {
		t.Fatal(err)
	}
	awaitLag := func(offsets int64) (p measured) {
		testbed.Eventually(t, func() error {
			if p = monitor(t, kafka, group).sweep().partition(group, topic, 0); value(p.LagOffsets) != offsets || p.Committed == nil {
				return fmt.Errorf("got %s, want %d offsets", p, offsets)
			}
			return nil
		})
		return p
	}
	p := awaitLag(0)
	p.isCaughtUp()
	if g := p.group(group); g.Type != lag.Share || *g.Members != 1 || len(g.Detail.Members) != 1 || g.Detail.Epoch < 1 {
		t.Errorf("got %+v", g)
	}

	member.Close()
	stamped := ago(time.Minute)
	kafka.Produce(records(topic, 0, 7, stamped)...)
	awaitLag(7).isEstimatedSince(stamped, time.Millisecond, "share group")
}

func setShareStart(t *testing.T, kafka *testbed.Cluster, group string) {
	t.Helper()
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	response, err := request.RequestWith(t.Context(), kafka.Client())
	if err != nil || response.Resources[0].ErrorCode != 0 {
		t.Fatal(err, response)
	}
}

func TestGroupThatIsNoConsumerIsLeftOut(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("workers")
	kafka.Join(group, kgo.ConsumeTopics(topic), kgo.GroupProtocol("connect"))

	testbed.Eventually(t, func() error {
		s := watch(t, kafka, group).sweep()
		if len(s.Groups) != 0 || len(s.Errors) != 1 || !strings.Contains(s.Errors[0].Message, `"connect" group`) {
			return fmt.Errorf("by name: got %+v", s.Snapshot)
		}
		return nil
	})
	if s := watch(t, kafka, group+"*").sweep(); len(s.Groups)+len(s.Errors) != 0 {
		t.Errorf("by pattern: got %+v", s.Snapshot)
	}
}

func TestGroupAndTopicPatterns(t *testing.T) {
	kafka := testbed.Kafka(t)
	wanted, other, prefix := kafka.Topic(1), kafka.Topic(1), testbed.Name("team")
	kafka.Commit(prefix+"/both", wanted, 0)
	kafka.Commit(prefix+"/both", other, 0)
	kafka.Commit(prefix+"/other", other, 0)
	kafka.Commit(testbed.Name("stranger"), wanted, 0)

	s := newProbe(t, kafka.Client, collect.Options{Groups: lag.Select(prefix+"*", "misspelt"), Topics: lag.Select(wanted + "*")}).sweep()
	if len(s.Groups) != 1 || len(s.group(prefix+"/both").Partitions) != 1 {
		t.Errorf("got %+v, want one partition of one group", s.Groups)
	}
	if !slices.ContainsFunc(s.Errors, func(e lag.Error) bool { return e.Group == "misspelt" && strings.Contains(e.Message, "no such group") }) {
		t.Errorf("got errors %+v, want one for the name that matches nothing", s.Errors)
	}
}
