package keepup

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// onRevoked runs beside polling, so the partitions that stay are fed throughout.
func (c *Consumer) onRevoked(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
	c.mu.Lock()
	var partitions []*partition
	for topic, indexes := range revoked {
		for _, index := range indexes {
			if p := c.partitionOf(topic, index); p != nil {
				partitions = append(partitions, p)
			}
		}
	}
	c.mu.Unlock()
	c.handOver(partitions)
}

// handOver lets the partitions' running calls end, commits, and gives the partitions up.
func (c *Consumer) handOver(partitions []*partition) {
	c.mu.Lock()
	partitions = slices.DeleteFunc(partitions, func(p *partition) bool { return !p.Owned() })
	for _, p := range partitions {
		p.Drain()
	}
	late := false
	deadline := time.AfterFunc(c.config.DrainTimeout, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		late = true
		c.drained.Broadcast()
	})
	for !late && slices.ContainsFunc(partitions, func(p *partition) bool { return p.Running() > 0 }) {
		c.drained.Wait()
	}
	deadline.Stop()
	c.mu.Unlock()
	if len(partitions) == 0 {
		return
	}

	c.commitLast(partitions)
	c.release(PartitionsRevoked, partitions)
}

// onLost means that another member may have the partitions already, so nothing is committed.
func (c *Consumer) onLost(context.Context, *kgo.Client, map[string][]int32) {
	c.mu.Lock()
	c.joined = false
	all := slices.Clone(c.partitions)
	c.mu.Unlock()
	c.release(PartitionsLost, all)
}

func (c *Consumer) release(change PartitionChange, partitions []*partition) {
	var names []TopicPartition
	c.mu.Lock()
	for _, p := range partitions {
		if p.Owned() {
			c.disown(p)
			names = append(names, p.name)
		}
	}
	c.mu.Unlock()
	c.reportRebalance(change, names)
	// The poller may have a rewind in hand. Were it to land once the partition
	// is back, the client would start the new ownership there and skip records.
	c.betweenPolls(func() {})
}
