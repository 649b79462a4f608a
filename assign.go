package keepup

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (c *Consumer) onAssigned(context.Context, *kgo.Client, map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.joined = true
	c.groupErr = nil
	signal(c.session.checkSoon)
}

// onOffsetsFetched begins the ownership of newly assigned partitions. The client fetches them only after it returns.
// After an error it joins again, which is the only way to ask again.
func (c *Consumer) onOffsetsFetched(ctx context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	commits, err := c.commitsIn(response)
	if err != nil {
		return err
	}
	maps.DeleteFunc(commits, func(name TopicPartition, _ commitRecord) bool { return c.routes[name.Topic] == nil })
	points, err := c.resumePoints(ctx, commits)
	if err != nil {
		return err
	}
	c.logMissingCommits(commits, points)

	// A poll from an earlier ownership may still be in the poller's hands. It must be dropped, not taken for this one's.
	c.holdingPoller(func() {
		c.mu.Lock()
		for name, point := range points {
			c.resume(c.partitionOf(name.Topic, name.Partition), commits[name], point)
		}
		c.mu.Unlock()
		c.updatePauses()
	})
	c.commitSoon() // a new group's starting point must outlive a crash
	c.reportRebalance(PartitionsAssigned, slices.Collect(maps.Keys(points)))
	for _, point := range points {
		if point.loss != nil {
			notify(c, func(o *Observer) func(LossEvent) { return o.OnLoss }, *point.loss)
		}
	}
	return nil
}

// resumeUnchecked asks again about the partitions whose leader did not answer when they were assigned.
func (c *Consumer) resumeUnchecked(ctx context.Context) {
	commits := map[TopicPartition]commitRecord{}
	waiting := map[*partition]*ownership{}
	c.mu.Lock()
	for _, p := range c.partitions {
		if p.Owned() && p.ownership.unchecked != nil {
			commits[p.name] = *p.ownership.unchecked
			waiting[p] = p.ownership
		}
	}
	c.mu.Unlock()
	if len(waiting) == 0 {
		return
	}
	points, err := c.resumePoints(ctx, commits)
	if err != nil {
		return // the consumer is stopping
	}

	var losses []LossEvent
	c.holdingPoller(func() {
		again := rewinds{}
		c.mu.Lock()
		for p, o := range waiting {
			point := points[p.name]
			if point.unchecked || !p.holds(o) || p.Draining() {
				continue
			}
			c.resume(p, commits[p.name], point)
			again.add(p)
			if point.loss != nil {
				losses = append(losses, *point.loss)
			}
		}
		c.mu.Unlock()
		c.client.SetOffsets(again)
	})
	notify(c, func(o *Observer) func(LossEvent) { return o.OnLoss }, losses...)
}

// resume needs mu.
func (c *Consumer) resume(p *partition, commit commitRecord, point resumePoint) {
	c.own(p, point.start, point.done)
	p.firstPartitions = point.firstPartitions
	p.ownership.lookUp = point.lookUp
	p.ownership.epochs = point.epochs
	p.ownership.saved.offset = max(commit.Offset, -1)
	if point.unchecked {
		p.ownership.unchecked = &commit
	}
	if commit.Offset > point.start {
		p.ownership.commitPastEnd = commit.Offset
	}
}

// logMissingCommits warns, because nothing here tells a new group from one whose commits have expired.
func (c *Consumer) logMissingCommits(commits map[TopicPartition]commitRecord, points map[TopicPartition]resumePoint) {
	type beginning struct{ topic, from string }
	partitions := map[beginning][]int32{}
	for name, commit := range commits {
		if commit.Offset >= 0 {
			continue
		}
		at := beginning{name.Topic, "the oldest record"}
		if name.Partition < points[name].firstPartitions {
			at.from = "the end"
			if !c.config.StartTime.IsZero() {
				at.from = c.config.StartTime.Format(time.RFC3339)
			}
		}
		partitions[at] = append(partitions[at], name.Partition)
	}
	for at, indexes := range partitions {
		slices.Sort(indexes)
		c.config.Logger.Warn("the group has no commit for these partitions: it is new to them, or its commits have expired",
			"group", c.config.Group, "topic", at.topic, "partitions", indexes, "starting_at", at.from)
	}
}

// startOffsets has the client start where the ownership did.
func (c *Consumer) startOffsets(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, partitions := range offsets {
		for index, offset := range partitions {
			switch p := c.partitionOf(topic, index); {
			case !p.Owned():
			case p.Fetched() < 0:
				partitions[index] = p.ownership.lookUp
			case p.Fetched() != offset.EpochOffset().Offset:
				partitions[index] = kgo.NewOffset().At(p.Fetched())
			}
		}
	}
	return offsets, nil
}
