package outbox

import (
	"fmt"
	"time"
)

// partitionName is one partition of a topic, or with wholeTopic all of them.
type partitionName struct {
	topic string
	index int32
}

const wholeTopic = -1

// closure is why a topic or a partition takes no records. It is no row's fault, so its rows are tried again by themselves.
type closure struct {
	reason string
	until  time.Time
}

func (c *closure) Error() string { return c.reason }

// closures keeps the relay from asking again at once, as a refusal can take long and holds up every other row.
type closures struct {
	length time.Duration
	// byTopic keeps a closure that has run out until its partition takes a record.
	byTopic map[string]map[int32]*closure
}

func (c *closures) close(name partitionName, cause error) *closure {
	closed := &closure{reason: cause.Error(), until: time.Now().Add(c.length)}
	if name.index != wholeTopic {
		closed.reason = fmt.Sprintf("partition %d: %v", name.index, cause)
	}
	if c.byTopic[name.topic] == nil {
		c.byTopic[name.topic] = map[int32]*closure{}
	}
	c.byTopic[name.topic][name.index] = closed
	return closed
}

// forget notes that a partition, and so its topic, has taken a record.
func (c *closures) forget(name partitionName) {
	delete(c.byTopic[name.topic], name.index)
	delete(c.byTopic[name.topic], wholeTopic)
}

// current returns nil unless the closure is still running.
func (c *closures) current(name partitionName) *closure {
	if closed := c.byTopic[name.topic][name.index]; closed != nil && time.Now().Before(closed.until) {
		return closed
	}
	return nil
}

// failedLast reports whether a partition has taken no record since it was closed.
func (c *closures) failedLast(name partitionName) bool {
	return c.byTopic[name.topic][name.index] != nil
}

func (c *closures) anyFailedLast(topic string) bool { return len(c.byTopic[topic]) > 0 }

// stillHolds reports whether a row that was set aside with this reason would only be set aside again.
func (c *closures) stillHolds(topic, reason string) bool {
	for index, closed := range c.byTopic[topic] {
		if (index == wholeTopic || closed.reason == reason) && time.Now().Before(closed.until) {
			return true
		}
	}
	return false
}
