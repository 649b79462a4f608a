package keepup

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// deadLetter is a record on its way to the dead-letter topic. It holds its key until it gets there.
type deadLetter struct {
	task      *task
	partition *partition
	record    kgo.Record
	event     DeadLetterEvent
}

// giveUp queues a call's hopeless records for the dead-letter topic. It needs mu.
func (c *Consumer) giveUp(call *call) {
	r := call.partition.route
	for i, t := range call.tasks {
		if call.results[i].GiveUp {
			t.Replace(cloneRecord(t.Record)) // it may wait long, and must not keep a whole fetch alive
			r.deadLetters = append(r.deadLetters, c.newDeadLetter(call.partition, t, call.errs[i], call.results[i].Error))
			signal(r.deadLettersWaiting)
		}
	}
}

func (c *Consumer) newDeadLetter(p *partition, t *task, cause error, text string) *deadLetter {
	source := t.Record
	origin, replays := identify(source, p.route.topicID)
	about := wire.DeadLetter{
		Topic: source.Topic, Group: c.config.Group, Partition: source.Partition, Offset: source.Offset,
		TimestampMillis: source.Timestamp.UnixMilli(), LogAppendTime: source.Attrs.TimestampType() == 1,
		ErrorType: causeType(cause), Error: text, Attempts: t.Attempts, Origin: wire.Origin(origin), Replays: replays,
	}
	if panicked, ok := errors.AsType[*PanicError](cause); ok {
		about.Stack = string(panicked.Stack)
	}
	return &deadLetter{
		task: t, partition: p,
		record: kgo.Record{
			Topic: p.route.DeadLetterTopic, Partition: source.Partition,
			Key: source.Key, Value: source.Value, Headers: wire.DeadLetterHeaders(source.Headers, about),
		},
		event: DeadLetterEvent{TopicPartition: p.name, Offset: t.Offset, DeadLetterTopic: p.route.DeadLetterTopic, Attempts: t.Attempts, Cause: cause},
	}
}
