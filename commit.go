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
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	commitTimeout = 10 * time.Second
	commitPause   = 100 * time.Millisecond // between tries of a last commit
)

var errNothingToCommit = errors.New("nothing to commit")

type committer struct {
	soon chan struct{}

	mu        sync.Mutex // one commit at a time, so that none overtakes another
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
		passing := kerr.IsRetriable(err) || errors.Is(err, kerr.RebalanceInProgress) ||
			errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.StaleMemberEpoch)
		if !passing || ctx.Err() != nil {
			return
		}
		time.Sleep(commitPause)
	}
}

// commit saves the progress of those partitions that are owned and have news, or of all that are owned.
func (c *Consumer) commit(ctx context.Context, partitions []*partition, evenUnchanged bool) error {
	c.committer.mu.Lock()
	started := time.Now()
	sent, err := c.sendCommit(ctx, partitions, evenUnchanged)
	for errors.Is(err, kerr.OffsetMetadataTooLarge) && c.committer.noteLimit > 0 {
		c.committer.noteLimit /= 2 // this broker allows less than the default
		sent, err = c.sendCommit(ctx, partitions, evenUnchanged)
	}
	c.committer.mu.Unlock()
	if errors.Is(err, errNothingToCommit) {
		return nil
	}
	if !errors.Is(err, context.Canceled) {
		notify(c, func(o *Observer) func(CommitEvent) { return o.OnCommit }, CommitEvent{Offsets: sent, Duration: time.Since(started), Err: err})
	}
	return err
}

func (c *Consumer) sendCommit(ctx context.Context, partitions []*partition, evenUnchanged bool) (sent map[TopicPartition]int64, err error) {
	placeholders := map[string]map[int32]kgo.EpochOffset{}
	c.mu.Lock()
	for _, p := range partitions {
		if p.Owned() {
			if placeholders[p.name.Topic] == nil {
				placeholders[p.name.Topic] = map[int32]kgo.EpochOffset{}
			}
			placeholders[p.name.Topic][p.name.Partition] = kgo.EpochOffset{}
		}
	}
	c.mu.Unlock()
	if len(placeholders) == 0 {
		return nil, errNothingToCommit
	}

	// The client may wait out a rebalance before it sends, and does not check what is
	// still owned. So the offsets are read only now, once the request has its generation.
	drafts := map[TopicPartition]draft{}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		c.fillCommit(request, drafts, evenUnchanged)
		if len(drafts) == 0 {
			return errNothingToCommit
		}
		return nil
	})
	c.client.CommitOffsetsSync(ctx, placeholders, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		sent, err = c.recordCommit(drafts, response, failure)
	})
	return sent, err
}

func (c *Consumer) fillCommit(request *kmsg.OffsetCommitRequest, drafts map[TopicPartition]draft, evenUnchanged bool) {
	for i := range request.Topics {
		t := &request.Topics[i]
		kept := t.Partitions[:0]
		for _, entry := range t.Partitions {
			name := TopicPartition{t.Topic, entry.Partition}
			if d, ok := c.draftCommit(name); ok && (evenUnchanged || d.due) {
				entry.Offset, entry.LeaderEpoch, entry.Metadata = d.note.Offset, d.epoch, new(d.note.Encode(c.committer.noteLimit))
				kept, drafts[name] = append(kept, entry), d
			}
		}
		t.Partitions = kept
	}
	request.Topics = slices.DeleteFunc(request.Topics, func(t kmsg.OffsetCommitRequestTopic) bool { return len(t.Partitions) == 0 })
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
