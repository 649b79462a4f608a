//go:build linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	slowWork        = 10 * time.Millisecond
	slowConcurrency = 1000
)

// BenchmarkSlowHandler drains a backlog through a handler that waits 10 ms.
// The plain clients run a goroutine per partition, the most that keeps keys in order.
func BenchmarkSlowHandler(b *testing.B) {
	kafka := startBroker(b, optimized)
	b.Run("uniform", func(b *testing.B) {
		// A goroutine per partition would need seven minutes for the large one.
		large, small := lazyBacklog(b, kafka, 500_000, uniformKeys), lazyBacklog(b, kafka, 3_000, roundRobinKeys())
		raceSlowHandler(b, kafka, "uniform keys", []entry{
			{noKafka, 3, large}, {keepupLibrary, 3, large}, {parallelConsumer, 1, large},
			{franzGo, 1, small}, {saramaGroup, 1, small}, {kafkaGo, 1, small}, {confluentGo, 1, small},
		})
	})
	b.Run("zipf-1", func(b *testing.B) {
		topic := lazyBacklog(b, kafka, 3_000, zipfKeys(1))
		raceSlowHandler(b, kafka, "Zipf keys, exponent 1 (the hottest has 10% of the records)", []entry{
			{noKafka, 1, topic}, {keepupLibrary, 1, topic}, {parallelConsumer, 1, topic}, {franzGo, 1, topic},
		})
	})
	// Milder skew allows a backlog that is larger than the buffer.
	b.Run("zipf-0.5", func(b *testing.B) {
		topic := lazyBacklog(b, kafka, 150_000, zipfKeys(0.5))
		raceSlowHandler(b, kafka, "Zipf keys, exponent 0.5 (the hottest has 0.5% of the records)", []entry{
			{noKafka, 1, topic}, {keepupLibrary, 1, topic},
		})
	})
}

func raceSlowHandler(b *testing.B, kafka *testbed.Cluster, keys string, entries []entry) {
	standings := contest(b, entries, func(e entry) outcome {
		return runContender(b, kafka, job{Contender: e.contender, backlog: e.backlog(), Work: slowWork, Concurrency: slowConcurrency})
	})
	limit, perPartition := medianOf(standings, noKafka, recordsPerSecond), medianOf(standings, franzGo, recordsPerSecond)
	rows := [][]string{{"", "records", "records/s", "of no-kafka", "times franz-go", "rounds"}}
	for _, s := range standings {
		rate := s.median(recordsPerSecond)
		rows = append(rows, []string{
			s.contender, fmt.Sprint(s.outcomes[0].Calls), cell("%.0f", rate),
			cell("%.1f%%", 100*rate/limit), cell("%.1f", rate/perPartition), s.spread("%.0f", recordsPerSecond),
		})
	}
	printTable(fmt.Sprintf("%s handler, concurrency %d, %s", slowWork, slowConcurrency, keys), rows)
	ours := medianOf(standings, keepupLibrary, recordsPerSecond)
	reportHeadline(b, 100*ours/limit, "%-of-no-kafka")
	reportHeadline(b, ours/perPartition, "times-per-partition")
}
