package collect

import "time"

// Age makes all that the collector has learnt older, as if no sweep had run for a while.
func (c *Collector) Age(by time.Duration) {
	back := func(times ...*time.Time) {
		for _, t := range times {
			if !t.IsZero() {
				*t = t.Add(-by)
			}
		}
	}
	for _, m := range c.memories {
		back(&m.usedAt, &m.checkedAt, &m.unreadableUntil, &m.keysDue, &m.tierCheckedAt)
		for i := range m.pace {
			back(&m.pace[i].slowUntil, &m.pace[i].servedAt)
		}
		for from, r := range m.readings {
			back(&r.readAt)
			m.readings[from] = r
		}
		for group, w := range m.uncommitted {
			back(&w.usedAt)
			m.uncommitted[group] = w
		}
	}
	for _, r := range c.retentions {
		back(&r.due)
	}
	for _, t := range c.deadTopics {
		back(&t.usedAt, &t.due)
		for _, share := range t.tallies {
			back(&share.usedAt)
		}
	}
}

// Remembered counts the entries that the collector keeps between sweeps.
func (c *Collector) Remembered() int {
	count := len(c.groups) + len(c.memories) + len(c.retentions) + len(c.deadTopics) + len(c.topicSizes)
	for _, m := range c.memories {
		count += len(m.readings) + len(m.searches) + len(m.uncommitted) + len(m.waiting)
	}
	for _, t := range c.deadTopics {
		count += len(t.tallies)
	}
	return count
}
