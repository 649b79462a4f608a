package collect_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestLagIsTheAgeOfTheRecordAtTheCommit(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(2, keepForEver), testbed.Name("group")
	recent, older := ago(time.Minute), ago(time.Hour)
	kafka.Produce(slices.Concat(records(topic, 0, 1000, ago(week)), records(topic, 0, 1000, recent), records(topic, 1, 5, older))...)
	kafka.Commit(group, topic, 1000, 2)

	s := watch(t, kafka, group).sweep()
	s.partition(group, topic, 0).waitsSince(recent, 1000)
	s.partition(group, topic, 1).waitsSince(older, 3)
	if g := s.group(group); !g.Complete || *g.LagSeconds != *g.Partitions[1].LagSeconds || g.State != "Empty" || *g.Members != 0 {
		t.Errorf("want a complete, empty group as late as its worst partition, got %+v", g)
	}
}

func TestIdleTopicHasNoLagUntilARecordArrives(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.Produce(records(topic, 0, 3, ago(6*time.Hour))...)
	kafka.Commit(group, topic, 3)
	probe := watch(t, kafka, group)
	probe.sweep().partition(group, topic, 0).isCaughtUp()

	arrived := ago(0)
	kafka.Produce(records(topic, 0, 1, arrived)...)
	probe.sweep().partition(group, topic, 0).waitsSince(arrived, 1)
}

func TestMarkersAndAbortedRecordsAreNotLag(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(4), testbed.Name("group")
	old, data := ago(time.Hour), ago(time.Minute)
	for partition := range int32(4) {
		kafka.Begin(records(topic, partition, 10, old)...).End(kgo.TryCommit) // the marker is at 10
	}
	kafka.Produce(records(topic, 1, 1, data)...)
	kafka.Begin(records(topic, 2, 5, old)...).End(kgo.TryAbort)
	// Far more aborted bytes than a first fetch asks for, and a commit among them.
	for range 3 {
		kafka.Begin(withRandomValues(records(topic, 3, 100, old), 4096)...).End(kgo.TryAbort)
	}
	kafka.Begin(records(topic, 3, 1, data)...).End(kgo.TryCommit)
	kafka.Commit(group, topic, 10, 10, 10, 50)

	s := watch(t, kafka, group).sweep()
	s.partition(group, topic, 0).isCaughtUp()
	s.partition(group, topic, 1).waitsSince(data, 2)
	s.partition(group, topic, 2).isCaughtUp()
	s.partition(group, topic, 3).waitsSince(data, 11+3*101+2-50)
}

func TestOpenTransactionIsBlamed(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, waiting, behind, ahead := kafka.Topic(1), testbed.Name("waiting"), testbed.Name("behind"), testbed.Name("ahead")
	early, opened, later := ago(time.Hour), ago(20*time.Minute), ago(time.Minute)
	kafka.Produce(records(topic, 0, 200, early)...)
	transaction := kafka.Begin(records(topic, 0, 1, opened)...)
	kafka.Produce(records(topic, 0, 1462, later)...)
	kafka.Commit(waiting, topic, 200)
	kafka.Commit(behind, topic, 100)
	kafka.Commit(ahead, topic, 300) // it reads uncommitted records

	probe := watch(t, kafka, waiting, behind, ahead)
	s := probe.sweep()
	s.partition(waiting, topic, 0).waitsSince(opened, 1463)
	s.partition(behind, topic, 0).waitsSince(early, 1563)
	s.partition(ahead, topic, 0).waitsSince(later, 1363)
	for _, g := range s.Groups {
		if blamed := g.Partitions[0].OpenTransaction; blamed != (g.Name == waiting) {
			t.Errorf("%s: open transaction is %v", g.Name, blamed)
		}
	}

	transaction.End(kgo.TryAbort)
	probe.sweep().partition(waiting, topic, 0).waitsSince(later, 1464)
}

func TestRetentionLossIsCounted(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	all := secondApart(topic, 0, 800)
	kafka.Produce(all...)
	kafka.Commit(group, topic, 100)
	deleteBefore(t, kafka, topic, 500)

	p := watch(t, kafka, group).sweep().partition(group, topic, 0)
	p.waitsSince(all[500].Timestamp, 300)
	if *p.Committed != 100 || *p.Start != 500 || *p.End != 800 || *p.LostOffsets != 400 {
		t.Errorf("got commit %d, log %d to %d, lost %d", *p.Committed, *p.Start, *p.End, *p.LostOffsets)
	}
}

