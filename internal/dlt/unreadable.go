package dlt

import (
	"fmt"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// maxNamedBatches bounds the list of a topic's unreadable batches.
const maxNamedBatches = 100

// Unreadable is offsets of a dead-letter topic whose batch is corrupt, or too large to read. They can only be discarded.
type Unreadable struct {
	// Offsets is what --offsets takes to pick them.
	Offsets string `json:"offsets"`
	// Records is how many offsets they are, as each may hold a dead letter.
	Records int64  `json:"records"`
	Reason  string `json:"reason"`
	// Counted is false if a filter asks what only their contents could tell. They are then not among those picked.
	Counted bool `json:"counted"`

	partition int32
	span      ledger.Span
}

// unreadableParts returns the parts of a batch that have the filter's status and offsets.
func (t *Topic) unreadableParts(filter *Filter, partition int32, batch *records.Unreadable) (parts []Unreadable) {
	for _, wanted := range filter.spans(partition, batch.From, batch.To) {
		for span, status := range t.ledger.Statuses(partition, wanted[0], wanted[1]) {
			if filter.status() != AnyStatus && filter.status() != status {
				continue
			}
			part := records.Unreadable{From: span[0], To: span[1]}
			parts = append(parts, Unreadable{
				Offsets: fmt.Sprint(partition, ":", part.Offsets()), Records: span[1] - span[0], Reason: batch.Cause.Error(),
				Counted: filter.picksUnreadable(t.Name), partition: partition, span: span,
			})
		}
	}
	return parts
}

// Unreadables lists the first unreadable batches that a reading met, and counts the offsets of all.
type Unreadables struct {
	First   []Unreadable
	Records int64
}

// Add never fails. It returns an error so that it can be given to Each.
func (u *Unreadables) Add(batch Unreadable) error {
	u.Records += batch.Records
	if len(u.First) < maxNamedBatches {
		u.First = append(u.First, batch)
	}
	return nil
}

// AddUnreadable names a batch and, if the filter picks it, counts each of its offsets as a dead letter.
func (s *Summary) AddUnreadable(batch Unreadable) error {
	if batch.Counted {
		s.Records += batch.Records
		s.Errors.addMany(wire.UnreadableKind, batch.Records)
	}
	return s.Unreadable.Add(batch)
}
