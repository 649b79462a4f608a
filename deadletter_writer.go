package keepup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

const (
	deliveryTimeout = 10 * time.Second
	refusalPause    = 500 * time.Millisecond

	// A broker limits a batch once it is compressed, and franz-go before. So the client's limit
	// is lifted, to let through any record that its source held, and batches are kept small here.
	clientBatchBytes = 90 << 20
	roundBytes       = 512 << 10
)

func (c *Consumer) deadLetterOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.RecordPartitioner(c.partitioner), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(clientBatchBytes), kgo.MaxBufferedBytes(1 << 30),
		// A write that hangs must fail, to be seen. Its retry may then store the dead letter twice.
		kgo.RecordDeliveryTimeout(deliveryTimeout), kgo.AllowIdempotentProduceCancellation(),
	}
}

// writeDeadLetters writes one route's dead letters and hand-offs, a round at a time, until ctx ends.
func (c *Consumer) writeDeadLetters(ctx context.Context, r *route) {
	for ctx.Err() == nil {
		var wake <-chan struct{}
		var rest <-chan time.Time
		switch round := c.nextDeadLetters(r); {
		case len(round) == 0:
			wake = r.deadLettersWaiting
		case c.writeRound(ctx, r, round):
			continue
		default:
			rest = time.After(refusalPause)
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-rest:
		}
	}
}

func (c *Consumer) nextDeadLetters(r *route) []*deadLetter {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for bytes := int64(0); n < len(r.deadLetters); n++ {
		if bytes += sizeOf(&r.deadLetters[n].record); bytes > roundBytes && n > 0 {
			break
		}
	}
	round := slices.Clone(r.deadLetters[:n])
	clear(r.deadLetters[:n])
	r.deadLetters = r.deadLetters[n:]
	return round
}

// writeRound reports whether the broker took any. What it refused goes to the back of the queue.
func (c *Consumer) writeRound(ctx context.Context, r *route, round []*deadLetter) (progress bool) {
	var recreated []string
	c.produce(ctx, round)
	for _, d := range round {
		if refusesRecord(d.event.Err) && len(round) > 1 { // the fault may be another's in its batch
			c.produce(ctx, []*deadLetter{d})
		}
		if ctx.Err() != nil {
			return false
		}
		if errors.Is(d.event.Err, kerr.UnknownTopicID) && !slices.Contains(recreated, d.record.Topic) {
			recreated = append(recreated, d.record.Topic)
		}
		if progress = progress || d.event.Err == nil; d.handOff {
			c.settleHandOff(r, d)
		} else {
			notify(c, func(o *Observer) func(DeadLetterEvent) { return o.OnDeadLetter }, d.event)
			c.settleDeadLetter(r, d)
		}
	}
	c.client.PurgeTopicsFromProducing(recreated...) // so that a topic made again is found
	return progress
}

func (c *Consumer) produce(ctx context.Context, letters []*deadLetter) {
	var pending sync.WaitGroup
	pending.Add(len(letters))
	for _, d := range letters {
		c.client.Produce(ctx, new(d.record), func(_ *kgo.Record, err error) { // a copy, as the client writes into it
			d.event.Err = err
			pending.Done()
		})
	}
	pending.Wait()
}

// settleDeadLetter finishes a record that is written, and leaves one that is not to the partition's next owner if there is to be one.
func (c *Consumer) settleDeadLetter(r *route, d *deadLetter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.event.Err != nil && !d.task.Abandoned() {
		if d.handOff {
			d.task.Annotate(wire.OutputRefused, d.event.Err.Error())
		} else {
			d.task.Annotate(wire.DeadLetterRefused, fmt.Sprintf("%s: %v", r.DeadLetterTopic, d.event.Err))
		}
		r.deadLetters = append(r.deadLetters, d)
		return
	}
	c.scheduler.DeadLettered(d.task, d.event.Err == nil)
	c.afterFinish(d.partition)
	c.offerWork(c.clock.now())
}
