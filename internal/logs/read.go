package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/records"
)

const (
	fetchBytes = 1 << 20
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
	scanner   *records.Scanner
}

// Reader returns a reader of committed records.
func (c Cluster) Reader(topic *Topic, partition int32) *Reader {
	r := &Reader{Cluster: c, scanner: records.NewScanner(c.Client.OptValue(kgo.WithDecompressor).(kgo.Decompressor))}
	r.MoveTo(topic, partition)
	return r
}

// MoveTo makes it a reader of another partition. That is cheaper than a new one, as it keeps its decoders.
func (r *Reader) MoveTo(topic *Topic, partition int32) {
	r.topic = topic
	r.partition = partition
	r.leader = topic.Partitions[partition].Leader
}

// Each visits the records of a span, in order. It stops at an unreadable batch, with an error that wraps *records.Unreadable.
func (r *Reader) Each(ctx context.Context, from, to int64, visit func(*kgo.Record) error) error {
	for from < to {
		var visitErr error
		next, err := r.Fetch(ctx, from, to, func(record *kgo.Record) bool {
			visitErr = visit(record)
			return visitErr == nil
		})
		if err := cmp.Or(visitErr, err); err != nil {
			return err
		}
		from = next
	}
	return nil
}

// Fetch visits the first records of a span that is not empty, until visit returns false, and returns a later offset
// to go on from. It passes over what retention has removed. With an error that wraps *records.Unreadable, the offset is past that batch.
func (r *Reader) Fetch(ctx context.Context, from, to int64, visit func(*kgo.Record) (more bool)) (next int64, err error) {
	return r.fetch(ctx, from, to, func(answer *kmsg.FetchResponseTopicPartition) (int64, error) {
		return r.scanner.Records(answer, from, to, func(record *kgo.Record) bool {
			record.Topic = r.topic.Name
			return visit(record)
		})
	})
}

// FetchEnvelopes is Fetch for parts of each record. It also tells visit how many bytes the broker sent.
func (r *Reader) FetchEnvelopes(ctx context.Context, from, to int64, parts records.Parts,
	visit func(record records.Envelope, sentBytes int) (more bool),
) (next int64, err error) {
	return r.fetch(ctx, from, to, func(answer *kmsg.FetchResponseTopicPartition) (int64, error) {
		return r.scanner.Envelopes(answer, from, to, parts, func(record records.Envelope) bool {
			return visit(record, len(answer.RecordBatches))
		})
	})
}

// fetch asks until decode gets past from, or its patience ends.
func (r *Reader) fetch(ctx context.Context, from, to int64, decode func(*kmsg.FetchResponseTopicPartition) (next int64, err error)) (int64, error) {
	deadline := time.Now().Add(patienceInTimeouts * r.Timeout)
	for {
		answer, err := r.fetchOnce(ctx, from)
		if err == nil {
			next, unreadable := decode(answer)
			if unreadable != nil {
				return next, fmt.Errorf("%s/%d: %w", r.topic.Name, r.partition, unreadable)
			}
			if next > from {
				return next, nil
			}
			err = errNothingYet
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return from, &DeniedError{"Read", r.topic.Name}
		}
		if time.Now().Before(deadline) {
			var start int64
			start, err = r.relocate(ctx, errors.Is(err, kerr.OffsetOutOfRange))
			if start > from {
				return min(start, to), nil
			}
		}
		if err != nil {
			return from, cmp.Or(ctx.Err(), fmt.Errorf("cannot read %s/%d at offset %d: %w", r.topic.Name, r.partition, from, err))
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

func (r *Reader) fetchOnce(ctx context.Context, from int64) (*kmsg.FetchResponseTopicPartition, error) {
	if r.leader < 0 {
		return nil, errNoLeader
	}
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = r.partition, from, cmp.Or(r.MaxBytes, fetchBytes)
	fetch := kmsg.NewPtrFetchRequest()
	// Kafka 3.6 and 3.7 give a read from tiered storage only as long as the fetch may wait.
	// MinBytes stays zero, so a local read is answered at once.
	fetch.MaxWaitMillis = int32(min(r.Timeout.Milliseconds(), math.MaxInt32))
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic.Name, TopicID: r.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	if !r.Uncommitted {
		fetch.IsolationLevel = 1
	}
	var request kmsg.Request = fetch
	if r.topic.ID == [16]byte{} {
		request = FetchByName{fetch}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*r.Timeout)
	defer cancel()
	answer, err := r.Client.Broker(int(r.leader)).Request(ctx, request)
	if err != nil {
		return nil, err
	}
	response := answer.(*kmsg.FetchResponse)
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, cmp.Or(kerr.ErrorForCode(response.ErrorCode), errNothingYet)
	}
	partition := &response.Topics[0].Partitions[0]
	if r.Uncommitted {
		partition.AbortedTransactions = nil
	}
	if partition.ErrorCode == kerr.CorruptMessage.Code { // the scanner calls that offset unreadable
		return partition, nil
	}
	return partition, kerr.ErrorForCode(partition.ErrorCode)
}

// FetchByName stops short of version 13, which needs topic ids.
type FetchByName struct{ *kmsg.FetchRequest }

// MaxVersion implements kmsg.Request.
func (FetchByName) MaxVersion() int16 { return 12 }
