package collect_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func neverReading(groups ...string) collect.Options {
	options := monitoring(groups...)
	options.NoRead = true
	return options
}

// oneReadASweep has the least budget there is.
func oneReadASweep(t *testing.T, kafka *testbed.Cluster, groups ...string) *probe {
	options := monitoring(groups...)
	options.ReadBudget = 1
	return newProbe(t, kafka.Client, options)
}

// isWithinItsErrorOf checks an answer from the timeline.
func (m measured) isWithinItsErrorOf(arrived time.Time, reason string) {
	m.t.Helper()
	if m.ErrorSeconds == nil {
		m.t.Fatalf("got %s, want an error bound", m)
	}
	const rounding = 2 * time.Millisecond
	m.isEstimatedSince(arrived, time.Duration(*m.ErrorSeconds*float64(time.Second))+rounding, reason)
}

// arrive writes n records to each of a topic's first partitions, and returns their timestamp.
func arrive(kafka *testbed.Cluster, topic string, partitions int32, n int) time.Time {
	var all []*kgo.Record
	stamped := ago(0)
	for partition := range partitions {
		all = append(all, records(topic, partition, n, stamped)...)
	}
	kafka.Produce(all...)
	return stamped
}

func TestHealthySawtoothIsTimedWithoutFetches(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(8), testbed.Name("group")
	kafka.Commit(group, topic, make([]int64, 8)...)
	probe, fetching := monitor(t, kafka, group), 0
	probe.sweep()
	for round := range int64(6) {
		stamped := arrive(kafka, topic, 8, 10)
		kafka.Commit(group, topic, slices.Repeat([]int64{10*round + 4}, 8)...)
		s := probe.sweep()
		if probe.sent()[kmsg.Fetch] > 0 {
			fetching++
			continue
		}
		for partition := range int32(8) {
			p := s.partition(group, topic, partition)
			if p.isWithinItsErrorOf(stamped, "when it arrived"); p.MaybeMarker || p.BadTimestamp || *p.LagOffsets != 6 {
				t.Errorf("got %+v", p.Partition)
			}
		}
	}
	if fetching > 2 { // spot checks: the first sweep's, and another on a very slow machine
		t.Errorf("%d of 6 sweeps fetched", fetching)
	}
}

func TestStuckPartitionsBecomeExactLatestFirstAndThenCostNothing(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(3), testbed.Name("group")
	kafka.Commit(group, topic, 0, 0, 0)
	probe := newProbe(t, kafka.Client, neverReading(group))
	probe.sweep()
	order, stamps := []int32{1, 2, 0}, map[int32]time.Time{}
	for _, partition := range order {
		stamps[partition] = ago(0)
		kafka.Produce(records(topic, partition, 5, stamps[partition])...)
		probe.sweep().partition(group, topic, partition).isWithinItsErrorOf(stamps[partition], "when it arrived")
	}
	probe.sweep() // This one asks whether the last partition is tiered.
	probe.sent()
	probe.sweep().partition(group, topic, 1).isWithinItsErrorOf(stamps[1], "turned off")
	if sent := probe.sent(); sent[kmsg.Fetch] > 0 || sent[kmsg.ListOffsets] > 3*len(kafka.Brokers) {
		t.Errorf("want no fetch and no search, sent %v", sent)
	}

	options := monitoring(group)
	options.ReadBudget = 1
	probe.Reconfigure(options)
	for read := range order {
		s := probe.sweep()
		for i, partition := range order {
			if p := s.partition(group, topic, partition); i <= read {
				p.waitsSince(stamps[partition], 5)
			} else {
				p.isWithinItsErrorOf(stamps[partition], "budget")
			}
		}
	}
	probe.sent()
	probe.sweep().partition(group, topic, 0).waitsSince(stamps[0], 5)
	probe.expectNone(kmsg.Fetch)
}

