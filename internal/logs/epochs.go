package logs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/records"
)

// unlimited is the end of an epoch that has not ended, or whose end cannot be told.
const unlimited = math.MaxInt64

// clockSlack is how far a producer's clock may be ahead of the one that dated a ledger entry.
const clockSlack = 2 * time.Second

// searchedOffsets bounds the markers and unreadable batches that are passed to find an epoch's first record.
const searchedOffsets = 100

// Epochs tells which offsets of one partition have been given out again after a truncation.
//
// A log is truncated only when its leader changes, and each change begins a new leader epoch. So the
// offsets that were seen up to some epoch still hold the same records as far as that epoch now ends.
// Epochs asks the broker only what it must, and only once. One goroutine may use it at a time.
type Epochs struct {
	cluster   Cluster
	topic     *Topic
	partition int32

	ends       map[int32]epochEnd
	firstTimes map[int64]time.Time // by the offset at which an epoch begins
}

// epochEnd is the latest epoch up to the one that was asked about, and the offset after its last.
type epochEnd struct {
	epoch  int32
	offset int64
}

// Epochs answers for a partition as it was when the topic was described.
func (c Cluster) Epochs(topic *Topic, partition int32) *Epochs {
	return &Epochs{cluster: c, topic: topic, partition: partition, ends: map[int32]epochEnd{}, firstTimes: map[int64]time.Time{}}
}

// Current is the partition's leader epoch.
func (e *Epochs) Current() int32 { return e.topic.Partitions[e.partition].Epoch }

// Intact returns how many of the offsets below an end, which were seen in an epoch, still mean the same records.
func (e *Epochs) Intact(ctx context.Context, seenIn int32, end int64) (int64, error) {
	if seenIn < 0 || seenIn >= e.Current() {
		return end, nil
	}
	// Epochs end in order. This spares a request for each epoch of a ledger's long past.
	for epoch, known := range e.ends {
		if epoch <= seenIn && known.offset >= end {
			return end, nil
		}
	}
	found, err := e.endOf(ctx, seenIn)
	return min(end, found.offset), err
}

// Clip takes out of a ledger entry the offsets of this partition that have been given out again since it was written.
func (e *Epochs) Clip(ctx context.Context, entry *ledger.Entry) error {
	end := entry.End(e.partition)
	if end == 0 || e.Current() <= 0 {
		return nil
	}
	var intact int64
	var err error
	if seenIn, recorded := entry.LeaderEpochs[e.partition]; recorded {
		intact, err = e.Intact(ctx, seenIn, end)
	} else {
		intact, err = e.intactSince(ctx, entry.Time, end)
	}
	if err != nil {
		return err
	}
	entry.Clip(e.partition, intact)
	return nil
}

// intactSince is Intact for offsets that were seen at a known time, in an unknown epoch. It goes back through the
// epochs that began later. A late timestamp anywhere but at the start of an epoch is only a wrong clock.
func (e *Epochs) intactSince(ctx context.Context, seenAt time.Time, end int64) (int64, error) {
	overhangs, err := e.passesTheLog(ctx, end)
	if err != nil {
		return 0, err
	}
	intact := end
	later := int64(unlimited)
	for epoch := e.Current(); epoch > 0; {
		before, err := e.endOf(ctx, epoch-1)
		if err != nil {
			return 0, err
		}
		start := before.offset
		if start >= later {
			break // the log holds nothing earlier
		}
		if start < intact {
			if !overhangs {
				began, err := e.firstTime(ctx, start)
				if err != nil {
					return 0, err
				}
				if !began.After(seenAt.Add(clockSlack)) {
					break
				}
			}
			intact = start
			overhangs = false // it proves only that the latest epoch is later
		}
		epoch = before.epoch
		later = start
	}
	return intact, nil
}

// passesTheLog reports whether offsets were seen that the log does not hold yet, which only a truncation explains.
func (e *Epochs) passesTheLog(ctx context.Context, end int64) (bool, error) {
	if known, asked := e.ends[e.Current()]; asked && known.offset < end {
		delete(e.ends, e.Current()) // the log may have grown
	}
	found, err := e.endOf(ctx, e.Current())
	return found.offset < end, err
}

// firstTime returns the timestamp of the first record from an offset on, or the zero time if there is none.
func (e *Epochs) firstTime(ctx context.Context, offset int64) (time.Time, error) {
	if known, asked := e.firstTimes[offset]; asked {
		return known, nil
	}
	reader := e.cluster.Reader(e.topic, e.partition)
	reader.Uncommitted = true
	reader.MaxBytes = 1
	var first time.Time
	end := min(e.ends[e.Current()].offset, offset+searchedOffsets)
	for from := offset; from < end && first.IsZero(); {
		next, err := reader.FetchEnvelopes(ctx, from, end, records.Parts{}, func(record records.Envelope, _ int) bool {
			first = time.UnixMilli(record.TimestampMillis)
			return false
		})
		if _, unreadable := errors.AsType[*records.Unreadable](err); err != nil && !unreadable {
			return time.Time{}, err
		}
		from = next
	}
	if !first.IsZero() {
		e.firstTimes[offset] = first
	}
	return first, nil
}

func (e *Epochs) endOf(ctx context.Context, epoch int32) (epochEnd, error) {
	if known, asked := e.ends[epoch]; asked {
		return known, nil
	}
	wanted := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	wanted.Partition = e.partition
	wanted.LeaderEpoch = epoch
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1 // a consumer
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: e.topic.Name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{wanted}}}
	ctx, cancel := context.WithTimeout(ctx, 2*e.cluster.Timeout)
	defer cancel()
	response, err := request.RequestWith(ctx, e.cluster.Client)
	if err == nil && (len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0) {
		err = errors.New("the broker left it out of its answer")
	}
	found := epochEnd{offset: unlimited}
	if err == nil {
		answer := response.Topics[0].Partitions[0]
		err = kerr.ErrorForCode(answer.ErrorCode)
		if err == nil && answer.EndOffset >= 0 {
			found = epochEnd{min(answer.LeaderEpoch, epoch), answer.EndOffset}
		}
	}
	// Before Kafka 2.3 only brokers may ask. Java's consumer then takes the log to be intact too.
	if err != nil && !errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return found, fmt.Errorf("cannot tell whether %s/%d was truncated: %w", e.topic.Name, e.partition, err)
	}
	e.ends[epoch] = found
	return found, nil
}
