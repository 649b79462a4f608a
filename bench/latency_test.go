//go:build linux

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	latencyInterval = 5 * time.Millisecond
	latencyWarmUp   = 30_000
	latencyLeadIn   = 100 // paced and not timed, while the warm-up's burst dies down
	latencySamples  = 1_000
)

// BenchmarkLatency times each record from the producer's call to the handler's, at low load.
// The broker's own tail varies by milliseconds from run to run, so a bare franz-go loop
// reads the same records at the same time, and each round is compared with that.
func BenchmarkLatency(b *testing.B) {
	kafka := startBroker(b, quickToWarm)
	timeBesideBareLoop(b, kafka, franzGo, latencyInterval/5, scaled(b, 6_000)) // the broker compiles its path for small requests
	standings := contest(b, []entry{
		{contender: keepupLibrary, rounds: 5},
		{contender: franzGo, rounds: 1}, // against itself, which shows the noise
		{contender: saramaGroup, rounds: 1}, {contender: kafkaGo, rounds: 1},
		{contender: confluentGo, rounds: 1}, {contender: parallelConsumer, rounds: 1},
	}, func(e entry) outcome {
		return timeBesideBareLoop(b, kafka, e.contender, latencyInterval, scaled(b, latencySamples))
	})

	rows := [][]string{{"", "p50 ms", "added", "p99 ms", "added", "p99 added, by round"}}
	for _, s := range standings {
		rows = append(rows, []string{
			s.contender, cell("%.2f", s.median(latencyMillis(50))), cell("%+.2f", s.median(addedMillis(50))),
			cell("%.2f", s.median(latencyMillis(99))), cell("%+.2f", s.median(addedMillis(99))), s.spread("%+.2f", addedMillis(99)),
		})
	}
	printTable(fmt.Sprintf("From producer to handler at %d records/s, and what is added to the bare franz-go loop", time.Second/latencyInterval), rows)
	reportHeadline(b, medianOf(standings, keepupLibrary, addedMillis(99)), "added-p99-ms")
}

func timeBesideBareLoop(b *testing.B, kafka *testbed.Cluster, contender string, interval time.Duration, samples int) outcome {
	w := newWorkload(b, kafka, latencyWarmUp+latencyLeadIn+samples, smallRecord, uniformKeys)
	defer w.producer.Close()
	w.sendAtOnce(latencyWarmUp)
	measured := startContender(b, kafka, job{Contender: contender, backlog: w.backlog, WarmUp: latencyWarmUp})
	bare := startContender(b, kafka, job{Contender: franzGo, backlog: w.backlog, WarmUp: latencyWarmUp})
	measured.awaitReady()
	bare.awaitReady()
	w.sendPaced(interval, samples)
	result := measured.awaitOutcome()
	result.bareLatencies = bare.awaitOutcome().Latencies
	if len(result.Latencies) != samples || len(result.bareLatencies) != samples {
		b.Fatalf("of %d records, %s timed %d and the bare loop %d", samples, contender, len(result.Latencies), len(result.bareLatencies))
	}
	return result
}

func latencyMillis(percent int) measure {
	return func(o outcome) float64 { return percentileMillis(o.Latencies, percent) }
}

func addedMillis(percent int) measure {
	return func(o outcome) float64 {
		return percentileMillis(o.Latencies, percent) - percentileMillis(o.bareLatencies, percent)
	}
}

func percentileMillis(latencies []time.Duration, percent int) float64 {
	return slices.Sorted(slices.Values(latencies))[len(latencies)*percent/100].Seconds() * 1000
}
