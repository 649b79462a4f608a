package keys

import (
	"fmt"

	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/show"
)

// Resize is what another count of partitions would do to a topic's keys.
type Resize struct {
	Topic  string   `json:"topic"`
	From   int      `json:"from"`
	To     int      `json:"to"`
	Sample Coverage `json:"sample"`
	// Partitioner is the one that the forecast rests on. With Unknown, the figures are nil and Reason says why.
	Partitioner placement.Partitioner `json:"partitioner"`
	Reason      string                `json:"reason,omitempty"`
	// PartitionerAssumed says that the keys fit it, but might fit another as well.
	PartitionerAssumed bool `json:"partitioner_assumed"`

	MovedKeysShare    *float64 `json:"moved_keys_share"`
	MovedTrafficShare *float64 `json:"moved_traffic_share"`
	Before            Balance  `json:"before"`
	After             *Balance `json:"after"`
	// TopKeys are the heaviest, moved or not.
	TopKeys []Move `json:"top_keys"`
}

// Move is where one key is, and would be.
type Move struct {
	Key   string  `json:"key"`
	Share float64 `json:"share"`
	From  int32   `json:"from"`
	To    int32   `json:"to"`
}

// Resize forecasts a change of the partition count.
func (s *Sample) Resize(partitions int) *Resize {
	before, found := s.present(), s.findPartitioner()
	partitioner := found.likely
	r := &Resize{
		Topic: s.Topic, From: len(s.Partitions), To: partitions, Sample: s.Coverage,
		Partitioner: partitioner, PartitionerAssumed: partitioner != found.certain, Before: before.balance(), TopKeys: []Move{},
	}
	switch {
	case len(s.Unread) > 0:
		r.Reason = show.Count(len(s.Unread), "partition") + " could not be read: " + s.Reason
	case len(s.Records) == 0:
		r.Reason = "the topic has no records"
	case partitioner == placement.Unknown && len(before.keys) > 0:
		r.Reason = "its producers use no one partitioner that is known"
	}
	if r.Reason != "" {
		return r
	}
	var keys, traffic float64
	for _, k := range before.keys {
		from, to := partitioner.Partition([]byte(k.key), int32(r.From)), partitioner.Partition([]byte(k.key), int32(partitions))
		if from != to {
			keys, traffic = keys+1, traffic+k.share
		}
		if len(r.TopKeys) < listedKeys {
			r.TopKeys = append(r.TopKeys, Move{show.Key(k.key), round(k.share), from, to})
		}
	}
	r.MovedKeysShare, r.MovedTrafficShare = new(round(keys/max(1, float64(len(before.keys))))), new(round(traffic))
	r.After = new(s.spreadOver(partitions, func(i int) keyed {
		key := s.Records[i].Key
		if key == nil {
			return keyed{partition: -1}
		}
		return keyed{string(key), true, partitioner.Partition(key, int32(partitions))}
	}).balance())
	return r
}

// Steps keep each key's order through the change.
func (r *Resize) Steps() []string {
	change := fmt.Sprintf("Add the partitions: kafka-topics.sh --bootstrap-server BROKER --alter --topic %s --partitions %d", show.ShellWord(r.Topic), r.To)
	switch {
	case r.To == r.From:
		return []string{}
	case r.To < r.From:
		change = fmt.Sprintf("Kafka cannot remove partitions: create a new topic with %d, and point producers and consumers at it.", r.To)
	}
	return []string{
		"Give every consumer auto.offset.reset=earliest, or it will skip what reaches a new partition before it does.",
		"If the topic is compacted, or a consumer keeps state by partition as Kafka Streams does, copy it to a new topic instead.",
		pauseStep, drainStep(r.Topic), change,
		"Restart the producers, or keep them paused for metadata.max.age.ms (5 minutes), so that none still hashes over the old count.",
	}
}
