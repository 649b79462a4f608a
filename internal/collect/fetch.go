package collect

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/logs"
)

// Together these bound a sweep's memory. Only a response's first batch can exceed the budget.
const (
	fetchBudget       = 8 << 20
	concurrentFetches = 4
)

// errThrottled stands for the empty answer that a client over its quota gets.
var errThrottled = errors.New("this client is over the broker's fetch quota")

// fetchSpec is one partition's part of a fetch.
type fetchSpec struct {
	log      *partitionLog
	offset   int64
	maxBytes int
}

// fetch reads from logs that are sorted by topic, with no session.
// It returns their answers in the same order, nil where the broker gave none.
func (s *sweep) fetch(ctx context.Context, broker int32, isolation int8, specs []fetchSpec) ([]*kmsg.FetchResponseTopicPartition, error) {
	return s.fetchWithin(ctx, broker, isolation, specs, fetchTimeout(s.options.Timeout))
}

func (s *sweep) fetchWithin(ctx context.Context, broker int32, isolation int8, specs []fetchSpec, timeout time.Duration) ([]*kmsg.FetchResponseTopicPartition, error) {
	request := kmsg.NewPtrFetchRequest()
	request.MaxBytes = fetchBudget
	request.IsolationLevel = isolation
	// With no least size, what is local comes at once. Kafka 3.6 and 3.7 cancel a remote read when the wait is over.
	request.MinBytes = 0
	request.MaxWaitMillis = int32(timeout.Milliseconds())
	names, places := map[[16]byte]string{}, make(map[topicPartition]int, len(specs))
	for i, spec := range specs {
		l := spec.log
		if i == 0 || specs[i-1].log.topic != l.topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: l.topic, TopicID: l.topicID})
			names[l.topicID] = l.topic
		}
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = l.partition, spec.offset, int32(spec.maxBytes)
		t := &request.Topics[len(request.Topics)-1]
		t.Partitions = append(t.Partitions, p)
		places[l.topicPartition] = i
	}
	var versioned kmsg.Request = request
	if _, someLackID := names[[16]byte{}]; someLackID {
		versioned = logs.FetchByName{FetchRequest: request}
	}
	response, err := askWithin[*kmsg.FetchResponse](ctx, s, broker, versioned, timeout)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if response.ThrottleMillis > 0 && len(response.Topics) == 0 {
		return nil, errThrottled
	}
	answers := make([]*kmsg.FetchResponseTopicPartition, len(specs))
	for _, t := range response.Topics {
		if t.Topic == "" {
			t.Topic = names[t.TopicID]
		}
		for i, p := range t.Partitions {
			if place, ok := places[topicPartition{t.Topic, p.Partition}]; ok {
				answers[place] = &t.Partitions[i]
			}
		}
	}
	return answers, nil
}

// answerErr returns why a partition's answer holds no records, if it is an error.
func answerErr(answer *kmsg.FetchResponseTopicPartition) error {
	if answer == nil {
		return errOmitted
	}
	return kerr.ErrorForCode(answer.ErrorCode)
}
