package keepup

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// HandOff is a handler's result for work that takes too long to do in line. The record is copied
// to the topic that it names, and is done as soon as the broker has the copy:
//
//	return keepup.HandOff("videos-slow")
//
// The copy keeps the key, value and headers. It also keeps its Message.Origin, because a crash can
// copy it twice; from a Transform it is written exactly once. The topic must exist. If it refuses
// the copy, the record fails as if the handler had.
type HandOff string

// Error names the topic.
func (h HandOff) Error() string { return "hand off to " + string(h) }

func handOffRecord(source *kgo.Record, sourceTopicID [16]byte, topic string) kgo.Record {
	origin, _ := identify(source, sourceTopicID)
	headers := slices.DeleteFunc(headersWithEpoch(source, sourceTopicID), isTripHeader)
	return kgo.Record{
		Topic: topic, Partition: source.Partition, Key: source.Key, Value: source.Value,
		Headers: append(headers, wire.HandOffHeader(topic, wire.Origin(origin))),
	}
}

// settleHandOff is settleDeadLetter for a hand-off. What the topic refuses becomes the record's failure.
func (c *Consumer) settleHandOff(r *route, d *deadLetter) {
	err := d.event.Err
	if err != nil {
		c.destinations.refused(c.values, d.record.Topic, err)
		d.event.Err = fmt.Errorf("hand off to %q: %w", d.record.Topic, err)
		c.reportError(ErrorEvent{TopicPartition: d.partition.name, Err: d.event.Err})
	}
	if !refusesRecord(err) && !refusesTopic(err) {
		c.settleDeadLetter(r, d)
		return
	}
	if err = d.event.Err; refusesRecord(err) {
		err = Permanent(err)
	}
	failed := call{tasks: []*task{d.task}, partition: d.partition, errs: []error{err}}
	failed.judge()
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.now()
	c.scheduler.Revise(now, failed.tasks, failed.results)
	c.giveUp(&failed)
	c.afterFinish(d.partition)
	c.offerWork(now)
}

// checkDestinations fails the records of a call that are bound for a topic which cannot take them.
// They then get the route's retries and breaker, and are in no transaction that would fail.
func (c *Consumer) checkDestinations(call *call) {
	for i, result := range call.results {
		if result.Outcome != sched.HandedOff {
			continue
		}
		to, _ := errors.AsType[HandOff](call.errs[i])
		err := c.destinations.check(c.values, string(to))
		if string(to) == call.partition.name.Topic {
			err = errors.New("the record came from there, and would loop: name another")
		}
		if err != nil {
			call.errs[i] = fmt.Errorf("hand off to %q: %w", string(to), err)
		}
	}
	for i := 0; call.product != nil && i < len(call.product.records); i++ {
		topic := call.product.records[i].Topic
		if err := c.destinations.check(c.values, topic); err != nil {
			call.errs[0], call.product = fmt.Errorf("output to %q: %w", topic, err), nil
		}
	}
}
