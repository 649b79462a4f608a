package keepup

import (
	"errors"
	"sort"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// deadLetter is a record on its way to the dead-letter topic, or to the one that it is handed off to. It holds its key until it gets there.
type deadLetter struct {
	task      *task
	partition *partition
	record    kgo.Record
	event     DeadLetterEvent
	handOff   bool // then only the event's Err is used
}

// giveUp queues a call's hopeless and handed-off records for writing. It needs mu.
func (c *Consumer) giveUp(call *call) {
	r := call.partition.route
	for i, t := range call.tasks {
		if call.results[i].GiveUp {
			r.deadLetters = append(r.deadLetters, c.divert(call.partition, t, call.errs[i], call.results[i]))
			signal(r.deadLettersWaiting)
		}
	}
}

func (c *Consumer) divert(p *partition, t *task, cause error, result sched.Result) *deadLetter {
	t.Replace(cloneRecord(t.Record)) // it may wait long, and must not keep a whole fetch alive
	if result.Outcome == sched.HandedOff {
		to, _ := errors.AsType[HandOff](cause)
		return &deadLetter{task: t, partition: p, record: handOffRecord(t.Record, p.route.topicID, string(to)), handOff: true}
	}
	d := c.newDeadLetter(p, t.Record, t.Attempts, cause, result.Error)
	d.task = t
	return d
}

func (c *Consumer) newDeadLetter(p *partition, source *kgo.Record, attempts int, cause error, text string) *deadLetter {
	origin, replays := identify(source, p.route.topicID)
	about := wire.DeadLetter{
		Topic: source.Topic, Group: c.config.Group, Partition: source.Partition, Offset: source.Offset,
		TimestampMillis: source.Timestamp.UnixMilli(), LogAppendTime: source.Attrs.TimestampType() == 1,
		ErrorType: causeType(cause), Error: text, Attempts: attempts, Origin: wire.Origin(origin), Replays: replays,
		Partitions: partitionsOf(c.client, source.Topic),
	}
	if panicked, ok := errors.AsType[*PanicError](cause); ok {
		about.Stack = string(panicked.Stack)
	}
	return &deadLetter{
		partition: p,
		record: kgo.Record{
			Topic: p.route.DeadLetterTopic, Partition: source.Partition,
			Key: source.Key, Value: source.Value, Headers: wire.DeadLetterHeaders(headersWithEpoch(source, p.route.topicID), about),
		},
		event: DeadLetterEvent{TopicPartition: p.name, Offset: source.Offset, DeadLetterTopic: p.route.DeadLetterTopic, Attempts: attempts, Cause: cause},
	}
}

// partitionsOf asks only the client's own metadata, so that it cannot block. It is 0 while that has an error.
func partitionsOf(client *kgo.Client, topic string) int32 {
	const most = 1 << 20
	return int32(sort.Search(most, func(partition int) bool {
		leader, _, err := client.PartitionLeader(topic, int32(partition))
		return leader < 0 && err == nil
	}) % most)
}
