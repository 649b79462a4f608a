package sched_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// Calls end in any order, fail, and leave outputs of any size, and commits take any part of what is due.
func TestOutputsComeDueInOrderAndStayBounded(t *testing.T) {
	const records, workers, largest = 80, 4, 90
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + random.Int64N(2000)
		s := sched.New[*record](sched.Limits{Records: 1 + random.IntN(200), Bytes: limit}, random.Float64)
		p := s.AddRoute(sched.Policy{BatchSize: 1, Block: true, MaxAttempts: 3, BreakerFailures: 2,
			Retry: sched.Backoff{First: 2, Max: 40}, Probe: sched.Backoff{First: 1, Max: 5}}).AddPartition(nil)
		p.Own(0, nil)

		var running []*task
		var commit int64
		sizes, keys := map[int64]int64{}, 1+random.Uint64N(30) // of finished records' outputs, by offset
		for now := time.Duration(0); commit < records; now++ {
			switch action := random.IntN(100); {
			case now > 100_000:
				t.Fatalf("seed %d: the commit stays at %d", seed, commit)
			case action < 20 && p.Fetched() < records && !p.Full():
				var entries []sched.Entry[*record]
				for offset := p.Fetched(); offset < min(records, p.Fetched()+30); offset++ {
					entries = append(entries, sched.Entry[*record]{Offset: offset, Key: random.Uint64N(keys), Size: 1})
				}
				p.Add(entries, p.Fetched()+int64(len(entries)), 0)
			case action < 60 && len(running) < workers:
				running = s.Take(now, running)
			case action < 95 && len(running) > 0:
				i := random.IntN(len(running))
				ended, output := running[i], sched.Output{Offset: running[i].Offset}
				if running = slices.Delete(running, i, i+1); random.IntN(8) == 0 {
					s.Finish(now, []*task{ended}, []sched.Result{{Outcome: sched.Failed}})
					continue
				}
				if random.IntN(4) > 0 {
					output.Size, output.Value = 1+random.Int64N(largest), "output"
				}
				s.Finish(now, []*task{ended}, []sched.Result{{}})
				p.Keep(output)
				sizes[output.Offset] = output.Size
			case action >= 95:
				commit += random.Int64N(p.Watermark() - commit + 1)
				p.Committed(commit)
			}

			var due []sched.Output
			var kept, unfinished int64
			for offset := commit; offset < p.Fetched(); offset++ {
				size, finished := sizes[offset]
				if kept += size; !finished {
					unfinished++
				} else if unfinished == 0 && size > 0 {
					due = append(due, sched.Output{Offset: offset, Size: size, Value: "output"})
				}
			}
			if _, bytes := p.Buffered(); !slices.Equal(p.Due(), due) || bytes != kept+unfinished || kept > limit/2+2*(workers+1)*largest {
				t.Fatalf("seed %d: due are %v, want %v; %d bytes are buffered, with %d kept under a limit of %d", seed, p.Due(), due, bytes, kept, limit)
			}
		}
	}
}

func TestHandOffIsNoFailure(t *testing.T) {
	policy := defaults()
	policy.Block = true
	b := newBench(policy)
	p := b.partition(100, 1, 3)
	if calls, handed := b.runUntil(0, 4, always(sched.HandedOff)); calls != 100 || handed != 100 || p.Watermark() != 100 || b.route.Pause().Reason != "" {
		t.Errorf("%d calls handed off %d records, up to %d; the route has %+v", calls, handed, p.Watermark(), b.route.Pause())
	}
}
