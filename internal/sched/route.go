package sched

import (
	"container/heap"
	"time"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Policy is how one route runs and fails.
type Policy struct {
	BatchSize int
	// Consecutive lets a batch hold successive records of one key. All after the first that fails are run again.
	Consecutive bool
	Spacing     time.Duration // between records, for a rate limit; 0 for none
	// MaxCalls is the most calls of the route at once. With 0 the route shares Limits.Calls with the others.
	MaxCalls int

	MaxAttempts int
	Retry       Backoff
	Block       bool // never give a record up

	BreakerFailures int // 0 for no breaker
	Probe           Backoff

	BlockBadDeploy bool
}

// Backoff is a wait that doubles.
type Backoff struct{ First, Max time.Duration }

// After returns the wait that follows so many earlier ones.
func (b Backoff) After(waits int) time.Duration {
	if waits >= 62 || b.First > b.Max>>waits {
		return b.Max
	}
	return b.First << waits
}

// Route is one topic's partitions and the state that they fail and pause by together.
type Route[R any] struct {
	scheduler  *Scheduler[R]
	policy     Policy
	partitions []*Partition[R]
	orphans    []*Task[R]

	line  []*Partition[R] // those that may have work; they take turns
	turn  int
	taken int // in this turn

	calls     int // running
	rate      rateLimit
	held      Pause
	heldUntil Time
	manual    Pause
	breaker   breaker[R]
	decoding  decodeWindow
}

// Pause says why a route is starting no calls, or only probes. The zero value is no pause.
type Pause struct {
	Reason wire.PauseReason
	Since  Time
	Error  string
}

// AddRoute adds a route with no partitions.
func (s *Scheduler[R]) AddRoute(policy Policy) *Route[R] {
	r := &Route[R]{scheduler: s, policy: policy, rate: newRateLimit(policy)}
	s.routes = append(s.routes, r)
	return r
}

// SetPaused pauses or resumes the route by hand.
func (r *Route[R]) SetPaused(now Time, paused bool) {
	if !paused {
		r.manual = Pause{}
	} else if r.manual.Reason == "" {
		r.manual = Pause{Reason: wire.Manual, Since: now}
	}
}

// Pause returns what holds the route back. An outage lasts until a call shows that it is over.
func (r *Route[R]) Pause() Pause {
	switch {
	case r.manual.Reason != "":
		return r.manual
	case r.held.Reason != "":
		return r.held
	default:
		return r.breaker.open
	}
}

func (r *Route[R]) hold(now Time, reason wire.PauseReason, wait time.Duration, text string) {
	if r.held.Reason != reason {
		r.held = Pause{Reason: reason, Since: now}
	}
	r.held.Error, r.heldUntil = text, max(r.heldUntil, now+min(wait, Never-1-now))
}

func (r *Route[R]) endHold(now Time) {
	if r.held.Reason != "" && now >= r.heldUntil {
		r.held = Pause{}
	}
}

func (r *Route[R]) enterLine(p *Partition[R]) {
	if !p.inLine {
		p.inLine = true
		r.line = append(r.line, p)
	}
}

// HasWaiting reports whether the route may have records that are ready to start.
func (r *Route[R]) HasWaiting() bool { return len(r.line) > 0 }

func (r *Route[R]) startsAt() Time {
	if len(r.line) == 0 || r.manual.Reason != "" || r.breaker.probe != nil || r.AtLimit() {
		return Never
	}
	return max(r.rate.allowedAt, r.heldUntil, r.breaker.probeAt)
}

func (r *Route[R]) take(now Time, tasks []*Task[R]) []*Task[R] {
	before := len(tasks)
	batchSize := r.rate.batchSize(now, r.policy.BatchSize)
	for len(r.line) > 0 && len(tasks) == before {
		if r.turn >= len(r.line) {
			r.turn = 0
		}
		p := r.line[r.turn]
		switch {
		case p.draining:
		case p.outputs != nil && p.crowded():
			tasks = r.takeOldest(p, tasks)
		case r.breaker.isOpen():
			tasks = r.takeProbe(p, tasks)
		default:
			tasks = r.takeBatch(p, batchSize, tasks)
		}
		if len(tasks) > before && len(p.ready)+len(p.backlog) > 0 {
			if r.taken++; r.taken >= r.scheduler.Stride || r.breaker.isOpen() {
				r.turn, r.taken = r.turn+1, 0
			}
		} else {
			r.taken = 0
			p.inLine = false
			r.line = append(r.line[:r.turn], r.line[r.turn+1:]...)
		}
	}
	r.rate.started(now, len(tasks)-before)
	return tasks
}

func (r *Route[R]) takeBatch(p *Partition[R], batchSize int, tasks []*Task[R]) []*Task[R] {
	last := p.next()
	if last == nil {
		return tasks
	}
	tasks = append(tasks, p.start(last))
	for size := 1; size < batchSize && !last.alone; size++ {
		var t *Task[R]
		if r.policy.Consecutive {
			for last.nextOfKey == nil && len(p.backlog) > 0 {
				p.admit()
			}
			t = last.nextOfKey
		} else if t = p.next(); t != nil && t.alone {
			heap.Push(&p.ready, t)
		}
		if t == nil || t.alone {
			break
		}
		tasks, last = append(tasks, p.start(t)), t
	}
	return tasks
}
