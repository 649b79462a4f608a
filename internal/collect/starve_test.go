package collect_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestOldReadingsDoNotKeepANewlyStuckPartitionWaiting(t *testing.T) {
	kafka := testbed.Kafka(t)
	stopped, topic, group := newCrowd(kafka, 4, 1), kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, topic, 0)
	probe := oneReadASweep(t, kafka, stopped.group(0), group)
	for range stopped.partitions {
		probe.sweep()
	}
	probe.Age(11 * time.Minute)
	stamped := arrive(kafka, topic, 1, 5)
	probe.sweep()
	s := probe.sweep()
	s.partition(group, topic, 0).waitsSince(stamped, 5)
	stopped.check(s)

	for range stopped.partitions - 1 {
		probe.sent()
		if probe.sweep(); probe.sent()[kmsg.Fetch] == 0 {
			t.Error("an old reading was not checked")
		}
	}
}

func TestStuckPartitionOfABusyLogIsBehindBeforeItIsRead(t *testing.T) {
	kafka := testbed.Kafka(t)
	stopped, topic, group := newCrowd(kafka, 10, 1), kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, topic, 0)
	probe := oneReadASweep(t, kafka, stopped.group(0), group)
	s := probe.sweep()
	for range 4 {
		arrive(kafka, topic, 1, 5)
		s = probe.sweep()
	}
	if p := s.partition(group, topic, 0); p.Precision != lag.Estimated || p.Status(time.Nanosecond) != lag.StatusBehind {
		t.Errorf("got %+v, want it unread and behind", p.Partition)
	}
}

func TestCorruptBatchIsNotFetchedAtEverySweep(t *testing.T) {
	kafka := testbed.Fake(t)
	crowd := newCrowd(kafka, 1, 1)
	var mended atomic.Bool
	kafka.Fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		batch := kmsg.RecordBatch{Length: 49, Magic: 2} // with no checksum
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{
			TopicID:    request.(*kmsg.FetchRequest).Topics[0].TopicID,
			Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: batch.AppendTo(nil)}},
		}}
		return response, nil, !mended.Load()
	})
	probe := monitor(t, kafka)
	for range 3 {
		probe.sweep().partition(crowd.group(0), crowd.topic, 0).isEstimatedSince(crowd.records[0].Timestamp, searchMargin, "checksum")
	}
	if fetches := probe.sent()[kmsg.Fetch]; fetches != 1 {
		t.Errorf("fetched it %d times", fetches)
	}
	mended.Store(true)
	probe.Age(11 * time.Minute)
	crowd.check(probe.sweep())
}

func TestSkewedPartitionsTakeTurnsToBeSampled(t *testing.T) {
	kafka := testbed.Kafka(t)
	const partitions, skewed, trickle = 16, 6, 15
	topic, group := kafka.Topic(partitions), testbed.Name("group")
	kafka.Produce(records(topic, trickle, 1000, ago(0))...)
	kafka.Commit(group, topic, make([]int64, partitions)...)
	probe := monitor(t, kafka, group)
	var s swept
	for range 4 {
		all := [][]*kgo.Record{records(topic, trickle, 1, ago(0))}
		for partition := range int32(skewed) {
			all = append(all, records(topic, partition, 30, ago(0)))
		}
		kafka.Produce(slices.Concat(all...)...)
		probe.Age(time.Minute)
		s = probe.sweep()
	}
	for _, p := range s.group(group).Partitions {
		if sampled := p.Detail.Keys != nil; sampled != (p.Partition < skewed) {
			t.Errorf("partition %d: sampled is %t", p.Partition, sampled)
		}
	}
}

func TestGroupsThatCanAlertAreReadBeforeAbandonedOnes(t *testing.T) {
	kafka := testbed.Kafka(t)
	// Each group has less left than the one before, so that the longest backlog does not pick the right ones.
	const abandoned = 30
	crowd := newCrowd(kafka, 1, abandoned+3)
	live, named, job := crowd.group(abandoned), crowd.group(abandoned+1), crowd.group(abandoned+2)
	kafka.Join(live, kgo.ConsumeTopics(crowd.topic))
	watch(t, kafka, live).await(live, 1, 1)

	options := monitoring(crowd.prefix + "*")
	options.ReadBudget = 60 << 10 // three reads
	options.Named = []string{named}
	options.Urgent = func(group string) bool { return group == job }
	s := newProbe(t, kafka.Client, options).sweep()
	for i := abandoned; i < crowd.groups; i++ {
		s.partition(crowd.group(i), crowd.topic, 0).waitsSince(crowd.records[i].Timestamp, int64(crowd.groups-i))
	}
	if p := s.partition(crowd.group(abandoned-1), crowd.topic, 0); !p.AwaitsRead {
		t.Errorf("got %+v, want the budget to have run out", p.Partition)
	}
}

func TestAWideGroupDoesNotKeepAnotherUnread(t *testing.T) {
	kafka := testbed.Kafka(t)
	wide := newCrowd(kafka, 20, 5)
	for partition := range int32(wide.partitions) {
		kafka.Produce(withRandomValues(records(wide.topic, partition, 1, ago(0)), 10<<10)...)
	}
	narrow := newCrowd(kafka, 1, 1)
	options := monitoring(wide.group(0), narrow.group(0))
	options.ReadBudget = 35 << 10 // two reads
	newProbe(t, kafka.Client, options).sweep().partition(narrow.group(0), narrow.topic, 0).waitsSince(narrow.records[0].Timestamp, 1)
}

// A cluster of idle transactional topics has thousands of these at the start. Left unread, they alert as blind.
func TestMarkersAreRuledOutForAsLongAsTheBudgetLasts(t *testing.T) {
	kafka := testbed.Kafka(t)
	const partitions = 30
	topic, group := kafka.Topic(partitions), testbed.Name("group")
	var all []*kgo.Record
	for partition := range int32(partitions) {
		all = append(all, records(topic, partition, 1, ago(time.Hour))...)
	}
	kafka.Begin(all...).End(kgo.TryAbort)
	kafka.Commit(group, topic, make([]int64, partitions)...)
	options := monitoring(group)
	options.ReadBudget = 60 << 10 // three reads at their cap, and hundreds of small batches
	newProbe(t, kafka.Client, options).sweep().expectStatus(group, lag.StatusOK)
}
