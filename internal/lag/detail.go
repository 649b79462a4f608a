package lag

import (
	"time"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// GroupDetail is what a diagnosis needs beyond the lag. Only a detailed sweep has it.
type GroupDetail struct {
	// Members includes those that own nothing. It is in the order of their ids.
	Members []Owner `json:"members"`
	// Assignor is empty while a classic group rebalances.
	Assignor string `json:"assignor,omitempty"`
	// Epoch rises with each rebalance. It is negative where neither the broker nor the members show it.
	Epoch int32 `json:"epoch"`
	// CommitRetentionSeconds is how long the brokers keep the commits once a group has no members. It is nil when unknown.
	CommitRetentionSeconds *float64 `json:"commit_retention_seconds,omitempty"`
	// Coordinator is the id of the broker that gave the commits.
	Coordinator int32         `json:"coordinator"`
	DeadLetters []DeadLetters `json:"dead_letters,omitempty"`
}

// DeadLetters counts what has reached one of a group's dead-letter topics since the first sweep that saw the topic.
type DeadLetters struct {
	Topic string `json:"topic"`
	// Own counts the records whose header names this group.
	Own int64 `json:"own"`
	// Unattributed counts those that name no group or were not read. They may be another group's.
	Unattributed int64 `json:"unattributed"`
	// TopError is the commonest error of what is outstanding, with its ids and numbers masked.
	// While Outstanding is unknown, it is the commonest among the latest arrivals.
	TopError string `json:"top_error,omitempty"`
	// Reason says why the counts may have fallen behind. They never go down.
	Reason string `json:"reason,omitempty"`

	// Outstanding is nil, with a reason, when it is unknown.
	Outstanding       *Outstanding `json:"outstanding"`
	OutstandingReason string       `json:"outstanding_reason,omitempty"`
}

// Outstanding counts the dead letters that are still in a topic, whenever they came, and were neither replayed nor discarded.
type Outstanding struct {
	Own          int64 `json:"own"`
	Unattributed int64 `json:"unattributed"`
	// Unread counts offsets that have yet to be read. They may hold any group's dead letters, or none.
	Unread        int64    `json:"unread"`
	OldestSeconds *float64 `json:"oldest_seconds"`
	// UnreadableOffsets names the first few batches that are corrupt or inflate too far, as --offsets
	// takes them. Each of their offsets counts as unattributed.
	UnreadableOffsets string `json:"unreadable_offsets,omitempty"`
}

// Count is how many are known to be, or may be, the group's. It is 0 when that is unknown.
func (o *Outstanding) Count() int64 {
	if o == nil {
		return 0
	}
	return o.Own + o.Unattributed
}

// Complete reports whether Count is all there is.
func (o *Outstanding) Complete() bool { return o != nil && o.Unread == 0 }

// PartitionDetail is what a diagnosis needs beyond the lag. Only a detailed sweep has it.
type PartitionDetail struct {
	// TopicID tells a topic from a later one of the same name. It is empty before Kafka 2.8.
	TopicID string `json:"topic_id,omitempty"`
	// TopicSize is how many partitions the topic has, or 0 if that is unknown.
	TopicSize int `json:"topic_size,omitempty"`
	// Offline says that the partition has no leader.
	Offline bool `json:"offline,omitempty"`
	// Note is from a member on our library, less its Done ranges.
	Note *wire.Note `json:"note,omitempty"`
	// RetentionSeconds is nil where records do not expire by age, or DescribeConfigs is denied.
	RetentionSeconds *float64 `json:"retention_seconds,omitempty"`
	// Transaction is set, where permitted, once the last stable offset has stood still below the end for two sweeps.
	Transaction *Transaction `json:"transaction,omitempty"`
	// Keys is set, where permitted, for a partition that has a backlog and more input than its siblings.
	Keys *KeySample `json:"keys,omitempty"`
}

// Transaction is the open transaction that holds back a partition's last stable offset.
type Transaction struct {
	ProducerID int64 `json:"producer_id"`
	// ID is the transactional id. It is empty without Describe on it.
	ID string `json:"id,omitempty"`
}

// KeySample is the commonest keys among a partition's latest records.
type KeySample struct {
	Time    time.Time `json:"time"`
	Records int       `json:"records"`
	Keyless int       `json:"keyless"`
	// TopKey is clipped, and is hex where the key is not text. It is empty when keys are redacted.
	TopKey     string `json:"top_key,omitempty"`
	TopRecords int    `json:"top_records"`
	// RunnersUp are the next commonest, out of Distinct keys.
	RunnersUp []KeyCount `json:"runners_up,omitempty"`
	Distinct  int        `json:"distinct,omitempty"`
}

// KeyCount is one key's records in a sample. The key is as KeySample.TopKey.
type KeyCount struct {
	Key     string `json:"key"`
	Records int    `json:"records"`
}
