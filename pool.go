package keepup

import (
	"slices"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// When calls take next to no time, workers only fight over the lock, and one alone is
// faster. So after a long run of such calls the pool goes solo. The soloist holds no
// records but its call's, so if it slows down, others can join within soloCheck.
const (
	quickCall  = 2 * time.Microsecond
	soloCredit = 4 * time.Millisecond // time saved against quickCall; one slow call wipes it out
	soloCheck  = time.Millisecond
	soloStride = 512
)

// pool is the goroutines that run calls. They start as needed. Consumer.mu guards it.
type pool struct {
	workers []*worker
	idle    []*worker // the last to stop is the first to wake
	waking  bool      // one is on its way; it wakes the next if there is more
	running int
	calls   int // ever started
	stopped bool
	exited  sync.WaitGroup

	alarm   *time.Timer // for retries, probes and rate limits
	alarmAt sched.Time

	credit     time.Duration
	solo       bool
	soloist    *worker
	check      *time.Timer
	checkArmed bool
	checkFrom  sched.Time
	checkCalls int
}

type worker struct {
	call
	wake  chan struct{}
	busy  bool
	stuck bool
}

// offerWork makes sure that whatever may start will be taken. It follows every change that can allow a start.
func (c *Consumer) offerWork(now sched.Time) {
	p := &c.pool
	if p.waking || p.stopped || p.checkArmed && p.soloist != nil || now > c.trustedUntil {
		return
	}
	switch next := c.scheduler.NextStart(); {
	case next == sched.Never:
	case next > now:
		if next < p.alarmAt {
			p.alarmAt = next
			p.alarm.Reset(next - now)
		}
	case p.soloist != nil:
		p.checkArmed, p.checkFrom, p.checkCalls = true, now, p.calls
		p.check.Reset(soloCheck)
	case len(p.idle) > 0:
		w := p.idle[len(p.idle)-1]
		p.idle, p.waking = p.idle[:len(p.idle)-1], true
		w.wake <- struct{}{}
	case len(p.workers) < c.config.Concurrency:
		w := &worker{wake: make(chan struct{}, 1)}
		p.workers, p.waking = append(p.workers, w), true
		p.exited.Go(func() { c.work(w) })
	}
}

func (c *Consumer) onAlarm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pool.alarmAt = sched.Never
	c.offerWork(c.clock.now())
}

func (c *Consumer) onSoloCheck() {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, now := &c.pool, c.clock.now()
	if p.soloist != nil && time.Duration(p.calls-p.checkCalls)*2*quickCall < now-p.checkFrom {
		p.solo, p.soloist, p.credit, c.scheduler.Stride = false, nil, 0, 1
	}
	p.checkArmed = false
	c.offerWork(now)
}

// stopPool starts no more calls. Running ones go on.
func (c *Consumer) stopPool() {
	p := &c.pool
	p.stopped = true
	p.alarm.Stop()
	p.check.Stop()
	for _, w := range p.idle {
		w.wake <- struct{}{}
	}
	p.idle = nil
}

// work is a worker's life. It holds the lock except while it runs a call or sleeps.
func (c *Consumer) work(w *worker) {
	p := &c.pool
	defer func() {
		if w.busy { // the handler ended this goroutine, so another settles the call and carries on
			p.exited.Go(func() { c.work(w) })
		}
	}()
	var now sched.Time
	if w.busy {
		now = c.settle(w, 0)
	} else {
		c.mu.Lock()
		now, p.waking = c.clock.now(), false
	}
	for !p.stopped {
		if !c.take(w, now) {
			p.idle = append(p.idle, w)
			c.offerWork(now)
			c.mu.Unlock()
			<-w.wake
			c.mu.Lock()
			now, p.waking = c.clock.now(), false
			continue
		}
		c.offerWork(now)
		solo := p.solo
		c.mu.Unlock()
		began := now
		if !solo {
			began = c.clock.now() // the wait for the lock must not count as the call's time
		}
		w.run()
		now = c.settle(w, began)
	}
	c.mu.Unlock()
}

func (c *Consumer) take(w *worker, now sched.Time) bool {
	p := &c.pool
	if p.soloist != nil && p.soloist != w {
		return false
	}
	w.tasks = w.tasks[:0]
	if now <= c.trustedUntil {
		w.tasks = c.scheduler.Take(now, w.tasks)
	}
	if len(w.tasks) == 0 {
		p.soloist = nil
		if c.poller.sated && slices.ContainsFunc(c.partitions, (*partition).Hungry) {
			c.poller.interrupt() // all that was left of a backlog turned out to wait for its keys
		}
		return false
	}
	if p.solo && p.soloist == nil {
		p.soloist = w
	}
	if from := w.tasks[0].Partition.Tag.(*partition); from.ownership != w.ownership {
		w.partition, w.ownership = from, from.ownership
	}
	w.started, w.busy = now, true
	p.running++
	p.calls++
	return true
}

// settle reports a call that has ended, and returns the time, holding the lock.
func (c *Consumer) settle(w *worker, began sched.Time) (now sched.Time) {
	now = c.clock.now()
	failed := w.judge()
	if failed || w.product != nil {
		c.checkDestinations(&w.call)
		failed = w.judge()
	}
	if failed || c.observesSuccess {
		c.reportCall(&w.call, now-max(began, w.started))
	}
	p := &c.pool
	c.mu.Lock()
	w.busy, w.stuck = false, false
	p.running--
	if !p.solo {
		p.credit = max(0, p.credit+quickCall-(now-began))
		if p.solo = p.credit >= soloCredit; p.solo {
			c.scheduler.Stride = soloStride
		}
	}
	if w.partition.route.Handler.transform {
		c.finishTransform(now, &w.call)
	} else if c.scheduler.Finish(now, w.tasks, w.results); failed {
		c.giveUp(&w.call)
	}
	c.afterFinish(w.partition)
	return now
}

// afterFinish wakes whoever waits for a partition to have less work.
func (c *Consumer) afterFinish(p *partition) {
	if (c.poller.sated || p.fetchPaused) && p.Hungry() {
		c.poller.interrupt()
	}
	if p.Draining() && p.Running() == 0 {
		c.drained.Broadcast()
	}
}
