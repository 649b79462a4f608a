package keepup

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sched"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// maxTransactionBytes keeps transactions short. Each one that fails halves it, so that a slow broker still sees some through.
const maxTransactionBytes = 4 << 20

// share is one partition's part in a transaction: a commit, and the product of every record from the last commit up to it.
type share struct {
	draft
	partition *partition
	products  []*product
}

// sendTransaction is sendCommit for Transform routes.
func (c *Consumer) sendTransaction(ctx context.Context, partitions []*partition, evenUnchanged bool) (map[TopicPartition]int64, error) {
	x, now := c.transactor, c.clock.now()
	var ceilings map[*partition]int64
	for {
		if err := x.open(ctx); err != nil {
			return nil, c.recordFailure(partitions, err)
		}
		if err := c.rewindStale(ctx, partitions); err != nil {
			return nil, c.recordFailure(partitions, err)
		}
		shares := c.draftShares(partitions, ceilings, now, evenUnchanged)
		if len(shares) == 0 {
			return nil, errNothingToCommit
		}
		refusals, err := x.write(ctx, shares)
		if err == nil && len(refusals) == 0 {
			return c.endTransaction(ctx, shares)
		}
		x.close()
		c.answerRefusals(ctx, refusals)
		if err != nil {
			x.budget /= 2
			return nil, c.recordFailure(partitions, x.explain(err))
		}
		// The next try takes nothing new, which might be refused in its turn for ever.
		partitions, ceilings = nil, map[*partition]int64{}
		for _, s := range shares {
			partitions, ceilings[s.partition] = append(partitions, s.partition), s.note.Offset
		}
	}
}

func (c *Consumer) draftShares(partitions []*partition, ceilings map[*partition]int64, now sched.Time, evenUnchanged bool) (shares []share) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var waiting int64
	for _, p := range partitions {
		waiting += min(1, int64(len(p.Due())))
	}
	for _, p := range partitions {
		if !p.Owned() || p.Fetched() < 0 || p.ownership.stale {
			continue
		}
		note := wire.Note{Offset: p.Watermark(), Blocked: p.Blocked()}
		if ceiling, ok := ceilings[p]; ok {
			note.Offset = min(note.Offset, ceiling)
		}
		s, room := share{partition: p}, c.transactor.budget/max(1, waiting)
		p.ownership.refused = nil
		for _, output := range p.Due() {
			made := output.Value.(*product)
			if made.retryAt > now {
				note.Blocked = made.blocked()
				p.ownership.refused = note.Blocked
			}
			if room < 0 {
				signal(p.route.committer.soon)
			}
			if made.retryAt > now || room < 0 || output.Offset >= note.Offset {
				note.Offset = min(note.Offset, output.Offset)
				break
			}
			s.products, room = append(s.products, made), room-made.recordBytes()
		}
		if s.draft = c.draftOf(p, note); s.due || evenUnchanged || len(s.products) > 0 {
			shares = append(shares, s)
		}
	}
	return shares
}

// endTransaction adds the offsets and commits. The broker takes offsets only from a member of the group's
// current generation, and from then until the transaction ends it has a partition's next owner wait for them.
func (c *Consumer) endTransaction(ctx context.Context, shares []share) (map[TopicPartition]int64, error) {
	x, offered := c.transactor, false
	committed, err := x.session.End(kgo.PreTxnCommitFnContext(ctx, func(request *kmsg.TxnOffsetCommitRequest) error {
		err := c.addOffsets(request, shares)
		offered = err == nil
		return err
	}), kgo.TryCommit)
	switch {
	case committed:
		x.budget, x.aborts, x.separately = min(2*x.budget+1, maxTransactionBytes), 0, false
		return c.recordTransaction(shares), nil
	case err == nil: // the client aborted, and does not say why
		if err = errAborted; x.aborts >= quietAborts {
			err = errAbortedOften
		}
		x.aborts++
	case !isRebalancing(err):
		x.close()
		x.budget /= 2
		if offered && !errors.Is(err, kerr.OffsetMetadataTooLarge) {
			c.doubt(shares)
			err = fmt.Errorf("the transaction's outcome is unknown, so work goes on from the broker's commit: %w", err)
		}
	}
	partitions := make([]*partition, len(shares))
	for i, s := range shares {
		partitions[i] = s.partition
	}
	return nil, c.recordFailure(partitions, x.explain(err))
}

// quietAborts is how many aborts in a row a rebalance explains.
const quietAborts = 3

var (
	errAborted      = errors.New("the transaction was aborted, as the group is changing")
	errAbortedOften = errors.New("transactions keep being aborted, as the group's coordinator does not take their offsets: look at its log")
)

func (c *Consumer) addOffsets(request *kmsg.TxnOffsetCommitRequest, shares []share) error {
	// The generation is read before ownership. If a partition has moved since, the broker refuses the generation.
	if request.MemberID, request.Generation = c.client.GroupMetadata(); request.Generation < 0 {
		return errAborted // the broker would check nothing
	}
	if c.config.InstanceID != "" {
		request.InstanceID = &c.config.InstanceID
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	byRoute := map[*route][]kmsg.TxnOffsetCommitRequestTopicPartition{}
	for _, s := range shares {
		p := s.partition
		if !p.holds(s.ownership) {
			return errAborted
		}
		byRoute[p.route] = append(byRoute[p.route], kmsg.TxnOffsetCommitRequestTopicPartition{
			Partition: p.name.Partition, Offset: s.note.Offset, LeaderEpoch: s.epoch, Metadata: new(s.note.Encode(p.route.committer.noteLimit)),
		})
	}
	for r, entries := range byRoute {
		request.Topics = append(request.Topics, kmsg.TxnOffsetCommitRequestTopic{Topic: r.Topic, TopicID: r.topicID, Partitions: entries})
	}
	return nil
}

func (c *Consumer) recordTransaction(shares []share) map[TopicPartition]int64 {
	saved := map[TopicPartition]int64{}
	c.mu.Lock()
	for _, s := range shares {
		s.ownership.saved, s.ownership.commitErr, saved[s.partition.name] = s.summary, nil, s.note.Offset
		if s.partition.holds(s.ownership) {
			s.partition.Committed(s.note.Offset)
			c.afterFinish(s.partition)
		}
	}
	c.offerWork(c.clock.now())
	c.mu.Unlock()
	for _, s := range shares {
		notify(c, func(o *Observer) func(DeadLetterEvent) { return o.OnDeadLetter }, s.deadLetters()...)
	}
	return saved
}

func (s share) deadLetters() (events []DeadLetterEvent) {
	for _, made := range s.products {
		if made.deadLetter != nil {
			events = append(events, *made.deadLetter)
		}
	}
	return events
}

// recordFailure shows an error in Health until each partition's next commit, which it makes due.
func (c *Consumer) recordFailure(partitions []*partition, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range partitions {
		if p.Owned() {
			p.ownership.commitErr, p.ownership.saved.written = err, false
		}
	}
	return err
}
