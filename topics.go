package keepup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	startTimeout = 30 * time.Second
	// settleTime is how long a topic that is being created may look missing.
	settleTime = 2 * time.Second
)

// prepareTopics finds at start-up what would otherwise be found at the first bad record.
func (c *Consumer) prepareTopics(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, configured := range c.config.Routes {
		r := c.routes[configured.Topic]
		source, err := awaitTopic(ctx, c.client, r.Topic, settleTime)
		if err == nil && !permits(source, kmsg.ACLOperationRead) {
			err = errors.New("this client lacks the Read ACL on it")
		}
		if err != nil {
			return fmt.Errorf("topic %q: %w", r.Topic, err)
		}
		r.topicID = source.TopicID
		r.partitionsAtStart = int32(len(source.Partitions))
		if r.OnFailure == Block {
			continue
		}
		if err := c.prepareDeadLetterTopic(ctx, r, source); err != nil {
			return fmt.Errorf("dead-letter topic %q: %w; mend that, name another in Route.DeadLetterTopic, or set Route.OnFailure to Block",
				r.DeadLetterTopic, err)
		}
	}
	return c.checkIdempotentWrite(ctx)
}

// startingPartitions returns the partitions that the topic had when Run began.
func (r *route) startingPartitions() map[TopicPartition]bool {
	partitions := map[TopicPartition]bool{}
	for index := range r.partitionsAtStart {
		partitions[TopicPartition{r.Topic, index}] = true
	}
	return partitions
}

// checkIdempotentWrite asks now for the producer id that the first dead letter needs. A Transform's
// dead letters need none, as they are written under its transactional id.
func (c *Consumer) checkIdempotentWrite(ctx context.Context) error {
	writesDeadLetters := func(r Route) bool { return r.OnFailure != Block && !r.Handler.transform }
	if !slices.ContainsFunc(c.config.Routes, writesDeadLetters) {
		return nil
	}
	// Trouble that passes is no reason to stop: the first write asks again.
	if _, _, err := c.client.ProducerID(ctx); errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return fmt.Errorf("this client lacks the IdempotentWrite ACL on the cluster, which dead letters need before Kafka 2.8: "+
			"grant it, or add kgo.DisableIdempotentWrite() to Config.Client: %w", err)
	}
	return nil
}

var errNoSuchTopic = errors.New("it does not exist")

// awaitTopic returns a topic's metadata, waiting so long for it to appear.
func awaitTopic(ctx context.Context, client *kgo.Client, name string, patience time.Duration) (kmsg.MetadataResponseTopic, error) {
	for started := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}, IncludeTopicAuthorizedOperations: true}
		response, err := request.RequestWith(ctx, client)
		if err != nil || len(response.Topics) != 1 {
			return kmsg.MetadataResponseTopic{}, fmt.Errorf("no answer from the brokers: %w", err)
		}
		topic := response.Topics[0]
		switch err := kerr.ErrorForCode(topic.ErrorCode); {
		case !kerr.IsRetriable(err):
			return topic, err
		case errors.Is(err, kerr.UnknownTopicOrPartition) && time.Since(started) >= patience:
			return topic, errNoSuchTopic
		}
	}
}

// permits gives the benefit of the doubt to a broker that does not say.
func permits(topic kmsg.MetadataResponseTopic, operation kmsg.ACLOperation) bool {
	return topic.AuthorizedOperations <= 0 || topic.AuthorizedOperations&(1<<operation) != 0
}
