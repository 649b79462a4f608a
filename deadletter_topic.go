package keepup

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	headerRoom           = 64 << 10
	minDeadLetterKeeping = 14 * 24 * time.Hour
	forEver              = -1
)

func (c *Consumer) prepareDeadLetterTopic(ctx context.Context, r *route, source kmsg.MetadataResponseTopic) error {
	sourceLimits, sourceErr := limitsOf(ctx, c.client, r.Topic)
	topic, err := awaitTopic(ctx, c.client, r.DeadLetterTopic, 0)
	if errors.Is(err, errNoSuchTopic) {
		if sourceErr != nil {
			return fmt.Errorf("it does not exist, and sizing it needs DescribeConfigs on %q: %w", r.Topic, sourceErr)
		}
		if err := createTopic(ctx, c.client, r.DeadLetterTopic, source, sourceLimits.forDeadLetters()); err != nil {
			return fmt.Errorf("it does not exist and cannot be created: %w", err)
		}
		topic, err = awaitTopic(ctx, c.client, r.DeadLetterTopic, startTimeout)
	}
	if err != nil {
		return err
	}
	if !permits(topic, kmsg.ACLOperationWrite) {
		return errNoWrite
	}

	limits, err := limitsOf(ctx, c.client, r.DeadLetterTopic)
	warn := func(message string, args ...any) {
		c.config.Logger.Warn(message, append([]any{"group", c.config.Group, "dead_letter_topic", r.DeadLetterTopic}, args...)...)
	}
	if limits.compacted {
		return errors.New("it is compacted, which would erase dead letters that share a key: set cleanup.policy=delete")
	}
	if err = errors.Join(err, sourceErr); err != nil {
		warn("cannot check the dead-letter topic's settings", "error", err)
		return nil
	}
	if limits.messageBytes <= sourceLimits.messageBytes {
		warn("the dead-letter topic has no room for headers on the largest record, which would block its key; raise max.message.bytes",
			"advised", sourceLimits.forDeadLetters().messageBytes)
	}
	if limits.retentionMillis != forEver && (sourceLimits.retentionMillis == forEver || limits.retentionMillis < sourceLimits.retentionMillis) {
		warn("the dead-letter topic keeps records for less time than its source; raise retention.ms")
	}
	return nil
}

type topicLimits struct {
	messageBytes, retentionMillis int64
	compacted                     bool
}

func limitsOf(ctx context.Context, client *kgo.Client, topic string) (topicLimits, error) {
	request := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		ConfigNames: []string{"max.message.bytes", "retention.ms", "cleanup.policy"},
	}}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return topicLimits{}, err
	}
	values := map[string]string{}
	for _, resource := range response.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); err != nil {
			return topicLimits{}, err
		}
		for _, config := range resource.Configs {
			if config.Value != nil {
				values[config.Name] = *config.Value
			}
		}
	}
	messageBytes, sizeErr := strconv.ParseInt(values["max.message.bytes"], 10, 64)
	retention, retentionErr := strconv.ParseInt(values["retention.ms"], 10, 64)
	policy := values["cleanup.policy"]
	if retention < 0 || policy == "compact" {
		retention = forEver
	}
	return topicLimits{messageBytes, retention, strings.Contains(policy, "compact")}, errors.Join(sizeErr, retentionErr)
}

// forDeadLetters leaves room for our headers and for a codec that does less well than the producer's.
func (l topicLimits) forDeadLetters() topicLimits {
	limits := topicLimits{messageBytes: min(l.messageBytes+l.messageBytes/4+headerRoom, math.MaxInt32), retentionMillis: forEver}
	if l.retentionMillis != forEver && l.retentionMillis <= math.MaxInt64/2 {
		limits.retentionMillis = max(2*l.retentionMillis, minDeadLetterKeeping.Milliseconds())
	}
	return limits
}

func createTopic(ctx context.Context, client *kgo.Client, name string, like kmsg.MetadataResponseTopic, limits topicLimits) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: name, NumPartitions: int32(len(like.Partitions)), ReplicationFactor: int16(len(like.Partitions[0].Replicas)),
		Configs: []kmsg.CreateTopicsRequestTopicConfig{
			{Name: "cleanup.policy", Value: new("delete")},
			{Name: "max.message.bytes", Value: new(strconv.FormatInt(limits.messageBytes, 10))},
			{Name: "retention.ms", Value: new(strconv.FormatInt(limits.retentionMillis, 10))},
			{Name: "retention.bytes", Value: new("-1")},
		},
	}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, created := range response.Topics {
		if err := kerr.ErrorForCode(created.ErrorCode); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) { // another member was first
			if created.ErrorMessage != nil {
				return fmt.Errorf("%w (%s)", err, *created.ErrorMessage)
			}
			return err
		}
	}
	return nil
}
