package collect_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// BenchmarkSteadySweep times a server's sweep of 5,000 partitions and 500 groups whose logs and commits all move.
// The figures include the embedded broker's own work unless KEEPUP_TEST_KAFKA is apache.
func BenchmarkSteadySweep(b *testing.B) {
	const groups, partitions, perSweep = 500, 10, 4
	kafka, prefix := testbed.Kafka(b), testbed.Name("steady")
	names := make([]string, groups)
	for i := range names {
		names[i] = fmt.Sprint(prefix, "-", i)
		kafka.CreateTopic(names[i], partitions)
	}
	collector := collect.New(kafka.Client(collect.ClientOptions(busyMachine)...), monitoring(prefix+"*"))
	var end int64
	move := func() {
		var all []*kgo.Record
		for _, name := range names {
			for partition := range int32(partitions) {
				all = append(all, records(name, partition, perSweep, ago(0))...)
			}
		}
		kafka.Produce(all...)
		end += perSweep
		for _, name := range names {
			kafka.Commit(name, name, slices.Repeat([]int64{end - perSweep/2}, partitions)...)
		}
	}
	sweep := func() *lag.Snapshot {
		snapshot, err := collector.Sweep(b.Context())
		if err != nil || len(snapshot.Groups) != groups {
			b.Fatal(err)
		}
		return snapshot
	}
	move()
	sweep()

	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		move()
		b.StartTimer()
		if status := sweep().Status(busyMachine); status != lag.StatusOK {
			b.Fatal(status)
		}
	}
}
