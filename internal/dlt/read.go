package dlt

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/records"
)

// Reading keeps little and allocates much, so the garbage collector would run all the time. Ballast spaces its cycles out
// without changing a setting of the whole process.
const (
	largeTopic   = 100_000
	ballastBytes = 64 << 20
)

// chunkBytes is about how much is decoded while the chunk before it is visited.
const chunkBytes = 1 << 20

// chunk is records at neighbouring offsets of one partition, and then the unreadable batch that follows them, if any.
type chunk struct {
	partition  int32
	records    []*kgo.Record
	bytes      int64
	unreadable *records.Unreadable
}

// Each visits the dead letters that a filter picks, a partition at a time and in order.
// It gives unreadable every batch that might hold some, and cannot be read.
func (t *Topic) Each(ctx context.Context, filter Filter, visit func(*Letter) error, unreadable func(Unreadable) error) error {
	if t.Size() >= largeTopic {
		defer runtime.KeepAlive(make([]byte, ballastBytes))
	}
	ctx, stop := context.WithCancel(ctx)
	var fetching sync.WaitGroup
	defer fetching.Wait()
	defer stop()

	chunks := make(chan chunk)
	var fetchErr error
	fetching.Go(func() {
		defer close(chunks)
		fetchErr = t.fetch(ctx, &filter, chunks)
	})
	var l Letter
	visit = t.onlyWithKey(ctx, &filter, visit)
	for c := range chunks {
		if err := t.visitRecords(c.records, &filter, &l, visit); err != nil {
			return err
		}
		if c.unreadable == nil {
			continue
		}
		for _, part := range t.unreadableParts(&filter, c.partition, c.unreadable) {
			if err := unreadable(part); err != nil {
				return err
			}
		}
	}
	return fetchErr
}

// onlyWithKey passes on the dead letters that have the filter's key. It is the last test, as it may have to fetch a record.
func (t *Topic) onlyWithKey(ctx context.Context, filter *Filter, visit func(*Letter) error) func(*Letter) error {
	origins := t.Origins()
	origins.AllowNewer = filter.allowNewerOrigin
	return func(l *Letter) error {
		picked, err := filter.picksKey(ctx, l, origins)
		if !picked {
			return err
		}
		return visit(l)
	}
}

func (t *Topic) visitRecords(neighbours []*kgo.Record, filter *Filter, l *Letter, visit func(*Letter) error) error {
	for i, record := range neighbours {
		l.Record = record
		l.Settled = t.ledger.At(record.Partition, record.Offset)
		l.readBytes += sizeOf(record)
		l.emptyFrom = record.Offset
		// Covering the markers between transactions keeps the ledger short.
		if i > 0 && record.Attrs.IsTransactional() {
			l.emptyFrom = neighbours[i-1].Offset + 1
		}
		if !filter.picksRecord(l) {
			continue
		}
		l.describe(record)
		if !filter.picksFailure(l) {
			continue
		}
		if err := visit(l); err != nil {
			return err
		}
	}
	return nil
}

func (t *Topic) fetch(ctx context.Context, filter *Filter, chunks chan<- chunk) error {
	var passed int64
	reader := t.cluster.Reader(t.log, 0)
	for number, p := range t.log.Partitions {
		partition := int32(number)
		reader.MoveTo(t.log, partition)
		from, to := filter.narrow(partition, p.Start, p.Stable)
		for {
			if filter.status() == ledger.Outstanding {
				from = t.ledger.NextOutstanding(partition, from, to)
			}
			if from >= to {
				break
			}
			t.Passed.Store(passed + from - p.Start)
			next, err := fetchChunks(ctx, reader, partition, from, to, chunks)
			if err != nil {
				return err
			}
			from = next
		}
		passed += p.Stable - p.Start
	}
	return nil
}

// fetchChunks sends the records of one fetch, and returns the offset to go on from.
func fetchChunks(ctx context.Context, reader *logs.Reader, partition int32, from, to int64, chunks chan<- chunk) (int64, error) {
	c := chunk{partition: partition}
	send := func() {
		select {
		case chunks <- c:
		case <-ctx.Done():
		}
		c = chunk{partition: partition}
	}
	next, err := reader.Fetch(ctx, from, to, func(record *kgo.Record) bool {
		c.records = append(c.records, record)
		c.bytes += sizeOf(record)
		if c.bytes < chunkBytes {
			return true
		}
		send()
		return ctx.Err() == nil
	})
	c.unreadable, _ = errors.AsType[*records.Unreadable](err)
	if err != nil && c.unreadable == nil {
		return from, err
	}
	send()
	return next, ctx.Err()
}
