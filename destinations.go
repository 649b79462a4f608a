package keepup

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// recheckAfter is how long a topic that was found unusable is taken to stay so.
	recheckAfter = 250 * time.Millisecond
	// shunFor is the same for one that refuses writes though its metadata allows them. It outlasts a record's retries.
	shunFor = 30 * time.Second
)

var (
	topicName    = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	errTopicName = errors.New("that is no topic name: give 1 to 249 letters, digits, dots, dashes or underscores")
	errNoWrite   = errors.New("this client lacks the Write ACL on it")
)

// destinations knows which topics can be written to. Handlers name them as they go, so they cannot be checked at the start.
type destinations struct {
	client *kgo.Client
	usable sync.Map // until a write is refused

	mu       sync.Mutex // held while asking, so that many calls ask once
	unusable map[string]unusableTopic
}

type unusableTopic struct {
	err   error
	until time.Time
}

// check gives a topic the benefit of the doubt when the brokers do not answer: the write will tell.
func (d *destinations) check(ctx context.Context, topic string) error {
	if _, ok := d.usable.Load(topic); ok {
		return nil
	}
	if !topicName.MatchString(topic) {
		return errTopicName
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, ok := d.usable.Load(topic); ok {
		return nil
	}
	if known := d.unusable[topic]; time.Now().Before(known.until) {
		return known.err
	}
	ctx, cancel := context.WithTimeout(ctx, stuckGrace)
	defer cancel()
	metadata, err := awaitTopic(ctx, d.client, topic, 0)
	if errors.Is(err, kerr.TopicAuthorizationFailed) || err == nil && !permits(metadata, kmsg.ACLOperationWrite) {
		err = errNoWrite
	} else if !errors.Is(err, errNoSuchTopic) && !errors.Is(err, kerr.InvalidTopicException) {
		d.usable.Store(topic, nil)
		return nil
	}
	d.shun(topic, err, recheckAfter)
	return err
}

func (d *destinations) shun(topic string, err error, period time.Duration) {
	now := time.Now()
	maps.DeleteFunc(d.unusable, func(_ string, known unusableTopic) bool { return now.After(known.until) })
	d.unusable[topic] = unusableTopic{err, now.Add(period)}
	d.usable.Delete(topic)
}

// refused learns from a write that failed.
func (d *destinations) refused(ctx context.Context, topic string, err error) {
	if !refusesTopic(err) {
		return
	}
	d.usable.Delete(topic)
	if d.check(ctx, topic) == nil && !kerr.IsRetriable(err) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.shun(topic, err, shunFor)
	}
}

// refusesTopic reports whether a write failed for its topic, whatever the record.
func refusesTopic(err error) bool {
	return isAny(err, kerr.TopicAuthorizationFailed, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InvalidTopicException)
}

// refusesRecord reports whether a write failed for good for what it held. The fault may be another record's in the same batch.
func refusesRecord(err error) bool {
	return isTooLarge(err) || isAny(err, kerr.InvalidRecord, kerr.InvalidTimestamp)
}

func isTooLarge(err error) bool { return isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge) }

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// partitioner keeps a dead letter's partition number, and leaves other records to the user's choice.
type partitioner struct {
	routes []Route
	others kgo.Partitioner
}

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	for _, r := range p.routes {
		if r.DeadLetterTopic == topic {
			return samePartition.ForTopic(topic)
		}
	}
	return p.others.ForTopic(topic)
}

var samePartition = kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
	return func(record *kgo.Record, partitions int) int { return int(record.Partition) % partitions }
})
