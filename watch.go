package keepup

import (
	"context"
	"errors"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

const (
	watchInterval = 100 * time.Millisecond
	// stuckGrace is how long past its time-out a call may take to notice.
	stuckGrace = time.Second
)

// watch does what needs no haste: it finds stuck calls, and tells observers of pauses in the order that they happen.
func (c *Consumer) watch(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	wasUnconfirmed := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		now := c.clock.now()
		unconfirmed := errors.Is(c.membershipProblem(), errUnconfirmed)
		for _, p := range c.partitions {
			if p.fetchPaused && !p.wantsPause() || c.poller.sated && p.Hungry() {
				c.poller.interrupt()
			}
		}
		stuck := c.findStuck(now)
		pauses, badDeploys := c.findRouteChanges()
		c.mu.Unlock()

		if unconfirmed && !wasUnconfirmed {
			c.reportError(ErrorEvent{Err: errUnconfirmed})
		}
		wasUnconfirmed = unconfirmed
		notify(c, func(o *Observer) func(StuckEvent) { return o.OnStuck }, stuck...)
		notify(c, func(o *Observer) func(PauseEvent) { return o.OnPause }, pauses...)
		notify(c, func(o *Observer) func(BadDeployEvent) { return o.OnBadDeploy }, badDeploys...)
	}
}

func (c *Consumer) findStuck(now sched.Time) (events []StuckEvent) {
	for _, w := range c.pool.workers {
		if w.busy && !w.stuck && now-w.started > w.partition.route.Timeout+stuckGrace {
			w.stuck = true
			w.tasks[0].MarkStuck()
			events = append(events, StuckEvent{TopicPartition: w.partition.name, Offset: w.tasks[0].Offset, Duration: now - w.started})
			c.offerWork(now)
		}
	}
	return events
}

func (c *Consumer) findRouteChanges() (pauses []PauseEvent, badDeploys []BadDeployEvent) {
	for topic, r := range c.routes {
		if pause := r.queue.Pause(); pause.Reason != r.toldPause {
			r.toldPause = pause.Reason
			pauses = append(pauses, PauseEvent{Topic: topic, Reason: PauseReason(pause.Reason), LastError: pause.Error})
		}
		if bad := r.queue.BadDeploy(); bad != r.toldBadDeploy {
			r.toldBadDeploy = bad
			badDeploys = append(badDeploys, BadDeployEvent{Topic: topic, Ended: !bad})
		}
	}
	return pauses, badDeploys
}
