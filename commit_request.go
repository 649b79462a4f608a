package keepup

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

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
				Metadata: new(d.note.Encode(p.route.committer.noteLimit)),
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
	return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.StaleMemberEpoch, errAborted)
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
