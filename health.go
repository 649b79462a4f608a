package keepup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Health is a consumer's state at one moment.
type Health struct {
	// Live is false when only a restart helps: Run has returned, or a call is ignoring its time-out.
	// An outage of Kafka or of a downstream leaves it true.
	Live bool
	// Ready is true while the consumer is a member of its group, as its coordinator has lately confirmed, and is not stopping.
	Ready bool
	// Problems says in words all that is holding work up. It can have entries while Live and Ready are true.
	Problems []string

	Running     int               // calls in progress
	Stuck       int               // of those, the ones ignoring their time-out
	Concurrency int               // the most calls at once
	Routes      []RouteHealth     // in the order of Config.Routes
	Partitions  []PartitionHealth // those owned, sorted
}

// RouteHealth is one route's state.
type RouteHealth struct {
	Topic     string
	Paused    PauseReason // empty when it is not
	BadDeploy bool        // nearly every record fails to decode
}

// PartitionHealth is one owned partition's state.
type PartitionHealth struct {
	TopicPartition
	Committed       int64 // -1 when there is no commit
	BufferedRecords int   // that count against Buffer.MaxRecords
	BufferedBytes   int64 // that count against Buffer.MaxBytes
}

// Health returns the state for readiness and liveness probes. It does not call Kafka.
func (c *Consumer) Health() Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	membership := c.membershipProblem()
	h := Health{Ready: c.phase == running && membership == nil, Running: c.pool.running, Concurrency: c.config.Concurrency}
	problem := func(format string, args ...any) { h.Problems = append(h.Problems, fmt.Sprintf(format, args...)) }
	switch {
	case c.phase != running:
		problem("the consumer is not running")
	case membership != nil:
		problem("%v", membership)
	}
	for _, w := range c.pool.workers {
		if w.stuck {
			h.Stuck++
			problem("%s: the call for offset %d is ignoring its time-out", w.partition.label(), w.tasks[0].Offset)
		}
	}
	h.Live = c.phase != stopped && h.Stuck == 0

	for _, configured := range c.config.Routes {
		queue := c.routes[configured.Topic].queue
		pause := queue.Pause()
		h.Routes = append(h.Routes, RouteHealth{configured.Topic, PauseReason(pause.Reason), queue.BadDeploy()})
		if pause.Reason != "" {
			problem("%s", strings.TrimSuffix(fmt.Sprintf("%s is paused (%s): %s", configured.Topic, pause.Reason, pause.Error), ": "))
		}
		if stall := c.stallProblemLocked(c.routes[configured.Topic]); stall != "" {
			problem("%s", stall)
		}
		if queue.BadDeploy() {
			problem("%s: nearly every record fails to decode", configured.Topic)
		}
	}
	for _, p := range c.partitions {
		if !p.Owned() {
			continue
		}
		records, bytes := p.Buffered()
		h.Partitions = append(h.Partitions, PartitionHealth{p.name, p.ownership.saved.offset, records, bytes})
		if b := cmp.Or(p.ownership.refused, p.Blocked()); b != nil && b.Reason != wire.Stuck {
			problem("%s: offset %d is held up (%s) after %d attempts: %s", p.label(), b.Offset, b.Reason, b.Attempts, b.Error)
		}
		if err := p.ownership.fetchErr; err != nil {
			problem("%s: cannot fetch: %v", p.label(), err)
		}
		if err := p.ownership.commitErr; err != nil {
			problem("%s: the last commit failed: %v", p.label(), err)
		}
	}
	slices.SortFunc(h.Partitions, func(a, b PartitionHealth) int { return compareNames(a.TopicPartition, b.TopicPartition) })
	return h
}
