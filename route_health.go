package keepup

import (
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// stalledAfter is how long a route's calls must all have run before Health reports them.
const stalledAfter = 5 * time.Second

// stallProblemLocked describes a route whose records wait because every call that it may run is taking long.
// It returns nothing for any other route.
func (c *Consumer) stallProblemLocked(r *route) string {
	if !r.queue.AtLimit() || !r.queue.HasWaiting() || r.queue.Calls() == 0 {
		return ""
	}
	var latestStart sched.Time
	for _, w := range c.pool.workers {
		if w.busy && w.partition.route == r {
			latestStart = max(latestStart, w.started)
		}
	}
	quiet := c.clock.now() - latestStart
	if quiet < stalledAfter {
		return ""
	}
	return fmt.Sprintf("%s: records are waiting, as all the %d calls that it may run at once have been running for %s or more",
		r.Topic, r.queue.Calls(), quiet.Truncate(time.Second))
}
