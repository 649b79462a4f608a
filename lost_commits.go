package keepup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Kafka deletes the commits of a group that has had no member for offsets.retention.minutes. The group then looks
// new, and would repeat or skip its whole topic. Its dead letters and transactional ids can outlast its commits.

const (
	// lettersSearched is how many of the newest offsets are read in each partition of a dead-letter topic.
	lettersSearched     = 1000
	letterSearchTimeout = 5 * time.Second
)

// checkForLostCommits fails if the group has no commit on a topic that it has consumed before.
// It must come before the transactor's start, which wipes what Kafka knows of a static member's last transaction.
func (c *Consumer) checkForLostCommits(ctx context.Context) error {
	if c.config.AllowLostCommits {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	committed, err := c.committedTopics(ctx)
	if err != nil {
		return err
	}
	evidence := c.findEarlierRuns(ctx, committed)
	maps.DeleteFunc(evidence, func(topic, _ string) bool { return c.wasNeverWritten(ctx, c.routes[topic]) })
	if len(evidence) == 0 {
		return nil
	}

	// Another member of a new group may have left the evidence just now, with its first commit on the way.
	select {
	case <-ctx.Done():
	case <-time.After(settleTime):
	}
	if committed, err = c.committedTopics(ctx); err != nil {
		return err
	}
	for _, topic := range slices.Sorted(maps.Keys(evidence)) {
		if !committed[topic] {
			return fmt.Errorf("group %q has no commit on topic %q, but it has run before: %s. Its commits have expired or were deleted, "+
				"so starting now could repeat or skip records. Set its offsets with kafka-consumer-groups.sh --reset-offsets. "+
				"To start as a new group does, as after recreating the topic, set Config.AllowLostCommits for one start", c.config.Group, topic, evidence[topic])
		}
	}
	return nil
}

// wasNeverWritten reports whether a topic has had no record, as when it has just been recreated. Nothing can then be repeated or skipped.
func (c *Consumer) wasNeverWritten(ctx context.Context, r *route) bool {
	ctx, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	partitions := r.startingPartitions()
	ends := listOffsets(ctx, c.client, partitions, highWatermark)
	for name := range partitions {
		if end, known := ends[name]; !known || end > 0 {
			return false
		}
	}
	return true
}

// committedTopics returns the topics on which the group has a commit. It waits for a coordinator that is not ready.
func (c *Consumer) committedTopics(ctx context.Context) (map[string]bool, error) {
	commits, err := c.groupCommits(ctx)
	for kerr.IsRetriable(err) && ctx.Err() == nil {
		time.Sleep(commitPause)
		commits, err = c.groupCommits(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("read the commits of group %q: %w", c.config.Group, err)
	}
	topics := map[string]bool{}
	for name := range commits {
		topics[name.Topic] = true
	}
	return topics, nil
}

// findEarlierRuns says, for the topics with no commit, what shows that the group has consumed them.
func (c *Consumer) findEarlierRuns(ctx context.Context, committed map[string]bool) map[string]string {
	// A transactional id names no topic. Beside a commit on any topic, it may only mean that a route is new.
	var transaction string
	if c.transactor != nil && len(committed) == 0 {
		transaction = c.findTransaction(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, letterSearchTimeout)
	defer cancel()
	evidence := map[string]string{}
	for topic, r := range c.routes {
		switch {
		case committed[topic]:
		case r.Handler.transform && transaction != "":
			evidence[topic] = fmt.Sprintf("its transactional id %q has committed", transaction)
		case r.OnFailure != Block:
			if letter := c.findDeadLetter(ctx, r); letter != nil {
				evidence[topic] = fmt.Sprintf("it wrote the dead letter at %s/%d offset %d", letter.Topic, letter.Partition, letter.Offset)
			}
		}
	}
	return evidence
}

// findTransaction returns one of the group's transactional ids that has committed, or "". Brokers before Kafka 3.0 list none.
func (c *Consumer) findTransaction(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, boundsTimeout)
	defer cancel()
	request := kmsg.NewPtrListTransactionsRequest()
	request.StateFilters = []string{"CompleteCommit"}
	for _, shard := range c.client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			continue
		}
		for _, state := range shard.Resp.(*kmsg.ListTransactionsResponse).TransactionStates {
			member, ours := strings.CutPrefix(state.TransactionalID, c.config.transactionalIDStem())
			if ours && !strings.Contains(member, "/") {
				return state.TransactionalID
			}
		}
	}
	return ""
}

// findDeadLetter returns a recent dead letter of this group and route. It finds none without the Read ACL on their topic.
func (c *Consumer) findDeadLetter(ctx context.Context, r *route) *kgo.Record {
	topic, err := awaitTopic(ctx, c.client, r.DeadLetterTopic, 0)
	if err != nil || !permits(topic, kmsg.ACLOperationRead) {
		return nil
	}
	partitions := map[TopicPartition]bool{}
	for _, p := range topic.Partitions {
		partitions[TopicPartition{r.DeadLetterTopic, p.Partition}] = true
	}
	starts, ends := listBounds(ctx, c.client, partitions)
	unread := map[int32]kgo.Offset{}
	for name, end := range ends {
		if end > starts[name] {
			unread[name.Partition] = kgo.NewOffset().At(max(starts[name], end-lettersSearched))
		}
	}
	if len(unread) == 0 {
		return nil
	}

	reader, err := kgo.NewClient(append(connectionOptions(c.client),
		kgo.WithContext(ctx),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.DeadLetterTopic: maps.Clone(unread)}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition may end with a marker
		kgo.FetchMaxBytes(1<<20),
		kgo.FetchMaxWait(100*time.Millisecond),
	)...)
	if err != nil {
		return nil
	}
	defer reader.Close()
	for len(unread) > 0 && ctx.Err() == nil {
		for record := range reader.PollFetches(ctx).RecordsAll() {
			if c.isOwnDeadLetter(r, record) {
				return record
			}
			if record.Offset+1 >= ends[TopicPartition{record.Topic, record.Partition}] {
				delete(unread, record.Partition)
			}
		}
	}
	return nil
}

func (c *Consumer) isOwnDeadLetter(r *route, record *kgo.Record) bool {
	letter, found := wire.ReadDeadLetter(record.Headers)
	if !found || letter.Group != c.config.Group || letter.Topic != r.Topic {
		return false
	}
	// A letter from a deleted topic of the same name says nothing about this one. A hand-off's origin is in another topic anyway.
	_, handedOff := wire.ReadHandOff(r.Topic, record.Headers)
	return handedOff || letter.Origin.TopicID == r.topicID || letter.Origin.TopicID == [16]byte{}
}
