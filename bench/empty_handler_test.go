//go:build linux

package bench

import (
	"fmt"
	"math"
	"testing"
)

// BenchmarkEmptyHandler measures what each client itself costs, on 100-byte records.
func BenchmarkEmptyHandler(b *testing.B) {
	kafka := startBroker(b, optimized)
	// The slower a client, the fewer records it needs for a run of some seconds.
	large := lazyBacklog(b, kafka, 4_000_000, uniformKeys)
	medium := lazyBacklog(b, kafka, 600_000, uniformKeys)
	small := lazyBacklog(b, kafka, 150_000, uniformKeys)
	warm := false
	standings := contest(b, []entry{
		{franzGo, 5, large}, {keepupLibrary, 5, large},
		{saramaGroup, 3, medium}, {kafkaGo, 3, medium}, {confluentGo, 3, medium}, {parallelConsumer, 1, small},
	}, func(e entry) outcome {
		if !warm { // the broker compiles its fetch path
			runContender(b, kafka, job{Contender: franzGo, backlog: e.backlog()})
			warm = true
		}
		return runContender(b, kafka, job{Contender: e.contender, backlog: e.backlog()})
	})

	bareRate, bareAllocations := medianOf(standings, franzGo, recordsPerSecond), medianOf(standings, franzGo, allocationsPerRecord)
	rows := [][]string{{"", "records", "records/s", "of franz-go", "Go allocations/record", "rounds"}}
	for _, s := range standings {
		rate := s.median(recordsPerSecond)
		rows = append(rows, []string{
			s.contender, fmt.Sprint(s.outcomes[0].Calls), cell("%.0f", rate), cell("%.1f%%", 100*rate/bareRate),
			cell("%.2f", s.median(allocationsPerRecord)), s.spread("%.0f", recordsPerSecond),
		})
	}
	printTable("Empty handler, 100-byte records", rows)
	reportHeadline(b, 100*medianOf(standings, keepupLibrary, recordsPerSecond)/bareRate, "%-of-bare-loop")
	reportHeadline(b, medianOf(standings, keepupLibrary, allocationsPerRecord)-bareAllocations, "own-allocs/record")
}

func allocationsPerRecord(o outcome) float64 {
	if o.Allocations == 0 { // Java
		return math.NaN()
	}
	return float64(o.Allocations) / float64(o.Calls)
}
