package dlt

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
)

// Source gives the same dead letters each time, less those that have been settled since.
type Source interface {
	Each(ctx context.Context, filter Filter, visit func(*Letter) error, unreadable func(Unreadable) error) error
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
	epochs    []*logs.Epochs // by partition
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
	for number := range log.Partitions {
		t.epochs = append(t.epochs, cluster.Epochs(log, int32(number)))
	}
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
		return t.apply(ctx, entry)
	})
	if err != nil {
		return fmt.Errorf("cannot read the ledger: %w", err)
	}
	t.ledgerLog, t.ledgerEnd = log, max(t.ledgerEnd, bounds.Stable)
	return nil
}

// apply adds an entry to the ledger, less the offsets that a truncation has given to later dead letters.
func (t *Topic) apply(ctx context.Context, entry *ledger.Entry) error {
	if !t.ledger.Concerns(entry) {
		return nil
	}
	for _, epochs := range t.epochs {
		if err := epochs.Clip(ctx, entry); err != nil {
			return err
		}
	}
	t.ledger.Apply(entry)
	return nil
}

// Size is how many offsets it holds.
func (t *Topic) Size() (offsets int64) {
	for _, p := range t.log.Partitions {
		offsets += p.Stable - p.Start
	}
	return offsets
}

// cover adds a dead letter to a ledger entry.
func (t *Topic) cover(entry *ledger.Entry, l *Letter) {
	entry.Add(l.Partition, l.emptyFrom, l.Offset)
	// The letter's own epoch is the later one if the leader has changed since the topic was opened.
	entry.NoteEpoch(l.Partition, max(l.LeaderEpoch, t.log.Partitions[l.Partition].Epoch))
}
