package sched_test

import (
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

type bench struct {
	*sched.Scheduler[*record]
	route *sched.Route[*record]
	now   time.Duration
}

func defaults() sched.Policy {
	return sched.Policy{BatchSize: 1, MaxAttempts: 4, BreakerFailures: 5,
		Retry: sched.Backoff{First: 500 * time.Millisecond, Max: 30 * time.Second}, Probe: sched.Backoff{First: time.Second, Max: 30 * time.Second}}
}

func newBench(policy sched.Policy) *bench {
	s := sched.New[*record](sched.Limits{Records: 1 << 20, Bytes: 1 << 30}, func() float64 { return 0.5 })
	return &bench{Scheduler: s, route: s.AddRoute(policy)}
}

// partition holds n records, stride offsets apart, that go round so many keys.
func (b *bench) partition(n, stride int64, keys uint64) *sched.Partition[*record] {
	p := b.route.AddPartition(nil)
	p.Own(0, nil)
	var entries []sched.Entry[*record]
	for i := range n {
		entries = append(entries, sched.Entry[*record]{Offset: i * stride, Key: 1 + uint64(i)%keys, Size: 1})
	}
	p.Add(entries, n*stride, 0)
	return p
}

func (b *bench) finish(t *task, outcome sched.Outcome) (gaveUp bool) {
	results := []sched.Result{{Outcome: outcome}}
	if b.Finish(b.now, []*task{t}, results); results[0].GiveUp {
		b.DeadLettered(t, true)
	}
	return results[0].GiveUp
}

// runUntil plays so many workers whose calls take no time.
func (b *bench) runUntil(end time.Duration, workers int, outcome func(*task) sched.Outcome) (calls, dead int) {
	for b.NextStart() <= end {
		b.now = max(b.now, b.NextStart())
		var tasks []*task
		for range workers {
			tasks = b.Take(b.now, tasks)
		}
		for _, t := range tasks {
			if calls++; b.finish(t, outcome(t)) {
				dead++
			}
		}
	}
	return calls, dead
}

func always(outcome sched.Outcome) func(*task) sched.Outcome {
	return func(*task) sched.Outcome { return outcome }
}

func TestEveryOrderOfFinishingReachesTheEndAndNeverPassesWork(t *testing.T) {
	for order := range 24 {
		b := newBench(defaults())
		p := b.partition(4, 2, 4)
		left := b.Take(0, b.Take(0, b.Take(0, b.Take(0, nil))))
		for choices := order; len(left) > 0; {
			if commit := p.Progress().Offset; commit != left[0].Offset {
				t.Fatalf("order %d: the commit is %d with %d unfinished", order, commit, left[0].Offset)
			}
			i := choices % len(left)
			choices /= len(left)
			b.finish(left[i], sched.Succeeded)
			left = slices.Delete(left, i, i+1)
		}
		if note := p.Progress(); note.Offset != 8 || len(note.Done) > 0 {
			t.Errorf("order %d ends at %+v", order, note)
		}
	}
}

func TestSavedOffsetThatWasCompactedAwayDoesNotHoldTheCommit(t *testing.T) {
	b := newBench(defaults())
	p := b.route.AddPartition(nil)
	p.Own(3, []wire.Range{{From: 4, To: 9}})
	p.Add([]sched.Entry[*record]{{Offset: 5, Size: 1}}, 6, 0)
	if calls, _ := b.runUntil(0, 1, always(sched.Succeeded)); calls != 0 || p.Progress().Offset != 9 {
		t.Errorf("%d calls, then %+v", calls, p.Progress())
	}
}

func TestPartitionsAndRoutesTakeTurns(t *testing.T) {
	b := newBench(defaults())
	deep, shallow := b.partition(1000, 1, 1000), b.partition(10, 1, 10)
	b.route = b.AddRoute(defaults())
	other := b.partition(1000, 1, 1000)
	for range 40 {
		b.Take(0, nil)
	}
	if deep.Running() != 10 || shallow.Running() != 10 || other.Running() != 20 {
		t.Errorf("running %d, %d and %d", deep.Running(), shallow.Running(), other.Running())
	}
}

func TestRetriesDoubleAndAreJittered(t *testing.T) {
	for random, want := range map[float64][]time.Duration{0: {0, 375, 1125, 2625}, 0.5: {0, 500, 1500, 3500}, 1: {0, 625, 1875, 4375}} {
		s := sched.New[*record](sched.Limits{Records: 1, Bytes: 10}, func() float64 { return random })
		b := &bench{Scheduler: s, route: s.AddRoute(defaults())}
		b.partition(1, 1, 1)
		var at []time.Duration
		b.runUntil(time.Hour, 1, func(*task) sched.Outcome {
			at = append(at, b.now/time.Millisecond)
			return sched.Failed
		})
		if !slices.Equal(at, want) || b.route.Pause().Reason != "" {
			t.Errorf("attempts at %d ms, want %d; pause %+v", at, want, b.route.Pause())
		}
	}
}

func TestWhatAnHoursOutageCosts(t *testing.T) {
	for name, c := range map[string]struct {
		keys     uint64
		mostDead int
	}{"many keys": {1000, 0}, "one key": {1, 32}} {
		b := newBench(defaults())
		p := b.partition(10_000, 1, c.keys)
		calls, dead := b.runUntil(time.Hour, 64, always(sched.Failed))
		if calls > 64+130 || dead > c.mostDead || b.route.Pause().Reason != wire.BreakerOpen {
			t.Errorf("%s: %d calls and %d dead letters; pause %+v", name, calls, dead, b.route.Pause())
		}
		if b.runUntil(time.Hour+35*time.Second, 64, always(sched.Succeeded)); p.Progress().Offset != 10_000 || b.route.Pause().Reason != "" {
			t.Errorf("%s: after recovery, %+v", name, p.Progress())
		}
	}
}

func TestProbesRotateAndFindTheGoodRecordsBehindABadRun(t *testing.T) {
	b := newBench(defaults())
	partitions := []*sched.Partition[*record]{b.partition(2000, 1, 2000), b.partition(2000, 1, 2000)}
	good := 0
	b.runUntil(time.Minute, 64, func(t *task) sched.Outcome {
		if t.Offset < 50 {
			return sched.Failed
		}
		good++
		return sched.Succeeded
	})
	if good != 2*1950 {
		t.Errorf("only %d good records ran in the first minute", good)
	}
	probed := map[*sched.Partition[*record]]int{}
	b.runUntil(24*time.Hour, 64, func(t *task) sched.Outcome {
		probed[t.Partition]++
		return sched.Failed
	})
	for _, p := range partitions {
		if p.Progress().Offset != 2000 || probed[p] == 0 {
			t.Errorf("%d probes, then %+v", probed[p], p.Progress())
		}
	}
}

func TestBlockedRecordsDoNotDelayNewOnes(t *testing.T) {
	policy := defaults()
	policy.Block = true
	b := newBench(policy)
	p := b.partition(3, 1, 3)
	b.runUntil(time.Hour, 4, always(sched.Failed))
	p.Add([]sched.Entry[*record]{{Offset: 3, Key: 9, Size: 1}}, 4, 0)
	if tasks := b.Take(b.now, nil); len(tasks) != 1 || tasks[0].Offset != 3 {
		t.Errorf("got %v, want the new record at once", tasks)
	}
}

func TestStuckProbeDoesNotKeepTheBreakerOpen(t *testing.T) {
	b := newBench(defaults())
	b.partition(100, 1, 100)
	b.runUntil(0, 10, always(sched.Failed))
	probe := b.Take(time.Minute, nil)[0]
	if second := b.Take(time.Hour, nil); len(second) > 0 {
		t.Fatal("two probes at once")
	}
	if probe.MarkStuck(); len(b.Take(time.Hour, nil)) != 1 {
		t.Error("no probe follows a stuck one")
	}
}

func TestRateLimitSpacesRecords(t *testing.T) {
	policy := defaults()
	policy.Spacing = time.Millisecond
	b := newBench(policy)
	b.partition(10_000, 1, 10_000)
	b.now = time.Hour // idle time earns no burst
	if calls, _ := b.runUntil(time.Hour+time.Second, 64, always(sched.Succeeded)); calls < 1000 || calls > 1011 {
		t.Errorf("%d calls in a second", calls)
	}
}

func TestOutageUnderConsecutiveBatchesOpensTheBreaker(t *testing.T) {
	policy := defaults()
	policy.BatchSize, policy.Consecutive = 10, true
	b := newBench(policy)
	b.partition(100, 1, 1)
	dead := 0
	for b.now < time.Minute {
		b.now = b.NextStart()
		tasks := b.Take(b.now, nil)
		if len(tasks) == 0 {
			continue
		}
		results := make([]sched.Result, len(tasks)) // the handler stops at its first failure, and names only that
		results[0].Outcome = sched.Failed
		if b.Finish(b.now, tasks, results); results[0].GiveUp {
			b.DeadLettered(tasks[0], true)
			dead++
		}
	}
	if dead > 3 || b.route.Pause().Reason != wire.BreakerOpen {
		t.Errorf("%d dead letters; pause %+v", dead, b.route.Pause())
	}
}
