package cli_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/plan"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// pacedGroup's members each finish a record at a fixed pace. They go by the clock, so that a busy machine does not slow them.
type pacedGroup struct {
	*testbed.Cluster
	t           *testing.T
	name, topic string
	running     sync.WaitGroup
	// clearedAt has, for each partition, when a member first met a record that had not waited.
	clearedAt [pacedPartitions]atomic.Pointer[time.Time]
}

const (
	pacedPartitions = 6
	pace            = 10 * time.Millisecond
)

func (g *pacedGroup) addMember() {
	client := g.Client(kgo.ConsumerGroup(g.name), kgo.ConsumeTopics(g.topic), kgo.Balancers(kgo.RangeBalancer()), kgo.BlockRebalanceOnPoll(),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(100*time.Millisecond), kgo.HeartbeatInterval(100*time.Millisecond),
		kgo.FetchMaxWait(50*time.Millisecond), kgo.FetchMaxPartitionBytes(1))
	g.running.Go(func() {
		defer client.AllowRebalance()
		for ctx, due := g.t.Context(), time.Now(); ctx.Err() == nil; client.AllowRebalance() {
			for record := range client.PollRecords(ctx, 1).RecordsAll() {
				if due = due.Add(pace); time.Since(due) > time.Second { // it has been idle, or starved
					due = time.Now()
				}
				time.Sleep(time.Until(due))
				if client.MarkCommitRecords(record); time.Since(record.Timestamp) < 300*time.Millisecond {
					g.clearedAt[record.Partition].CompareAndSwap(nil, new(time.Now()))
				}
			}
		}
	})
}

// feed gives every partition a backlog, in small batches so that members take turns among theirs, and then a record at each tick.
func (g *pacedGroup) feed(backlog int, tick time.Duration) {
	producer := g.Producer(kgo.ProducerBatchMaxBytes(512), kgo.ProducerLinger(0))
	send := func(n int, at time.Time) {
		for partition := range int32(pacedPartitions) {
			for _, record := range testbed.Records(g.topic, partition, n, at) {
				producer.Produce(context.Background(), record, nil)
			}
		}
	}
	send(backlog, testbed.Ago(10*time.Minute))
	// A backlog that is still arriving would be measured as input.
	if err := producer.Flush(g.t.Context()); err != nil {
		g.t.Fatal(err)
	}
	g.running.Go(func() {
		for due := time.Now(); g.t.Context().Err() == nil; due = due.Add(tick) {
			time.Sleep(time.Until(due))
			send(1, time.Now())
		}
	})
}

func TestPlanForecastsTheRealCatchUpTime(t *testing.T) {
	testbed.NeedApache(t, "the forecast is about real rebalances and commits")
	t.Parallel()
	kafka := testbed.Kafka(t)
	g := &pacedGroup{Cluster: kafka, t: t, name: testbed.Name("group"), topic: kafka.Topic(pacedPartitions)}
	t.Cleanup(g.running.Wait)
	kafka.Commit(g.name, g.topic, make([]int64, pacedPartitions)...)
	g.feed(560, 50*time.Millisecond)
	g.addMember()
	testbed.Eventually(t, func() error {
		if commits, err := kafka.Committed(g.name, g.topic); err != nil || !slices.ContainsFunc(slices.Collect(maps.Values(commits)), func(at int64) bool { return at > 0 }) {
			return fmt.Errorf("no work yet: %w", err)
		}
		return nil
	})

	got := decodeAs[plan.Plan](keepup(t, kafka, "plan", g.name, "--for", "12s", "--limit", "30s", "--json").expect(0))
	if got.CapacitySource != plan.Measured || got.MembersForBacklog == nil || *got.MembersForPeak != 2 {
		t.Fatalf("got %+v", got)
	}
	scaled := time.Now()
	for range *got.MembersForBacklog - 1 {
		g.addMember()
	}
	var took time.Duration
	for partition := range g.clearedAt {
		testbed.Eventually(t, func() error {
			if g.clearedAt[partition].Load() == nil {
				return fmt.Errorf("partition %d is behind", partition)
			}
			return nil
		})
		took = max(took, g.clearedAt[partition].Load().Sub(scaled))
	}
	t.Logf("input is %v/s and a member does %v/s; %d were to take %vs, and took %v",
		got.InputRate, *got.MemberCapacity, *got.MembersForBacklog, *got.CatchUpSeconds, took)
	if math.Abs(took.Seconds() / *got.CatchUpSeconds - 1) > 0.2 {
		t.Error("the forecast is out by over 20%")
	}
}

func TestPlanForecastsTheKeysThatReallyMove(t *testing.T) {
	o, billing := newOffice(t, testbed.Kafka(t), 6), testbed.Name("billing")
	o.Commit(o.group, o.topic, make([]int64, 6)...)
	o.Commit(billing, o.topic, 0)
	before, after := whaleOrders(o.topic, 5000, 0.3), whaleOrders(o.topic, 5000, 0.3)
	produceByKey(t, o.Cluster, before)
	args := []string{"plan", o.group, "--for", "300ms", "--partitions", "10"}
	keepup(t, o.Cluster, args...).expect(0, "from 6 to 10 partitions moves", "Groups affected: "+billing+", "+o.group, "--alter --topic "+o.topic+" --partitions 10")
	forecast := decodeAs[struct{ Repartition keys.Resize }](keepup(t, o.Cluster, append(args, "--json")...)).Repartition

	o.grow(o.topic, 10)
	produceByKey(t, o.Cluster, after)
	moved, loads, places := map[string]bool{}, make([]float64, 10), map[string]int32{}
	var movedKeys, movedRecords float64
	for i, record := range after {
		key, hasMoved := string(record.Key), record.Partition != before[i].Partition
		if _, seen := moved[key]; !seen && hasMoved {
			movedKeys++
		}
		if moved[key], places[key] = hasMoved, record.Partition; hasMoved {
			movedRecords++
		}
		loads[record.Partition]++
	}
	want := fmt.Sprintf("%.4f %.4f %.4f", movedKeys/float64(len(moved)), movedRecords/5000, slices.Max(loads)/500)
	if got := fmt.Sprintf("%.4f %.4f %.4f", *forecast.MovedKeysShare, *forecast.MovedTrafficShare, *forecast.After.Skew); got != want {
		t.Errorf("keys, traffic and skew were forecast as %s, and are %s", got, want)
	}
	for _, move := range forecast.TopKeys {
		if places[move.Key] != move.To {
			t.Errorf("%+v went to %d", move, places[move.Key])
		}
	}
}

func TestPlanSaysWhatItDoesNotKnow(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, _ := behind(kafka)
	run := func(flags ...string) result {
		return keepup(t, kafka, append([]string{"plan", group, "--for", "300ms"}, flags...)...)
	}
	run().expect(2, "is unknown, so there is no plan", "--capacity")
	run("--capacity", "10", "--peak", "15", "--growth", "2x").expect(0, "needs 2 members for its peak, and has 0",
		"backlog of 1,400 offsets within 5m it needs 1 member, and then takes 2m20s", `After 2 years, at 4.0x the input, a peak of 60/s`, "needs 6 partitions")
	keepup(t, kafka, "plan", group, "--for", "1ns", "--capacity", "10").expect(0, "backlog of 1,400 offsets")
	run("--growth", "2").expect(2, "such as 50% or 2x")
	run("--capacity", "NaN").expect(2, "records a second")
	run("--partitions", "4", "--topic", "other").expect(2, "say with --topic")
	run("--server", "http://127.0.0.1:1").expect(2, "--for does not go with --server")
}
