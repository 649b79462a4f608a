// Package dlt reads dead-letter topics, and replays or discards what is in them.
//
// A replay writes records and the ledger entry that covers them in one transaction. Two things keep
// runs from overlapping: they share a transactional id, so a later one fences an earlier one, and each
// checks before it commits that no one has written to the ledger since it read it.
package dlt

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// Letter is one dead letter. One that is being visited is reused for the next.
type Letter struct {
	*kgo.Record
	About wire.DeadLetter
	// Settled is nil while it is outstanding.
	Settled *ledger.Settlement

	emptyFrom int64 // the offsets from here up to its own never held a dead letter
	readBytes int64 // by its source so far, which bounds what keeping several holds in memory
	// incomplete says that it is a share group's, and that its record has yet to be taken from its origin.
	incomplete bool
}

// describe reads the record's headers.
func (l *Letter) describe(record *kgo.Record) {
	l.Record = record
	l.About, _ = wire.ReadDeadLetterAfter(&l.About, record.Headers)
	l.incomplete = l.About.ShareGroup
	l.readEarlierTrips()
}

// readEarlierTrips finds the record's first identity and its count of replays, where the dead letter's writer gave none.
func (l *Letter) readEarlierTrips() {
	if l.About.Origin != (wire.Origin{}) {
		return
	}
	// Other writers keep all of a record's headers, and so those of its last replay or hand-off.
	if l.About.Topic == "" {
		l.About.Replays = wire.ReplayCount(l.Headers)
	} else if replay, ok := wire.ReadReplay(l.About.Topic, l.Headers); ok {
		l.About.Origin, l.About.Replays = replay.Origin, replay.Count
	} else {
		l.About.Origin, _ = wire.ReadHandOff(l.About.Topic, l.Headers)
	}
}

// hasPayload is false for a share group's dead letter that holds no copy of its record.
func (l *Letter) hasPayload() bool { return l.Key != nil || l.Value != nil }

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

// sizeOf is at least what a record takes in a batch, and about what it takes in memory.
func sizeOf(record *kgo.Record) int64 {
	const recordOverhead, headerOverhead = 128, 40
	size := recordOverhead + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return int64(size)
}
