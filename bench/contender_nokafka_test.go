//go:build linux

package bench

import (
	"context"
	"sync"
)

// callWithoutKafka is the limit for any consumer that keeps keys in order: one
// goroutine makes the hottest key's calls, and the others share the rest evenly.
func callWithoutKafka(ctx context.Context, j job, handle func([]byte)) error { //nolint:unparam // every contender has this shape
	var running sync.WaitGroup
	for lane, calls := range callsPerLane(j) {
		running.Go(func() {
			value := make([]byte, smallRecord)
			for sequence := range calls {
				payload{key: uint32(lane), sequence: uint32(sequence), ofKey: uint32(calls)}.put(value)
				handle(value)
			}
		})
	}
	running.Wait()
	<-ctx.Done()
	return nil
}

// callsPerLane has an element for each goroutine that has work. Each stands as one key before the handler.
func callsPerLane(j job) []int {
	lanes := []int{max(j.Hottest, j.Records/j.Concurrency)}
	for left := j.Records - lanes[0]; left > 0; left -= lanes[len(lanes)-1] {
		lanes = append(lanes, max(left/(j.Concurrency-len(lanes)), 1))
	}
	return lanes
}
