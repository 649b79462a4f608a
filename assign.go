package keepup

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// boundsTimeout keeps one partition with no leader from holding up the others' start.
const boundsTimeout = 3 * time.Second

func (c *Consumer) onAssigned(context.Context, *kgo.Client, map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.joined, c.groupErr = true, nil
}

// onOffsetsFetched begins the ownership of newly assigned partitions. The client fetches them only after it returns.
func (c *Consumer) onOffsetsFetched(ctx context.Context, client *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	commits := map[TopicPartition]kmsg.OffsetFetchResponseGroupTopicPartition{}
	for _, t := range response.Groups[0].Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return err // joining again is the only way to ask again
			}
			commits[TopicPartition{c.topicName(t.Topic, t.TopicID), p.Partition}] = p
		}
	}
	bounded, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	endsSoon := make(chan map[TopicPartition]int64, 1)
	go func() { endsSoon <- listOffsets(bounded, client, commits, -1) }()
	starts, ends := listOffsets(bounded, client, commits, -2), <-endsSoon
	if ctx.Err() != nil {
		return ctx.Err()
	}

	var assigned []TopicPartition
	var losses []LossEvent
	// A poll from an earlier ownership may still be in the poller's hands. It must be dropped, not taken for this one's.
	c.betweenPolls(func() {
		for name, commit := range commits {
			p := c.partitionOf(name.Topic, name.Partition)
			if p == nil {
				continue
			}
			start, done, loss := c.resumePoint(name, commit, starts, ends)
			c.own(p, start, done)
			if commit.Offset >= 0 {
				p.ownership.saved.offset = commit.Offset
			}
			if start == commit.Offset {
				p.ownership.epoch, p.ownership.epochFrom = commit.LeaderEpoch, start-1
			}
			if assigned = append(assigned, name); loss != nil {
				losses = append(losses, *loss)
			}
		}
	})
	c.commitSoon() // a new group's starting point must outlive a crash
	c.reportRebalance(PartitionsAssigned, assigned)
	for _, loss := range losses {
		notify(c, func(o *Observer) func(LossEvent) { return o.OnLoss }, loss)
	}
	return nil
}

// resumePoint decides where a partition starts, -1 to leave that to the client, and what is done already.
func (c *Consumer) resumePoint(name TopicPartition, commit kmsg.OffsetFetchResponseGroupTopicPartition, starts, ends map[TopicPartition]int64) (int64, []wire.Range, *LossEvent) {
	start, startKnown := starts[name]
	end, endKnown := ends[name]
	switch {
	case commit.Offset >= 0:
	case c.config.StartAt == Earliest && startKnown:
		return start, nil, nil
	case c.config.StartAt == Latest && endKnown:
		return end, nil, nil
	default:
		return -1, nil, nil
	}
	var done []wire.Range
	if commit.Metadata != nil && !c.routes[name.Topic].Handler.transform {
		if note := wire.DecodeNote(*commit.Metadata, commit.Offset); note != nil {
			done = note.Done
		}
	}
	if len(done) > 0 && endKnown && done[len(done)-1].To > end {
		done = nil // the log has been cut back, and other records will take these offsets
	}
	if startKnown && commit.Offset < start {
		return start, done, &LossEvent{TopicPartition: name, From: commit.Offset, To: start}
	}
	return commit.Offset, done, nil
}

// startOffsets has the client start where the ownership did.
func (c *Consumer) startOffsets(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for topic, partitions := range offsets {
		for index, offset := range partitions {
			if p := c.partitionOf(topic, index); p.Owned() && p.Fetched() >= 0 && p.Fetched() != offset.EpochOffset().Offset {
				partitions[index] = kgo.NewOffset().At(p.Fetched())
			}
		}
	}
	return offsets, nil
}

// topicName is for responses that name a topic by id alone.
func (c *Consumer) topicName(name string, id [16]byte) string {
	for topic, r := range c.routes {
		if name == "" && r.topicID == id {
			return topic
		}
	}
	return name
}

// listOffsets returns the log starts (-2) or last stable offsets (-1) that the brokers give in time.
func listOffsets[T any](ctx context.Context, client *kgo.Client, partitions map[TopicPartition]T, which int64) map[TopicPartition]int64 {
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for name := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = name.Partition, which
		byTopic[name.Topic] = append(byTopic[name.Topic], p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = 1
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: partitions})
	}
	offsets := map[TopicPartition]int64{}
	for _, shard := range client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			continue
		}
		for _, t := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					offsets[TopicPartition{t.Topic, p.Partition}] = p.Offset
				}
			}
		}
	}
	return offsets
}
