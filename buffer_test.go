package keepup_test

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// sendLarge produces values that compress to next to nothing, so that one fetch inflates far past its size.
func (s *stage) sendLarge(partition int32, size int, keys ...string) {
	var records []*kgo.Record
	value := make([]byte, size)
	for _, key := range keys {
		records = append(records, &kgo.Record{Topic: s.topic, Partition: partition, Key: []byte(key), Value: value})
	}
	producer := s.Producer(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	if err := producer.ProduceSync(s.t.Context(), records...).FirstErr(); err != nil {
		s.t.Fatal(err)
	}
}

func TestFullPartitionsKeepToTheirBytesAndStarveNoOther(t *testing.T) {
	const limit = 1 << 20
	s := newStage(t, 3)
	s.sendLarge(0, 10_000, cycle(600, 1)...)
	s.sendLarge(1, 10_000, cycle(600, 1)...)
	gate := newGate(t)
	var running atomic.Pointer[member]
	route := s.route(func(ctx context.Context, m message) error {
		if member := running.Load(); member != nil {
			var bytes int64
			for _, p := range member.Health().Partitions {
				bytes += p.BufferedBytes
			}
			if bytes > limit {
				t.Errorf("%d bytes are buffered", bytes)
			}
		}
		return gate.holding(func(m message) bool { return m.Partition < 2 })(ctx, m)
	})
	route.Timeout = 2 * testbed.Patience
	config := s.config(route)
	config.Buffer.MaxBytes = limit
	m := s.run(config)
	running.Store(m)
	s.awaitJournal(2, 0)

	s.sendLarge(2, 10_000, cycle(300, 7)...)
	s.awaitCommits(0, 0, 300)
	gate.open()
	s.expectEachOnceInOrder(600, 600, 300)
	if changes := eventsOf[keepup.RebalanceEvent](m); len(changes) != 1 {
		t.Errorf("the member did not stay in its group: %v", changes)
	}
}

func TestFullBufferStopsFetching(t *testing.T) {
	s := newStage(t, 2)
	config := s.config(s.route(nil))
	config.Buffer.MaxRecords = 20
	m := s.run(config)
	_ = m.Pause()
	s.send(0, cycle(10, 10)...)
	full := func(h keepup.Health) bool { return len(h.Partitions) == 2 && h.Partitions[0].BufferedRecords == 10 }
	m.awaitHealth("a full share", full)

	s.send(0, cycle(500, 10)...)
	for want := 1; want <= 3; want++ { // each of these shows a poll that came after
		s.send(1, "a")
		m.awaitHealth("no more than its share", func(h keepup.Health) bool { return full(h) && h.Partitions[1].BufferedRecords == want })
	}
	_ = m.Resume()
	s.expectEachOnceInOrder(510, 3)
}

func TestStragglersDoNotKeepTheirFetchesAlive(t *testing.T) {
	const size, batches, perBatch = 50_000, 200, 19
	s := newStage(t, 1)
	s.sendLarge(0, size, slices.Repeat(append(cycle(perBatch-1, perBatch), "held"), batches)...)
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before, gate := heap(), newGate(t)
	config := s.config(keepup.Route{Topic: s.topic, Timeout: 2 * testbed.Patience,
		Handler: keepup.Each(keepup.Raw, gate.holding(func(m message) bool { return string(m.Key) == "held" }))})
	config.Buffer.MaxBytes = 32 << 20
	config.Client = append(config.Client, kgo.FetchMaxPartitionBytes(1)) // one batch a fetch
	s.run(config)

	s.awaitNote(func(n *wire.Note) bool { return n.DoneCount == (batches-1)*(perBatch-1) })
	if grown := int64(heap() - before); grown > 2*config.Buffer.MaxBytes {
		t.Errorf("%d held records of %d bytes keep %d MB alive", batches, size, grown>>20)
	}
}
