package dlt

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/records"
)

const (
	// Wanted records are often neighbours, so each fetch keeps about windowBytes of those that follow.
	windowBytes = 256 << 10
	// All windows are dropped once they hold this much together.
	allWindowsBytes = 16 << 20
)

// lookup finds single committed records by their place. One goroutine may use it at a time.
type lookup struct {
	cluster logs.Cluster
	reader  *logs.Reader
	windows map[windowKey]*window
	bytes   int64
}

type windowKey struct {
	topic     string
	partition int32
}

// window is what one fetch showed of the offsets from one up to another.
type window struct {
	from, to   int64
	records    map[int64]*kgo.Record
	unreadable *records.Unreadable
	bytes      int64
}

// at returns nil if the offset holds no committed record. The topic must be measured, and have that partition.
// The record must not be changed. The error may be a *records.Unreadable.
func (k *lookup) at(ctx context.Context, topic *logs.Topic, partition int32, offset int64) (*kgo.Record, error) {
	bounds := topic.Partitions[partition]
	if offset < bounds.Start || offset >= bounds.Stable {
		return nil, nil
	}
	key := windowKey{topic.Name, partition}
	w := k.windows[key]
	if w == nil || offset < w.from || offset >= w.to {
		k.drop(key)
		var err error
		w, err = k.fetch(ctx, topic, partition, offset)
		if err != nil {
			return nil, err
		}
		k.windows[key] = w
		k.bytes += w.bytes
	}
	if w.unreadable != nil && offset >= w.unreadable.From {
		return nil, w.unreadable
	}
	return w.records[offset], nil
}

// drop makes room for a partition's next window.
func (k *lookup) drop(key windowKey) {
	if w := k.windows[key]; w != nil {
		k.bytes -= w.bytes
		delete(k.windows, key)
	}
	if k.windows == nil || k.bytes > allWindowsBytes {
		k.windows = map[windowKey]*window{}
		k.bytes = 0
	}
}

func (k *lookup) fetch(ctx context.Context, topic *logs.Topic, partition int32, offset int64) (*window, error) {
	if k.reader == nil {
		k.reader = k.cluster.Reader(topic, partition)
		k.reader.MaxBytes = windowBytes / 4
	}
	k.reader.MoveTo(topic, partition)
	w := &window{from: offset, records: map[int64]*kgo.Record{}}
	next, err := k.reader.Fetch(ctx, offset, topic.Partitions[partition].Stable, func(record *kgo.Record) bool {
		w.records[record.Offset] = record
		w.bytes += sizeOf(record)
		return w.bytes < windowBytes
	})
	w.to = next
	w.unreadable, _ = errors.AsType[*records.Unreadable](err)
	if err != nil && w.unreadable == nil {
		return nil, err
	}
	return w, nil
}
