//go:build linux

package bench

import (
	"fmt"
	"testing"
)

// BenchmarkMemory compares Keepup's peak resident memory while it drains a backlog and one ten times larger.
// The smaller is over twice the default buffer, both in records and in bytes, and the handler is slower than the fetches.
func BenchmarkMemory(b *testing.B) {
	const records, size = 280_000, 1000
	if !selected(b, keepupLibrary) {
		b.Skipf("%s leaves out %s", onlyVariable, keepupLibrary)
	}
	kafka := startBroker(b, optimized)
	rows := [][]string{{"records", "backlog MB", "peak MB", "records/s"}}
	var peaks []float64
	for _, count := range []int{scaled(b, records), scaled(b, 10*records)} {
		topic := newBacklog(b, kafka, count, size, uniformKeys)
		result := runContender(b, kafka, job{Contender: keepupLibrary, backlog: topic, Work: slowWork, Concurrency: slowConcurrency})
		peak := float64(result.PeakBytes) / 1e6
		peaks = append(peaks, peak)
		rows = append(rows, []string{fmt.Sprint(count), fmt.Sprint(count * size / 1e6), cell("%.0f", peak), cell("%.0f", recordsPerSecond(result))})
	}
	printTable(fmt.Sprintf("Keepup's memory, %d-byte records, %s handler, concurrency %d", size, slowWork, slowConcurrency), rows)
	reportHeadline(b, peaks[1]/peaks[0], "times-the-memory")
}