func deleteBefore(t *testing.T, kafka *testbed.Cluster, topic string, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	if deleted, err := kafka.Admin.DeleteRecords(t.Context(), offsets); err != nil || deleted.Error() != nil {
		t.Fatal(err, deleted.Error())
	}
}

func TestCommitInACompactedGap(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic := kafka.Topic(1, "cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0", "delete.retention.ms=86400000")
	group := testbed.Name("group")
	all := secondApart(topic, 0, 100)
	for _, record := range all {
		record.Key = []byte("same")
	}
	all[99].Value = nil // a tombstone makes the cleaner replace the batch's base timestamp
	for batch := range slices.Chunk(all, 25) {
		produceAsBatches(t, kafka, batch)
	}
	kafka.Commit(group, topic, 10)

	testbed.Eventually(t, func() error {
		time.Sleep(150 * time.Millisecond) // only a record later than segment.ms closes a segment
		kafka.Produce(&kgo.Record{Topic: topic, Key: []byte(rand.Text())})
		if kafka.Fake != nil {
			kafka.Fake.Compact()
		}
		p := watch(t, kafka, group).sweep().partition(group, topic, 0)
		if value(p.WaitingOffset) != int64(99) {
			return errors.New("not compacted yet: " + p.String())
		}
		p.waitsSince(all[99].Timestamp, *p.End-max(10, *p.Start))
		return nil
	})
}

func TestCommitInMidBatchUnderEveryCodec(t *testing.T) {
	kafka := testbed.Kafka(t)
	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	topic, group := kafka.Topic(int32(len(codecs))), testbed.Name("group")
	var waiting []time.Time
	for partition, codec := range codecs {
		all := secondApart(topic, int32(partition), 5000)
		produceAsBatches(t, kafka, all, kgo.ProducerBatchCompression(codec))
		waiting = append(waiting, all[4321].Timestamp)
	}
	kafka.Commit(group, topic, slices.Repeat([]int64{4321}, len(codecs))...)

	s := watch(t, kafka, group).sweep()
	for partition, stamped := range waiting {
		s.partition(group, topic, int32(partition)).waitsSince(stamped, 679)
	}
}

func withRandomValues(all []*kgo.Record, size int) []*kgo.Record {
	for _, record := range all {
		record.Value = make([]byte, size)
		_, _ = rand.Read(record.Value)
	}
	return all
}

func TestBatchesLargerThanTheFetchCap(t *testing.T) {
	kafka := testbed.Kafka(t)
	const largestBatch = 10 << 20 // over the budget for a whole response
	sizes := []int{100, 900 << 10, largestBatch, 100, 40 << 10, largestBatch, 900 << 10, 900 << 10, 3 << 20}
	topic, group := kafka.Topic(int32(len(sizes)), fmt.Sprint("max.message.bytes=", 2*largestBatch)), testbed.Name("group")
	var waiting []time.Time
	for partition, size := range sizes {
		all := withRandomValues(secondApart(topic, int32(partition), 10), size/10)
		produceAsBatches(t, kafka, all, kgo.ProducerBatchMaxBytes(2*largestBatch), kgo.ProducerBatchCompression(kgo.NoCompression()))
		waiting = append(waiting, all[7].Timestamp)
	}
	kafka.Commit(group, topic, slices.Repeat([]int64{7}, len(sizes))...)

	probe := watch(t, kafka, group)
	s := probe.sweep()
	for partition, stamped := range waiting {
		s.partition(group, topic, int32(partition)).waitsSince(stamped, 3)
	}
	if probe.largest > largestBatch+4096 {
		t.Errorf("a response held %d bytes: more than one oversized batch", probe.largest)
	}
}

func TestLogAppendTimeOverridesTheProducer(t *testing.T) {
	testbed.NeedApache(t, "kfake ignores LogAppendTime")
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1, "message.timestamp.type=LogAppendTime"), testbed.Name("group")
	before := ago(0)
	produceAsBatches(t, kafka, secondApart(topic, 0, 5000))
	kafka.Commit(group, topic, 10)

	p := watch(t, kafka, group).sweep().partition(group, topic, 0)
	if p.Precision != "exact" || *p.LagSeconds > p.Time.Sub(before).Seconds() {
		t.Errorf("got %s, want no more than the %s since it was appended", p, p.Time.Sub(before))
	}
}

