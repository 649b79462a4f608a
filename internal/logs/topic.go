// Package logs reads fixed stretches of a topic, with no group and no commit.
//
// It fetches by hand because franz-go's consumer does not say when it has passed an offset that
// holds no record, and waits out errors that a person at a terminal wants to hear of.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrNoTopic is wrapped by the error for a topic that does not exist.
var ErrNoTopic = errors.New("it does not exist")

var errNoLeader = errors.New("the partition has no leader: check its brokers")

// Cluster is a client and its patience.
type Cluster struct {
	Client *kgo.Client
	// Timeout is how long a broker has to answer one request.
	Timeout time.Duration
}

// Topic is a topic as it was at one moment.
type Topic struct {
	Name       string
	ID         [16]byte // zero before Kafka 2.8
	Replicas   int
	Partitions []Partition // by number
	Err        error       // of one that Topics could not describe
}

// Partition has bounds of zero until Measure sets them.
type Partition struct {
	Leader int32
	// Epoch goes up with each change of leader. It is negative before Kafka 2.1.
	Epoch int32
	Start int64
	// Stable is the end for a read-committed consumer.
	Stable int64
}

// Topic describes one topic.
func (c Cluster) Topic(ctx context.Context, name string) (*Topic, error) {
	topics, err := c.Topics(ctx, name)
	if err != nil {
		return nil, err
	}
	return topics[0], topics[0].Err
}

// Topics describes the named topics or, with no names, all but the internal ones. They are sorted by name.
func (c Cluster) Topics(ctx context.Context, names ...string) ([]*Topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	ctx, cancel := context.WithTimeout(ctx, 2*c.Timeout)
	defer cancel()
	response, err := request.RequestWith(ctx, c.Client)
	if err == nil && len(response.Topics) < len(names) {
		err = errors.New("the broker left one out of its answer")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot describe topics: %w", err)
	}
	var topics []*Topic
	for _, answer := range response.Topics {
		if !answer.IsInternal || len(names) > 0 {
			topics = append(topics, newTopic(answer))
		}
	}
	slices.SortFunc(topics, func(a, b *Topic) int { return cmp.Compare(a.Name, b.Name) })
	return topics, nil
}

func newTopic(answer kmsg.MetadataResponseTopic) *Topic {
	t := &Topic{Name: *cmp.Or(answer.Topic, new("")), ID: answer.TopicID, Partitions: make([]Partition, len(answer.Partitions))}
	switch err := kerr.ErrorForCode(answer.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		t.Err = fmt.Errorf("topic %q: %w", t.Name, ErrNoTopic)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		t.Err = &DeniedError{"Describe", t.Name}
	case err != nil:
		t.Err = fmt.Errorf("topic %q: %w", t.Name, err)
	}
	slices.SortFunc(answer.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	for i, p := range answer.Partitions {
		t.Partitions[i].Leader, t.Replicas = p.Leader, max(t.Replicas, len(p.Replicas))
		t.Partitions[i].Epoch = p.LeaderEpoch
	}
	return t
}

// DeniedError names a missing ACL.
type DeniedError struct{ Operation, Topic string }

func (e *DeniedError) Error() string {
	return fmt.Sprintf("%s is denied on topic %q: grant it, or connect as a user who has it", e.Operation, e.Topic)
}

// Measured describes one topic with its bounds.
func (c Cluster) Measured(ctx context.Context, name string) (*Topic, error) {
	t, err := c.Topic(ctx, name)
	if err == nil {
		c.Measure(ctx, t)
		err = t.Err
	}
	return t, err
}

// Measure sets the bounds of each topic, or its Err if any of them is unknown.
func (c Cluster) Measure(ctx context.Context, topics ...*Topic) {
	if len(topics) == 0 {
		return
	}
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = t.Name
	}
	ctx, cancel := context.WithTimeout(ctx, 4*c.Timeout)
	defer cancel()
	admin := kadm.NewClient(c.Client)
	starts, startErr := admin.ListStartOffsets(ctx, names...)
	stables, stableErr := admin.ListCommittedOffsets(ctx, names...)
	for _, t := range topics {
		for number := range t.Partitions {
			start, hasStart := starts.Lookup(t.Name, int32(number))
			stable, hasStable := stables.Lookup(t.Name, int32(number))
			if err := cmp.Or(start.Err, stable.Err); err != nil || !hasStart || !hasStable {
				if t.Partitions[number].Leader < 0 {
					err = errNoLeader
				}
				err = cmp.Or(err, startErr, stableErr, errors.New("the broker left it out of its answer"))
				t.Err = cmp.Or(t.Err, fmt.Errorf("cannot find the offsets of %s/%d: %w", t.Name, number, err))
			}
			t.Partitions[number].Start, t.Partitions[number].Stable = start.Offset, stable.Offset
		}
	}
}

// Configs returns a topic's settings.
func (c Cluster) Configs(ctx context.Context, topic string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*c.Timeout)
	defer cancel()
	described, err := kadm.NewClient(c.Client).DescribeTopicConfigs(ctx, topic)
	var own kadm.ResourceConfig
	if err == nil {
		own, err = described.On(topic, func(r *kadm.ResourceConfig) error { return r.Err })
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil, &DeniedError{"DescribeConfigs", topic}
	}
	values := map[string]string{}
	for _, config := range own.Configs {
		values[config.Key] = config.MaybeValue()
	}
	return values, err
}
