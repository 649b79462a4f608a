package keepup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// write is one record of a transaction, and the broker's answer to it.
type write struct {
	record  *kgo.Record
	product *product
	share   *share
	err     error
}

// write begins a transaction and writes the shares' records. It returns those that are at fault
// if the broker refuses some. After that, or an error, the transaction must not commit.
func (x *transactor) write(ctx context.Context, shares []share) (refused []write, err error) {
	var writes []write
	for i := range shares {
		for _, made := range shares[i].products {
			for j := range made.records {
				writes = append(writes, write{record: &made.records[j], product: made, share: &shares[i]})
			}
		}
	}
	if x.separately {
		slices.SortStableFunc(writes, func(a, b write) int { return strings.Compare(a.record.Topic, b.record.Topic) })
	}
	if err := x.session.Begin(); err != nil {
		return nil, err
	}
	var spoiled error
	for len(writes) > 0 {
		round := x.nextRound(writes)
		failed, err := x.produce(ctx, round)
		if writes = writes[len(round):]; err != nil {
			return refused, err
		}
		if i := slices.IndexFunc(failed, func(w write) bool { return refusesTopic(w.err) }); i >= 0 {
			// Before KIP-890, one topic that is denied fails every write.
			if x.separately = true; slices.ContainsFunc(round, func(w write) bool { return w.record.Topic != round[0].record.Topic }) {
				return refused, failed[i].failure()
			}
			return append(refused, slices.DeleteFunc(failed, func(w write) bool { return !refusesTopic(w.err) })...), nil
		}
		if len(failed) > 0 {
			spoiled = failed[0].failure()
			x.shrinkRounds(round, failed)
			if err := x.findFaults(ctx, failed, len(round) == 1, &refused); err != nil {
				return refused, err
			}
		}
	}
	if len(refused) == 0 {
		return nil, spoiled
	}
	return refused, nil
}

func (w write) failure() error { return fmt.Errorf("output to %q: %w", w.record.Topic, w.err) }

// nextRound takes as much as is sure to fit a batch, or one record. The broker's limit is on a batch once it is compressed.
func (x *transactor) nextRound(writes []write) []write {
	bytes := map[string]int64{}
	for i, w := range writes {
		topic := w.record.Topic
		bytes[topic] += sizeOf(w.record)
		if i > 0 && (bytes[topic] > cmp.Or(x.roundBytes[topic], roundBytes) || x.separately && len(bytes) > 1) {
			return writes[:i]
		}
	}
	return writes
}

func (x *transactor) shrinkRounds(round, failed []write) {
	i := slices.IndexFunc(failed, func(w write) bool { return isTooLarge(w.err) })
	if i < 0 {
		return
	}
	topic, records, bytes := failed[i].record.Topic, 0, int64(0)
	for _, w := range round {
		if w.record.Topic == topic {
			records, bytes = records+1, bytes+sizeOf(w.record)
		}
	}
	if records > 1 {
		x.roundBytes[topic] = min(bytes/2, cmp.Or(x.roundBytes[topic], roundBytes))
	}
}

// produce returns the writes that failed.
func (x *transactor) produce(ctx context.Context, writes []write) (failed []write, err error) {
	answers := make(chan write, len(writes))
	for _, w := range writes {
		x.session.Produce(ctx, new(*w.record), func(_ *kgo.Record, err error) { // a copy, as the client writes into it
			w.err = err
			answers <- w
		})
	}
	err = x.session.Client().Flush(ctx)
	for left := len(writes); left > 0 && err == nil; left-- {
		select {
		case w := <-answers:
			if w.err != nil {
				failed = append(failed, w)
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the brokers have not acknowledged the output: %w", err)
	}
	return failed, nil
}

// findFaults writes halves of what failed until each record that is refused has been so alone.
// The transaction is spoiled already, so what gets through does no harm.
func (x *transactor) findFaults(ctx context.Context, failed []write, alone bool, refused *[]write) error {
	if i := slices.IndexFunc(failed, func(w write) bool { return !refusesRecord(w.err) }); i >= 0 {
		return failed[i].failure()
	}
	if alone || len(failed) == 0 {
		*refused = append(*refused, failed...)
		return nil
	}
	for half := range slices.Chunk(failed, (len(failed)+1)/2) {
		again, err := x.produce(ctx, half)
		if err == nil {
			err = x.findFaults(ctx, again, len(half) == 1, refused)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// answerRefusals keeps each refused write out of the next transaction, and skips none.
func (c *Consumer) answerRefusals(ctx context.Context, refused []write) {
	answered, learned := map[*product]bool{}, map[string]bool{}
	for _, w := range refused {
		p, made := w.share.partition, w.product
		if answered[made] {
			continue
		}
		if topic := w.record.Topic; refusesTopic(w.err) && !learned[topic] {
			c.destinations.refused(ctx, topic, w.err)
			learned[topic] = true
		}
		if answered[made] = true; made.deadLetter != nil {
			event := *made.deadLetter
			event.Err = w.err
			notify(c, func(o *Observer) func(DeadLetterEvent) { return o.OnDeadLetter }, event)
		} else {
			c.reportError(ErrorEvent{TopicPartition: p.name, Err: fmt.Errorf("offset %d: %w", made.source.Offset, w.failure())})
		}
		switch {
		case made.deadLetter == nil && refusesTopic(w.err):
			c.mu.Lock()
			w.share.ownership.stale = true // when the records run again, their calls will fail for it
			c.mu.Unlock()
		case made.deadLetter == nil && p.route.OnFailure == DeadLetter:
			d := c.newDeadLetter(p, made.source, made.attempts, w.failure(), w.failure().Error())
			made.records, made.deadLetter = []kgo.Record{d.record}, &d.event
		default:
			// Each try aborts a transaction that other partitions are in, so it is never soon.
			wait := sched.Backoff{First: refusalPause, Max: max(refusalPause, p.route.Retry.MaxBackoff)}.After(made.refusals)
			made.refusals, made.refusal, made.retryAt = made.refusals+1, w.failure().Error(), c.clock.now()+wait
		}
	}
}

func (p *product) blocked() *wire.Blocked {
	reason := wire.OutputRefused
	if p.deadLetter != nil {
		reason = wire.DeadLetterRefused
	}
	return &wire.Blocked{Reason: reason, Offset: p.source.Offset, Attempts: p.refusals, Error: p.refusal}
}
