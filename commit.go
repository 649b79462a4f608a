package keepup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	commitTimeout = 10 * time.Second
	commitPause   = 100 * time.Millisecond // between tries of a last commit
)

var errNothingToCommit = errors.New("nothing to commit")

type committer struct {
	soon chan struct{}

	turn      chan struct{} // held through a commit, so that none overtakes another
	noteLimit int
}

func (c *Consumer) commitLoop(ctx context.Context) {
	ticker := time.NewTicker(c.config.CommitInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-c.committer.soon:
		}
		c.mu.Lock()
		all, doubted := slices.Clone(c.partitions), c.clock.now() > c.trustedUntil
		c.mu.Unlock()
		timed, cancel := context.WithTimeout(ctx, commitTimeout)
		err := c.commit(timed, all, doubted)
		cancel()
		if err == nil && doubted { // the broker took it, so this is still a member
			c.mu.Lock()
			c.trust()
			c.mu.Unlock()
		}
	}
}

// commitLast is a partition's last chance, so it outlasts a rebalance or a coordinator's move.
func (c *Consumer) commitLast(partitions []*partition) {
	ctx, cancel := context.WithTimeout(c.values, commitTimeout)
	defer cancel()
	for {
		err := c.commit(ctx, partitions, false)
		if !kerr.IsRetriable(err) && !isRebalancing(err) || ctx.Err() != nil {
			return
		}
		time.Sleep(commitPause)
	}
}

// commit saves the progress of those partitions that are owned and have news, or of all that are owned.
func (c *Consumer) commit(ctx context.Context, partitions []*partition, evenUnchanged bool) error {
	started := time.Now()
	var sent map[TopicPartition]int64
	var err error
	select {
	case <-ctx.Done():
		err = fmt.Errorf("an earlier commit has not ended: %w", ctx.Err())
	case c.committer.turn <- struct{}{}:
		sent, err = c.sendCommit(ctx, partitions, evenUnchanged)
		for errors.Is(err, kerr.OffsetMetadataTooLarge) && c.committer.noteLimit > 0 {
			c.committer.noteLimit /= 2 // this broker allows less than the default
			sent, err = c.sendCommit(ctx, partitions, evenUnchanged)
		}
		<-c.committer.turn
	}
	if errors.Is(err, errNothingToCommit) {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		notify(c, func(o *Observer) func(CommitEvent) { return o.OnCommit }, CommitEvent{Offsets: sent, Duration: time.Since(started), Err: err})
	}
	return err
}

// sendCommit builds the request itself. The client's own commit waits for as long as a join
// is pending, which can outlast a shutdown, and does not check what is still owned.
func (c *Consumer) sendCommit(ctx context.Context, partitions []*partition, evenUnchanged bool) (map[TopicPartition]int64, error) {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = c.config.Group
	if c.config.InstanceID != "" {
		request.InstanceID = &c.config.InstanceID
	}
	// The generation is read before ownership. If a partition has moved since, the broker refuses the generation.
	request.MemberID, request.Generation = c.client.GroupMetadata()

	drafts, byRoute := map[TopicPartition]draft{}, map[*route][]kmsg.OffsetCommitRequestTopicPartition{}
	for _, p := range partitions {
		if d, ok := c.draftCommit(p); ok && (evenUnchanged || d.due) {
			drafts[p.name] = d
			byRoute[p.route] = append(byRoute[p.route], kmsg.OffsetCommitRequestTopicPartition{
				Partition: p.name.Partition, Offset: d.note.Offset, Timestamp: -1, LeaderEpoch: d.epoch,
				Metadata: new(d.note.Encode(c.committer.noteLimit)),
			})
		}
	}
	for r, entries := range byRoute {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: r.Topic, TopicID: r.topicID, Partitions: entries})
	}
	switch {
	case len(drafts) == 0:
		return nil, errNothingToCommit
	case request.Generation < 0: // the broker would take it as an administrator's commit, with no check
		return c.recordCommit(drafts, nil, kerr.RebalanceInProgress)
	default:
		response, err := request.RequestWith(ctx, c.client)
		return c.recordCommit(drafts, response, err)
	}
}

// isRebalancing reports whether a commit was refused only because the group was changing.
func isRebalancing(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.StaleMemberEpoch)
}

// recordCommit notes each partition's own result, and returns the offsets that the broker took.
func (c *Consumer) recordCommit(drafts map[TopicPartition]draft, response *kmsg.OffsetCommitResponse, failure error) (map[TopicPartition]int64, error) {
	codes := map[TopicPartition]int16{}
	if failure == nil {
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				codes[TopicPartition{c.topicName(t.Topic, t.TopicID), p.Partition}] = p.ErrorCode
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	saved, first := map[TopicPartition]int64{}, failure
	for name, d := range drafts {
		err := failure
		if code, answered := codes[name]; answered {
			err = kerr.ErrorForCode(code)
		} else if err == nil {
			err = errors.New("the broker did not answer for it")
		}
		if d.ownership.commitErr = err; err == nil {
			d.ownership.saved, saved[name] = d.summary, d.note.Offset
		} else if first == nil || errors.Is(err, kerr.OffsetMetadataTooLarge) {
			first = fmt.Errorf("%s/%d: %w", name.Topic, name.Partition, err)
		}
	}
	return saved, first
}