func TestUnusableTimestampsAreUnknownUntilArrivalsAreWatched(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(3, keepForEver), testbed.Name("group")
	yearOld := ago(52 * week)
	stamps := []time.Time{time.UnixMilli(-1), ago(-30 * time.Minute), yearOld}
	produce := func() {
		for partition, stamp := range stamps {
			kafka.Produce(records(topic, int32(partition), 2, stamp)...)
		}
	}
	produce()
	kafka.Commit(group, topic, 0, 0, 0)

	probe := watch(t, kafka, group)
	s := probe.sweep()
	s.partition(group, topic, 0).isUnknown("no timestamp")
	s.partition(group, topic, 1).isUnknown("future")
	s.partition(group, topic, 2).waitsSince(yearOld, 2)
	if s.group(group).Complete {
		t.Error("the group is complete")
	}

	arrived := time.Now()
	produce()
	kafka.Commit(group, topic, 2, 2, 2)
	s = probe.sweep()
	for partition := range int32(3) {
		p := s.partition(group, topic, partition)
		if !p.BadTimestamp || p.ErrorSeconds == nil {
			t.Fatalf("got %s, want it flagged and bounded", p)
		}
		p.isEstimatedSince(arrived, time.Duration(*p.ErrorSeconds*float64(time.Second))+10*time.Millisecond, "timed from when it arrived")
	}
}

func TestCommitPastTheEndIsFlagged(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.Produce(records(topic, 0, 5, ago(time.Minute))...)
	kafka.Commit(group, topic, 50)

	p := watch(t, kafka, group).sweep().partition(group, topic, 0)
	p.isUnknown("past the end")
	if !p.PastEnd || *p.LagOffsets != 0 {
		t.Errorf("got %+v", p.Partition)
	}
}

func TestLagIsNeverNegativeWhileEverythingMoves(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, topic, 0)
	producer, stop, stopped := kafka.Producer(kgo.ProducerLinger(0)), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			default:
			}
			record, err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).First()
			if err = errors.Join(err, kafka.Admin.CommitAllOffsets(t.Context(), group, kadm.OffsetsFromRecords(*record))); err != nil {
				t.Error(err)
				return
			}
		}
	}()
	defer func() { close(stop); <-stopped }()

	probe := watch(t, kafka, group)
	for sweeps, end := 0, int64(0); (sweeps < 50 || end < 50) && !t.Failed(); sweeps++ {
		p := probe.sweep().partition(group, topic, 0)
		if p.LagSeconds == nil || *p.LagSeconds < 0 || *p.LagOffsets < 0 || p.PastEnd {
			t.Fatalf("got %s", p)
		}
		end = *p.End
	}
}

func TestStuckConsumerIsReadOnceAndARecreatedTopicAgain(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	first, second := ago(time.Hour), ago(time.Minute)
	kafka.Produce(records(topic, 0, 5, first)...)
	kafka.Commit(group, topic, 2)
	probe := watch(t, kafka, group)
	probe.sweep()
	probe.sent()

	probe.sweep().partition(group, topic, 0).waitsSince(first, 3)
	if fetches := probe.sent()[kmsg.Fetch]; fetches != 0 {
		t.Errorf("the second sweep sent %d fetches", fetches)
	}

	if _, err := kafka.Admin.DeleteTopic(t.Context(), topic); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, func() error {
		if commits, _ := kafka.Committed(group, topic); len(commits) > 0 {
			return errors.New("the deleted topic's commits remain")
		}
		return nil
	})
	kafka.CreateTopic(topic, 1)
	kafka.Produce(records(topic, 0, 5, second)...)
	kafka.Commit(group, topic, 2)
	probe.sweep().partition(group, topic, 0).waitsSince(second, 3)
}

// afterListOffsets runs before the collector sees each answer about offsets.
type afterListOffsets func()

func (f afterListOffsets) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if kmsg.Key(key) == kmsg.ListOffsets {
		f()
	}
}

func TestRecordThatArrivesDuringASweepIsNoOpenTransaction(t *testing.T) {
	kafka := testbed.Kafka(t)
	for arrivesAfter := range int32(3) {
		topic, group := kafka.Topic(1), testbed.Name("group")
		kafka.Commit(group, topic, 0)
		var answers atomic.Int32
		arrival := afterListOffsets(func() {
			if answers.Add(1) == arrivesAfter+1 {
				kafka.Produce(records(topic, 0, 1, ago(0))...)
			}
		})
		connect := func(options ...kgo.Opt) *kgo.Client { return kafka.Client(append(options, kgo.WithHooks(arrival))...) }
		p := newProbe(t, connect, collect.Options{Groups: lag.Select(group)}).sweep().partition(group, topic, 0)
		if p.OpenTransaction || p.Precision != lag.Exact {
			t.Errorf("after answer %d: got %s, open transaction %v", arrivesAfter+1, p, p.OpenTransaction)
		}
	}
}
