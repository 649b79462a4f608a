package keepup

import (
	"context"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// partition is one that this member owns or has owned. Consumer.mu guards what changes.
type partition struct {
	*sched.Partition[*kgo.Record]
	name  TopicPartition
	route *route

	ownership       *ownership // the latest
	fetchPaused     bool       // in the client, where it outlives an ownership
	firstPartitions int32      // passed on from note to note
}

func (p *partition) label() string { return fmt.Sprintf("%s/%d", p.name.Topic, p.name.Partition) }

// ownership is one spell of holding a partition.
type ownership struct {
	ctx    context.Context // the parent of its calls' contexts
	cancel context.CancelFunc
	values context.Context
	clock  clock

	// unchecked is the commit that the ownership began from, for as long as it waits for the leader to say where the log ends.
	unchecked *commitRecord

	lookUp kgo.Offset   // where the client starts, if the ownership's start is not known
	epochs leaderEpochs // they go with each commit, so that the next owner can notice a truncated log

	heard    bool  // records have arrived since the last check for silence
	knownEnd int64 // the log's end at that check, if it asked

	saved     savedNote
	fetchErr  error
	commitErr error

	// Of a Transform route.
	refused  *wire.Blocked     // the finished record that its commit cannot pass
	stale    bool              // it must begin again from the broker's commit,
	start    int64             // or from here if there is none,
	cutTo    int64             // and no later than where the log was cut back to
	doubtful []DeadLetterEvent // written if that commit has passed them
	// commitPastEnd is a commit that the log does not reach, which counts as none until another replaces it. It is otherwise -1.
	commitPastEnd int64
}

// wantsPause reports whether the client should not fetch the partition.
func (p *partition) wantsPause() bool {
	return p.Full() || p.Draining() || p.Owned() && p.ownership.unchecked != nil
}

func (p *partition) holds(o *ownership) bool { return p.Owned() && p.ownership == o }

// partitionOf returns nil for a topic with no route.
func (c *Consumer) partitionOf(topic string, index int32) *partition {
	r := c.routes[topic]
	if r == nil {
		return nil
	}
	p := r.partitions[index]
	if p == nil {
		p = &partition{name: TopicPartition{topic, index}, route: r}
		p.Partition = r.queue.AddPartition(p)
		r.partitions[index], c.partitions = p, append(c.partitions, p)
	}
	return p
}

func (c *Consumer) own(p *partition, start int64, done []wire.Range) {
	c.disown(p)
	ctx, cancel := context.WithCancel(c.values)
	p.ownership = &ownership{
		ctx: ctx, cancel: cancel, values: c.values, clock: c.clock,
		epochs: epochsFrom(start, noEpoch, nil), saved: savedNote{offset: -1},
		start: start, cutTo: math.MaxInt64, commitPastEnd: -1,
	}
	p.Own(start, done)
}

// disown drops a partition's records. Calls still running are cancelled, and their results will not count.
func (c *Consumer) disown(p *partition) {
	if p.Owned() {
		p.Release()
		p.ownership.cancel()
		c.drained.Broadcast()
	}
}
