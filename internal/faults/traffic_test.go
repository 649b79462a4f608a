//go:build linux

package faults_test

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// traffic writes to every partition, commits for the groups that keep up, and notes what Kafka has acknowledged.
type traffic struct {
	kafka *testbed.Cluster
	stop  func()

	mu    sync.Mutex
	facts []fact
}

// fact says that by a time the logs had reached these ends, and the healthy group had committed them.
type fact struct {
	by   time.Time
	ends kadm.Offsets
}

// start takes each group that keeps up with its topic.
func (tr *traffic) start(ctx context.Context, readers map[string]string) {
	ctx, cancel := context.WithCancel(ctx)
	client := tr.kafka.Producer()
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			tr.round(ctx, client, readers)
			time.Sleep(interval / 2)
		}
	})
	tr.stop = sync.OnceFunc(func() {
		cancel()
		client.Close()
		running.Wait()
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.facts = nil // a topic may now be deleted
	})
}

// round notes nothing after an error, which the faults are bound to cause.
func (tr *traffic) round(ctx context.Context, client *kgo.Client, readers map[string]string) {
	records := slices.Concat(oneEach(orders, time.Now()), oneEach(events, time.Now()))
	if client.ProduceSync(ctx, records...).FirstErr() != nil {
		return
	}
	var ends kadm.Offsets
	for _, r := range records {
		ends.AddOffset(r.Topic, r.Partition, r.Offset+1, -1)
	}
	for group, topic := range readers {
		if kadm.NewClient(client).CommitAllOffsets(ctx, group, kadm.Offsets{topic: ends[topic]}) != nil {
			return
		}
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.facts = append(tr.facts, fact{time.Now(), ends})
}

func oneEach(topic string, at time.Time) (records []*kgo.Record) {
	for partition := range int32(partitions) {
		records = append(records, testbed.Records(topic, partition, 1, at)...)
	}
	return records
}

// reached returns the offset that a partition had certainly reached before a time, and that of the round before.
func (tr *traffic) reached(before time.Time, topic string, partition int32) (latest, previous int64) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for _, f := range tr.facts {
		if f.by.Before(before) {
			latest, previous = f.ends[topic][partition].At, latest
		}
	}
	return latest, previous
}
