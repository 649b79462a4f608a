package collect

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
)

// truncationWatch notices when offsets that a count rests on have been given out again.
type truncationWatch struct {
	client *kgo.Client // that epochs uses
	epochs *logs.Epochs
	// seen holds the offset after the last that was relied on, by the leader epoch at the time.
	seen map[int32]int64
}

// relyOn notes offsets up to an end. The epoch is that of their last record, or negative.
func (w *truncationWatch) relyOn(epoch int32, end int64) {
	epoch = max(epoch, w.epochs.Current())
	put(&w.seen, epoch, max(w.seen[epoch], end))
}

// wasTruncated asks the broker only after the partition's leader has changed.
func (s *sweep) wasTruncated(ctx context.Context, w *truncationWatch, topic *logs.Topic, partition int32) (bool, error) {
	current := topic.Partitions[partition].Epoch
	if w.client != s.client || w.epochs.Current() != current {
		w.client = s.client
		w.epochs = logs.Cluster{Client: s.client, Timeout: s.options.Timeout}.Epochs(topic, partition)
	}
	for _, epoch := range slices.Sorted(maps.Keys(w.seen)) {
		end := w.seen[epoch]
		intact, err := w.epochs.Intact(ctx, epoch, end)
		if err != nil {
			return false, err
		}
		if intact < end {
			return true, nil
		}
		delete(w.seen, epoch)
		w.relyOn(epoch, end)
	}
	return false, nil
}

// checkTruncation starts a topic's count afresh if the topic or its ledger has been truncated.
func (s *sweep) checkTruncation(ctx context.Context, t *deadTopic) {
	truncated, err := s.anyTruncated(ctx, t)
	if truncated {
		t.backlog = t.backlog.emptied()
		_, err = s.anyTruncated(ctx, t) // this readies the new watches
	}
	if err != nil {
		s.cannotCount(t, "it", err)
	}
}

func (s *sweep) anyTruncated(ctx context.Context, t *deadTopic) (bool, error) {
	b, topic := t.backlog, t.described()
	for number := range t.partitions {
		if b.partitions[number] == nil {
			b.partitions[number] = &backlogPartition{}
		}
		truncated, err := s.wasTruncated(ctx, &b.partitions[number].watch, topic, number)
		if truncated || err != nil {
			return truncated, err
		}
	}
	if !b.hasLedger {
		return false, nil
	}
	ledgerTopic := &logs.Topic{Name: ledger.TopicFor(t.name), ID: b.ledgerID, Partitions: []logs.Partition{b.ledgerPartition}}
	return s.wasTruncated(ctx, &b.ledgerWatch, ledgerTopic, ledger.Partition)
}

// described returns the topic as its latest metadata had it.
func (t *deadTopic) described() *logs.Topic {
	count := slices.Max(slices.Collect(maps.Keys(t.partitions))) + 1
	topic := &logs.Topic{Name: t.name, ID: t.id, Partitions: make([]logs.Partition, count)}
	for number, p := range t.partitions {
		topic.Partitions[number] = logs.Partition{Leader: p.leader, Epoch: p.epoch}
	}
	return topic
}

// apply adds an entry to the ledger, less the offsets that a truncation has given to later dead letters.
func (b *backlog) apply(ctx context.Context, entry *ledger.Entry) error {
	if !b.ledger.Concerns(entry) {
		return nil
	}
	for number := range entry.Offsets {
		p := b.partitions[number]
		if p == nil { // the partition is newer than the topic's metadata
			continue
		}
		if err := p.watch.epochs.Clip(ctx, entry); err != nil {
			return err
		}
		p.watch.relyOn(entry.LeaderEpochs[number], entry.End(number))
	}
	b.ledger.Apply(entry)
	return nil
}
