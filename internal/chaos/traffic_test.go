//go:build unix

package chaos_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// The first byte of a record's value tells the handler what to do with it.
const (
	ordinary        = 'o'
	slow            = 's' // others overtake it, so commits carry work done out of order
	failsOnce       = 'r'
	poisonError     = 'E'
	poisonPermanent = 'X'
	poisonPanic     = 'P'
)

var poisons = []byte{poisonError, poisonPermanent, poisonPanic}

func isPoison(value []byte) bool {
	return value[0] == poisonError || value[0] == poisonPermanent || value[0] == poisonPanic
}

const (
	partitions = 12
	keys       = 1000
)

// mix chooses what the next record does.
type mix func(*rand.Rand) byte

func allOrdinary(*rand.Rand) byte { return ordinary }

// troubled keeps retries and dead letters in flight, for every other fault to interrupt.
func troubled(random *rand.Rand) byte {
	switch n := random.IntN(2000); {
	case n < 1:
		return poisons[random.IntN(len(poisons))]
	case n < 10:
		return slow
	case n < 20:
		return failsOnce
	default:
		return ordinary
	}
}

// traffic writes keyed records to a new topic.
type traffic struct {
	t        *testing.T
	kafka    *testbed.Cluster
	topic    string
	producer *kgo.Client
	stopFlow func()
	acked    atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
	sent   int
}

func newTraffic(t *testing.T, kafka *testbed.Cluster, seed uint64) *traffic {
	return &traffic{
		t: t, kafka: kafka, topic: kafka.Topic(partitions), stopFlow: func() {},
		producer: kafka.Client(kgo.ProducerLinger(0)), random: rand.New(rand.NewPCG(seed, 1)),
	}
}

// send writes n records, and does not wait for the broker.
func (tr *traffic) send(n int, choose mix) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for range n {
		tr.sent++
		// Low keys are the busier, so that some always have a queue.
		key := fmt.Append(nil, "key-", tr.random.IntN(1+tr.random.IntN(keys)))
		value := fmt.Appendf(nil, "%c%099d", choose(tr.random), tr.sent)
		tr.producer.Produce(tr.t.Context(), &kgo.Record{Topic: tr.topic, Key: key, Value: value}, func(_ *kgo.Record, err error) {
			if err == nil {
				tr.acked.Add(1)
			}
		})
	}
}

// flow sends at a steady rate until finish.
func (tr *traffic) flow(perSecond int, choose mix) {
	ctx, cancel := context.WithCancel(tr.t.Context())
	var flowing sync.WaitGroup
	flowing.Go(func() {
		for began, sent := time.Now(), 0; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			due := int(time.Since(began).Seconds() * float64(perSecond))
			tr.send(due-sent, choose)
			sent = due
		}
	})
	tr.stopFlow = func() { cancel(); flowing.Wait() }
	tr.t.Cleanup(tr.stopFlow)
}

// awaitAcks waits for as many acknowledgements as records have been sent by now.
// The client's Flush would also wait for all that flows in meanwhile.
func (tr *traffic) awaitAcks() {
	tr.t.Helper()
	tr.mu.Lock()
	sent := int64(tr.sent)
	tr.mu.Unlock()
	testbed.Eventually(tr.t, func() error {
		if acked := tr.acked.Load(); acked < sent {
			return fmt.Errorf("%d of %d records are acknowledged", acked, sent)
		}
		return nil
	})
}

// finish ends the traffic and reads it back from the topic.
func (tr *traffic) finish() []chaos.Record {
	tr.t.Helper()
	tr.stopFlow()
	tr.awaitAcks()
	var source []chaos.Record
	testbed.Eventually(tr.t, func() (err error) {
		ctx, cancel := context.WithTimeout(tr.t.Context(), testbed.Patience)
		defer cancel()
		source, err = chaos.ReadSource(ctx, tr.kafka.Brokers, tr.topic, isPoison)
		return err
	})
	if len(source) != tr.sent {
		tr.t.Fatalf("%d records were sent, and the topic holds %d", tr.sent, len(source))
	}
	return source
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
