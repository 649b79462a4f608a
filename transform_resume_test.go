package keepup_test

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestTransformGoesOnFromTheEndOfALogThatEndsBeforeItsCommit(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Kafka(t), 1)
	p.send(0, cycle(2, 2)...)
	p.Commit(p.group, p.topic, 50)
	m := p.run(p.config(p.transform(nil)))
	awaitEvent(m, func(e keepup.LossEvent) bool { return e.DivergenceUnknown })
	p.send(0, cycle(3, 2)...)
	p.awaitCommits(5)
	p.expectOutputs([]int64{5}, nameOf(0, 0), nameOf(0, 1))
}

func TestTransformInDoubtDoesNotGoBackToACommitPastTheEnd(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Fake(t), 1)
	p.send(0, cycle(2, 2)...)
	p.Commit(p.group, p.topic, 50)
	p.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.InvalidTxnState})
	p.run(p.config(p.transform(nil)))
	p.awaitCommits(2)
	p.send(0, cycle(3, 2)...)
	p.awaitCommits(5)
	p.expectOutputs([]int64{5}, nameOf(0, 0), nameOf(0, 1))
}

func TestTransformSkipsNothingThatAPlainHandlerDidOutOfOrder(t *testing.T) {
	t.Parallel()
	p, g := newPipeline(t, testbed.Kafka(t), 1), newGate(t)
	p.send(0, "a", "b", "c")
	config := p.config(p.route(g.holding(atOffset(0))))
	config.DrainTimeout = time.Millisecond
	before := p.run(config)
	p.awaitNote(func(n *wire.Note) bool { return n.DoneCount == 2 })
	before.stop()
	p.run(p.config(p.transform(nil)))
	p.awaitCommits(3)
	p.expectOutputs([]int64{3})
}

func TestShutdownCommitsAllThatIsDueInShortTransactions(t *testing.T) {
	t.Parallel()
	p, g := newPipeline(t, testbed.Kafka(t), 1), newGate(t)
	p.send(0, cycle(30, 30)...)
	config := p.config(p.transform(func(ctx context.Context, m message, o *keepup.Output) error {
		o.Value = append(o.Value, make([]byte, 300<<10)...)
		return g.holding(atOffset(0))(ctx, m)
	}))
	config.CommitInterval = time.Hour
	m := p.run(config)
	p.awaitCalls(29)
	m.cancel()
	g.open()
	m.stop()
	p.awaitCommits(30)
	p.expectOutputs([]int64{30})
	var before int64
	for _, e := range eventsOf[keepup.CommitEvent](m) {
		for _, offset := range e.Offsets {
			if offset-before > 14 {
				t.Errorf("one transaction went from %d to %d, which is over 4 MiB", before, offset)
			}
			before = offset
		}
	}
}

func TestTransactionWhoseNoteIsTooLargeCommitsWithLess(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Fake(t), 1)
	p.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1, When: func(request kmsg.Request) bool {
		return len(*request.(*kmsg.TxnOffsetCommitRequest).Topics[0].Partitions[0].Metadata) > 10
	}})
	p.send(0, "a", "b")
	p.run(p.config(p.transform(nil)))
	p.awaitCommits(2)
	p.expectOutputs([]int64{2})
}
