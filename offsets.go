package keepup

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// commitRecord is what Kafka holds for a group and a partition. Its Offset is negative if there is no commit.
type commitRecord = kmsg.OffsetFetchResponseGroupTopicPartition

// groupCommits returns all of the group's commits, on any topic.
func (c *Consumer) groupCommits(ctx context.Context) (map[TopicPartition]commitRecord, error) {
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = c.config.Group
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups = []kmsg.OffsetFetchRequestGroup{group}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	commits, err := c.commitsIn(response)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	}
	for name, commit := range commits {
		if commit.Offset < 0 {
			delete(commits, name)
		}
	}
	return commits, err
}

func (c *Consumer) commitsIn(response *kmsg.OffsetFetchResponse) (map[TopicPartition]commitRecord, error) {
	commits := map[TopicPartition]commitRecord{}
	for _, g := range response.Groups {
		if err := kerr.ErrorForCode(g.ErrorCode); err != nil {
			return nil, err
		}
		for _, t := range g.Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return nil, err
				}
				commits[TopicPartition{c.topicName(t.Topic, t.TopicID), p.Partition}] = p
			}
		}
	}
	return commits, nil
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

// logPoint is an offset that ListOffsets can look up.
type logPoint struct {
	timestamp int64
	isolation int8
}

var (
	logStart      = logPoint{timestamp: -2, isolation: 1}
	lastStable    = logPoint{timestamp: -1, isolation: 1} // the end, to a reader of committed records
	highWatermark = logPoint{timestamp: -1, isolation: 0}
)

// firstAfter is the first record with a timestamp from this one on. Its offset is -1 if there is none.
func firstAfter(millis int64) logPoint { return logPoint{timestamp: millis, isolation: 1} }

// listOffsets returns the offsets that the brokers give in time.
func listOffsets[T any](ctx context.Context, client *kgo.Client, partitions map[TopicPartition]T, which logPoint) map[TopicPartition]int64 {
	if len(partitions) == 0 {
		return nil
	}
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for name := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition = name.Partition
		p.Timestamp = which.timestamp
		byTopic[name.Topic] = append(byTopic[name.Topic], p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = which.isolation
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

// unknownEpochs returns the partitions whose commit has no epoch, or one that the leader says it has never had.
func unknownEpochs(ctx context.Context, client *kgo.Client, commits map[TopicPartition]commitRecord) map[TopicPartition]bool {
	unknown := map[TopicPartition]bool{}
	byTopic := map[string][]kmsg.OffsetForLeaderEpochRequestTopicPartition{}
	for name, commit := range commits {
		if commit.LeaderEpoch < 0 {
			unknown[name] = true
			continue
		}
		p := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
		p.Partition = name.Partition
		p.LeaderEpoch = commit.LeaderEpoch
		byTopic[name.Topic] = append(byTopic[name.Topic], p)
	}
	if len(byTopic) == 0 {
		return unknown
	}
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1 // a consumer
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic, Partitions: partitions})
	}
	for _, shard := range client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			continue
		}
		for _, t := range shard.Resp.(*kmsg.OffsetForLeaderEpochResponse).Topics {
			for _, p := range t.Partitions {
				unknown[TopicPartition{t.Topic, p.Partition}] = p.ErrorCode == 0 && p.EndOffset < 0
			}
		}
	}
	return unknown
}
