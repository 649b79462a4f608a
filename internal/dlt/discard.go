package dlt

import (
	"context"
	"sync/atomic"

	"github.com/keepup-kafka/keepup/internal/ledger"
)

// discardRecords is the most places that one ledger entry of a discard lists.
const discardRecords = 20_000

// Discard marks the outstanding dead letters that a filter picks as dealt with, and adds to done as it goes.
// It needs no transaction, as it writes nothing else.
func (t *Topic) Discard(ctx context.Context, connect Connect, filter Filter, by, reason string, done *atomic.Int64) error {
	if err := t.CheckLedger(ctx); err != nil {
		return err
	}
	w, err := t.openWriter(ctx, connect, writerSettings{messageBytes: usualMessageBytes})
	if err != nil {
		return err
	}
	defer w.close()

	settlement := ledger.Settlement{Status: ledger.Discarded, By: by, Reason: reason}
	entry := ledger.NewEntry(t.log.ID, settlement)
	write := func() error {
		if err := w.write(context.WithoutCancel(ctx), &batch{entry: entry}); err != nil {
			return err
		}
		done.Add(int64(entry.Records))
		entry = ledger.NewEntry(t.log.ID, settlement)
		return nil
	}
	filter.Status = ledger.Outstanding
	writeIfFull := func() error {
		if entry.Records < discardRecords {
			return nil
		}
		return write()
	}
	err = t.Each(ctx, filter, func(l *Letter) error {
		t.cover(entry, l)
		return writeIfFull()
	}, func(batch Unreadable) error {
		if batch.Counted {
			entry.AddSpan(batch.partition, batch.span, int(batch.Records))
			entry.NoteEpoch(batch.partition, t.log.Partitions[batch.partition].Epoch)
		}
		return writeIfFull()
	})
	if err == nil && entry.Records > 0 {
		err = write()
	}
	return err
}
