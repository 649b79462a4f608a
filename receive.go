package keepup

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// rewinds are the partitions to fetch again from an earlier offset.
type rewinds map[string]map[int32]kgo.EpochOffset

func (r rewinds) add(p *partition) {
	if r[p.name.Topic] == nil {
		r[p.name.Topic] = map[int32]kgo.EpochOffset{}
	}
	r[p.name.Topic][p.name.Partition] = kgo.EpochOffset{Epoch: p.ownership.epochs.before(p.Fetched()), Offset: p.Fetched()}
}

// receive buffers one poll's records.
func (c *Consumer) receive(fetches kgo.Fetches) {
	again, stamp := rewinds{}, c.poller.decoded.Load()
	fetches.EachPartition(func(f kgo.FetchTopicPartition) {
		// What follows a rewind in the same poll is no longer the next thing in the log.
		if _, rewound := again[f.Topic][f.Partition]; rewound {
			return
		}
		if len(f.Records) > 0 {
			c.buffer(f, stamp, again)
		}
		if f.Err != nil {
			c.onFetchError(TopicPartition{f.Topic, f.Partition}, f.Err, again)
		}
	})
	c.client.SetOffsets(again)
	c.poller.sizer.adapt(c.client, len(again) > 0)

	if limit := c.config.Buffer.MaxBytes; stamp-c.poller.detachedAt > limit/4 {
		c.poller.detachedAt = stamp
		c.mu.Lock()
		c.scheduler.Detach(stamp-limit, cloneRecord)
		c.mu.Unlock()
	}
}

func (c *Consumer) buffer(f kgo.FetchTopicPartition, stamp int64, again rewinds) {
	entries := c.entriesOf(c.routes[f.Topic], f.Records)
	first, last := f.Records[0], f.Records[len(f.Records)-1]
	var losses []LossEvent

	c.mu.Lock()
	p := c.partitionOf(f.Topic, f.Partition)
	switch expected := p.Fetched(); {
	case !p.Owned():
	case first.Offset < expected:
		losses = append(losses, *c.restart(p, first.Offset, again))
	default:
		if gone := min(f.LogStartOffset, first.Offset); expected >= 0 && gone > expected {
			losses = append(losses, LossEvent{TopicPartition: p.name, From: expected, To: gone})
		}
		if expected < 0 {
			p.ownership.start = first.Offset
		}
		if replaced, found := p.ownership.epochs.read(f.Records); found {
			p.ForgetDone(replaced.From)
			losses = append(losses, LossEvent{TopicPartition: p.name, From: replaced.From, To: replaced.To, Truncated: true})
		}
		if !p.Add(entries, last.Offset+1, stamp) {
			again.add(p)
		}
		p.ownership.fetchErr, p.ownership.heard = nil, true
		c.offerWork(c.clock.now())
	}
	c.mu.Unlock()
	notify(c, func(o *Observer) func(LossEvent) { return o.OnLoss }, losses...)
}

// entriesOf leaves out transaction markers and records that were replayed for another group.
func (c *Consumer) entriesOf(r *route, records []*kgo.Record) []sched.Entry[*kgo.Record] {
	entries := make([]sched.Entry[*kgo.Record], 0, len(records))
	for _, record := range records {
		if record.Attrs.IsControl() {
			continue
		}
		if len(record.Headers) > 0 {
			if replay, ok := replayOf(record); ok && replay.Group != "" && replay.Group != c.config.Group {
				continue
			}
		}
		entry := sched.Entry[*kgo.Record]{Record: record, Offset: record.Offset, Size: sizeOf(record)}
		if r.Order == ByPartition {
			entry.Key = 1
		} else if r.Order == ByKey && record.Key != nil {
			entry.Key = maphash.Bytes(c.keySeed, record.Key) | 1 // two keys that collide merely wait for each other
		}
		entries = append(entries, entry)
	}
	return entries
}

// restart begins a partition again after its log was cut back to an offset, without passing unfinished work.
func (c *Consumer) restart(p *partition, cutTo int64, again rewinds) *LossEvent {
	loss := &LossEvent{TopicPartition: p.name, From: cutTo, To: p.Fetched(), Truncated: true}
	draining, old := p.Draining(), p.ownership
	c.own(p, min(cutTo, p.Progress().Offset), nil)
	if o := p.ownership; p.route.Handler.transform { // the outputs of finished records have just been dropped
		o.stale, o.start, o.cutTo, o.doubtful = true, old.start, min(cutTo, old.cutTo), old.doubtful
		o.commitPastEnd = old.commitPastEnd
	}
	if draining {
		p.Drain()
	}
	again.add(p)
	return loss
}

func (c *Consumer) onFetchError(name TopicPartition, err error, again rewinds) {
	if errors.Is(err, context.Canceled) && name.Topic == "" {
		return // the poll was interrupted
	}
	var loss *LossEvent
	c.mu.Lock()
	truncation, truncated := errors.AsType[*kgo.ErrDataLoss](err)
	var p *partition
	if r := c.routes[name.Topic]; r != nil {
		p = r.partitions[name.Partition]
	}
	switch {
	case name.Topic == "":
		err = c.explainGroupError(err)
		c.groupErr = err
	case p == nil || !p.Owned():
	case truncated && truncation.ResetTo < p.Fetched():
		loss = c.restart(p, truncation.ResetTo, again)
	case !truncated:
		p.ownership.fetchErr = err
	}
	c.mu.Unlock()
	if loss != nil {
		notify(c, func(o *Observer) func(LossEvent) { return o.OnLoss }, *loss)
		return
	}
	c.reportError(ErrorEvent{TopicPartition: name, Err: fmt.Errorf("consume: %w", err)})
}
