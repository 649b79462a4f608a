package sched_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

func TestCallsThatHangLeaveTheOtherRoutesAShare(t *testing.T) {
	for name, c := range map[string]struct {
		limit    int
		maxCalls []int // of each route
		// inTurn gives each route its records only once the routes before it can start no more.
		inTurn bool
		want   []int
	}{
		"a lone route":                     {16, []int{0}, true, []int{16}},
		"one of two hangs first":           {16, []int{0, 0}, true, []int{12, 4}},
		"two of three hang first":          {16, []int{0, 0, 0}, true, []int{12, 3, 1}},
		"all are busy at once":             {12, []int{0, 0, 0}, false, []int{4, 4, 4}},
		"one call each":                    {2, []int{0, 0}, true, []int{1, 1}},
		"one call in all":                  {1, []int{0, 0}, true, []int{1, 0}},
		"a route with a limit of its own":  {16, []int{3, 0}, true, []int{3, 13}},
		"a route that is allowed them all": {16, []int{16, 0}, true, []int{16, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			s := sched.New[*record](sched.Limits{Calls: c.limit, Records: 1 << 20, Bytes: 1 << 30}, rand.Float64)
			var routes []*bench
			for _, maxCalls := range c.maxCalls {
				policy := defaults()
				policy.MaxCalls = maxCalls
				routes = append(routes, &bench{Scheduler: s, route: s.AddRoute(policy)})
			}
			var running []*task
			for i, b := range routes {
				b.partition(100, 1, 100)
				for (c.inTurn || i == len(routes)-1) && s.NextStart() != sched.Never {
					running = s.Take(0, running)
				}
			}
			var got []int
			for _, b := range routes {
				got = append(got, b.route.Calls())
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("the routes run %v calls, want %v", got, c.want)
			}
			routes[0].finish(running[0], sched.Succeeded)
			if len(s.Take(0, nil)) != 1 {
				t.Error("no call took the place of the one that ended")
			}
		})
	}
}

func TestNoSecondHasMoreRecordsThanTheRateLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		rate := 1 + random.IntN(300)
		policy := defaults()
		policy.BatchSize = 2 + random.IntN(200)
		policy.Spacing = time.Second / time.Duration(rate)
		b := newBench(policy)
		// Small partitions make batches of uneven sizes.
		total := 0
		for total < 10*rate {
			records := 1 + random.IntN(rate)
			b.partition(int64(records), 1, 1000)
			total += records
		}
		var starts []time.Duration
		for b.NextStart() != sched.Never {
			b.now = max(b.now, b.NextStart())
			batch := b.Take(b.now, nil)
			starts = append(starts, slices.Repeat([]time.Duration{b.now}, len(batch))...)
			b.Finish(b.now, batch, make([]sched.Result, len(batch)))
		}
		for i := rate; i < len(starts); i++ {
			if starts[i]-starts[i-rate] < time.Second {
				t.Fatalf("at %d a second in batches of %d, too many started between %s and %s", rate, policy.BatchSize, starts[i-rate], starts[i])
			}
		}
		if ideal := time.Duration(total) * policy.Spacing; len(starts) != total || b.now > ideal+ideal/10 {
			t.Fatalf("at %d a second in batches of %d, %d of %d records took %s", rate, policy.BatchSize, len(starts), total, b.now)
		}
	}
}
