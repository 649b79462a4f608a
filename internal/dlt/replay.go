package dlt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// One ledger entry, and so one transaction, ends at any of these. That bounds the memory,
// the size of the entry, and what a consumer that reads uncommitted records can get twice.
const (
	batchRecords   = 1000
	batchReadBytes = 16 << 20
	// Under a rate limit, a batch is this long a share of it.
	batchTime = 250 * time.Millisecond
)

// batch is the records that one ledger entry covers.
type batch struct {
	entry     *ledger.Entry
	records   []outgoing
	readBytes int64 // of its first letter
	settled   bool  // the ledger has its entry, whatever failed after that
}

type outgoing struct {
	kgo.Record
	// The dead letter's place, to name it if Kafka refuses it.
	partition int32
	offset    int64
}

// Execute replays, and adds to done as it goes. When ctx ends it finishes the batch in hand.
// Whatever the error, the ledger covers nothing that was not replayed, and another run does the rest.
func (p *Plan) Execute(ctx context.Context, connect Connect, done *atomic.Int64) error {
	if len(p.Refusals) > 0 {
		return errors.New("the replay is refused")
	}
	if p.Records == 0 {
		return nil
	}
	settings := writerSettings{messageBytes: usualMessageBytes, guarded: true}
	if !p.options.AtLeastOnce {
		settings.transactionalID = cmp.Or(p.options.TransactionalID, ledger.TopicFor(p.Topic))
	}
	for _, d := range p.Destinations {
		settings.messageBytes, settings.largest = min(settings.messageBytes, d.messageBytes), max(settings.largest, d.largest)
	}
	w, err := p.topic.openWriter(ctx, connect, settings)
	if err != nil {
		return err
	}
	defer w.close()
	// With no transaction to take records back, an empty entry first proves that the ledger can be written.
	if p.options.AtLeastOnce {
		if err := w.write(context.WithoutCancel(ctx), &batch{entry: p.newEntry()}); err != nil {
			return err
		}
	}

	ctx, stop := context.WithCancel(ctx)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	batches := make(chan *batch)
	var readErr error
	reading.Go(func() {
		defer close(batches)
		readErr = p.fillBatches(ctx, batches)
	})
	due := time.Now()
	for b := range batches {
		if err := sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		if p.options.Rate > 0 {
			due = time.Now().Add(time.Duration(float64(len(b.records)) / p.options.Rate * float64(time.Second)))
		}
		err := w.write(context.WithoutCancel(ctx), b)
		if b.settled {
			done.Add(int64(len(b.records)))
		}
		if err != nil {
			return err
		}
	}
	return readErr
}

func (p *Plan) newEntry() *ledger.Entry {
	return ledger.NewEntry(p.topic.log.ID, ledger.Settlement{Status: ledger.Replayed, By: p.options.By})
}

func (p *Plan) fillBatches(ctx context.Context, batches chan<- *batch) error {
	size := int(min(batchRecords, p.Records))
	if p.options.Rate > 0 {
		size = int(max(1, min(float64(size), p.options.Rate*batchTime.Seconds())))
	}
	var b *batch
	var absent Absences
	send := func() error {
		select {
		case batches <- b:
			b = nil
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := p.source.Each(ctx, p.options.Filter, func(l *Letter) error {
		absence, err := p.origins.Complete(ctx, l)
		if err != nil {
			return err
		}
		if absence != nil && !absence.Copied {
			absent.Add(absence)
			return nil
		}
		d := p.byName[p.destinationOf(l)]
		if d == nil {
			return nil
		}
		out := p.replayOf(l, d)
		// One that may be too large goes alone, so that its refusal aborts no others.
		alone := sizeOf(&out.Record) > d.messageBytes
		if alone && b != nil {
			if err := send(); err != nil {
				return err
			}
		}
		if b == nil {
			b = &batch{entry: p.newEntry(), records: make([]outgoing, 0, size), readBytes: l.readBytes}
		}
		p.topic.cover(b.entry, l)
		b.records = append(b.records, out)
		if alone || len(b.records) == size || l.readBytes-b.readBytes >= batchReadBytes {
			return send()
		}
		return nil
	}, func(Unreadable) error { return nil }) // the plan has named them
	if err == nil && b != nil {
		err = send()
	}
	if err == nil { // more records may have left their origin since the plan was made
		p.NoRecord = absent.Missing.Total()
		p.NoRecordReasons = absent.Missing.Top()
	}
	return err
}

// replayOf leaves the timestamp for the client to set. The old one would show as lag, and might be past retention.
func (p *Plan) replayOf(l *Letter, d *Destination) outgoing {
	replay := wire.Replay{Topic: d.Topic, Group: p.groupFor(l, d), Origin: p.identityOf(l), Count: l.About.Replays + 1}
	return outgoing{
		Record: kgo.Record{
			Topic: d.Topic, Partition: p.partitionFor(l, d), Key: l.Key, Value: l.Value,
			Headers: wire.AppendReplay(l.OwnHeaders(slices.Clip(l.Headers)[:0]), replay), // in place: the letter is done with
		},
		partition: l.Partition, offset: l.Offset,
	}
}

// identityOf is where the record was first written or, if that cannot be known, where its dead letter is.
func (p *Plan) identityOf(l *Letter) wire.Origin {
	about := &l.About
	if about.Origin != (wire.Origin{}) {
		return about.Origin
	}
	if source := p.topics[about.Topic]; source != nil && source.Err == nil && about.Partition >= 0 && about.Offset >= 0 {
		return wire.Origin{TopicID: source.ID, Partition: about.Partition, Offset: about.Offset}
	}
	return wire.Origin{TopicID: p.topic.log.ID, Partition: l.Partition, Offset: l.Offset}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
