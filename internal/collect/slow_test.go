package collect_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Kafka 3.7 has both faults of the early tiers: one remote partition to a fetch, and none to a fetch with no wait.
var tieredVersion = flag.String("tiered-kafka", "3.7.2", "the release of Kafka for the test of tiered storage")

// hangOn leaves unanswered every fetch and search that touches a topic, and counts those that held another topic too.
func hangOn(kafka *testbed.Cluster, topic string) (shared *atomic.Int32) {
	shared = &atomic.Int32{}
	id := kafka.Fake.TopicInfo(topic).TopicID
	kafka.Fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		var hangs bool
		var topics int
		switch r := request.(type) {
		case *kmsg.FetchRequest:
			topics = len(r.Topics)
			hangs = slices.ContainsFunc(r.Topics, func(t kmsg.FetchRequestTopic) bool { return t.TopicID == id })
		case *kmsg.ListOffsetsRequest:
			topics = len(r.Topics)
			hangs = slices.ContainsFunc(r.Topics, func(t kmsg.ListOffsetsRequestTopic) bool { return t.Topic == topic && t.Partitions[0].Timestamp >= 0 })
		}
		if hangs && topics > 1 {
			shared.Add(1)
		}
		return nil, nil, hangs
	})
	return shared
}

func TestTopicThatHangsCostsOnlyItself(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]collect.Options{
		"a monitor":              {ReadBudget: collect.DefaultReadBudget, Timeout: 4 * time.Second},
		"a monitor with no Read": {ReadBudget: collect.DefaultReadBudget, Timeout: 4 * time.Second, NoRead: true},
		"a single measurement":   {Timeout: 2 * time.Second, NoRead: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka := testbed.Fake(t, kfake.NumBrokers(1))
			slow := newCrowd(kafka, 3, 1)
			quick := newCrowd(kafka, 3, 1)
			shared := hangOn(kafka, slow.topic)
			probe := newProbe(t, kafka.Client, options)
			for range 2 {
				s := probe.sweep()
				for partition := range int32(3) {
					s.partition(slow.group(0), slow.topic, partition).isUnknown("")
					p := s.partition(quick.group(0), quick.topic, partition)
					if p.LagSeconds == nil || *p.LagSeconds < 60 {
						t.Errorf("got %s, want it measured", p)
					}
				}
				if len(s.Errors) > 0 {
					t.Errorf("got %+v", s.Errors)
				}
			}
			if count := shared.Load(); count != 1 {
				t.Errorf("%d requests for the quick topic waited for the slow one, want only the first", count)
			}
		})
	}
}

func TestTieredStorage(t *testing.T) {
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{TieredVersion: *tieredVersion})
	const partitions = 8
	const archive, topic = "archive", "history"
	kafka.CreateTieredTopic(topic, partitions)
	stamped := ago(3 * time.Hour)
	var old []*kgo.Record
	for partition := range int32(partitions) {
		old = append(old, records(topic, partition, 10, stamped)...)
	}
	kafka.ProduceRemote(old...)
	kafka.Commit(archive, topic, slices.Repeat([]int64{3}, partitions)...)
	local := newCrowd(kafka, 4, 2)

	t.Run("a monitor reads a few remote partitions in each sweep", func(t *testing.T) {
		options := monitoring()
		options.Timeout = collect.DefaultTimeout
		probe := newProbe(t, kafka.Client, options)
		testbed.Eventually(t, func() error {
			s := probe.sweep()
			for _, p := range s.group(local.group(0)).Partitions {
				if p.LagSeconds == nil {
					t.Errorf("the local group is unknown: %+v", p)
				}
			}
			return allExact(s.group(archive))
		})
		probe.sent()
		probe.sweep().partition(archive, topic, 0).waitsSince(stamped, 7)
		probe.expectNone(kmsg.Fetch)
	})
	t.Run("a single measurement reads them all", func(t *testing.T) {
		s := watch(t, kafka).sweep()
		local.check(s)
		for partition := range int32(partitions) {
			s.partition(archive, topic, partition).waitsSince(stamped, 7)
		}
	})
	t.Run("a search finds them", func(t *testing.T) {
		s := newProbe(t, kafka.Client, collect.Options{NoRead: true}).sweep()
		s.partition(archive, topic, 0).isEstimatedSince(stamped, time.Millisecond, "search")
	})
	t.Run("peek shows one", func(t *testing.T) {
		peeked, err := collect.Peek(t.Context(), kafka.Client(collect.ClientOptions(busyMachine)...), busyMachine, archive, topic, partitions-1)
		if err != nil || !strings.HasSuffix(string(peeked.Record.Value), " 3") {
			t.Errorf("got %+v, %v", peeked, err)
		}
	})
}

func allExact(g lag.Group) error {
	for _, p := range g.Partitions {
		if p.Precision != lag.Exact {
			return fmt.Errorf("got %+v", p)
		}
	}
	return nil
}
