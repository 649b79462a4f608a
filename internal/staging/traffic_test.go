package staging

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

const (
	trafficTick = 700 * time.Millisecond
	recordBytes = 135 // in the log, with its key and its share of a batch's header
	hotKey      = "tenant-acme"
)

var ordinary = bytes.Repeat([]byte("x"), 100)

// stream is the input of one partition. Rates are in records a second.
type stream struct {
	diagnose.Partition
	rate    float64
	hotRate float64 // of hotKey, on top of rate
}

// traffic is a run's input: random arrivals, at a pace that drifts by about a tenth.
type traffic struct {
	producer *kgo.Client
	random   *rand.Rand

	mu           sync.Mutex
	streams      []*stream
	factor       float64       // of every rate
	invalidShare float64       // of the records
	backdate     time.Duration // of their timestamps
}

func (tr *traffic) change(change func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	change()
}

// flow produces from a time on, until ctx ends.
func (tr *traffic) flow(ctx context.Context, from time.Time) {
	drift := 0.0
	for sleep(ctx, trafficTick) {
		now := time.Now()
		drift = 0.98*drift + 0.02*tr.random.NormFloat64()
		for _, record := range tr.arrivals(from, now, math.Exp(drift)) {
			tr.producer.TryProduce(ctx, record, nil) // fails only for a partition that is offline or new
		}
		from = now
	}
}

// arrivals returns the records of a span of time.
func (tr *traffic) arrivals(from, to time.Time, pace float64) (records []*kgo.Record) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, s := range tr.streams {
		rate := s.rate + s.hotRate
		gap := func() float64 { return tr.random.ExpFloat64() / (rate * tr.factor * pace) }
		for at := gap(); at < to.Sub(from).Seconds(); at += gap() {
			record := newRecord(s.Partition, fmt.Sprint("user-", s.Number, "-", tr.random.IntN(500)), ordinary)
			record.Timestamp = from.Add(seconds(at) - tr.backdate)
			if tr.random.Float64() < s.hotRate/rate {
				record.Key = []byte(hotKey)
			}
			if tr.random.Float64() < tr.invalidShare {
				record.Value = []byte(invalid)
			}
			records = append(records, record)
		}
	}
	return records
}

func newRecord(p diagnose.Partition, key string, value []byte) *kgo.Record {
	return &kgo.Record{Topic: p.Topic, Partition: p.Number, Key: []byte(key), Value: value}
}
