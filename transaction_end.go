package keepup

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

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
		if x.aborts >= quietAborts { // UNKNOWN_SERVER_ERROR is among the answers that the client hides
			c.shrinkTransactions(shares)
		}
	case !isRebalancing(err):
		x.close()
		x.budget /= 2
		if errors.Is(err, kerr.InvalidCommitOffsetSize) {
			c.shrinkTransactions(shares)
		} else if offered && !errors.Is(err, kerr.OffsetMetadataTooLarge) {
			c.doubt(shares)
			err = fmt.Errorf("the transaction's outcome is unknown, so work goes on from the broker's commit: %w", err)
		}
	}
	return nil, err
}

// shrinkTransactions follows one whose offsets may have been too large for the offsets topic.
func (c *Consumer) shrinkTransactions(refused []share) {
	_, generation := c.client.GroupMetadata()
	refused[0].partition.route.committer.size.shrink(len(refused), generation)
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
			Partition: p.name.Partition, Offset: s.note.Offset, LeaderEpoch: s.epoch, Metadata: new(s.note.Encode(p.route.committer.size.noteBytes())),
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
		s.ownership.commitPastEnd = -1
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
