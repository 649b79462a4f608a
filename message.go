package keepup

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/wire"
)

// Message is one record, decoded. Its byte slices are the record's own, which a
// retry or a dead letter uses again: do not change them, and copy what you keep.
type Message[T any] struct {
	Data      T    // the decoder's result
	Tombstone bool // the value is null, and Data is zero

	Key       []byte             // nil for none
	Headers   []kgo.RecordHeader // without those that a replay or a hand-off adds
	Timestamp time.Time

	// Where this delivery was read.
	Topic     string
	Partition int32
	Offset    int64

	// Attempt is 1 the first time. It starts again when the partition changes owner.
	Attempt int
	// Origin is the same for every delivery of the record, replays and hand-offs included.
	Origin Origin
	// OriginEpoch is the leader epoch in which the record was written at its Origin. A log that
	// is truncated gives its offsets out again, and the epoch then tells the two records apart.
	OriginEpoch Epoch
	// Replays counts the times that the record has come back from a dead-letter topic.
	Replays int
}

// Header returns the last header with this key, and whether there is one.
func (m Message[T]) Header(key string) ([]byte, bool) {
	for _, header := range slices.Backward(m.Headers) {
		if header.Key == key {
			return header.Value, true
		}
	}
	return nil, false
}

// Origin identifies a record where it was first written.
type Origin struct {
	TopicID   [16]byte // zero on brokers before Kafka 3.1
	Partition int32
	Offset    int64
}

// String returns the topic id in hex, the partition and the offset, with slashes between.
func (o Origin) String() string { return wire.Origin(o).String() }

// Epoch is a partition's leader epoch, which rises each time that the partition gets a new leader.
type Epoch struct {
	Number int32
	// Known is false for a record in a format older than Kafka 0.11, and
	// for one that was dead-lettered or handed off without its epoch.
	Known bool
}

// JSON is a decoder that uses encoding/json.
func JSON[T any](_ context.Context, value []byte) (T, error) {
	var data T
	err := json.Unmarshal(value, &data)
	return data, err
}

// Raw is a decoder that hands over the value as it is.
func Raw(_ context.Context, value []byte) ([]byte, error) { return value, nil }

func isReplayHeader(header kgo.RecordHeader) bool { return wire.IsReplayHeader(header.Key) }

// isOwnHeader picks the headers that are hidden from a handler.
func isOwnHeader(header kgo.RecordHeader) bool { return isTripHeader(header) || isEpochHeader(header) }

// isTripHeader picks the headers that say how a record came to its topic.
func isTripHeader(header kgo.RecordHeader) bool {
	return isReplayHeader(header) || header.Key == wire.HandOffKey
}

func isEpochHeader(header kgo.RecordHeader) bool { return header.Key == wire.EpochKey }

// replayOf returns the replay that brought a record here, if one did.
func replayOf(record *kgo.Record) (wire.Replay, bool) {
	if !slices.ContainsFunc(record.Headers, isReplayHeader) {
		return wire.Replay{}, false
	}
	return wire.ReadReplay(record.Topic, record.Headers)
}

// identify returns a record's origin and its count of replays.
func identify(record *kgo.Record, topicID [16]byte) (Origin, int) {
	if replay, ok := replayOf(record); ok {
		return Origin(replay.Origin), replay.Count
	}
	if origin, ok := wire.ReadHandOff(record.Topic, record.Headers); ok {
		return Origin(origin), 0
	}
	return Origin{topicID, record.Partition, record.Offset}, 0
}

// epochAt returns the leader epoch that a record had at its origin.
func epochAt(origin Origin, record *kgo.Record, topicID [16]byte) Epoch {
	if number, known := wire.ReadEpoch(wire.Origin(origin), record.Headers); known {
		return Epoch{number, true}
	}
	if origin != (Origin{topicID, record.Partition, record.Offset}) || record.LeaderEpoch < 0 {
		return Epoch{}
	}
	return Epoch{record.LeaderEpoch, true}
}

// headersWithEpoch returns a copy of a record's headers for its dead letter or its hand-off.
func headersWithEpoch(record *kgo.Record, topicID [16]byte) []kgo.RecordHeader {
	headers := slices.DeleteFunc(slices.Clone(record.Headers), isEpochHeader)
	origin, _ := identify(record, topicID)
	if epoch := epochAt(origin, record, topicID); epoch.Known {
		headers = append(headers, wire.EpochHeader(wire.Origin(origin), epoch.Number))
	}
	return headers
}

// describe fills in all but the data.
func (m *Message[T]) describe(call *call, i int) {
	t := call.tasks[i]
	record := t.Record
	m.Tombstone, m.Key, m.Timestamp = record.Value == nil, record.Key, record.Timestamp
	m.Topic, m.Partition, m.Offset, m.Attempt = record.Topic, record.Partition, record.Offset, t.Attempts+1
	m.Origin = Origin{call.partition.route.topicID, record.Partition, record.Offset}
	if m.Headers = slices.Clip(record.Headers); slices.ContainsFunc(m.Headers, isOwnHeader) {
		// Hidden, so that a handler which forwards headers cannot make a later consumer skip the record.
		m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), isOwnHeader)
		m.Origin, m.Replays = identify(record, m.Origin.TopicID)
	}
	m.OriginEpoch = epochAt(m.Origin, record, call.partition.route.topicID)
}
