package outbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	// A new topic takes a moment to reach every broker.
	lookupTries = 3
	// topicLife is how long the relay may miss partitions that have been added.
	topicLife = 30 * time.Second
	// troubledTopicLife is the shortest closure, so that a partition is never tried again on old news.
	troubledTopicLife = time.Second

	// These are versions of the metadata request. Kafka 2.1 brought both version 7 and zstd.
	firstWithZstd     = 7
	firstWithTopicIDs = 10

	noLeader = -1
)

// topic is what the brokers last said of one.
type topic struct {
	id          [16]byte
	leaders     []int32 // by partition
	partitioner kgo.TopicPartitioner
	seenAt      time.Time // zero if it must be looked up again
}

// findTopics looks up those that are unknown or stale, and returns the error of each that the brokers refuse.
// Those must not be produced to: the topic may appear meanwhile, and its records would go out without its id.
func (p *producer) findTopics(ctx context.Context, names []string) (faults map[string]error, err error) {
	for try := 1; ; try++ {
		if faults, err = p.lookUp(ctx, names); err != nil {
			return nil, fmt.Errorf("no broker answered: check Brokers and Client: %w", err)
		}
		if try == lookupTries || !slices.ContainsFunc(slices.Collect(maps.Values(faults)), kerr.IsRetriable) || !sqlbox.Sleep(ctx, retryWait) {
			return faults, nil
		}
	}
}

func (p *producer) isFresh(name string) bool {
	life := topicLife
	if p.closures.anyFailedLast(name) {
		life = troubledTopicLife
	}
	known := p.topics[name]
	return known != nil && time.Since(known.seenAt) < life
}

func (p *producer) lookUp(ctx context.Context, names []string) (map[string]error, error) {
	request := kmsg.NewPtrMetadataRequest()
	faults := map[string]error{}
	for _, name := range names {
		if !p.isFresh(name) {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(name)})
			faults[name] = kerr.UnknownTopicOrPartition // unless the answer has it
		}
	}
	if len(request.Topics) == 0 {
		return nil, nil
	}
	request.AllowAutoTopicCreation = p.client.OptValue(kgo.AllowAutoTopicCreation).(bool)
	reply, err := p.ask(ctx, request)
	if err != nil {
		return nil, err
	}
	response := reply.(*kmsg.MetadataResponse)
	p.brokers = response.Brokers
	p.beforeZstd = response.Version < firstWithZstd
	for _, answer := range response.Topics {
		switch {
		case answer.Topic == nil:
		case answer.ErrorCode != 0:
			faults[*answer.Topic] = kerr.ErrorForCode(answer.ErrorCode)
		case len(answer.Partitions) > 0:
			delete(faults, *answer.Topic)
			p.remember(answer, response.Version)
		}
	}
	return faults, nil
}

func (p *producer) remember(answer kmsg.MetadataResponseTopic, version int16) {
	name := *answer.Topic
	known := p.topics[name]
	if known == nil {
		known = &topic{partitioner: p.config.partitionerFor(name)}
		p.topics[name] = known
	}
	known.id = answer.TopicID
	known.leaders = slices.Repeat([]int32{noLeader}, len(answer.Partitions))
	for _, partition := range answer.Partitions {
		if index := int(partition.Partition); index >= 0 && index < len(known.leaders) {
			known.leaders[index] = partition.Leader
		}
	}
	known.seenAt = time.Now()
	if known.id == [16]byte{} && version >= firstWithTopicIDs { // the broker may yet assign one
		known.seenAt = time.Time{}
	}
}
