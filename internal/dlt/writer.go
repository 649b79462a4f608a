package dlt

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// tidyTimeout is short, as the broker ends every transaction in the end by itself.
	tidyTimeout = 5 * time.Second
	markerPause = 10 * time.Millisecond
)

// ErrOvertaken says that another run has written to the ledger, or fenced this one.
var ErrOvertaken = errors.New("another replay or discard of this topic has taken over")

// writer sends batches with their ledger entries. It is of no use after an error.
type writer struct {
	writerSettings
	topic  *Topic
	client *kgo.Client
	// next is the ledger's offset below which this run has seen everything.
	next int64
	// markerDue says that the record at next is the marker of this run's last transaction.
	markerDue bool
	committed int64 // the ledger's offset after this run's last committed entry

	taken atomic.Int64 // records of the batch in hand that a broker has acknowledged

	mu      sync.Mutex
	refused *kgo.Record // the first that failed
	refusal error
}

func (w *writer) write(ctx context.Context, b *batch) error {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	w.taken.Store(0)
	if w.transactionalID == "" {
		return w.writePlainly(ctx, b)
	}
	return w.writeAtomically(ctx, b)
}

// writePlainly sends the entry last, so that a crash repeats records and loses none.
func (w *writer) writePlainly(ctx context.Context, b *batch) error {
	var offset int64
	err := w.sendRecords(ctx, b)
	if err == nil {
		offset, err = w.sendEntry(ctx, b.entry)
	}
	if err != nil {
		return w.warnOfRepeats(w.explain(b, err), "The destination took %s that the ledger does not cover, which the next run sends again")
	}
	b.settled = true
	return w.explain(b, w.checkAlone(ctx, offset))
}

// writeAtomically sends the entry first. A run that is overtaken, or may not write to the ledger,
// then stops before it gives anything to consumers that read uncommitted records.
func (w *writer) writeAtomically(ctx context.Context, b *batch) error {
	if err := w.fillTransaction(ctx, b); err != nil {
		err = w.explain(b, err)
		w.abort()
		return w.warnOfRepeats(err, "This run aborted %s, which consumers that read uncommitted records get all the same")
	}
	if err := w.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		w.abort()
		return fmt.Errorf("%w\nOnly the ledger knows whether the last %s went through, and the next run goes by it",
			w.explain(b, err), show.Count(len(b.records), "record"))
	}
	b.settled, w.markerDue, w.committed = true, true, w.next
	return nil
}

func (w *writer) fillTransaction(ctx context.Context, b *batch) error {
	if err := w.client.BeginTransaction(); err != nil {
		return err
	}
	offset, err := w.sendEntry(ctx, b.entry)
	if err != nil {
		return err
	}
	if err := w.checkAlone(ctx, offset); err != nil {
		return err
	}
	return w.sendRecords(ctx, b)
}

func (w *writer) warnOfRepeats(err error, format string) error {
	if taken := w.taken.Load(); taken > 0 {
		return fmt.Errorf("%w\n%s", err, fmt.Sprintf(format, show.Count(taken, "record")))
	}
	return err
}

// close waits a moment for the last commit to show, which Kafka confirms first, so that the next command sees it.
func (w *writer) close() {
	defer w.client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	for w.committed > 0 {
		log, err := w.topic.cluster.Measured(ctx, w.topic.ledgerLog.Name)
		if err != nil || log.Partitions[ledger.Partition].Stable >= w.committed || sleep(ctx, markerPause) != nil {
			return
		}
	}
}

// abort frees the destination's read-committed consumers sooner than the time-out would.
func (w *writer) abort() {
	ctx, cancel := context.WithTimeout(context.Background(), tidyTimeout)
	defer cancel()
	if w.client.AbortBufferedRecords(ctx) == nil {
		_ = w.client.EndTransaction(ctx, kgo.TryAbort)
	}
}

func (w *writer) sendRecords(ctx context.Context, b *batch) error {
	var pending int64
	answered := func(record *kgo.Record, err error) {
		if w.noteRefusal(record, err); err == nil {
			w.taken.Add(1)
		}
	}
	for i := range b.records {
		record := &b.records[i].Record
		// The client's limit on a batch is lifted for an oversized record, so the others are kept within it here.
		if w.oversized() {
			if pending += sizeOf(record); pending > w.messageBytes {
				if err := w.flush(ctx); err != nil {
					return err
				}
				pending = sizeOf(record)
			}
		}
		w.client.Produce(ctx, record, answered)
	}
	return w.flush(ctx)
}

func (w *writer) sendEntry(ctx context.Context, entry *ledger.Entry) (offset int64, err error) {
	entry.Time = time.Now().UTC().Truncate(time.Millisecond)
	key, value, err := entry.Encode(rand.Text())
	if err != nil {
		return 0, err
	}
	record := &kgo.Record{Topic: w.topic.ledgerLog.Name, Partition: ledger.Partition, Key: key, Value: value}
	w.client.Produce(ctx, record, w.noteRefusal)
	if err := w.flush(ctx); err != nil {
		return 0, err
	}
	return record.Offset, nil
}

func (w *writer) noteRefusal(record *kgo.Record, err error) {
	if err == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refusal == nil {
		w.refused, w.refusal = record, err
	}
}

func (w *writer) flush(ctx context.Context) error {
	if err := w.client.Flush(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refusal
}

// checkAlone fails if another run's entry, even an uncommitted one, lies between the last that this run saw and its new one.
// Fencing does not cover a discard, a run without transactions, or one under another id.
func (w *writer) checkAlone(ctx context.Context, offset int64) error {
	from := w.next
	if w.next = offset + 1; w.markerDue {
		from++
	}
	if !w.guarded || from >= offset {
		return nil
	}
	reader := w.topic.cluster.Reader(w.topic.ledgerLog, ledger.Partition)
	reader.Uncommitted = true
	if w.markerDue {
		from-- // the other's entry may have come before the marker
	}
	return reader.Each(ctx, from, offset, func(*kgo.Record) error { return ErrOvertaken })
}

func (w *writer) explain(b *batch, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil || errors.Is(err, ErrOvertaken):
		return err
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch), errors.Is(err, kerr.InvalidTxnState),
		errors.Is(err, kerr.TransactionAbortable), errors.Is(err, kerr.ConcurrentTransactions):
		return fmt.Errorf("%w, or a transaction took over %s", ErrOvertaken, transactionTimeout)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the brokers did not take a batch within %s: check them, or send less at a time with --rate", transactionTimeout)
	case w.refused == nil || !errors.Is(err, w.refusal):
		return err
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return &logs.DeniedError{Operation: "Write", Topic: w.refused.Topic}
	}
	for i := range b.records {
		if r := &b.records[i]; &r.Record == w.refused && errors.Is(err, kerr.MessageTooLarge) {
			return fmt.Errorf("%s refuses a record as too large: raise its max.message.bytes, or repair or discard the dead letter at --offsets %d:%d",
				r.Topic, r.partition, r.offset)
		}
	}
	return fmt.Errorf("%s refuses a record: %w", w.refused.Topic, err)
}
