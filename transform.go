package keepup

import (
	"bytes"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// Output is a record for a Transform to write.
type Output struct {
	Topic     string // it must exist
	Key       []byte // chooses the partition, as in Java's producer, unless Config.Client has a kgo.RecordPartitioner
	Value     []byte // nil is a tombstone
	Headers   []kgo.RecordHeader
	Timestamp time.Time // default the time of writing
}

// Transform is Each for a handler that turns a record into any number of others. Its outputs, the
// route's dead letters and its offsets commit together in Kafka transactions. So a reader with
// isolation.level=read_committed sees each record's outputs exactly once, in the order of their source partition.
//
// That covers nothing outside Kafka. The handler may run more than once for a record, and
// whatever else it does, such as writing to a database, happens each time.
//
// Outputs are copied when the handler returns, and dropped if it also returns an error. They are
// written once every earlier record of their partition has finished.
func Transform[T any](decode func(context.Context, []byte) (T, error), handle func(context.Context, Message[T]) ([]Output, error)) Handler {
	if decode == nil || handle == nil {
		return Handler{}
	}
	return Handler{transform: true, call: func(ctx context.Context, call *call) {
		var m Message[T]
		if call.errs[0] = m.load(ctx, call, 0, decode); call.errs[0] != nil {
			return
		}
		var outputs []Output
		if outputs, call.errs[0] = handle(ctx, m); call.errs[0] == nil && len(outputs) > 0 {
			call.product = newProduct(call.tasks[0], outputs)
		}
	}}
}

// product is what one record of a transform adds to a transaction. Once kept, only the holder of the committer's turn uses it.
type product struct {
	records []kgo.Record

	// For the dead letter that takes the records' place if Kafka refuses one.
	source   *kgo.Record
	attempts int

	deadLetter *DeadLetterEvent // set when records is that dead letter
	refusals   int
	refusal    string
	retryAt    sched.Time
}

// newProduct copies all that it keeps, which may wait long and must not keep a whole fetch alive.
func newProduct(t *task, outputs []Output) *product {
	made := &product{records: make([]kgo.Record, len(outputs)), source: cloneRecord(t.Record), attempts: t.Attempts + 1}
	for i, o := range outputs {
		made.records[i] = kgo.Record{
			Topic: o.Topic, Partition: t.Record.Partition, Timestamp: o.Timestamp,
			Key: bytes.Clone(o.Key), Value: bytes.Clone(o.Value), Headers: cloneHeaders(o.Headers),
		}
	}
	return made
}

func (p *product) recordBytes() (size int64) {
	for i := range p.records {
		size += sizeOf(&p.records[i])
	}
	return size
}

// finishTransform finishes a call's record and keeps its product, in one step, so that no commit comes between. It needs mu.
func (c *Consumer) finishTransform(now sched.Time, call *call) {
	p, t, made := call.partition, call.tasks[0], call.product
	kept, result := sched.Output{Offset: t.Offset}, &call.results[0]
	call.product = nil
	c.scheduler.Finish(now, call.tasks, call.results)
	switch {
	case result.GiveUp:
		d := c.divert(p, t, call.errs[0], *result)
		made = &product{records: []kgo.Record{d.record}, source: t.Record, attempts: t.Attempts + 1}
		if !d.handOff {
			made.deadLetter = &d.event
		}
		c.scheduler.DeadLettered(t, true)
	case result.Outcome != sched.Succeeded:
		return
	}
	if !p.holds(call.ownership) {
		return
	}
	if made != nil {
		kept.Value, kept.Size = made, made.recordBytes()+sizeOf(made.source)
	}
	if p.Keep(kept); p.WantsCommit() {
		signal(p.route.committer.soon)
	}
}
