package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	fetchBytes = 1 << 20
	// inflatedBytes is what a fetch is decoded to. Its last batch may exceed that.
	inflatedBytes = 4 << 20
	// A partition gets this many time-outs to find a leader, which covers the death of a broker.
	patienceInTimeouts = 4
	retryPause         = 100 * time.Millisecond
)

// errNothingYet is an empty answer below the end: a quota, a slow tier, or a new leader that has yet to catch up.
var errNothingYet = errors.New("the broker keeps returning no data")

// Reader fetches from one partition. Each goroutine needs its own.
type Reader struct {
	Cluster
	// Uncommitted includes aborted records and those of open transactions.
	Uncommitted bool
	// MaxBytes is the size of a fetch, which one batch may exceed. The default is 1 MiB.
	MaxBytes int32

	topic     *Topic
	partition int32
	leader    int32
}

// Reader returns a reader of committed records.
func (c Cluster) Reader(topic *Topic, partition int32) *Reader {
	return &Reader{Cluster: c, topic: topic, partition: partition, leader: topic.Partitions[partition].Leader}
}

// Each visits the records of a span, in order. They share memory with the others of their fetch.
func (r *Reader) Each(ctx context.Context, from, to int64, visit func(*kgo.Record) error) error {
	for from < to {
		records, next, err := r.Fetch(ctx, from, to)
		for i := 0; i < len(records) && err == nil; i++ {
			err = visit(records[i])
		}
		if err != nil {
			return err
		}
		from = next
	}
	return nil
}

// Fetch returns the first records of a span that is not empty, and a later offset to go on from.
// It passes over what retention has removed.
func (r *Reader) Fetch(ctx context.Context, from, to int64) (records []*kgo.Record, next int64, err error) {
	for deadline := time.Now().Add(patienceInTimeouts * r.Timeout); ; {
		if records, next, err = r.fetchOnce(ctx, from); err == nil {
			kept, _ := slices.BinarySearchFunc(records, to, func(record *kgo.Record, to int64) int { return cmp.Compare(record.Offset, to) })
			return records[:kept], min(next, to), nil
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return nil, from, &DeniedError{"Read", r.topic.Name}
		}
		var start int64
		if _, hopeless := errors.AsType[undecodable](err); !hopeless && time.Now().Before(deadline) {
			if start, err = r.relocate(ctx, errors.Is(err, kerr.OffsetOutOfRange)); start > from {
				return nil, min(start, to), nil
			}
		}
		if err != nil {
			return nil, from, cmp.Or(ctx.Err(), fmt.Errorf("cannot read %s/%d at offset %d: %w", r.topic.Name, r.partition, from, err))
		}
	}
}

// relocate waits a moment and finds the partition's leader, and its start if asked. It fails only if there is no hope.
func (r *Reader) relocate(ctx context.Context, wantStart bool) (start int64, err error) {
	select {
	case <-time.After(retryPause):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	now, err := r.Topic(ctx, r.topic.Name)
	switch {
	case errors.Is(err, ErrNoTopic) || err == nil && (now.ID != r.topic.ID || len(now.Partitions) < len(r.topic.Partitions)):
		return 0, errors.New("the topic was deleted")
	case err == nil:
		if r.leader = now.Partitions[r.partition].Leader; wantStart {
			r.Measure(ctx, now)
		}
		start = now.Partitions[r.partition].Start
	}
	return start, nil
}

type undecodable struct{ error }

// rationedInflater leaves the rest of a fetch for the next. Stack traces compress a hundredfold, so its size bounds nothing.
type rationedInflater struct {
	kgo.Decompressor
	inflated int
	refused  bool
}

func (r *rationedInflater) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if r.refused = r.inflated >= inflatedBytes; r.refused {
		return nil, errors.New("the fetch inflates to too much")
	}
	data, err := r.Decompressor.Decompress(compressed, codec)
	r.inflated += len(data)
	return data, err
}

func (r *Reader) fetchOnce(ctx context.Context, from int64) (records []*kgo.Record, next int64, err error) {
	if r.leader < 0 {
		return nil, 0, errNoLeader
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = r.partition, from, cmp.Or(r.MaxBytes, fetchBytes)
	fetch := kmsg.NewPtrFetchRequest()
	// Kafka 3.6 and 3.7 give a read from tiered storage only as long as the fetch may wait.
	// MinBytes stays zero, so a local read is answered at once.
	fetch.MaxWaitMillis = int32(min(r.Timeout.Milliseconds(), math.MaxInt32))
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic.Name, TopicID: r.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	options := kgo.ProcessFetchPartitionOpts{Offset: from, Topic: r.topic.Name, Partition: r.partition}
	if !r.Uncommitted {
		fetch.IsolationLevel, options.IsolationLevel = 1, kgo.ReadCommitted()
	}
	var request kmsg.Request = fetch
	if r.topic.ID == [16]byte{} {
		request = FetchByName{fetch}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*r.Timeout)
	defer cancel()
	answer, err := r.Client.Broker(int(r.leader)).Request(ctx, request)
	if err != nil {
		return nil, 0, err
	}
	response := answer.(*kmsg.FetchResponse)
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, 0, cmp.Or(kerr.ErrorForCode(response.ErrorCode), errNothingYet)
	}
	partition := &response.Topics[0].Partitions[0]
	if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
		return nil, 0, err
	}
	inflater := &rationedInflater{Decompressor: r.Client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}
	decoded, next := kgo.ProcessFetchPartition(options, partition, inflater, nil)
	switch {
	case inflater.refused && next > from:
		return decoded.Records, next, nil
	case decoded.Err != nil && len(decoded.Records) > 0: // the next fetch meets it again
		return decoded.Records, decoded.Records[len(decoded.Records)-1].Offset + 1, nil
	case decoded.Err != nil:
		return nil, 0, undecodable{decoded.Err}
	case next > from:
		return decoded.Records, next, nil
	default:
		return nil, 0, errNothingYet
	}
}

// FetchByName stops short of version 13, which needs topic ids.
type FetchByName struct{ *kmsg.FetchRequest }

// MaxVersion implements kmsg.Request.
func (FetchByName) MaxVersion() int16 { return 12 }