func TestTrailingMarkersNeverLookLate(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(4), testbed.Name("group")
	kafka.Begin(records(topic, 0, 5, ago(time.Hour))...).End(kgo.TryAbort)
	kafka.Begin(records(topic, 1, 5, ago(time.Hour))...).End(kgo.TryAbort)
	kafka.Commit(group, topic, 0, 0, 0, 0)
	probe := oneReadASweep(t, kafka, group)
	if s := probe.sweep(); s.Status(time.Minute) != lag.StatusUnknown {
		t.Errorf("want unknown while one is unread, got %s", s.encoded())
	}
	kafka.Begin(records(topic, 2, 5, ago(0))...).End(kgo.TryAbort)
	kafka.Begin(records(topic, 3, 5, ago(0))...).End(kgo.TryCommit)
	kafka.Commit(group, topic, 0, 0, 0, 5)
	probe.sweep()
	for range 2 {
		if s := probe.sweep(); s.Status(time.Nanosecond) == lag.StatusBehind {
			t.Errorf("got %s", s.encoded())
		}
	}
	probe.sent()
	for _, p := range probe.sweep().group(group).Partitions {
		if p.Precision != lag.Exact || *p.LagSeconds != 0 || *p.LagOffsets != 0 {
			t.Errorf("got %+v, want it caught up", p)
		}
	}
	probe.expectNone(kmsg.Fetch)

	// The commits still stand at the old markers, but it is the new records that wait.
	stamped := arrive(kafka, topic, 4, 2)
	s := probe.sweep()
	for partition := range int32(4) {
		if p := s.partition(group, topic, partition); p.Precision != lag.Exact {
			p.isWithinItsErrorOf(stamped, "since the sweep before")
		}
	}
}

func TestBacklogOlderThanTheTimelineIsAnsweredAtOnce(t *testing.T) {
	kafka := testbed.Kafka(t)
	crowd := newCrowd(kafka, 4, 3)
	probe := oneReadASweep(t, kafka, crowd.group(0))
	s, exact := probe.sweep(), 0
	for partition := range int32(4) {
		if p := s.partition(crowd.group(0), crowd.topic, partition); p.Precision == lag.Exact {
			exact++
		} else {
			p.isEstimatedSince(crowd.records[0].Timestamp, searchMargin, "budget")
		}
	}
	probe.sent()
	probe.sweep()
	if sent := probe.sent(); exact != 1 || sent[kmsg.ListOffsets] > 3*len(kafka.Brokers) {
		t.Errorf("want one read and the searches remembered; got %d, and then %v", exact, sent)
	}
}

func TestSteadyLagIsTheSameFromEverySourceAndCanPage(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(4), testbed.Name("group")
	kafka.Commit(group, topic, 0, 0, 0, 0)
	probe := oneReadASweep(t, kafka, group)
	probe.sweep()
	var stamps []time.Time
	const behind = 3 // sweeps
	for round := range 8 {
		stamps = append(stamps, arrive(kafka, topic, 4, 10))
		at := max(0, round-behind)
		kafka.Commit(group, topic, slices.Repeat([]int64{int64(10*at + round)}, 4)...)
		s := probe.sweep()
		for partition := range int32(4) {
			p := s.partition(group, topic, partition)
			if p.Precision != lag.Exact {
				p.isWithinItsErrorOf(stamps[at], "when it arrived")
			}
			if round > behind && p.Status(time.Nanosecond) != lag.StatusBehind {
				t.Errorf("got %+v, want it behind", p.Partition)
			}
		}
	}
}

func TestBackfillConsumedPromptlyShowsSecondsAndIsFlagged(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(1, keepForEver), testbed.Name("group")
	kafka.Commit(group, topic, 0)
	probe := monitor(t, kafka, group)
	probe.sweep()
	for round := range int64(3) {
		arrived := time.Now()
		kafka.Produce(records(topic, 0, 10, ago(52*week))...)
		kafka.Commit(group, topic, 10*round+5)
		p := probe.sweep().partition(group, topic, 0)
		if p.isWithinItsErrorOf(arrived, "when it arrived"); !p.BadTimestamp {
			t.Errorf("round %d: got %s, want it flagged", round, p)
		}
	}
}

