package keepup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// sendCommit saves the partitions that have news, in as many requests as the offsets topic needs.
func (c *Consumer) sendCommit(ctx context.Context, partitions []*partition) (map[TopicPartition]int64, error) {
	// The generation is read before ownership. If a partition has moved since, the broker refuses the generation.
	member, generation := c.client.GroupMetadata()
	var drafts []draft
	for _, p := range partitions {
		if d, ok := c.draftCommit(p); ok && d.due {
			drafts = append(drafts, d)
		}
	}
	if len(drafts) == 0 {
		return nil, errNothingToCommit
	}

	size := &drafts[0].partition.route.committer.size
	saved := map[TopicPartition]int64{}
	var failure error
	mayShrink := true
	for len(drafts) > 0 {
		some := drafts[:size.partitions(len(drafts))]
		results := c.requestCommit(ctx, member, generation, some, size.noteBytes())
		if mayShrink && slices.ContainsFunc(results, mayBeTooLarge) {
			mayShrink = size.shrink(len(some), generation)
			continue
		}
		if err := c.recordCommit(some, results, saved); failure == nil || errors.Is(err, kerr.OffsetMetadataTooLarge) {
			failure = err
		}
		drafts = drafts[len(some):]
	}
	return saved, failure
}

// requestCommit returns each draft's own result. It builds the request itself, because the client's own commit waits
// for as long as a join is pending, which can outlast a shutdown, and does not check what is still owned.
func (c *Consumer) requestCommit(ctx context.Context, member string, generation int32, drafts []draft, noteBytes int) []error {
	if generation < 0 { // the broker would take it as an administrator's commit, with no check
		return slices.Repeat([]error{kerr.RebalanceInProgress}, len(drafts))
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = c.config.Group
	request.MemberID = member
	request.Generation = generation
	if c.config.InstanceID != "" {
		request.InstanceID = &c.config.InstanceID
	}
	byRoute := map[*route][]kmsg.OffsetCommitRequestTopicPartition{}
	for _, d := range drafts {
		p := d.partition
		byRoute[p.route] = append(byRoute[p.route], kmsg.OffsetCommitRequestTopicPartition{
			Partition: p.name.Partition, Offset: d.note.Offset, Timestamp: -1, LeaderEpoch: d.epoch, Metadata: new(d.note.Encode(noteBytes)),
		})
	}
	for r, entries := range byRoute {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: r.Topic, TopicID: r.topicID, Partitions: entries})
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return slices.Repeat([]error{err}, len(drafts))
	}

	codes := map[TopicPartition]int16{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			codes[TopicPartition{c.topicName(t.Topic, t.TopicID), p.Partition}] = p.ErrorCode
		}
	}
	results := make([]error, len(drafts))
	for i, d := range drafts {
		if code, answered := codes[d.partition.name]; answered {
			results[i] = kerr.ErrorForCode(code)
		} else {
			results[i] = errors.New("the broker did not answer for it")
		}
	}
	return results
}

// isRebalancing reports whether a commit was refused only because the group was changing.
func isRebalancing(err error) bool {
	return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.StaleMemberEpoch, errAborted)
}

// recordCommit notes each partition's own result, and adds the offsets that the broker took to saved.
func (c *Consumer) recordCommit(drafts []draft, results []error, saved map[TopicPartition]int64) (failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, d := range drafts {
		err := results[i]
		d.ownership.commitErr = err
		if err == nil {
			d.ownership.saved = d.summary
			saved[d.partition.name] = d.note.Offset
		} else if failure == nil || errors.Is(err, kerr.OffsetMetadataTooLarge) {
			failure = fmt.Errorf("%s: %w", d.partition.label(), err)
		}
	}
	return failure
}
