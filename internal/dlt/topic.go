package dlt

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
)

// Reading keeps little and allocates much, so the garbage collector would run all the time. Ballast spaces its cycles out
// without changing a setting of the whole process.
const (
	largeTopic   = 100_000
	ballastBytes = 64 << 20
)

// Source gives the same dead letters each time, less those that have been settled since.
type Source interface {
	Each(ctx context.Context, filter Filter, visit func(*Letter) error) error
}

// Topic is a dead-letter topic up to where it ended when it was opened, so that records which fail again do not loop.
type Topic struct {
	Name string
	// LedgerErr says why the ledger could not be read. Everything then looks outstanding.
	LedgerErr error
	// Passed counts the offsets that the latest Each has left behind, out of Size.
	Passed atomic.Int64

	cluster   logs.Cluster
	log       *logs.Topic
	ledger    *ledger.Ledger
	ledgerLog *logs.Topic // nil while there is none
	ledgerEnd int64       // how far it has been read
}

// Open reads a dead-letter topic's ledger and fixes its end.
func Open(ctx context.Context, cluster logs.Cluster, name string) (*Topic, error) {
	log, err := cluster.Topic(ctx, name)
	if errors.Is(err, logs.ErrNoTopic) {
		err = fmt.Errorf("%w: keepup dlt list shows the dead-letter topics", err)
	}
	if err != nil {
		return nil, err
	}
	if ledger.IsTopic(name) {
		return nil, fmt.Errorf("%s is a ledger: give the dead-letter topic that it belongs to", name)
	}
	t := &Topic{Name: name, cluster: cluster, log: log, ledger: ledger.New(log.ID)}
	if err := t.readLedger(ctx); err != nil && !errors.Is(err, logs.ErrNoTopic) {
		t.LedgerErr = err
	}
	if cluster.Measure(ctx, log); log.Err != nil {
		return nil, log.Err
	}
	for number, p := range log.Partitions {
		if log.ID == [16]byte{} && t.ledger.End(int32(number)) > p.Stable {
			t.LedgerErr = fmt.Errorf("the ledger runs past the end of %s, which must have been made again: delete the topic %s", name, ledger.TopicFor(name))
		}
	}
	if t.LedgerErr != nil {
		t.ledger = ledger.New(log.ID)
	}
	return t, ctx.Err()
}

// readLedger reads what has been committed since the last call.
func (t *Topic) readLedger(ctx context.Context) error {
	log, err := t.cluster.Measured(ctx, ledger.TopicFor(t.Name))
	if err == nil && t.ledgerLog != nil && t.ledgerLog.ID != log.ID {
		err = errors.New("it was deleted and made again just now: run the command again")
	}
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	bounds := log.Partitions[ledger.Partition]
	err = t.cluster.Reader(log, ledger.Partition).Each(ctx, max(t.ledgerEnd, bounds.Start), bounds.Stable, func(record *kgo.Record) error {
		entry, err := ledger.Decode(record.Key, record.Value)
		if err != nil {
			return fmt.Errorf("the entry at offset %d of %s: %w", record.Offset, log.Name, err)
		}
		t.ledger.Apply(entry)
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	t.ledgerLog, t.ledgerEnd = log, max(t.ledgerEnd, bounds.Stable)
	return nil
}

// Size is how many offsets it holds.
func (t *Topic) Size() (offsets int64) {
	for _, p := range t.log.Partitions {
		offsets += p.Stable - p.Start
	}
	return offsets
}

// Each visits the dead letters that a filter picks, a partition at a time and in order.
func (t *Topic) Each(ctx context.Context, filter Filter, visit func(*Letter) error) error {
	if t.Size() >= largeTopic {
		defer runtime.KeepAlive(make([]byte, ballastBytes))
	}
	ctx, stop := context.WithCancel(ctx)
	var fetching sync.WaitGroup
	defer fetching.Wait()
	defer stop()

	fetched := make(chan []*kgo.Record, 1)
	var fetchErr error
	fetching.Go(func() {
		defer close(fetched)
		fetchErr = t.fetch(ctx, &filter, fetched)
	})
	var l Letter
	for records := range fetched {
		for i, record := range records {
			l.Record, l.Settled, l.emptyFrom = record, t.ledger.At(record.Partition, record.Offset), record.Offset
			// Covering the markers between transactions keeps the ledger short.
			if i > 0 && record.Attrs.IsTransactional() {
				l.emptyFrom = records[i-1].Offset + 1
			}
			if l.readBytes += sizeOf(record); !filter.picksRecord(&l) {
				continue
			}
			if l.describe(record); !filter.picksFailure(&l) {
				continue
			}
			if err := visit(&l); err != nil {
				return err
			}
		}
	}
	return fetchErr
}

func (t *Topic) fetch(ctx context.Context, filter *Filter, fetched chan<- []*kgo.Record) error {
	var passed int64
	for number, p := range t.log.Partitions {
		partition := int32(number)
		reader := t.cluster.Reader(t.log, partition)
		for from, to := filter.narrow(partition, p.Start, p.Stable); ; {
			if filter.status() == ledger.Outstanding {
				from = t.ledger.NextOutstanding(partition, from, to)
			}
			if from >= to {
				break
			}
			t.Passed.Store(passed + from - p.Start)
			records, next, err := reader.Fetch(ctx, from, to)
			if err != nil {
				return err
			}
			select {
			case fetched <- records:
			case <-ctx.Done():
				return ctx.Err()
			}
			from = next
		}
		passed += p.Stable - p.Start
	}
	return nil
}