func TestBudgetBoundsBatchesThatAreLargerThanExpected(t *testing.T) {
	kafka := testbed.Kafka(t)
	const partitions, batch = 40, 500 << 10
	topic, group := kafka.Topic(partitions), testbed.Name("group")
	var all []*kgo.Record
	stamped := ago(time.Hour)
	for partition := range int32(partitions) {
		all = append(all, withRandomValues(records(topic, partition, 1, stamped), batch)...)
	}
	kafka.Produce(all...)
	kafka.Commit(group, topic, make([]int64, partitions)...)
	probe, exact := monitor(t, kafka, group), 0
	for exact < partitions {
		before := exact
		exact = strings.Count(probe.sweep().encoded(), `"exact"`)
		if read := exact - before; read == 0 || read*batch > collect.DefaultReadBudget+len(kafka.Brokers)*batch {
			t.Fatalf("one sweep read %d batches", read)
		}
	}
}

func TestTimelineOutlastsAnOutageAndANewClient(t *testing.T) {
	kafka := testbed.Fake(t)
	topic, group := kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, topic, 0)
	probe := newProbe(t, kafka.Client, neverReading())
	probe.sweep()
	stamped := arrive(kafka, topic, 1, 5)
	probe.sweep()

	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.UnknownServerError})
	if g := probe.sweep().group(group); len(g.Partitions) > 0 {
		t.Fatalf("got %+v, want no partition", g)
	}
	probe.Reconnect(kafka.Client())
	probe.sweep().partition(group, topic, 0).isWithinItsErrorOf(stamped, "when it arrived")

	probe.Reconfigure(neverReading("other*"))
	if s := probe.sweep(); len(s.Groups) > 0 || len(s.Errors) != 1 || !s.Errors[0].Unmatched {
		t.Errorf("with the group no longer selected: got %s", s.encoded())
	}
}

func TestArrivalsThatAreNeverCommittedCanPassTheLimit(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, group := kafka.Topic(3), testbed.Name("group")
	kafka.Produce(append(records(topic, 0, 50, ago(time.Hour)), records(topic, 1, 50, ago(time.Hour))...)...)
	member := kafka.Join(group, kgo.ConsumeTopics(topic))
	probes := []*probe{monitor(t, kafka, group), watch(t, kafka, group)}
	for _, probe := range probes {
		probe.await(group, 1, 3)
		probe.sweep().partition(group, topic, 0).isUnknown("never committed")
	}
	stamped := ago(0)
	kafka.Produce(append(records(topic, 0, 2, stamped), records(topic, 2, 2, stamped)...)...)
	kafka.Begin(records(topic, 1, 5, stamped)...).End(kgo.TryAbort)
	check := func(s swept) {
		t.Helper()
		bounded, whole := s.partition(group, topic, 0), s.partition(group, topic, 2)
		bounded.isEstimatedSince(stamped, time.Millisecond, "never committed")
		s.partition(group, topic, 1).isUnknown("never committed")
		if bounded.Committed != nil || *bounded.LagOffsets != 52 || bounded.Status(time.Nanosecond) != lag.StatusBehind ||
			bounded.Status(time.Hour) != lag.StatusUnknown || whole.Status(time.Hour) != lag.StatusOK ||
			*whole.LagSeconds != *bounded.LagSeconds {
			t.Errorf("got %s", s.encoded())
		}
	}
	for _, probe := range probes {
		check(probe.sweep())
	}

	// A member that crashes and returns does not start the clock again.
	member.Close()
	probes[0].await(group, 0, 0)
	kafka.Join(group, kgo.ConsumeTopics(topic))
	check(probes[0].await(group, 1, 3))
}
