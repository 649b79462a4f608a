package keepup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A transform's ownership is stale when what it holds may not follow on from the broker's commit.
// It then commits nothing more, and another begins from that commit, which is the one fact about what was written.

// doubt is for a transaction that may or may not have committed.
func (c *Consumer) doubt(shares []share) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range shares {
		s.ownership.stale, s.ownership.doubtful = true, s.deadLetters()
	}
}

// rewindStale must follow transactor.open, which settles any transaction that is in doubt.
func (c *Consumer) rewindStale(ctx context.Context, partitions []*partition) error {
	stale := map[*partition]*ownership{}
	c.mu.Lock()
	for _, p := range partitions {
		if p.Owned() && p.ownership.stale && !p.Draining() {
			stale[p] = p.ownership
		}
	}
	c.mu.Unlock()
	if len(stale) == 0 {
		return nil
	}
	commits, err := c.stableCommits(ctx, stale)
	for errors.Is(err, kerr.UnstableOffsetCommit) && ctx.Err() == nil {
		time.Sleep(commitPause)
		commits, err = c.stableCommits(ctx, stale)
	}
	if err != nil {
		return fmt.Errorf("read the group's commits: %w", err)
	}

	var written []DeadLetterEvent
	c.holdingPoller(func() {
		again := rewinds{}
		c.mu.Lock()
		for p, old := range stale {
			commit, answered := commits[p.name]
			if !answered || !p.holds(old) || p.Draining() {
				continue
			}
			start := commit.Offset
			if start < 0 || start == old.commitPastEnd {
				start = old.start
			}
			c.own(p, min(start, old.cutTo), nil)
			p.ownership.saved.offset = commit.Offset
			if commit.Offset > p.Fetched() {
				p.ownership.commitPastEnd = commit.Offset
			}
			again.add(p)
			for _, event := range old.doubtful {
				if event.Offset < start {
					written = append(written, event)
				}
			}
		}
		c.mu.Unlock()
		c.client.SetOffsets(again)
	})
	notify(c, func(o *Observer) func(DeadLetterEvent) { return o.OnDeadLetter }, written...)
	return nil
}

// stableCommits fails with UnstableOffsetCommit while a transaction has offsets pending.
func (c *Consumer) stableCommits(ctx context.Context, partitions map[*partition]*ownership) (map[TopicPartition]commitRecord, error) {
	byRoute := map[*route][]int32{}
	for p := range partitions {
		byRoute[p.route] = append(byRoute[p.route], p.name.Partition)
	}
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = c.config.Group
	for r, indexes := range byRoute {
		group.Topics = append(group.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: r.Topic, TopicID: r.topicID, Partitions: indexes})
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups, request.RequireStable = []kmsg.OffsetFetchRequestGroup{group}, true
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	return c.commitsIn(response)
}
