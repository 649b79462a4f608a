// Package dlt reads dead-letter topics, and replays or discards what is in them.
//
// A replay writes records and the ledger entry that covers them in one transaction. Two things keep
// runs from overlapping: they share a transactional id, so a later one fences an earlier one, and each
// checks before it commits that no one has written to the ledger since it read it.
package dlt

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// Letter is one dead letter. One that is being visited is reused, and shares memory with its neighbours: keep a Clone.
type Letter struct {
	*kgo.Record
	About wire.DeadLetter
	// Settled is nil while it is outstanding.
	Settled *ledger.Settlement

	emptyFrom int64 // the offsets from here up to its own never held a dead letter
	readBytes int64 // by its source so far, which bounds what keeping several holds in memory
}

// describe reads the record's headers.
func (l *Letter) describe(record *kgo.Record) {
	l.Record = record
	l.About, _ = wire.ReadDeadLetterAfter(&l.About, record.Headers)
	if l.About.Origin != (wire.Origin{}) {
		return
	}
	// Other writers keep all of a record's headers, and so those of its last replay or hand-off.
	if l.About.Topic == "" {
		l.About.Replays = wire.ReplayCount(record.Headers)
	} else if replay, ok := wire.ReadReplay(l.About.Topic, record.Headers); ok {
		l.About.Origin, l.About.Replays = replay.Origin, replay.Count
	} else {
		l.About.Origin, _ = wire.ReadHandOff(l.About.Topic, record.Headers)
	}
}

// Status says what has become of it.
func (l *Letter) Status() ledger.Status {
	if l.Settled == nil {
		return ledger.Outstanding
	}
	return l.Settled.Status
}

// OwnHeaders appends the headers that the record had before it failed.
func (l *Letter) OwnHeaders(to []kgo.RecordHeader) []kgo.RecordHeader {
	for _, header := range l.Headers {
		if wire.IsOwnHeader(header.Key) {
			to = append(to, header)
		}
	}
	return to
}

// Clone copies it, with only its own headers.
func (l *Letter) Clone() *Letter {
	clone, record := *l, *l.Record
	record.Key, record.Value, record.Headers = slices.Clone(l.Key), slices.Clone(l.Value), l.OwnHeaders(nil)
	for i, header := range record.Headers {
		record.Headers[i].Value = slices.Clone(header.Value)
	}
	clone.Record = &record
	return &clone
}

// sizeOf is at least what a record takes in a batch.
func sizeOf(record *kgo.Record) int64 {
	const recordOverhead, headerOverhead = 128, 10
	size := recordOverhead + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return int64(size)
}
